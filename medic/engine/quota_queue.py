"""Tells an incident that waits for log reads or for calls to Vertex AI when to try again.

If every waiting incident tried at every tick, the cost would grow with the square of their number.
Only `LogQuota` and `VertexUsage` in the store grant calls, so each instance can keep its own queue.
"""

import threading
from datetime import datetime, timedelta

MINUTE = timedelta(minutes=1)
OVERBOOKED = 2
"""The queue schedules this many times more calls than the quota allows.

Some incidents need fewer calls when their turn comes, or none, and the quota should not go unused.
"""


class QuotaQueue:
    """Holds one queue for each `name`, such as a project."""

    def __init__(self) -> None:
        self._ends: dict[str, datetime] = {}
        self._lock = threading.Lock()

    def is_busy(self, name: str, now: datetime) -> bool:
        """Whether an incident is waiting, or has just been."""
        end = self._ends.get(name)
        return end is not None and now - end < 2 * MINUTE

    def join(self, name: str, now: datetime, *, share: float) -> timedelta:
        """Returns the wait in whole minutes. The caller needs `share` of a minute's quota."""
        with self._lock:
            turn = max(self._ends.get(name, now), now)
            self._ends[name] = turn + MINUTE * share / OVERBOOKED
        return (turn - now) // MINUTE * MINUTE
