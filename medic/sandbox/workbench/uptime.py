"""A stretch of a running VM's life, and how busy it is at each moment of it."""

from dataclasses import dataclass
from datetime import datetime

from medic.sandbox.workbench.needs import NotebookNeeds
from medic.sandbox.workbench.shapes import VmShape
from medic.sandbox.world import MINUTE

# Work that does not fit: how long a try lasts, and how often the user makes one.
KILLED_AFTER = 10 * MINUTE
TRIED_EVERY = 15 * MINUTE
_SYSTEM_GB = 0.8
_FULL = 0.97


@dataclass
class Uptime:
    """The machine and the work stay the same throughout. Every use is a fraction."""

    shape: VmShape
    needs: NotebookNeeds
    since: datetime
    # Tries are counted from here, backwards too for an instance that is made with a past.
    began: datetime
    until: datetime | None = None

    @property
    def fits(self) -> bool:
        return self.needs.ram_gb + _SYSTEM_GB <= self.shape.ram_gb

    def is_busy(self, at: datetime) -> bool:
        is_alive = self.fits or (at - self.began) % TRIED_EVERY < KILLED_AFTER
        return is_alive and self.needs.at_work(at)

    def cpu(self, at: datetime) -> float:
        return min(0.98, (0.03 + self.needs.busy_cores * self.is_busy(at)) / self.shape.vcpus)

    def gpu(self, at: datetime) -> float:
        return self.needs.gpu_busy * self.is_busy(at)

    def memory(self, at: datetime) -> float:
        used = min(_FULL, (_SYSTEM_GB + self.needs.ram_gb * self.is_busy(at)) / self.shape.ram_gb)
        if self.fits or not self.is_busy(at):
            return used
        return used * min(1, 0.6 + 0.2 * ((at - self.began) % TRIED_EVERY / MINUTE))
