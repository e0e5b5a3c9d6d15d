"""Reads a saved log in any supported format.

`lines` decodes the bytes. `json_export`, `yaml_export`, `tables` or `plain_text` then parses the
entries, and `order` sorts them.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import BinaryIO

from medic.app.decoding import NOT_UTF8, UNDECODED
from medic.cli.logfiles.entries import SavedEntry, Warn, entries_among
from medic.cli.logfiles.json_export import is_json, json_items
from medic.cli.logfiles.lines import (
    HEAD_SIZE,
    after,
    first_lines,
    lines_in,
    text_blocks,
    texts_in,
    with_head,
)
from medic.cli.logfiles.order import Direction, oldest_first
from medic.cli.logfiles.plain_text import read_plain
from medic.cli.logfiles.tables import is_rule, read_table, with_tabs
from medic.cli.logfiles.yaml_export import is_yaml, yaml_items
from medic.model.evidence import LogLine

_PREAMBLE_LINES = 10
"""The most lines allowed above an export, such as a pasted command, a notice or a title."""


def read_log(stream: BinaryIO, warn: Warn = lambda _: None) -> Iterator[LogLine]:
    """Yields the lines, oldest first. It may raise `InputError` at any line."""
    return chain.from_iterable(_parts(stream, cache(warn)))  # Each problem is reported only once.


def _parts(stream: BinaryIO, warn: Warn) -> Iterator[Iterable[LogLine]]:
    head, blocks = with_head(text_blocks(stream))
    start, offset = "".join(head), 0
    if UNDECODED in start:
        warn(NOT_UTF8)
    for skipped, first in enumerate(head[: _PREAMBLE_LINES + 1]):
        opening = start[offset : offset + HEAD_SIZE]
        if entries := _export(opening, head[skipped:], after(blocks, offset), warn):
            above = [line.rstrip() for line in head[:skipped] if line.strip() and not is_rule(line)]
            yield map(LogLine, above)
            yield oldest_first(entries, Direction.USUALLY_BACKWARDS, warn)
            return
        offset += len(first)
    if rows := with_tabs(head, lines_in(blocks)):
        head = first_lines(rows)
        yield from read_plain(head, ([row[:-1]] for row in chain(head, rows)), warn)
    else:
        yield from read_plain(head, texts_in(blocks), warn)


def _export(
    opening: str, head: list[str], blocks: Iterator[str], warn: Warn
) -> Iterator[SavedEntry] | None:
    """`opening` and `head` are the start of `blocks`, as one text and as lines."""
    if is_json(opening):
        return entries_among(json_items(blocks, warn))
    if is_yaml(opening):
        return entries_among(yaml_items(opening, lines_in(blocks), warn))
    return read_table(head, lines_in(blocks), warn)
