"""Reads a JSON export a few entries at a time: an array, JSON Lines or `entries.list` replies."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from medic.cli.logfiles.entries import LogGap, Warn
from medic.cli.logfiles.lines import MAX_LINE, take
from medic.model import Json
from medic.model.patterns import Regex

_FIELDS = frozenset(
    {"insertId", "logName"}
    | {kind + end for kind in ("text", "json", "proto") for end in ("Payload", "_payload")}
)
FIELD = f"(?:{'|'.join(sorted(_FIELDS))})"
"""A key that marks a document as a log entry."""

_AT_ONCE = 1 << 16
"""The most characters that are decoded in one call."""
_EMPTY = Regex(r'\s*+(?:\[\s*+\]|\{\s*+(?:"entries"\s*+:\s*+\[\s*+\]\s*+)?\})\s*+$')
_OPENING = Regex(r'\s*+(?:\[\s*+)*+\{\s*+(?=")')
_KEY_OF_EXPORT = Regex(rf'"(?:{FIELD}|nextPageToken)"\s*:')
_BETWEEN_ENTRIES = Regex(
    r"""(?: [\s,\]}]++ | \[(?=\s*+(?:[\[{\]]|$)) | \{(?=\s*+\})
          | \{?\s*+"(?:entries|value)"\s*+:(?=\s*+\[)      # `value` and `Count` are PowerShell's.
          | "Count"\s*+:\s*+\d++
          | \{?\s*+"nextPageToken"\s*+:\s*+"(?P<token>[^"]*+)"
    ){0,1000}""",
    re.VERBOSE,
)
_OBJECT = Regex(r'\{\s*+"')
_IS_SEPARATOR = re.compile(r"\s*+,?\s*+").fullmatch
_NEXT_START = Regex(rf'\n|(?=\[\{{"|\{{\s*+"(?:{FIELD}|timestamp)")')
_BROKEN_ENTRY = Regex(r'\s*+(?:\{\s*+)?(?:"[^"]*+(?:"\s*+(?::|,?$)|$)|$)')
_MESSAGE = Regex(r'"(?:textPayload|message)"\s*+:\s*+"((?:[^"\\]++|\\u\w{4}|\\[^u])*+)')
_DECODER = json.JSONDecoder(strict=False)


def is_json(head: str) -> bool:
    opening = _OPENING.match(head)
    return bool(_EMPTY.match(head) or (opening and _KEY_OF_EXPORT.search(head, opening.end())))


def json_items(blocks: Iterator[str], warn: Warn) -> Iterator[list[Json] | str]:
    """Yields lists of entries as JSON, and anything else as text."""
    text, position, exhausted = "", 0, False
    token, open_arrays = None, 0
    tried_until = 0
    while position < len(text) or not exhausted:
        if not exhausted and len(text) - position < MAX_LINE:
            more = take(blocks, MAX_LINE)
            text, exhausted = "".join([text[position:], *more]), not more
            position, tried_until = 0, tried_until - position
            continue
        start = position
        if gap := _BETWEEN_ENTRIES.match(text, position):
            start, token = gap.end(), gap["token"] or token
            open_arrays += gap[0].count("[") - gap[0].count("]")
        if start >= tried_until and _IS_SEPARATOR(separator := text[position:start]):
            # The separator before this entry is likely to be between the next ones too.
            end = text.rfind(f"}}{separator}{{", start, start + _AT_ONCE) + 1
            if end and (entries := as_entries(_decode_all(text[start:end], separator))):
                yield entries
                position, token = end, None
                continue
            tried_until = start + _AT_ONCE
        if decoded := _decode(text, start):
            document, position = decoded
            yield as_entries([document]) or text[start:position]
            token = None
        elif start == len(text):
            position = start
        else:
            # From the start of the line, since indentation is what marks a traceback's frames.
            begin = text.rfind("\n", position, start) + 1 or start
            next_start = _NEXT_START.search(text, start + 1)
            position = next_start.start() if next_start else len(text)
            yield from _salvaged(text[begin:position], warn)
    if open_arrays > 0:
        warn(LogGap.CUT_SHORT)
    if token:
        warn(LogGap.ONE_PAGE)


def is_entry(document: object) -> bool:
    return isinstance(document, dict) and not _FIELDS.isdisjoint(document)


def as_entries(documents: list[Any]) -> list[Json]:
    """Returns the documents with keys as in the REST API, or none unless all are entries."""
    if not all(map(is_entry, documents)):
        return []
    # Python's client library spells an entry's keys in snake case.
    keys = set().union(*documents)
    if renamed := {key: _camel_cased(key) for key in keys if "_" in key}:
        return [{renamed.get(key, key): each[key] for key in each} for each in documents]
    return documents


@lru_cache(maxsize=64)
def _camel_cased(key: str) -> str:
    return re.sub("_(.)", lambda letter: letter[1].upper(), key)


def _decode_all(text: str, separator: str) -> list[Any]:
    """Decodes several documents in a row. It returns none if any is not strict JSON."""
    from orjson import loads

    try:
        if "," in separator:
            return list(loads(f"[{text}]"))
        return [loads(f"{text[0]}{inner}}}") for inner in text[1:-1].split(f"}}{separator}{{")]
    except ValueError:
        return []


def _decode(text: str, start: int) -> tuple[Json, int] | None:
    """Decodes one document, and finds its end. It also accepts NaN and control characters."""
    try:
        return _DECODER.raw_decode(text, start) if _OBJECT.match(text, start) else None
    except (ValueError, RecursionError):
        return None


def _salvaged(line: str, warn: Warn) -> Iterator[str]:
    """Yields a stray line unchanged, or only the message of an entry that does not parse."""
    if not _BROKEN_ENTRY.match(line):
        yield line
        return
    warn(LogGap.CUT_SHORT)
    for message in _MESSAGE.findall(line):
        try:
            yield _DECODER.decode(f'"{message}"')
        except ValueError:
            yield message
