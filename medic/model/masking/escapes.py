"""Handles what can hide a secret: control characters, and URL, JSON, repr and HTML escapes."""

import html
import re
from collections.abc import Iterable, Sequence

from medic.model.patterns import Regex

Span = tuple[int, int]
MASK = "[masked]"
QUOTE = r"""\\{0,15}+["'`]"""
"""Matches a quote, however many times it has been escaped."""

CONTROLS = Regex(
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"  # colours and cursor movement
    r"|\x1b[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # titles, links and the clipboard
    r"|\x1b\([0B]"  # `tput sgr0` prints this to end a colour
    r"|[\x00-\x08\x0e-\x1f\x7f-\x9f]"
    # These are invisible, although Python calls them printable.
    r"|[\u034f\u115f\u1160\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
ESCAPE = Regex(
    r"(?P<nothing>(?:\\{1,8}(?:x1b|u001b|033|e)|␛|#033|%1b)(?:(?:\[|%5b)[\d;]{0,20}+[mk]|\(B)"
    r"|\[\d{1,2}(?:;\d{1,3}){0,4}m"
    r"|\\{1,8}u(?:200[b-f]|2060|feff))"
    r"|(?:%|\\{1,8}(?:u00|x))(?P<code>[0-7][0-9a-f])"
    r"|(?P<entity>&(?:amp|quot|apos|#3[49]|#x2[27]);)"
    r"|\\{1,8}(?P<slash>/)| ?(?:\\{1,8}(?-i:[nrt]) ?)++",
    re.IGNORECASE | re.ASCII,
)


def printable(text: str) -> str:
    """Returns the text as one line, without terminal controls or invisible characters."""
    is_plain = text.isascii() and text.isprintable()
    text = " ".join((text if is_plain else CONTROLS.sub("", text)).split())
    return text if text.isprintable() else " ".join("".join(filter(str.isprintable, text)).split())


def masked_spans(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += text[done:start], MASK
        done = max(done, end)
    return "".join(pieces) + text[done:]


def unescaped(text: str) -> tuple[str, Sequence[int]]:
    """Returns the text with one layer of escapes removed, and each character's original index."""
    pieces: list[str] = []
    origins: list[int] = []
    done = 0
    for escape in ESCAPE.finditer(text):
        if escape["code"]:
            character = max(" ", chr(int(escape["code"], 16)))
        elif escape["entity"]:
            character = html.unescape(escape["entity"].lower())
        else:
            character = "" if escape["nothing"] else escape["slash"] or " "
        pieces += text[done : escape.start()], character
        origins += range(done, escape.start() + len(character))
        done = escape.end()
    return "".join(pieces) + text[done:], [*origins, *range(done, len(text) + 1)]
