"""The log entries that every format is read into, with the fields needed to sort them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import lru_cache, partial
from typing import Any

from medic.diagnosis.logs.entries import text_of, writer_of
from medic.model.base import Json, dig, instant
from medic.model.evidence import LogLine

Warn = Callable[[str], None]
"""Receives a `LogGap`, or another warning about the file."""

line_from: Callable[[tuple[Any, ...]], LogLine] = partial(tuple.__new__, LogLine)
"""Makes a `LogLine` of all its fields, in a third of the time that its constructor takes."""

SEVERE = ("ERROR", "CRITICAL", "ALERT", "EMERGENCY")

# The seconds are required, or a truncated time would be read as an earlier one.
_TIME = re.compile(
    r"\s*(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d{1,9})\d*)? ?([+-]\d\d(?::?\d\d)?)?"
)
_IS_SORTABLE = re.compile(r"....-..-..T..:..:..\.[0-9]{9}Z").fullmatch
_parse_time = datetime.fromisoformat


class LogGap(StrEnum):
    """A warning that some of the log is missing, so that its diagnosis is incomplete."""

    CUT_SHORT = "The export is cut short or damaged, so entries may be missing."
    ONE_PAGE = "The export is one page of several: it ends with a nextPageToken."
    HIDDEN_ERRORS = (
        "Some ERROR entries have no textPayload or jsonPayload.message, so their text was not read."
    )


@dataclass(slots=True)
class SavedEntry:
    text: str
    replica: str = ""
    job: str = ""
    time: str = ""
    """A `sortable_time`, or empty if the entry has no readable time."""
    id: str = ""
    series: str = ""
    """The id shared by the parts of an entry that Logging has split."""
    part: int = 0
    continues: bool = False
    """Whether this text continues the previous entry in the file."""
    hides_error: bool = False
    """Whether this is an error whose message is in a field that the bot does not read."""


def entry_of(document: Json) -> SavedEntry:
    """Converts a `LogEntry` in the JSON of the REST API."""
    text = text_of(document)
    replica, job = writer_of(document)
    time = sortable_time(str(document.get("timestamp") or document.get("receiveTimestamp")))
    entry = SavedEntry(text, replica, job, time, str(document.get("insertId") or ""))
    if not text and document.get("severity") in SEVERE:
        entry.hides_error = _has_other_words(document)
    if "split" in document and (series := dig(document, "split.uid")):
        # Keep a part's final newline, so that the next part does not join its last line.
        message = str(document.get("textPayload") or dig(document, "jsonPayload.message"))
        entry.text += "\n" * message.endswith("\n")
        index = str(dig(document, "split.index"))
        entry.series, entry.part = str(series), int(index[:9]) if index.isdecimal() else 0
    return entry


def _has_other_words(document: Json) -> bool:
    """Vertex AI also logs blank stderr lines as errors, and those hide nothing."""
    payload = document.get("jsonPayload")
    values = payload.values() if isinstance(payload, dict) else ()
    return any(isinstance(each, str) and len(each.split()) > 1 for each in values)


def continuation(text: str) -> SavedEntry:
    return SavedEntry("\n" + text, continues=True)


def entries_among(items: Iterable[list[Json] | str]) -> Iterator[SavedEntry]:
    """Each run of stray lines between the documents becomes one entry."""
    follows_text = False
    for item in items:
        if isinstance(item, str):
            yield continuation(item) if follows_text else SavedEntry(item)
        else:
            yield from map(entry_of, item)
        follows_text = isinstance(item, str)


def sortable_time(text: str) -> str:
    """Returns the time at the start of `text` as Logging writes it in full, or an empty string.

    That form, `2026-01-05T10:00:00.123456789Z`, keeps the nanoseconds, which `datetime` cannot.
    """
    try:
        if not _IS_SORTABLE(text):
            if not (time := _TIME.match(text)):
                return ""
            day, clock, fraction, offset = time.groups("")
            second = _in_utc(f"{day}T{clock}{offset}") if offset else f"{day}T{clock}"
            text = f"{second}.{fraction.ljust(9, '0')}Z"
        _parse_time(text)  # It refuses a day or an hour that does not exist.
    except (ValueError, OverflowError):
        return ""
    return text


@lru_cache(maxsize=1)
def _in_utc(second: str) -> str:
    return instant(second).isoformat()[:19]
