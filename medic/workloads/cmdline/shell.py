"""Splits a shell script into commands and words, and records where each character was written.

It handles quoting, comments, continuations and here-documents. It runs and expands nothing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

from medic.model.changes.jobs import Path, Splice
from medic.model.patterns import Regex

Span = tuple[int, int]

_COMMENT = Regex(r"#.*")
_HEREDOC = Regex(r"""[0-9]?<<-?[ \t]*['"\\]?([\w.-]+)['"]?""")
_BLANK = Regex(r"[ \t\r]+|(?:[0-9]|&)?[<>]+(?:&[0-9-]?)?")
_ARRAY = Regex(r"(\w+)\+?=")
_SEPARATORS = ";&|()\n"
_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\""""
_BRACKET = Regex(rf"{_QUOTED}|[(){{}}]", re.DOTALL)
_BACKTICKS = Regex(r"`(?:\\.|[^`\\])*`", re.DOTALL)
_ANSI_QUOTES = Regex(r"\$'(?:\\.|[^'\\])*'", re.DOTALL)


@dataclass(frozen=True)
class Word:
    """A word as the program receives it, with the path of the spec's string that it came from."""

    text: str
    path: Path
    spans: Sequence[Span]
    """The position of each character of `text` in that string."""
    quoted: bool = False
    is_whole_argument: bool = False
    """Whether it is an item of the spec's `command` or `args`, and not a word of a script."""
    start: int | None = None
    """The position in that string at which another word and a space can go before it, if any."""
    unquoted: frozenset[int] = frozenset()
    """The positions of the characters before which a space would split this word in two."""
    array: str = ""
    """The name of the array that it is an item of, as in `NAME=(a b)`."""

    @classmethod
    def at(cls, path: Path, text: str) -> Self:
        return cls(text, path, tuple(pairwise(range(len(text) + 1))))

    def part(self, start: int, end: int | None = None) -> Self:
        return replace(self, text=self.text[start:end], spans=self.spans[start:end])

    @property
    def unbroken(self) -> bool:
        """Whether it can be replaced without also removing a quotation mark."""
        return all(left[1] == right[0] for left, right in pairwise(self.spans))

    def overlaps(self, other: "Word") -> bool:
        return self.path == other.path and any(
            start < other.spans[-1][1] and other.spans[0][0] < end
            for start, end in (self.spans if other.spans else ())
        )

    def replaced_by(self, text: str) -> Splice:
        return Splice(path=self.path, start=self.spans[0][0], end=self.spans[-1][1], text=text)


def commands(script: Word) -> Iterator[list[Word]]:
    """The simple commands of a script, in order, with their quotes removed."""
    text, at = script.text, 0
    words: list[Word] = []
    heredocs: list[str] = []
    array = ""
    while at < len(text):
        if text.startswith("\\\n", at):
            at += 2
        elif heredoc := _HEREDOC.match(text, at):
            heredocs.append(heredoc[1])
            at = heredoc.end()
        elif skipped := _BLANK.match(text, at) or _COMMENT.match(text, at):
            at = skipped.end()
        elif text[at] in _SEPARATORS:
            if words:
                yield words
            if text[at] in "()":
                opens = _ARRAY.fullmatch(words[-1].text) if words and text[at] == "(" else None
                array = opens[1] if opens else ""
            words = []
            while text[at] == "\n" and heredocs:
                at = _end_of_heredoc(text, at, heredocs.pop(0))
            at += 1
        else:
            word, at = _word(script, at)
            words.append(replace(word, array=array) if array else word)
    if words:
        yield words


def _word(script: Word, at: int) -> tuple[Word, int]:
    """Returns the word that starts at `at`, and the position of its end."""
    text, quote, quoted = script.text, "", False
    kept: list[tuple[str, Span]] = []
    first, unquoted = script.spans[at][0], set[int]()
    while at < len(text):
        char, following = text[at], text[at + 1 : at + 2]
        if not quote and char in _SEPARATORS + " \t\r<>":
            break
        if not quote or script.spans[at][0] in script.unquoted:
            unquoted.add(script.spans[at][0])
        if char == quote or (not quote and char in "'\""):
            quote, quoted = "" if quote else char, True
            at += 1
        elif (
            char == "\\" and following and (not quote or (quote == '"' and following in '$`"\\\n'))
        ):
            if following != "\n":
                kept.append((following, (script.spans[at][0], script.spans[at + 1][1])))
            at += 2
        else:
            end = at + 1 if quote == "'" else _end_of_expansion(text, at, quote)
            kept += zip(text[at:end], script.spans[at:end], strict=True)
            if not quote:
                unquoted.update(start for start, _ in script.spans[at:end])
            at = end
    value = "".join(char for char, _ in kept)
    spans, start = tuple(span for _, span in kept), None if first in script.unquoted else first
    return Word(value, script.path, spans, quoted, start=start, unquoted=frozenset(unquoted)), at


def _end_of_expansion(text: str, at: int, quote: str) -> int:
    """Returns the end of a `$(...)` or the like, whose spaces and quotes do not end the word."""
    if text.startswith(("$(", "${"), at):
        depth = 0
        for match in _BRACKET.finditer(text, at):
            depth += (match[0] in "({") - (match[0] in ")}")
            if depth == 0:
                return match.end()
        return len(text)
    whole = _BACKTICKS.match(text, at) or (None if quote else _ANSI_QUOTES.match(text, at))
    return whole.end() if whole else at + 1


def _end_of_heredoc(text: str, at: int, delimiter: str) -> int:
    """The position of the last character of the here-document, normally a newline."""
    end = re.compile(rf"^\t*{re.escape(delimiter)}\r?$\n?", re.MULTILINE).search(text, at)
    return (end.end() if end else len(text)) - 1
