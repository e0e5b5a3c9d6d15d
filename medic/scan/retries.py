"""Makes a scan wait for quota and retry temporary errors, since no later tick can resume it."""

from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

import tenacity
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
"""A little over a minute, because Logging counts a read slightly later than this code does."""
VERTEX_CALLS_A_MINUTE = 120
"""A fifth of a region's quota, which the team's own calls share."""
_LONGEST_SLEEP = timedelta(seconds=1)


class Timer:
    def __init__(self, clock: Clock, sleep: Callable[[float], None]) -> None:
        self._clock, self._sleep = clock, sleep
        self._lag = timedelta()

    def now(self) -> datetime:
        return self._clock() + self._lag

    def wait(self, length: timedelta) -> None:
        """Time asleep counts even if the clock stops or is set back."""
        until = (now := self.now()) + length
        while now < until:
            pause = min(until - now, _LONGEST_SLEEP)
            self._sleep(pause.total_seconds())
            woken = self.now()
            now = max(now + pause, woken)
            self._lag += now - woken


class Retried:
    """Wraps a service so that each call is retried after a temporary error, such as a 429."""

    def __init__(self, service: object, timer: Timer, on_error: Callable[[Any], None]) -> None:
        self._service, self._is_down = service, False
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TemporaryError),
            wait=tenacity.wait_chain(*map(tenacity.wait_fixed, QUOTA_WAITS)),
            stop=self._gives_up,
            before_sleep=lambda state: on_error(state.outcome and state.outcome.exception()),
            sleep=lambda seconds: timer.wait(timedelta(seconds=seconds)),
            reraise=True,
        )

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, getattr(self._service, name))

    def _call(self, method: Callable[..., T], *args: Any, **kwargs: Any) -> T:
        answer = self._retrying(method, *args, **kwargs)
        self._is_down = False
        return answer

    def _gives_up(self, state: tenacity.RetryCallState) -> bool:
        """During an outage, calls fail at once, so that a thousand jobs do not each wait."""
        self._is_down |= state.attempt_number > len(QUOTA_WAITS)
        return self._is_down


class _Reads(Model):
    at: tuple[AwareDatetime, ...] = ()


class Pace:
    """Limits one kind of call a minute. It also counts the calls of the scan that it resumes."""

    def __init__(self, name: str, per_minute: int, timer: Timer, cache: Cache) -> None:
        self._name, self._timer, self._cache = name, timer, cache
        self._latest = deque((cache.recall(name, _Reads) or _Reads()).at, per_minute)

    def wait(self) -> None:
        """Returns when the next call may be made."""
        now = self._timer.now()
        if len(self._latest) == self._latest.maxlen and self._latest[0] + WINDOW > now:
            self._timer.wait(min(self._latest[0] + WINDOW - now, WINDOW))
            now = self._timer.now()
        self._latest.append(now)
        self._cache.keep(self._name, _Reads(at=tuple(self._latest)))


class PacedLogs:
    def __init__(self, logs: LogReader, pace: Pace) -> None:
        self._logs, self._pace = logs, pace
        self.empty: tuple[datetime, datetime] | None = None
        """A period with no log entries. The log of a job that ran within it is not read."""
        self.refusal = ""
        """Why this account was denied access to the logs. If it is set, no log is read."""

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
        self._pace.wait()
        return method(*args, **kwargs)
