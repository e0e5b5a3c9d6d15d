"""Reads exports that name their columns: CSV, and gcloud's `table` format."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from medic.cli.logfiles.entries import SEVERE, LogGap, SavedEntry, Warn, continuation, entry_of
from medic.cli.logfiles.lines import MAX_LINE
from medic.errors import InputError
from medic.model import Json
from medic.model.patterns import Regex

_PAYLOAD = Regex(r"\W*(?:text|json|proto)[ _-]?payload(?:[._ ]\S+)?\W*", re.IGNORECASE)
_NAME = Regex(r"""\s*(?:[\w./@"'-]++ ?){0,3}\s*""")
_HEADING = Regex(r"[A-Z_]+(?:  +[A-Z_]+){0,50} *\n|([│|])(?: +[A-Z_]+ +\1){1,50}\n")
_RULE = Regex(r"[┌├└+][─┬┼┴+-]+[┐┤┘+]\n?")
_LABELLED = Regex(r"([A-Z_]+): ?(.*)")
_UNHEADED = Regex(r'"?\d{4}-\d\d-\d\dT[\d:.]+Z"?(?P<delimiter>[,;]|(?<=")\t)')
_ENTRY_COLUMNS = frozenset(
    {"timestamp", "receivetimestamp", "time", "severity", "level", "insertid", "logname"}
)
_RETURN = "\ufdd0"
"""This Unicode noncharacter replaces a carriage return, which gcloud leaves unquoted in CSV."""


def _normalized(column: str) -> str:
    """A tool or a spreadsheet may have changed the name's case and spacing."""
    return re.sub(r"[\W_]", "", column).lower()


# Logs Explorer names a column by its path. gcloud uses the last key, in snake case.
_PATHS = {
    _normalized(name): path.split(".")
    for path in (
        "timestamp",
        "receiveTimestamp",
        "insertId",
        "textPayload",
        "jsonPayload",
        "protoPayload.status.message",
        "jsonPayload.message",
        "resource.labels.task_name",
        "resource.labels.job_id",
        "labels.replica_id",
        "labels.is_text_escaped",
        "split.uid",
        "split.index",
    )
    for name in (path, path.rpartition(".")[2])
}


def read_table(
    head: Sequence[str], lines: Iterator[str], warn: Warn
) -> Iterator[SavedEntry] | None:
    """Returns the table's entries, or None if `head`, the start of `lines`, is not a table."""
    if _is_heading(head[0]):
        return _aligned(lines)
    labels = [label[1] for line in head[:10] if (label := _LABELLED.match(line))]
    if _LABELLED.match(head[0]) and "TIMESTAMP" in labels and _are_log_columns(labels):
        return _listed(lines, labels[0])
    for delimiter in ",;\t|":
        if _are_log_columns(head[0].split(delimiter)):
            return _separated(_rows(lines, delimiter), warn)
    return None


def lacks_messages(line: str) -> bool:
    """Returns whether the line is the heading of a log table that has no known text column."""
    columns = re.split(r"[,;\t|│]|  +", line.strip(" |│\n"))
    is_heading = all(map(_NAME.fullmatch, columns)) and not _are_log_columns(columns)
    return is_heading and len(_ENTRY_COLUMNS.intersection(map(_normalized, columns))) > 1


def is_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line))


def _are_log_columns(columns: Sequence[str]) -> bool:
    """Rejects a sentence about payloads, and the command that asked for these columns."""
    if not all(map(_NAME.fullmatch, columns)):
        return False
    names = set(map(_normalized, columns))
    if any(map(_PAYLOAD.fullmatch, columns)):
        return "timestamp" in names or not any(" " in column.strip() for column in columns)
    return names >= {"timestamp", "message"}


def _is_heading(line: str) -> bool:
    return bool(_HEADING.fullmatch(line)) and _are_log_columns(re.findall(r"\w+", line))


