"""Printing for commands. Text from logs and names is never treated as markup or control codes.

Rich is slow to load, so it is imported only by the functions that need it.
"""

from __future__ import annotations

import json
import os
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path
from shutil import get_terminal_size
from typing import TYPE_CHECKING, NoReturn

import typer

from medic.cli.labels import labelled_lines
from medic.errors import InputError
from medic.model.masking import mask, printable
from medic.model.names import actor_name

if TYPE_CHECKING:
    from rich.console import Console, JustifyMethod, RenderableType
    from rich.table import Table
    from rich.text import Text

PIPED_WIDTH = 160
MAX_SHOWN = 4000
_FORMULA = ("=", "+", "-", "@", "\N{MINUS SIGN}")


class Verbatim(str):
    """A line of a script. It is never wrapped or cut, so that it can be pasted."""


def console() -> Console:
    from rich.console import Console

    width = None if sys.stdout.isatty() else PIPED_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width)


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def say(text: str) -> None:
    print(mask(text, MAX_SHOWN), flush=True)


def print_error(error: Exception | str) -> None:
    print(f"medic: {mask(str(error), MAX_SHOWN)}", file=sys.stderr)


def refuse(why: str) -> NoReturn:
    print_error(why)
    raise typer.Exit(1)


def is_at_terminal() -> bool:
    """If the output goes to a file or a pipe, nobody can see what they would agree to."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def confirm(question: str, done: str) -> None:
    if not is_at_terminal():
        raise InputError(f"nothing was {done}: there is no terminal to ask at, so give --yes")
    if not typer.confirm(question):
        refuse(f"Nothing was {done}.")


def write_page(path: Path, page: str) -> None:
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def csv_cell(value: object) -> str:
    """Returns text that is safe to open in a spreadsheet."""
    if value is None:
        return ""
    # This drops leading spaces, tabs and anything else that could hide a formula's first sign.
    text = printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    # Full-width signs count as the plain ones in East Asian versions of Excel.
    return f"'{text}" if unicodedata.normalize("NFKC", text[:1]).startswith(_FORMULA) else text


def people(actors: Iterable[str]) -> str:
    return " and ".join(map(actor_name, actors))


def print_sections(sections: Iterable[RenderableType]) -> None:
    """Prints a report's sections with empty lines between them, in 80 to 100 columns."""
    out = console()
    out.width = _report_width(out)
    for gap, section in enumerate(sections):
        if gap:
            out.line()
        out.print(section)


def table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    wrap: Sequence[str],
    *,
    figures: bool = False,
) -> Table:
    """Only the columns in `wrap` are wrapped, so that an id can be copied whole."""
    from rich import box
    from rich.table import Table

    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        is_whole = heading not in wrap
        justify: JustifyMethod = "right" if figures and is_whole else "left"
        result.add_column(heading, no_wrap=is_whole, overflow="fold", justify=justify)
    for row in rows:
        result.add_row(*map(_cell, row))
    return result


def print_heading(text: str) -> None:
    print(_styled(text, bold=True), flush=True)


def print_labelled(rows: Sequence[tuple[str, object]]) -> None:
    """Prints lines with labels on the left. A `Verbatim` line is printed whole, with no indent."""
    label_width = max((len(label) for label, _ in rows), default=0)
    width = get_terminal_size().columns if sys.stdout.isatty() else PIPED_WIDTH
    for is_script, run in groupby(rows, lambda row: isinstance(row[1], Verbatim)):
        if is_script:
            lines = ("".join(filter(str.isprintable, str(line))) for _, line in run)
            print("", *lines, "", sep="\n", flush=True)
        else:
            laid_out = labelled_lines(((a, _text(b)) for a, b in run), label_width, width)
            print(*(_styled(a, dim=True) + b for a, b in laid_out), sep="\n", flush=True)


def labelled(rows: Iterable[tuple[str, object]]) -> Text:
    """Builds a section of a report from lines with labels on the left."""
    from rich.text import Text

    texts = [(label, _text(value)) for label, value in rows]
    label_width = max((len(label) for label, _ in texts), default=0)
    lines = labelled_lines(texts, label_width, _report_width(console()))
    return Text("\n").join(Text.assemble((label, "dim"), line) for label, line in lines)


def _report_width(out: Console) -> int:
    return min(out.width, 100) if out.is_terminal else 80


def _styled(text: str, *, bold: bool | None = None, dim: bool | None = None) -> str:
    has_styles = sys.stdout.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
    return typer.style(text, bold=bold, dim=dim) if has_styles else text


def _cell(value: object) -> Text:
    from rich.text import Text

    return value if isinstance(value, Text) else Text(_text(value))


def _text(value: object) -> str:
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else mask(str(value), MAX_SHOWN)
