"""Finds the facts of an error whose first line only announces them."""

import re
from dataclasses import dataclass, field
from typing import Self

from medic.diagnosis.logs.excerpts import CHARS_KEPT
from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.tracebacks import TracebackPart
from medic.model.templates import template_of

_ANNOUNCES = re.compile(
    r":\s*+$|Exception encountered when calling |\d validation errors? for \S++$"
    r"|status = StatusCode\.\w++$"
)
_SAYS_NOTHING = re.compile(
    r"\W*+$|Detected at node|Node: '|code: \d++$|\d++ root error\(s\) found"
    r"|\[\[|\(Most recent|\[Previous line repeated|Original Traceback"
    # pydantic names a field on one line, and says what is wrong with it on the next.
    r"|(?P<name>[\w.`-]++)$"
)
_CLASS = re.compile(r"(?:Error|Exception): ")
_FACT = re.compile(r"[\d'\"`/]|.{80}")
"""A message with no number, name or path only says which step failed, unless it is long."""
_LOOK_UP = re.compile(r"\b(?:KeyError|AttributeError|StopIteration)\b")
_LINES_SEARCHED = 6


@dataclass(slots=True)
class Details:
    facts: list[str] = field(default_factory=list)
    """The line that holds the facts, once it is found. It is not masked."""
    _name: str = ""
    _lines_left: int = _LINES_SEARCHED

    @classmethod
    def announced_by(cls, exception: str) -> Self | None:
        # torchrun follows its error with a table, whose first line says nothing.
        is_wrapper = template_of(exception)[_announces] and "ChildFailedError" not in exception
        return cls() if is_wrapper else None

    def read(self, line: SplitLine, part: TracebackPart) -> bool:
        """Takes the process's next line that is not a frame. Returns whether to go on."""
        self._lines_left -= 1
        message = line.message[:CHARS_KEPT]
        if part is TracebackPart.HEADER or _announces(message):
            return self._lines_left > 0
        if empty := _SAYS_NOTHING.match(message):
            self._name = f"{message}: " if empty["name"] else ""
            return self._lines_left > 0
        self.facts.append(self._name + message)
        return False


def _announces(text: str) -> bool:
    return bool(_ANNOUNCES.search(text))


def assertion(exception: str, source: str) -> list[str]:
    """An `assert` with no message says what was wrong only in its own code."""
    is_bare = exception.rstrip(": ").endswith("AssertionError")
    return [source] if is_bare and source.startswith("assert ") else []


def with_wrapped(outer: list[str], inner: list[str]) -> list[str]:
    """Joins the lines of an exception and of the one that led to it, with the facts first."""
    # A program often looks something up, and only then finds that it has a real problem.
    if _LOOK_UP.search(inner[0]) and _FACT.search(_message(outer[0])):
        return outer
    return [*outer, *inner] if _FACT.search(_message(outer[0])) else [*inner, *outer]


def _message(line: str) -> str:
    return _CLASS.split(line, maxsplit=1)[-1]