def with_tabs(head: Sequence[str], lines: Iterator[str]) -> Iterator[str] | None:
    """Converts CSV with no heading to gcloud's `value` format. Returns None for other text."""
    first = _UNHEADED.match(head[0]) if head else None
    if not (first and 2 * sum(bool(_UNHEADED.match(line)) for line in head) > len(head)):
        return None
    return ("\t".join(row) + "\n" for row in _rows(lines, first["delimiter"]))


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE))
    guarded = (line.replace("\r", _RETURN) for line in lines)
    rows = csv.reader(guarded, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for row in filter(any, rows):
            yield [cell.replace(_RETURN, "\r") for cell in row]
    except csv.Error as error:
        problem = f"the CSV cell that reaches line {rows.line_num} is too long"
        raise InputError(f"{problem}; look above it for a quote that is never closed") from error


def _separated(rows: Iterator[list[str]], warn: Warn) -> Iterator[SavedEntry]:
    header = row = next(rows)
    paths = _paths(header)
    for row in rows:
        # Files joined with `cat` keep a header each, and its columns vary with the entries.
        if "timestamp" in row and _are_log_columns(row):
            header, paths = row, _paths(row)
        else:
            yield _entry(paths, row)
    if len(row) < len(header):
        warn(LogGap.CUT_SHORT)


def _aligned(lines: Iterable[str]) -> Iterator[SavedEntry]:
    """Reads aligned columns. Each page repeats the heading, with its own column widths."""
    paths: list[list[str]] = []
    cells: list[slice] = []
    for line in lines:
        if _is_heading(line):
            paths, cells = _paths(re.findall(r"\w+", line)), _cells(line)
        elif not is_rule(line):
            row = [line[cell].rstrip(" │|\n" if cell.stop is None else None) for cell in cells]
            entry = _entry(paths, row)
            if entry.time or ["timestamp"] not in paths:
                yield entry
            else:
                wrapped = not row[paths.index(["timestamp"])]
                yield continuation(entry.text if wrapped else line.rstrip())


def _cells(heading: str) -> list[slice]:
    if heading[0] in "│|":
        starts = [bar.end() for bar in re.finditer(r"[│|] ", heading)]
    else:
        starts = [name.start() for name in re.finditer(r"\w+", heading)]
    return [*(slice(start, end - 2) for start, end in pairwise(starts)), slice(starts[-1], None)]


def _listed(lines: Iterable[str], first_label: str) -> Iterator[SavedEntry]:
    """Reads one `LABEL: value` line per cell, as gcloud prints a table for a screen reader."""
    row: dict[str, str] = {}
    label = first_label
    for line in chain(lines, [f"{first_label}:"]):
        cell = _LABELLED.match(line)
        opens = cell is not None and cell[1] == first_label
        if row and (opens or len(row[label]) > MAX_LINE):
            yield _entry(_paths(row), row.values())
            row = {}
        if cell and cell[1] not in row and (opens or _normalized(cell[1]) in (*_PATHS, "severity")):
            label = cell[1]
            row[label] = cell[2]
        else:
            row[label] = row.get(label, "") + "\n" + line.removesuffix("\n")


def _paths(columns: Iterable[str]) -> list[list[str]]:
    return [_PATHS.get(_normalized(column)) or column.strip().split(".") for column in columns]


def _entry(paths: Sequence[list[str]], cells: Iterable[str]) -> SavedEntry:
    document: Json = {}
    for path, cell in zip(paths, cells, strict=False):
        if not cell.strip():
            continue
        parent = document
        for key in path[:-1]:
            if not isinstance(parent.get(key), dict):
                parent[key] = {}
            parent = parent[key]
        parent[path[-1]] = _payload(cell) if path == ["jsonPayload"] else cell
    entry = entry_of(document)
    # Most of a job's lines are in jsonPayload, which an export of textPayload leaves out.
    is_blank_error = not entry.text and document.get("severity") in SEVERE
    if is_blank_error and not any(path[0] == "jsonPayload" for path in paths):
        entry.hides_error = True
    return entry


def _payload(cell: str) -> object:
    """Parses a whole payload in one cell. It is JSON, or gcloud's `key=value;...`."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return {"message": cell}
