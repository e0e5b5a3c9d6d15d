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
_SEPARATOR = Regex(r"\s*+,?\s*+(?=\{)")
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
        # The end of a single entry is found only by decoding it, so it needs more text ahead.
        ahead = _AT_ONCE if position >= tried_until else MAX_LINE
        if not exhausted and len(text) - position < ahead:
            more = take(blocks, ahead)
            text, exhausted = "".join([text[position:], *more]), not more
            position, tried_until = 0, tried_until - position
            continue
        if position >= tried_until:
            entries, end = _next_entries(text, position)
            if entries:
                yield entries
                position, token = end, None
            else:
                tried_until = end
            continue
        start = position
        if gap := _BETWEEN_ENTRIES.match(text, position):
            start, token = gap.end(), gap["token"] or token
            open_arrays += gap[0].count("[") - gap[0].count("]")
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
    return bool(as_entries([document]))


def as_entries(documents: list[Any]) -> list[Json]:
    """Returns the documents with keys as in the REST API, or none unless all are entries."""
    if set(map(type, documents)) != {dict} or any(map(_FIELDS.isdisjoint, documents)):
        return []
    # Python's client library spells an entry's keys in snake case.
    keys = set().union(*documents)
    if renamed := {key: _camel_cased(key) for key in keys if "_" in key}:
        return [{renamed.get(key, key): each[key] for key in each} for each in documents]
    return documents


@lru_cache(maxsize=64)
def _camel_cased(key: str) -> str:
    return re.sub("_(.)", lambda letter: letter[1].upper(), key)


def _next_entries(text: str, position: int) -> tuple[list[Json], int]:
    """Decodes a row of entries in strict JSON, and returns them with the end of the last.

    If there is anything else among them, it returns none, and the end of the text that it tried.
    """
    from orjson import loads

    if not (opening := _SEPARATOR.match(text, position)):
        return [], position + 1
    # What stands before this entry is likely to stand between the next ones too.
    start, boundary = opening.end(), f"}}{opening[0]}{{"
    end = text.rfind(boundary, start, start + _AT_ONCE) + 1
    if not end:
        return [], start + (_AT_ONCE if opening[0] else 1)
    try:
        if "," in boundary:
            documents = loads(f"[{text[start:end]}]")
        else:
            documents = [loads(f"{{{each}}}") for each in text[start + 1 : end - 1].split(boundary)]
    except ValueError:
        return [], end
    return as_entries(documents), end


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
