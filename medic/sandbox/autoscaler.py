"""Simulates how many replicas a deployed model has, and when each became ready."""

import math
from collections import deque
from datetime import UTC, datetime, timedelta

from medic.sandbox.world import MINUTE

LONG_AGO = datetime.fromtimestamp(0, UTC)
_REPLICA_START_UP = 5 * MINUTE
_QUIET_BEFORE_ZERO = 15 * MINUTE


class Autoscaler:
    def __init__(self, replicas: int, ready_since: datetime) -> None:
        self.target = replicas
        self.settled = False
        """Whether another minute with the same load would change nothing."""
        self._ready = [ready_since] * replicas
        self._starting: list[datetime] = []
        self._recommendations: deque[int] = deque(maxlen=5)
        self._quiet_since: datetime | None = None

    @property
    def ready(self) -> int:
        return len(self._ready)

    def younger_than(self, age: timedelta, now: datetime) -> int:
        return sum(now - since <= age for since in self._ready) if age else 0

    def step(
        self, now: datetime, pressure: float, quiet: bool, bounds: tuple[int, int], in_stock: bool
    ) -> None:
        """Advances one minute. `pressure` is the utilisation divided by its target.

        Utilisation cannot pass 100%, so scaling up for a spike takes several steps.
        """
        before = self.ready, self.target
        while in_stock and self._starting and self._starting[0] <= now:
            self._starting.pop(0)
            self._ready.append(now)
        # Use the earlier count, because replicas that have just started share the same work.
        self._recommendations.append(math.ceil(round(before[0] * pressure, 6)))
        self._quiet_since = (self._quiet_since or now) if quiet else None
        may_stop = self._quiet_since is not None and now - self._quiet_since >= _QUIET_BEFORE_ZERO
        low, high = bounds
        self.target = max(0 if may_stop else 1, low, min(max(self._recommendations), high))

        del self._ready[self.target :]
        missing = self.target - self.ready
        self._starting = (self._starting + [now + _REPLICA_START_UP] * missing)[:missing]
        will_stop = quiet and not low and self.target
        self.settled = (
            before == (self.ready, self.target)
            and len(set(self._recommendations)) == 1
            and not (missing or will_stop)
        )
