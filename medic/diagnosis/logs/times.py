"""Finds when a log line was written."""

import re
from contextlib import suppress
from datetime import datetime

from medic.model.base import instant
from medic.model.evidence import LogLine

_STAMP = re.compile(
    r" ?(?:\[(?:rank\d{1,5}|titan)\]:? ?){0,2}[\[(]?(?:[A-Z]+\]?[\s:|]+\[?)?"
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:[.,]\d+)?(?: ?([+-]\d\d:?\d\d)\b)?"
)


def time_of(line: LogLine) -> datetime | None:
    """Returns the entry's time, or else the time at the start of its text (UTC by default)."""
    if line.at is None and (stamp := _STAMP.match(line.text)):
        with suppress(ValueError, OverflowError):
            return instant("".join(stamp.groups("")))
    return line.at
