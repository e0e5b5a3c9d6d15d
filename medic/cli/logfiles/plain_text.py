"""Reads plain text, with or without the columns that gcloud and Logs Explorer put before it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat

from medic.cli.logfiles.direction import FRAME, TRACEBACK, reads_backwards
from medic.cli.logfiles.entries import SavedEntry, Warn, continuation, line_from, sortable_time
from medic.cli.logfiles.lines import MAX_LINE
from medic.cli.logfiles.order import Direction, oldest_first
from medic.model.evidence import LogLine
from medic.model.patterns import Regex

_OPENING_LINES = 10

_SEVERITY = r"(?:DEFAULT|DEBUG|INFO|NOTICE|WARNING|ERROR|CRITICAL|ALERT|EMERGENCY)"
_REPLICA = r"service|unknown_task|workerpool\d++-\d++|[a-z]++-replica-\d++"
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d++)?"
_OFFSET = r"(?:Z|\ ?[+-]\d\d:?\d\d)"
_ZONE = r"(?:UTC|GMT\S*+|[ECMP][SD]T|[CEW]ES?T|[BIJK]ST|A[CEW][SD]T|NZ[SD]T|SGT|HKT|BRT|ICT|MSK)"
_LAYOUTS = [
    Regex(layout, re.VERBOSE)
    for layout in (
        # stream-logs, and gcloud's `value` format with its columns in any order.
        rf"""(?:(?:{_SEVERITY}|(?P<early>{_REPLICA}))?\t){{0,3}}+ (?P<at>{_TIME}{_OFFSET}) \t
             (?:(?:{_SEVERITY}|(?P<replica>{_REPLICA}))?\t){{0,8}}+""",
        # stream-logs after a terminal made spaces of the tabs, which stop every eight columns.
        rf"""{_SEVERITY}\ {{1,8}} (?P<at>{_TIME}\ [+-]\d{{4}}) \ {{7}}
             (?=(?P<replica>{_REPLICA})\ ) (?:\S{{8}})*+ .{{8}}""",
        # An entry copied from Explorer, and columns that are spaced in any other way.
        rf"""{_SEVERITY}?\s*+ (?P<at>{_TIME}(?:{_OFFSET}|\ {_ZONE})?) \s++ (?:{_SEVERITY}\s++)?
             (?:\[resource\.labels\.task_?[nN]ame:\ )?
             (?P<replica>(?!service\ [a-z]){_REPLICA}|(?<=:\ )service)\]? (?:\t\d*+\t|\s|$)""",
        rf"{_SEVERITY}\ (?P<at>(?=.{{10}}T){_TIME}Z) (?:\ |$)",
        # Rows selected in Explorer, which shows local time.
        rf"(?P<at>{_TIME})(?<=\.\d{{3}})\ {_ZONE} (?:\s|$)",
    )
]
_COLUMN = rf"\t(?:{_SEVERITY}|{_REPLICA})"
_LAST_COLUMNS = Regex(rf"(?:{_COLUMN}){{0,2}}\t{_TIME}Z(?:{_COLUMN}){{0,2}}$")
_MAY_HAVE_COLUMNS = re.compile(r"[\w \t-]{0,50}?\d{4}-\d\d-\d\d[T ]").match
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"').fullmatch
"""Matches a cell that contains quotes, as a spreadsheet saves it."""
_IS_REPLICA = re.compile(_REPLICA).fullmatch


def read_plain(
    head: Sequence[str], batches: Iterator[list[str]], warn: Warn
) -> Iterator[Iterable[LogLine]]:
    """Yields the log in parts, streaming it unless it needs sorting. `head` is its first lines."""
    opening = list(islice(filter(str.strip, head), _OPENING_LINES))
    from_logging = any(map(_columns, opening))
    if not from_logging and any(map(_last_columns, opening)):
        batches, from_logging = _columns_first(chain.from_iterable(batches)), True
    elif reads_backwards(head) and not any(map(_columns, head)):
        yield oldest_first(_single_lines(chain.from_iterable(batches)), Direction.BACKWARDS, warn)
        return
    for texts in batches:
        start = _first_entry(texts, from_logging)
        yield map(line_from, zip(texts[:start], repeat(None), repeat(None), repeat(None)))
        if start < len(texts):
            entries = _entries(chain(texts[start:], chain.from_iterable(batches)))
            yield oldest_first(entries, Direction.USUALLY_FORWARDS, warn)
            return


def _first_entry(texts: list[str], from_logging: bool) -> int:
    """Returns the index of the first line with Logging's columns, or else the number of lines."""
    # The layouts are slow to match, so they are not tried on text that names no replica.
    for at in range(len(texts)) if from_logging else _naming_replicas(texts):
        # Further down, a bare time and a tab are more likely data that the program printed.
        if (entry := _columns(texts[at])) and (from_logging or entry.replica):
            return at
    return len(texts)


