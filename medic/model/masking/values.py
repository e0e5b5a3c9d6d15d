"""Finds known secret values in text, whole or truncated."""

import json
import re
from collections.abc import Iterable, Iterator
from enum import Flag, auto
from urllib.parse import quote_plus

from medic.model.masking.escapes import Span
from medic.model.patterns import Regex

_SHORTEST = 4
_SHORTEST_WORD = 6
_SHORTEST_CUT = 8
_RUN = 12
"""This many consecutive characters of a secret are masked wherever they appear."""
_MANY_PIECES = 100_000
_COMMON = Regex(
    "false|default|disabled?|enabled?|required|optional|offline|online|masked|password|secret"
    r"|changeme|example|unknown|bearer|\d{0,2}\.\d{1,3}|(.)\1*",
    re.IGNORECASE,
)
_CUT_AFTER = Regex(r"""['"]?$| ?[\[(<]?(?:\.\.\.|…|trunc)""", re.IGNORECASE)
_CUT_BEFORE = Regex(r"(?:\.\.\.|…)[\])>]? ?$")


class _Place(Flag):
    ANYWHERE = auto()
    AS_A_WORD = auto()
    BEFORE_A_CUT = auto()
    AFTER_A_CUT = auto()


class Values:
    """A set of secret values. The time of a search does not depend on how many there are."""

    def __init__(self) -> None:
        self._pieces: dict[str, _Place] = {}
        self._openings: set[str] = set()

    def add(self, values: Iterable[str]) -> None:
        for value in filter(_is_distinctive, values):
            for spelling in {value, repr(value)[1:-1], json.dumps(value)[1:-1], quote_plus(value)}:
                for piece, place in self._pieces_of(spelling):
                    self._pieces[piece] = self._pieces.get(piece, place) | place
                    self._openings.add(piece[:_SHORTEST])

    def spans(self, text: str) -> Iterator[Span]:
        for start in range(len(text) if self._pieces else 0):
            if text[start : start + _SHORTEST] in self._openings:
                for end in range(min(start + _RUN, len(text)), start + _SHORTEST - 1, -1):
                    place = self._pieces.get(text[start:end])
                    if place and _is_at(place, text, start, end):
                        yield start, end
                        break

    def _pieces_of(self, value: str) -> Iterator[tuple[str, _Place]]:
        if len(value) >= _RUN:
            stride = 1 if len(self._pieces) + len(value) < _MANY_PIECES else _RUN
            for at in (*range(0, len(value) - _RUN, stride), len(value) - _RUN):
                yield value[at : at + _RUN], _Place.ANYWHERE
        else:
            is_rare = len(value) >= _SHORTEST_CUT and not _is_plain(value)
            yield value, _Place.ANYWHERE if is_rare else _Place.AS_A_WORD
        if len(value) >= _SHORTEST_CUT:
            for n in range(_SHORTEST, min(len(value), _RUN)):
                for end, cut in (value[:n], _Place.BEFORE_A_CUT), (value[-n:], _Place.AFTER_A_CUT):
                    yield end, cut if _is_plain(end.strip("-_./: ")) else _Place.AS_A_WORD


def _is_distinctive(value: str) -> bool:
    """Masking every `1` or `true` would ruin the evidence, and would reveal the value anyway."""
    shortest = _SHORTEST_WORD if _is_plain(value) else _SHORTEST
    return len(value) >= shortest and not _COMMON.fullmatch(value)


def _is_plain(text: str) -> bool:
    """Whether the text could be an ordinary word or number."""
    return text.isalpha() or text.isdigit()


def _is_at(place: _Place, text: str, start: int, end: int) -> bool:
    if _Place.ANYWHERE in place:
        return True
    if text[start - 1 : start].isalnum() or text[end : end + 1].isalnum():
        return False
    is_after_cut = start == 0 or _CUT_BEFORE.search(text[max(0, start - 5) : start])
    return bool(
        _Place.AS_A_WORD in place
        or (_Place.BEFORE_A_CUT in place and _CUT_AFTER.match(text, end))
        or (_Place.AFTER_A_CUT in place and is_after_cut)
    )
