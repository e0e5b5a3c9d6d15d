"""When to come back for a project's log reads.

If all that wait asked at every tick, a storm would cost the square of its size. The line grants
nothing, as the stored allowance does that, and so each instance can keep its own.
"""

import threading
from datetime import datetime, timedelta

MINUTE = timedelta(minutes=1)
OVERBOOKED = 2
"""Some that are called need fewer reads, or none, and the allowance should not go unused."""


class LogQueue:
    def __init__(self) -> None:
        self._ends: dict[str, datetime] = {}
        self._lock = threading.Lock()

    def join(self, project: str, now: datetime, *, share: float) -> timedelta:
        """The whole minutes that those ahead will take, for one that needs this share of one."""
        with self._lock:
            turn = max(self._ends.get(project, now), now)
            self._ends[project] = turn + MINUTE * share / OVERBOOKED
        return (turn - now) // MINUTE * MINUTE
