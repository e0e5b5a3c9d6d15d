"""Sorts entries, drops duplicates and joins split entries."""

import sys
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import Enum, auto
from itertools import chain
from typing import Final

from medic.cli.logfiles.direction import reads_backwards
from medic.cli.logfiles.entries import LogGap, SavedEntry, Warn, line_from
from medic.cli.logfiles.lines import MAX_LINE
from medic.cli.logfiles.sorting import sorted_rows
from medic.model.evidence import LogLine

_NO_TIME = "0001-01-01T00:00:00.000000000Z"
"""This is also what Go writes for a time that was never set."""
_SAMPLE = 2000
_OPEN_SERIES = 10_000
"""The parts of a split entry are joined unless this many other split entries lie between them."""

_ByIdentity = tuple[str, str, int, int, str, str, str, int, int]
"""A part's time, id, copy, index, text, replica, job and position, and its entry's position.

Parts are duplicates if only their positions differ. Each part without an id is a copy of its own.
"""
_ByPlace = tuple[str, int, int, int, str, str, str]
"""A part's time, its entry's rank within that time, its index, position, text, replica and job."""
_TEXT: Final = 4
_IDENTITY = slice(7)
_END: _ByPlace = (_NO_TIME, sys.maxsize, 0, 0, "", "", "")


class Direction(Enum):
    """What is known of a file's direction before its entries are seen."""

    BACKWARDS = auto()
    USUALLY_BACKWARDS = auto()
    USUALLY_FORWARDS = auto()


def oldest_first(
    entries: Iterable[SavedEntry], direction: Direction, warn: Warn
) -> Iterator[LogLine]:
    """Sorts by time. Entries with equal times follow the file's order, reversed if need be."""
    signs = _Signs()
    # The first sort brings duplicates together. Only after it is the file's direction known.
    rows = sorted_rows(_identified(entries, signs, warn), text=_TEXT)
    step = -1 if signs.run_backwards(direction, warn) else 1
    return _joined(sorted_rows(_once_each(rows, step), text=_TEXT))


class _Signs:
    """What shows whether a file is newest first."""

    def __init__(self) -> None:
        self.times_rise = self.ids_rise = 0
        """How many more times it rises than falls, from one dated entry to the next."""
        self.dated = 0
        self.sample: dict[int, str] = {}

    def run_backwards(self, direction: Direction, warn: Warn) -> bool:
        if direction is Direction.BACKWARDS:
            return True
        if self.times_rise:
            return self.times_rise < 0
        if (shown := reads_backwards([*self.sample.values()])) is not None:
            return shown
        if not self.dated and len(self.sample) > 1:
            warn("The entries have no readable timestamps, so they are read as oldest first.")
        # Logging orders the entries of one time by their ids.
        if self.ids_rise:
            return self.ids_rise < 0
        return self.dated > 1 and direction is Direction.USUALLY_BACKWARDS


def _identified(entries: Iterable[SavedEntry], signs: _Signs, warn: Warn) -> Iterator[_ByIdentity]:
    """An entry with no time takes the previous one's, and a split entry takes its first part's."""
    time, last_time, last_id = _NO_TIME, "", ""
    place = part = 0
    places: OrderedDict[str, tuple[str, int]] = OrderedDict()
    is_sampling = True
    for position, entry in enumerate(entries):
        text, id = entry.text, entry.id
        if entry.hides_error:
            warn(LogGap.HIDDEN_ERRORS)
        if entry.continues:
            part += 1
        else:
            place, part = position, entry.part
        if entry.time:
            time = entry.time
            if last_time:
                signs.times_rise += 1 if time > last_time else -(time != last_time)
                signs.ids_rise += 1 if id > last_id else -(id != last_id)
            signs.dated += 1
            last_time, last_id = time, id
        if entry.series:
            id = id or entry.series
            time, place = places.setdefault(entry.series, (time, place))
            if len(places) > _OPEN_SERIES:
                places.popitem(last=False)
        if id and entry.time != time:
            id += f" at {entry.time}"
        # The text counts too, because a writer may choose an id that is not unique.
        row = time, id, 0 if id else position, part, text, entry.replica, entry.job, position, place
        if is_sampling and text and not part:
            signs.sample[hash(row[_IDENTITY])] = text[:200]
            is_sampling = len(signs.sample) < _SAMPLE
        yield row


def _once_each(rows: Iterable[_ByIdentity], step: int) -> Iterator[_ByPlace]:
    last, last_id = None, None
    for row in rows:
        time, id, _, part, text, replica, job, position, place = row
        if not (id and id == last_id and last and row[_IDENTITY] == last[_IDENTITY]):
            yield time, step * place, part, position, text, replica, job
        last, last_id = row, id


def _joined(rows: Iterable[_ByPlace]) -> Iterator[LogLine]:
    """Joins the parts of each entry. It yields several pieces if the text is very long."""
    place, first, text, replica, job, at = None, "", "", "", "", None
    parse_time = datetime.fromisoformat
    for row in chain(rows, [_END]):
        is_same = row[1] == place
        if not is_same or len(text) > MAX_LINE:
            if text := text.strip("\n"):
                if not (replica.isascii() and job.isascii()):
                    replica, job = _encodable(replica), _encodable(job)
                text = text if text.isascii() else _encodable(text)
                yield line_from((text, replica or None, at, job or None))
            text = ""
        if not is_same:
            time, place, _, _, text, replica, job = row
            first, at = text, None if time == _NO_TIME else parse_time(time)
        # Each part of a split audit entry repeats its status.
        elif (part := row[_TEXT]) != first:
            text += part


def _encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which later code could not encode."""
    return text.encode(errors="replace").decode()
