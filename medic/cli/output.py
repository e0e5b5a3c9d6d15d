"""Printing for commands. Text from logs and names is never treated as markup or control codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from medic.model.masking import mask

PIPED_WIDTH = 160
_MAX_SHOWN = 4000


class Verbatim(str):
    """A line of a script. It is never wrapped or cut, so that it can be pasted."""


def console() -> Console:
    width = None if sys.stdout.isatty() else PIPED_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width)


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def say(text: str) -> None:
    print(mask(text, _MAX_SHOWN), flush=True)


def print_error(error: Exception | str) -> None:
    print(f"medic: {mask(str(error), _MAX_SHOWN)}", file=sys.stderr)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], wrap: Sequence[str]) -> Table:
    """Builds a table. Only the columns in `wrap` are wrapped, so that an id can be copied whole."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        result.add_column(heading, no_wrap=heading not in wrap, overflow="fold")
    for row in rows:
        result.add_row(*map(_cell, row))
    return result


def print_labelled(rows: Sequence[tuple[str, object]]) -> None:
    """Prints `labelled` rows, except that a `Verbatim` line is printed whole, with no indent."""
    width = max((len(label) for label, _ in rows), default=0)
    for is_script, run in groupby(rows, lambda row: isinstance(row[1], Verbatim)):
        if is_script:
            lines = ("".join(filter(str.isprintable, str(line))) for _, line in run)
            print("", *lines, "", sep="\n", flush=True)
        else:
            console().print(labelled(run, width))


def labelled(rows: Iterable[tuple[str, object]], width: int | None = None) -> Table:
    """Builds a table of lines with labels on the left. A repeated label is shown once."""
    result = Table.grid(padding=(0, 2))
    result.add_column(style="dim", no_wrap=True, min_width=width)
    result.add_column(overflow="fold")
    previous = None
    for label, value in rows:
        result.add_row("" if label == previous else label, _cell(value))
        previous = label
    return result


def _cell(value: object) -> Text:
    if isinstance(value, datetime):
        return Text(f"{value:%Y-%m-%d %H:%M}")
    return Text(mask(str(value), _MAX_SHOWN))
