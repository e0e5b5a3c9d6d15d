"""Saves a scan's results so far, so that it can resume and later scans can reuse them."""

import logging
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import AwareDatetime, ValidationError

from medic.errors import PermanentError, TemporaryError
from medic.model.base import Model
from medic.model.masking.known import masked_exception

ModelT = TypeVar("ModelT", bound=Model)

RESUMED_WITHIN = timedelta(days=1)
KEPT_FOR = timedelta(days=7)
"""How long later scans may reuse the results that cannot change."""

_OWN, _LASTING = "own ", "lasting "

logger = logging.getLogger(__name__)


class Cache:
    """With no SQLite file, or one that cannot be used, the results are kept only in RAM."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._values = dict(self._execute("SELECT key, value FROM results"))

    def recall(self, key: str, kind: type[ModelT]) -> ModelT | None:
        with suppress(KeyError, ValidationError):
            return kind.model_validate_json(self._values[key])
        return None

    def keep(self, key: str, value: Model) -> None:
        self._values[key] = value.model_dump_json()
        self._execute("REPLACE INTO results VALUES (?, ?)", key, self._values[key])

    def forget(self, prefix: str) -> None:
        self._values = {k: value for k, value in self._values.items() if not k.startswith(prefix)}
        self._execute("DELETE FROM results WHERE key GLOB ?", f"{prefix}*")

    def _execute(self, statement: str, *values: str) -> list[tuple[str, str]]:
        if self._path is None:
            return []
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.touch(0o600)
            with closing(sqlite3.connect(self._path, isolation_level=None)) as database:
                # A power cut may then damage the file, which only costs a new scan.
                database.execute("PRAGMA synchronous = OFF")
                database.execute("CREATE TABLE IF NOT EXISTS results (key PRIMARY KEY, value)")
                return database.execute(statement, values).fetchall()
        except (OSError, sqlite3.Error) as error:
            logger.error("This scan cannot be resumed: %s: %s.", self._path, error)
            with suppress(OSError):  # If the file is damaged, the next scan starts a new one.
                self._path.unlink()
            self._path = None
            return []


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
        last = cache.recall("session", _Header)
        if not (last and not last.is_done and timedelta() <= now - last.until < RESUMED_WITHIN):
            oldest_at = last.oldest_at if last and now - last.oldest_at < KEPT_FOR else None
            for prefix in [_OWN] if oldest_at else [_OWN, _LASTING]:
                cache.forget(prefix)
            last = _Header(since=since, until=now, oldest_at=oldest_at or now)
            cache.keep("session", last)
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
        """Calls `read` unless its result is cached. A temporary error is never cached."""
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
            logger.error("A bug stopped the scan of %s", key, exc_info=masked_exception(error))
            return on_error(PermanentError(f"A bug: {type(error).__name__}."))
        self._cache.keep((_LASTING if lasts(value) else _OWN) + key, value)
        return value

    def end(self) -> None:
        if not self.errors:
            self._cache.keep("session", self._header.but(is_done=True))
