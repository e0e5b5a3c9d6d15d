"""Lays out lines with labels on the left. Rich can do that too, but is slow to load."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from unicodedata import east_asian_width

GAP = 2
_NARROWEST = 20
_SECOND_CELL = "\0"
"""This follows each wide character while a text is wrapped, because it takes two columns."""
_MAY_BE_WIDE = re.compile("[^ -~]")


def labelled_lines(
    rows: Iterable[tuple[str, str]], label_width: int, width: int
) -> Iterator[tuple[str, str]]:
    """Yields each line's padded label and its text. A repeated label is shown once."""
    margin, previous = label_width + GAP, None
    for label, text in rows:
        shown = "" if label == previous else label
        for line in _wrapped(text, max(width - margin, _NARROWEST)) or [""]:
            yield shown.ljust(margin) if line else shown, line
            shown = ""
        previous = label


def _wrapped(text: str, width: int) -> list[str]:
    cells = _MAY_BE_WIDE.sub(lambda it: it[0] + _SECOND_CELL * _is_wide(it[0]), text)
    # A line may end between the two cells of a wide character.
    lines = textwrap.wrap(cells, width - (cells != text), break_on_hyphens=False)
    return list(filter(None, (line.replace(_SECOND_CELL, "") for line in lines)))


def _is_wide(character: str) -> bool:
    return east_asian_width(character) in ("W", "F")
