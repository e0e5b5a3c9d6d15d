"""One scan, however often it is resumed, and what it may take over from those before it."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Protocol

from pydantic import AwareDatetime

from medic.errors import PermanentError, TemporaryError
from medic.model.base import Model
from medic.model.masking.known import fit_to_log
from medic.scan.cache import Cache, ModelT

RESUMED_WITHIN = timedelta(days=1)
KEPT_FOR = timedelta(days=7)
"""How long what cannot change serves later scans too."""

_OWN, _LASTING = "own ", "lasting "

logger = logging.getLogger(__name__)


class ScanProgress(Protocol):
    def planned(self, failures: int, known: int, log_reads: int) -> None: ...
    def advanced(self, doing: str, done: int = 0, total: int | None = None) -> None: ...
    def waiting(self, fault: TemporaryError) -> None: ...


class _Heading(Model):
    since: AwareDatetime
    until: AwareDatetime
    oldest_at: AwareDatetime
    """Of what the memo holds."""
    is_done: bool = False


class Session:
    def __init__(self, memo: Cache, since: datetime, now: datetime) -> None:
        """One that was cut short goes on, with the period that it had."""
        last = memo.recall("sitting", _Heading)
        if not (last and not last.is_done and timedelta() <= now - last.until < RESUMED_WITHIN):
            oldest_at = last.oldest_at if last and now - last.oldest_at < KEPT_FOR else None
            memo.forget(lambda key: key.startswith(_OWN if oldest_at else (_OWN, _LASTING)))
            memo.keep(
                "sitting", last := _Heading(since=since, until=now, oldest_at=oldest_at or now)
            )
        self._memo, self._heading = memo, last
        self.since, self.until = last.since, last.until
        self.faults: list[TemporaryError] = []

    def recall(self, key: str, kind: type[ModelT]) -> ModelT | None:
        return self._memo.recall(_LASTING + key, kind) or self._memo.recall(_OWN + key, kind)

    def once(
        self,
        key: str,
        kind: type[ModelT],
        read: Callable[[], ModelT],
        instead: Callable[[Exception], ModelT],
        lasts: Callable[[ModelT], bool] = lambda _: False,
    ) -> ModelT:
        """What a fault that may pass has spoilt is not noted, so the next run reads only that."""
        if known := self.recall(key, kind):
            return known
        try:
            value = read()
        except TemporaryError as error:
            self.faults.append(error)
            return instead(error)
        except PermanentError as error:
            value = instead(error)
        except Exception as error:
            # It would recur on every run, and must not cost the rest of the scan.
            logger.error("cannot make sense of %s", key, exc_info=fit_to_log(error))
            return instead(PermanentError(f"A bug: {type(error).__name__}."))
        self._memo.keep((_LASTING if lasts(value) else _OWN) + key, value)
        return value

    def end(self) -> None:
        if not self.faults:
            self._memo.keep("sitting", self._heading.but(is_done=True))
