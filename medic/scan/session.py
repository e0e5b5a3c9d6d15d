"""Tracks one scan across its resumes, and which results it may reuse from earlier scans."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Protocol

from pydantic import AwareDatetime

from medic.errors import PermanentError, TemporaryError
from medic.model.base import Model
from medic.model.masking.known import masked_exception
from medic.scan.cache import Cache, ModelT

RESUMED_WITHIN = timedelta(days=1)
KEPT_FOR = timedelta(days=7)
"""How long later scans may reuse the results that cannot change."""

_OWN, _LASTING = "own ", "lasting "

logger = logging.getLogger(__name__)


class ScanProgress(Protocol):
    def planned(self, failures: int, known: int, log_reads: int) -> None: ...
    def advanced(self, doing: str, done: int = 0, total: int | None = None) -> None: ...
    def waiting(self, error: TemporaryError) -> None: ...


class _Header(Model):
    since: AwareDatetime
    until: AwareDatetime
    oldest_at: AwareDatetime
    """The time of the oldest result in the cache."""
    is_done: bool = False


class Session:
    def __init__(self, cache: Cache, since: datetime, now: datetime) -> None:
        """Resumes an unfinished scan with its original period, or else starts a new one."""
        last = cache.recall("sitting", _Header)
        if not (last and not last.is_done and timedelta() <= now - last.until < RESUMED_WITHIN):
            oldest_at = last.oldest_at if last and now - last.oldest_at < KEPT_FOR else None
            cache.forget(lambda key: key.startswith(_OWN if oldest_at else (_OWN, _LASTING)))
            cache.keep(
                "sitting", last := _Header(since=since, until=now, oldest_at=oldest_at or now)
            )
        self._cache, self._header = cache, last
        self.since, self.until = last.since, last.until
        self.errors: list[TemporaryError] = []

    def recall(self, key: str, kind: type[ModelT]) -> ModelT | None:
        return self._cache.recall(_LASTING + key, kind) or self._cache.recall(_OWN + key, kind)

    def once(
        self,
        key: str,
        kind: type[ModelT],
        read: Callable[[], ModelT],
        on_error: Callable[[Exception], ModelT],
        lasts: Callable[[ModelT], bool] = lambda _: False,
    ) -> ModelT:
        """Returns the cached result, or calls `read` and caches its result.

        A temporary error is not cached, so that the next run repeats only the reads that failed.
        """
        if known := self.recall(key, kind):
            return known
        try:
            value = read()
        except TemporaryError as error:
            self.errors.append(error)
            return on_error(error)
        except PermanentError as error:
            value = on_error(error)
        except Exception as error:
            # The bug would happen again on every run, and must not stop the rest of the scan.
            logger.error("cannot make sense of %s", key, exc_info=masked_exception(error))
            return on_error(PermanentError(f"A bug: {type(error).__name__}."))
        self._cache.keep((_LASTING if lasts(value) else _OWN) + key, value)
        return value

    def end(self) -> None:
        if not self.errors:
            self._cache.keep("sitting", self._header.but(is_done=True))
