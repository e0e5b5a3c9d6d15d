"""Sorts more rows than fit in memory."""

import heapq
import marshal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import SEEK_END
from itertools import chain
from typing import IO, Any, TypeVar

from medic.errors import InputError

Row = TypeVar("Row", bound=tuple[Any, ...])
"""A tuple of strings and integers."""

IN_MEMORY = 1 << 22
"""The characters that are sorted at once. A row counts for its text and `_OVERHEAD`."""
_OVERHEAD = 200
_CHUNK = 1 << 14
"""The characters that are saved together, and that a merge holds of each run."""
_MERGED_AT_ONCE = 64

_Run = list[tuple[int, int]]
"""The offset and length of each chunk of a series of sorted rows."""


def sorted_rows(rows: Iterable[Row], *, text: int) -> Iterator[Row]:
    """Reads all the rows before it returns. `text` is the index of the field that may be long."""
    batches = _batches(rows, text, IN_MEMORY)
    first, is_full = next(batches)
    first.sort()
    if not is_full:
        return iter(first)
    disk = _Disk(text)
    disk.add(first)
    for batch, _ in batches:
        batch.sort()
        disk.add(batch)
    return disk.merged()


def _batches(rows: Iterable[Row], text: int, limit: int) -> Iterator[tuple[list[Row], bool]]:
    """Yields each batch and whether it is full. The same list is emptied and used again."""
    batch: list[Row] = []
    size = 0
    for row in rows:
        batch.append(row)
        if (size := size + len(row[text]) + _OVERHEAD) > limit:
            yield batch, True
            batch.clear()
            size = 0
    yield batch, False


class _Disk:
    def __init__(self, text: int) -> None:
        from tempfile import TemporaryFile

        with _needing_room():
            self._file: IO[bytes] = TemporaryFile()  # noqa: SIM115
        self._text = text
        self._runs: list[_Run] = []
        self._first: Any = ()
        self._last: Any = ()

    def add(self, rows: list[Any]) -> None:
        """Extends the last run if it can, so that a file that is in order needs no merging."""
        if not rows:
            return
        run = self._save(rows)
        if self._runs and rows[0] >= self._last:
            self._runs[-1], self._last = self._runs[-1] + run, rows[-1]
        elif self._runs and rows[-1] <= self._first:
            self._runs[-1], self._first = run + self._runs[-1], rows[0]
        else:
            self._runs.append(run)
            self._first, self._last = rows[0], rows[-1]

    def merged(self) -> Iterator[Any]:
        with self._file:
            runs = self._runs
            while len(runs) > _MERGED_AT_ONCE:
                runs = [*runs[_MERGED_AT_ONCE:], self._save(self._merge(runs[:_MERGED_AT_ONCE]))]
            yield from self._merge(runs)

    def _merge(self, runs: list[_Run]) -> Iterable[Any]:
        return heapq.merge(*(chain.from_iterable(map(self._load, run)) for run in runs))

    def _save(self, rows: Iterable[Any]) -> _Run:
        run = []
        with _needing_room():
            for chunk, _ in _batches(rows, self._text, _CHUNK):
                run.append((self._file.seek(0, SEEK_END), self._file.write(marshal.dumps(chunk))))
            self._file.flush()
        return run

    def _load(self, chunk: tuple[int, int]) -> Any:
        offset, length = chunk
        self._file.seek(offset)
        return marshal.loads(self._file.read(length))


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot be sorted ({error.strerror})"
        raise InputError(f"{problem}; set TMPDIR to a folder with room") from error