def _naming_replicas(texts: list[str]) -> list[int]:
    whole = "".join(texts)
    words = [each for each in ("service", "workerpool", "-replica-") if each in whole]
    return sorted(at for word in words for at, text in enumerate(texts) if word in text)


def _columns_first(texts: Iterable[str]) -> Iterator[list[str]]:
    """Moves the columns to the front, for formats like `value(textPayload,timestamp)`."""
    entry: list[str] = []
    size = 0
    for text in texts:
        columns = _last_columns(text)
        entry.append(text[: columns.start()] if columns else text)
        size += len(text) + 1
        if columns:
            entry[0] = f"{columns[0][1:]}\t{entry[0]}"
        if columns or size > MAX_LINE:
            yield entry
            entry, size = [], 0
    yield entry


def _last_columns(text: str) -> re.Match[str] | None:
    return _LAST_COLUMNS.search(text, text.find("\t")) if "\t" in text else None


def _columns(text: str) -> SavedEntry | None:
    """Returns the entry that this line starts, if the line begins with Logging's columns."""
    if not _MAY_HAVE_COLUMNS(text):
        return None
    for layout in _LAYOUTS:
        if columns := layout.match(text):
            found = columns.groupdict()
            replica = found.get("replica") or found.get("early") or ""
            replica = "" if replica == "unknown_task" else replica
            message = text[columns.end() :]
            if '""' in message and (cell := _QUOTED(message)):
                message = cell[1].replace('""', '"')
            return SavedEntry(message, replica, "", sortable_time(found["at"]))
    return None


def _entries(texts: Iterable[str]) -> Iterator[SavedEntry]:
    bare = None
    opening = ""
    for text in texts:
        entry = _columns(text)
        # Explorer's rows may paste as a line for the time, one for the replica and the message.
        if bare and not entry and _IS_REPLICA(text.strip()):
            yield replace(bare, replica=text.strip())
            bare = None
            continue
        if bare:
            yield bare
        bare = entry if entry and not (entry.text.strip() or entry.replica) else None
        if entry is None:
            yield continuation(text)
            continue
        previous, opening = opening, text.removesuffix(entry.text)
        if opening == previous and _is_streamed_error(opening, entry):
            yield continuation(entry.text)
        elif not bare:
            yield entry


def _is_streamed_error(columns: str, entry: SavedEntry) -> bool:
    """Detects Vertex AI's quote of a replica's last output, which stream-logs splits into lines."""
    return entry.replica == "service" and bool(re.match(r"ERROR\s+\S+ \S+ [+-]", columns))


def _single_lines(texts: Iterable[str]) -> Iterator[SavedEntry]:
    """Yields an entry for each line, but keeps together a traceback that is in normal order."""
    previous, in_traceback = "", False
    for text in texts:
        indented = previous[:1].isspace()
        in_traceback = (in_traceback and indented) or (TRACEBACK in previous and FRAME in text)
        yield continuation(text) if in_traceback else SavedEntry(text)
        previous = text
