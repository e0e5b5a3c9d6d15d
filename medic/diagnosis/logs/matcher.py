"""Finds the signatures that match a text, in time linear in its length for any patterns."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.pattern_filter import PatternFilter, compiled
from medic.diagnosis.logs.signature import Signature
from medic.diagnosis.logs.stack import NO_STACK, Stack
from medic.diagnosis.logs.template_patterns import for_templates, is_in, searcher
from medic.model.templates import Template

_MAX_SETS = 4096
_SHOWN_WHOLE = 200


class Match(NamedTuple):
    signature: Signature
    pattern: str
    start: int = 0
    """For a problem in a long message, the position at which the match starts."""


@dataclass(frozen=True, slots=True)
class PrefilterResult:
    """The result of a single search of a line that is not an exception."""

    suffices: bool
    match: Match | None = None
    """The best match, which is always a routine signature. It is None if nothing matches."""


NEEDS_FULL_MATCH = PrefilterResult(suffices=False)
_UNKNOWN = PrefilterResult(suffices=True)
_Positions = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class _Search:
    """The patterns that match a template."""

    certain: _Positions
    doubtful: list[tuple[int, Callable[[str], bool]]]
    """These match only some of its lines, depending on their digits."""
    candidates: list[Match]
    result: PrefilterResult
    """This and `candidates` hold for all of its lines, if no pattern is doubtful."""


class Matcher:
    """Searches each template once. Only a pattern that names a digit is tried on the line too."""

    def __init__(self, signatures: Iterable[Signature], landmarks: Iterable[str] = ()) -> None:
        """`landmarks` are patterns for the lines that need a full match after the prefilter."""
        self._matches = [Match(each, pattern) for each in signatures for pattern in each.match]
        # A second search in Python costs far more than one more pattern in the filter. But an
        # `unless` is needed only after a match, so only those of routine signatures are added:
        # these match most lines.
        routine = (each.signature for each in self._matches if each.signature.is_routine)
        exceptions = dict.fromkeys(each.unless for each in routine if each.unless)
        self._unless: dict[str | None, int] = {
            each: at for at, each in enumerate(exceptions, len(self._matches))
        }
        self._patterns = [*(each.pattern for each in self._matches), *exceptions, *landmarks]
        self._first_landmark = len(self._matches) + len(exceptions)
        self._wider = [for_templates(each) for each in self._patterns]
        self._filter = PatternFilter(
            [a or b for a, b in zip(self._wider, self._patterns, strict=True)]
        )
        # Lines match only a few different sets of patterns.
        self._search_for = lru_cache(_MAX_SETS)(self._search_of)
        self._outcome_for = lru_cache(_MAX_SETS)(self._outcome_of)
        self._search = self._searched

    def prefilter(self, line: SplitLine) -> PrefilterResult:
        """One search is enough for a routine or unknown line that opens no traceback or warning."""
        search = line.template[self._search]
        result = (self._settled(search, line.message) if search.doubtful else search).result
        return NEEDS_FULL_MATCH if result is _UNKNOWN and line.is_error else result

    def candidates(self, message: str, template: Template) -> list[Match]:
        """Returns the matches in the order of the signatures. They must still be `confirmed`."""
        search = template[self._search]
        return (self._settled(search, message) if search.doubtful else search).candidates

    def _searched(self, template: str) -> _Search:
        return self._search_for(*self._filter.matching(template.encode("utf-8", "replace")) or ())

    def _search_of(self, *found: int) -> _Search:
        # An `unless` matters only if its signature matches.
        needed = {self._unless.get(each.signature.unless) for each in self._among(found)}
        kept = [at for at in found if at in needed or at not in self._unless.values()]
        certain = tuple(at for at in kept if not self._wider[at])
        doubtful = [(at, searcher(self._patterns[at])) for at in kept if self._wider[at]]
        return replace(self._outcome_for(certain), doubtful=doubtful)

    def _settled(self, search: _Search, message: str) -> _Search:
        found = search.certain
        for at, test in search.doubtful:
            if test(message):
                found += (at,)
        return self._outcome_for(found)

    def _outcome_of(self, found: _Positions) -> _Search:
        matches = [
            e for e in self._among(found) if self._unless.get(e.signature.unless) not in found
        ]
        best = next((e for e in matches if _matches_stack(e.signature, NO_STACK)), None)
        has_landmark = max(found, default=-1) >= self._first_landmark
        if has_landmark or (best and not best.signature.is_routine):
            return _Search(found, [], matches, NEEDS_FULL_MATCH)
        return _Search(found, [], matches, PrefilterResult(True, best) if best else _UNKNOWN)

    def _among(self, found: _Positions) -> Iterator[Match]:
        return (self._matches[at] for at in sorted(found) if at < len(self._matches))


def confirmed(
    candidates: Iterable[Match], message: str, template: Template, stack: Stack | None
) -> Iterator[Match]:
    """Checks the conditions that `Matcher` does not. Only an exception has a `stack`."""
    for match in candidates:
        signature = match.signature
        if not _matches_stack(signature, stack or NO_STACK):
            continue
        unless = signature.unless
        if unless and not signature.is_routine and is_in(unless, message, template):
            continue
        if len(message) > _SHOWN_WHOLE and signature.is_problem:
            text = message.encode(errors="replace")
            before = text[: compiled(match.pattern).search(text).start()]
            yield match._replace(start=len(before.decode(errors="ignore")))
        else:
            yield match


def step_in(match: Match, line: SplitLine) -> str | None:
    return _step(match.pattern, line.message) if "?P<step>" in match.pattern else None


@lru_cache(maxsize=8)
def _step(pattern: str, message: str) -> str | None:
    """A step is asked for again when it is compared with the next."""
    step = compiled(pattern).search(message.encode(errors="replace"))[b"step"]
    return step.decode(errors="replace") if step else None


def is_excepted(signature: Signature, *texts: str) -> bool:
    return signature.unless is not None and is_in_any(signature.unless, texts)


def pattern_error(pattern: str) -> str | None:
    import re2

    try:
        search = compiled(pattern).search
    except UnicodeError:
        return "is not valid Unicode: remove the stray escape"
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        return (
            f"is not an RE2 pattern ({reason}): put a backslash before punctuation meant "
            "literally, and use `unless` in place of look-arounds and back-references"
        )
    if search(b""):
        return "matches the empty string: make it require some text, and look for a stray |, * or ?"
    return None


def _matches_stack(signature: Signature, stack: Stack) -> bool:
    return (
        signature.origin in (None, stack.origin)
        and stack.depth >= signature.depth
        and (not signature.within or _is_in_stack(signature.within, stack.functions))
        and (not signature.source or _is_in_stack(signature.source, (stack.source,)))
    )


@lru_cache(maxsize=256)
def _is_in_stack(pattern: str, texts: Collection[str]) -> bool:
    """Every rank and every request prints the same traceback."""
    return is_in_any(pattern, texts)


def is_in_any(pattern: str, texts: Iterable[str]) -> bool:
    return any(map(searcher(pattern), texts))
