"""What every format of saved log is read into: entries, with what it takes to order them."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from medic.diagnosis.logs import line_of
from medic.model.base import Json, dig, instant
from medic.model.evidence import LogLine

Warn = Callable[[str], None]
"""Takes a sentence on what the file lacks."""

CUT_SHORT = "The export is cut short or damaged, so entries may be missing."
HIDDEN_ERRORS = (
    "Some ERROR entries have no textPayload or jsonPayload.message, so their words were not read."
)
SEVERE = ("ERROR", "CRITICAL", "ALERT", "EMERGENCY")

# Down to the second, or a time that was cut short would pass for an earlier one.
_TIME = re.compile(
    r"\s*(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d{1,9})\d*)? ?([+-]\d\d(?::?\d\d)?)?"
)


class SavedEntry(NamedTuple):
    line: LogLine
    nanosecond: int = 0
    """What `line.at` cannot hold of the time."""
    id: str = ""
    series: str = ""
    """What the parts of an entry that Logging split have in common."""
    part: int = 0
    continues: bool = False
    """Whether it is more text of the entry before it in the file."""
    hides_error: bool = False
    """Whether it is an error whose words are in no field that is read."""


def entry_of(document: Json) -> SavedEntry:
    """From a `LogEntry` in REST JSON."""
    line = line_of(document)
    at, nanosecond = time_of(str(document.get("timestamp") or document.get("receiveTimestamp")))
    entry = SavedEntry(line._replace(at=at), nanosecond, str(document.get("insertId") or ""))
    if not line.text and document.get("severity") in SEVERE:
        entry = entry._replace(hides_error=_has_other_words(document))
    if not (series := dig(document, "split.uid")):
        return entry
    # A part may end where a line does, and the next must not run on from it.
    message = str(document.get("textPayload") or dig(document, "jsonPayload.message"))
    text = line.text + "\n" * message.endswith("\n")
    index = str(dig(document, "split.index"))
    part = int(index[:9]) if index.isdecimal() else 0
    return entry._replace(line=entry.line._replace(text=text), series=str(series), part=part)


def _has_other_words(document: Json) -> bool:
    """Vertex logs a blank line on stderr as an error too."""
    payload = document.get("jsonPayload")
    values = payload.values() if isinstance(payload, dict) else ()
    return any(isinstance(each, str) and len(each.split()) > 1 for each in values)


def continuation(text: str) -> SavedEntry:
    """One more line of the entry before."""
    return SavedEntry(LogLine("\n" + text), continues=True)


def entries_among(items: Iterable[Json | str]) -> Iterator[SavedEntry]:
    """From documents with stray lines between them, each run of which stays in one piece."""
    for _, run in groupby(items, type):
        for number, item in enumerate(run):
            if isinstance(item, str):
                yield continuation(item) if number else SavedEntry(LogLine(item))
            else:
                yield entry_of(item)


def time_of(text: str) -> tuple[datetime | None, int]:
    """The time that `text` starts with, and its nanosecond within the microsecond."""
    if not (time := _TIME.match(text)):
        return None, 0
    day, clock, fraction, offset = time.groups("")
    fraction = fraction.ljust(9, "0")
    try:
        return instant(f"{day}T{clock}.{fraction[:6]}{offset}"), int(fraction[6:])
    except (ValueError, OverflowError):
        return None, 0
