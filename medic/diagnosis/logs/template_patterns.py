"""Tries an RE2 pattern on a line's template, in which every digit is 0, before the line itself."""

import re
from collections.abc import Callable
from functools import cache

from medic.diagnosis.logs.pattern_filter import compiled, options
from medic.model.templates import Template

_PART = re.compile(
    r"""(?P<syntax>\{(?:0|[1-9]\d{0,3})(?:,(?:0|[1-9]\d{0,3})?)?\}|\(\?P?<\w+>|\\[^\dxQ])
    | (?P<choice>\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]|\\x(?:\{\w+\}|..)|\\[0-7]{1,3})
    | \\Q.*?(?:\\E|$) | \d""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_DIGIT = re.compile("[0-9]")


def is_in(pattern: str, text: str, template: Template) -> bool:
    wider = for_templates(pattern)
    return template[searcher(wider or pattern)] and (not wider or searcher(pattern)(text))


@cache
def for_templates(pattern: str) -> str | None:
    """Returns a pattern that matches the template of each line that `pattern` matches, and others.

    It is None if the pattern treats all digits alike, so that a template decides for its lines.
    """
    if not _DIGIT.search(pattern):
        return None
    pieces: list[str] = []
    done = 0
    for part in _PART.finditer(pattern):
        if not part["syntax"] and _DIGIT.search(text := part[0]):
            zero = f"(?:{text}|0)" if part["choice"] else _DIGIT.sub("0", text)
            pieces += pattern[done : part.start()], zero
            done = part.end()
    return "".join(pieces) + pattern[done:] if pieces else None


@cache
def searcher(pattern: str) -> Callable[[str], bool]:
    """A set of one pattern answers several times faster than `search`, which builds a match."""
    import re2

    patterns = re2.Set.SearchSet(options())
    patterns.Add(pattern.encode())
    try:
        patterns.Compile()
        search = patterns.Match
    except re2.error:  # A set needs more memory, so a very large pattern may not fit.
        search = compiled(pattern).search
    return lambda text: search(text.encode("utf-8", "replace")) is not None
