"""The interface of the store. A backend reads and writes rows, and this class decodes and pages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, TypeVar

from medic.errors import TemporaryError
from medic.model.record import EXPIRES_AT, Record
from medic.store.queries import DUE, Query
from medic.store.rows import RecordError, RecordT, Row, Value, decode, encode, key_of

T = TypeVar("T")
Bounds = tuple[Value | None, Value | None]
"""The lowest and the highest value of the field that a query orders by. None means no bound."""

_remembered: ContextVar[dict[str, Row | None]] = ContextVar("remembered")


class ConflictError(TemporaryError):
    """Somebody else wrote first, and nothing of this commit was written."""


def retry_conflicts(work: Callable[[], T], tries: int = 8) -> T:
    """Runs `work` until its commit succeeds. Each time, `work` must reread what it writes."""
    for _ in range(tries - 1):
        try:
            return work()
        except ConflictError:
            continue
    return work()


@contextmanager
def remembering_records() -> Iterator[None]:
    """Lets `Store.recall` return what is read or committed in the block, which is one request."""
    token = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(token)


@dataclass(frozen=True)
class Scanned(Generic[RecordT]):
    id: str
    """The id from the row's key, which may differ from the id in the record."""
    record: RecordT | None
    fault: str = ""
    """The reason why the record could not be read, or an empty string."""
    is_indexed: bool = False
    """Whether the row's indexed fields match the record, so that queries find it."""


