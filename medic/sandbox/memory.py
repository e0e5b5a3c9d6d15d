"""Simulates a replica's use of RAM over a run."""

import math
from dataclasses import dataclass
from datetime import timedelta

from medic.sandbox.machines import SHARE_LEFT_BY_SYSTEM_AGENTS
from medic.sandbox.needs import Needs
from medic.sandbox.world import MINUTE

_HOUR = timedelta(hours=1)
_RISE = 2 * MINUTE


@dataclass(frozen=True)
class Memory:
    """RAM use rises quickly to a plateau, and again at `peak` if needed. A leak adds to it."""

    needs: Needs
    usable_gb: float
    peak: timedelta

    @property
    def _plateau_gb(self) -> float:
        return min(self.needs.ram_gb, 0.8 * self.usable_gb)

    def runs_out(self) -> timedelta | None:
        """Returns how long after the start the RAM runs out, or None if it never does."""
        early = self._time_until_full(self._plateau_gb)
        if early is not None and early < self.peak:
            return early
        late = self._time_until_full(self.needs.ram_gb + self.needs.array_gb)
        return None if late is None else max(late, self.peak)

    def utilization(self, after: timedelta) -> float:
        needs = self.needs
        used = self._plateau_gb * min(1, after / _RISE) + needs.ram_leak_gb_per_hour * after / _HOUR
        used += (needs.ram_gb - self._plateau_gb) * min(1, max(0, 1 + (after - self.peak) / _RISE))
        if after > self.peak:
            used += needs.array_gb
        wobble = 0.004 * math.sin(after / MINUTE * 2.4)
        return min(1, 1 - SHARE_LEFT_BY_SYSTEM_AGENTS * (1 - used / self.usable_gb) + wobble)

    def _time_until_full(self, held_gb: float) -> timedelta | None:
        spare, leak = self.usable_gb - held_gb, self.needs.ram_leak_gb_per_hour
        if spare < 0:
            return timedelta(0)
        return spare / leak * _HOUR if leak else None
