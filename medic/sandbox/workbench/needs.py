"""What somebody really does in a simulated notebook, which no API reveals."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class NotebookNeeds:
    """A notebook's load. The defaults are steady work that suits 4 vCPUs and 15 GB."""

    # If this is more than the machine has, the kernel is killed ten minutes into the work. The user
    # runs it again five minutes later, and so on.
    ram_gb: float = 4
    # The CPU is fully used if this is at least the machine's number of vCPUs.
    busy_cores: float = 1.6
    # The utilisation of each GPU, from 0 to 1.
    gpu_busy: float = 0.6
    # The space used on the data disk, even while the notebook is idle.
    disk_gb: float = 20
    # If False, the instance is idle and no kernel runs.
    in_use: bool = True
    # The hours of the day (UTC) from which and until which it is in use. (22, 6) is the night.
    hours: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.gpu_busy <= 1:
            raise ValueError("gpu_busy must be from 0 to 1")
        if self.hours and not all(0 <= hour <= 24 for hour in self.hours):
            raise ValueError("hours must be from 0 to 24")

    def at_work(self, moment: datetime) -> bool:
        start, end = self.hours or (0, 24)
        within = start <= moment.hour < end if start < end else not end <= moment.hour < start
        return self.in_use and within
