"""One period in which a VM runs, and how busy it is at each moment."""

from dataclasses import dataclass
from datetime import datetime

from medic.sandbox.workbench.needs import NotebookNeeds
from medic.sandbox.workbench.shapes import VmShape
from medic.sandbox.world import MINUTE

# For work that does not fit in RAM: how long each try lasts, and how often the user tries.
KILLED_AFTER = 10 * MINUTE
TRIED_EVERY = 15 * MINUTE
_SYSTEM_GB = 0.8
_FULL = 0.97


@dataclass
class Uptime:
    """A period with the same machine and the same work. Every utilisation is a fraction."""

    shape: VmShape
    needs: NotebookNeeds
    since: datetime
    # Tries are counted from this time, and also backwards for an instance created with a history.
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