class Store(ABC):
    page_size = 200
    longest_search: int | None = None
    """The most records to read for what may be a typo, if each read is slow and billed."""

    def get(self, kind: type[RecordT], id: str) -> RecordT | None:
        key = key_of(kind, id)
        row = _remembered.get({})[key] = self._read(key)
        return decode(kind, row) if row else None

    def get_many(self, kind: type[RecordT], ids: Iterable[str]) -> dict[str, RecordT]:
        """Reads many records in few calls. It keeps their order, and leaves out missing ones."""
        keys, found = {key_of(kind, id): id for id in ids}, dict[str, RecordT]()
        for some in self._batches(list(keys)):
            found |= {row.key: decode(kind, row) for row in self._read_many(some)}
        return {id: found[key] for key, id in keys.items() if key in found}

    def recall(self, kind: type[RecordT], id: str) -> RecordT | None:
        """Like `get`, but returns the record as this request last got or committed it, if it has.

        Somebody else may have written it since. So use this only for a record that never changes,
        or that is committed before anything is sent because of it. If that commit conflicts, the
        request forgets all records.
        """
        key, remembered = key_of(kind, id), _remembered.get({})
        if key not in remembered:
            return self.get(kind, id)
        return decode(kind, row) if (row := remembered[key]) else None

    def require(self, kind: type[RecordT], id: str, *, may_recall: bool = False) -> RecordT:
        """Returns a record that another record refers to, and raises if it is missing."""
        if record := (self.recall if may_recall else self.get)(kind, id):
            return record
        raise RecordError(f"{key_of(kind, id)} is missing from the store")

    def query(
        self,
        kind: type[RecordT],
        query: Query,
        equal: Value | None = None,
        within: Bounds = (None, None),
    ) -> Iterator[RecordT]:
        return (decode(kind, row) for row in self._rows(query, equal, within))

    def skim(
        self,
        kind: type[RecordT],
        query: Query,
        may_match: Callable[[str], bool],
        equal: Value | None = None,
    ) -> Iterator[RecordT | None]:
        """Like `query`, but yields None for a record whose JSON fails a quick test.

        Decoding takes most of the time of a long search.
        """
        rows = self._rows(query, equal, (None, None))
        return (decode(kind, row) if may_match(row.body) else None for row in rows)

    def scan(self, kind: type[RecordT], prefix: str = "") -> Iterator[Scanned[RecordT]]:
        """Yields each record whose id has this prefix, even if it is damaged or not indexed."""
        start = key_of(kind, prefix)
        end = start[:-1] + chr(ord(start[-1]) + 1)
        for row in self._paged(lambda after: self._key_page(start, end, after)):
            id = row.key.partition(":")[2]
            try:
                record = decode(kind, row)
                fields = self._as_stored(encode(record).fields)
            except RecordError as error:
                yield Scanned(id, None, str(error))
            except (ValueError, OverflowError):
                yield Scanned(id, None, f"{row.key} holds what could not have been written")
            else:
                is_indexed = _without_expiry(row.fields) == _without_expiry(fields)
                yield Scanned(id, record, is_indexed=is_indexed)

    def due(self, now: datetime) -> Iterator[tuple[str, str]]:
        """Yields the kind and id of each record that is due, the longest overdue first."""
        for row in self._rows(DUE, None, (None, now)):
            kind, _, id = row.key.partition(":")
            yield kind, id

    def scheduled(self, kind: type[RecordT]) -> Iterator[RecordT]:
        """Yields each record of this kind that has a due time, the earliest first."""
        prefix, seen = key_of(kind, ""), set[str]()
        for row in self._rows(DUE, None, (None, None)):
            # A record comes twice if it is postponed between two pages.
            if row.key.startswith(prefix) and row.key not in seen:
                seen.add(row.key)
                yield decode(kind, row)

    def rehearse(self, query: Query) -> None:
        """Raises if the store cannot run the query, for example because its index is missing."""
        self._page(query, "", (None, None), None)

    def commit(self, first: RecordT, *others: Record) -> RecordT:
        """Writes all the records or none. Each must still be at the revision that was read.

        Returns `first` at its new revision.
        """
        rows, remembered = [encode(first), *map(encode, others)], _remembered.get({})
        try:
            revisions = self._write(rows)
        except BaseException:
            remembered.clear()
            raise
        for row, revision in zip(rows, revisions, strict=True):
            remembered[row.key] = replace(row, revision=revision)
        return first.but(revision=revisions[0])

    def set_expiry(self, kind: type[Record], ids: Iterable[str], at: datetime | None) -> None:
        """Sets the expiry of records that were written before it was known.

        The content of the records does not change, and missing records are skipped.
        """
        for keys in self._batches([key_of(kind, id) for id in ids]):
            self._set_expiry(keys, at)

    @abstractmethod
    def sweep(self, now: datetime) -> None:
        """Deletes some of the expired records, unless the backend does that by itself."""

    def _batches(self, keys: Sequence[str]) -> Iterator[Sequence[str]]:
        return (keys[n : n + self.page_size] for n in range(0, len(keys), self.page_size))

    def _rows(self, query: Query, equal: Value | None, within: Bounds) -> Iterator[Row]:
        return self._paged(lambda after: self._page(query, equal, within, after), query.pages)

    def _paged(self, read: Callable[[Row | None], list[Row]], pages: int = 1) -> Iterator[Row]:
        after = None
        while True:
            page = read(after)
            yield from page
            if len(page) < self.page_size * pages:
                return
            after = page[-1]

    def _as_stored(self, fields: Mapping[str, Value]) -> Mapping[str, object]:
        """Returns a row's fields in the form in which the backend reads them back."""
        return fields

    @abstractmethod
    def _read(self, key: str) -> Row | None: ...

    @abstractmethod
    def _read_many(self, keys: Sequence[str]) -> list[Row]:
        """Returns the rows that exist, in any order."""

    @abstractmethod
    def _page(
        self, query: Query, equal: Value | None, within: Bounds, after: Row | None
    ) -> list[Row]:
        """Returns up to `query.pages` pages of rows after `after` and within the bounds."""

    @abstractmethod
    def _key_page(self, start: str, end: str, after: Row | None) -> list[Row]:
        """Returns up to `page_size` rows after `after`, where `start` <= key < `end`."""

    @abstractmethod
    def _write(self, rows: Sequence[Row]) -> list[str]:
        """Returns each row's new revision, or raises `ConflictError`."""

    @abstractmethod
    def _set_expiry(self, keys: Sequence[str], at: datetime | None) -> None: ...


def _without_expiry(fields: Mapping[str, object]) -> Mapping[str, object]:
    return {name: value for name, value in fields.items() if name != EXPIRES_AT}
