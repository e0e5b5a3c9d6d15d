"""With no tick to come back on, a scan waits for room in the quota, and for faults to pass."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar, cast

from pydantic import AwareDatetime

from medic.cloud.audit_log import QUOTA_WAITS
from medic.cloud.clock import Clock
from medic.cloud.log_reader import LogPage, LogReader
from medic.errors import PermanentError, TemporaryError
from medic.model.base import Model
from medic.model.signal import Resource
from medic.scan.cache import Cache

T = TypeVar("T")

WINDOW = timedelta(seconds=61)
"""Logging counts a read when it arrives, which is a little after it is counted here."""
_NAP = timedelta(seconds=1)


class Timer:
    def __init__(self, clock: Clock, sleep: Callable[[float], None]) -> None:
        self._clock, self._sleep = clock, sleep
        self._lag = timedelta()

    def now(self) -> datetime:
        return self._clock() + self._lag

    def wait(self, length: timedelta) -> None:
        """Time asleep counts even if the clock stands still, or is set back."""
        until = (now := self.now()) + length
        while now < until:
            nap = min(until - now, _NAP)
            self._sleep(nap.total_seconds())
            self._lag += max(now + nap - self.now(), timedelta())
            now = self.now()


def with_retries(service: T, timer: Timer, on_fault: Callable[[TemporaryError], None]) -> T:
    """The same service, with each call tried again after a fault that may pass, such as a 429."""
    return cast(T, _Retrying(service, timer, on_fault))


class _Retrying:
    def __init__(
        self, service: object, timer: Timer, on_fault: Callable[[TemporaryError], None]
    ) -> None:
        self._service, self._timer, self._on_fault = service, timer, on_fault
        self._is_down = False

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, getattr(self._service, name))

    def _call(self, method: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        # In an outage, a thousand jobs must not each sit through every wait.
        waits = iter(() if self._is_down else QUOTA_WAITS)
        while True:
            try:
                answer = method(*args, **kwargs)
            except TemporaryError as error:
                self._is_down = (seconds := next(waits, None)) is None
                if seconds is None:
                    raise
                self._on_fault(error)
                self._timer.wait(timedelta(seconds=seconds))
            else:
                self._is_down = False
                return answer


class _Reads(Model):
    at: tuple[AwareDatetime, ...] = ()


class PacedLogs:
    """Keeps to so many reads a minute, counting those of the scan that it resumes."""

    def __init__(self, logs: LogReader, per_minute: int, timer: Timer, memo: Cache) -> None:
        self._logs, self._per_minute, self._timer, self._memo = logs, per_minute, timer, memo
        self.empty: tuple[datetime, datetime] | None = None
        """No read is spent on a job that ran within these times."""
        self.refusal = ""
        """Nor on a log that is known to be closed to this account."""

    def __getattr__(self, name: str) -> Any:
        """Each of `LogReader`'s methods makes one read."""
        return partial(self._read, getattr(self._logs, name))

    def job_log(self, job: Resource, start: datetime, end: datetime, *more: Any) -> LogPage:
        if self.empty and self.empty[0] <= start and end < self.empty[1]:
            return LogPage([], "")
        return self._read(self._logs.job_log, job, start, end, *more)

    def _read(self, method: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        if self.refusal:
            raise PermanentError(self.refusal)
        reads = (self._memo.recall("reads", _Reads) or _Reads()).at[-self._per_minute :]
        if len(reads) == self._per_minute:
            self._timer.wait(min(reads[0] + WINDOW - self._timer.now(), WINDOW))
        self._memo.keep("reads", _Reads(at=(*reads, self._timer.now())))
        return method(*args, **kwargs)
