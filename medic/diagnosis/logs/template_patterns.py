"""Adapts an RE2 pattern for lines to their templates, in which every digit is 0."""

import re

_PART = re.compile(
    r"""(?P<syntax>\{(?:0|[1-9]\d{0,3})(?:,(?:0|[1-9]\d{0,3})?)?\}|\(\?P?<\w+>|\\[^\dxQ])
    | (?P<choice>\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]|\\x(?:\{\w+\}|..)|\\[0-7]{1,3})
    | \\Q.*?(?:\\E|$) | \d""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_DIGIT = re.compile("[0-9]")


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
