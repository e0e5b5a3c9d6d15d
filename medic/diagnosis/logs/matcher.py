"""Finds the signatures that fit a text, in time linear in its length whatever the patterns."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.signature import Signature
from medic.diagnosis.logs.tracebacks import NO_STACK, Stack

_MAX_SETS = 4096


class Match(NamedTuple):
    signature: Signature
    pattern: str
    start: int = 0
    """Where the deciding words of trouble begin."""


class PrefilterResult(NamedTuple):
    """What one search tells of a line that is no exception."""

    suffices: bool
    match: Match | None = None
    """The best fit, which is of a routine signature. None if nothing fits."""


DOUBT = PrefilterResult(suffices=False)


class Matcher:
    def __init__(self, signatures: Iterable[Signature], landmarks: Iterable[str] = ()) -> None:
        """`landmarks` are patterns for the lines at which a glance must not suffice."""
        import re2

        self._patterns = [Match(each, pattern) for each in signatures for pattern in each.match]
        # A filter tries only the patterns whose words occur. A set, being one automaton, would
        # need a state for every mix of half-matched patterns.
        self._all = re2.Filter()
        options = _options()
        for each in self._patterns:
            self._all.Add(each.pattern, options)
        # A second search costs far more in Python than one more pattern does here, but is needed
        # only after a fit, and only routine signatures fit most lines.
        routine = (each.signature for each in self._patterns if each.signature.is_routine)
        exceptions = dict.fromkeys(each.unless for each in routine if each.unless)
        self._unless = {pattern: self._all.Add(pattern, options) for pattern in exceptions}
        self._landmarks = {self._all.Add(pattern, options) for pattern in landmarks}
        self._all.Compile()
        # Lines are all different, but the sets of patterns that they fit are few.
        self._glance_at = lru_cache(_MAX_SETS)(self._glance)

    def glance(self, message: str) -> PrefilterResult:
        return self._glance_at(*self._all.Match(message.encode("utf-8", "replace")) or ())

    def matches(self, message: str, stack: Stack | None) -> Iterator[Match]:
        """Every fit, in the signatures' order. Only an exception has a `stack`."""
        text = message.encode(errors="replace")
        for match in self._candidates(self._all.Match(text) or (), stack):
            signature = match.signature
            if signature.unless not in self._unless and is_excepted(signature, message):
                continue
            if signature.is_trouble:
                before = text[: _compiled(match.pattern).search(text).start()]
                yield match._replace(start=len(before.decode(errors="ignore")))
            else:
                yield match

    def _glance(self, *found: int) -> PrefilterResult:
        best = next(self._candidates(found, None), None)
        is_routine = best is None or best.signature.is_routine
        return (
            PrefilterResult(True, best)
            if is_routine and self._landmarks.isdisjoint(found)
            else DOUBT
        )

    def _candidates(self, found: Sequence[int], stack: Stack | None) -> Iterator[Match]:
        """The fits among the patterns found, but for an `unless` that is not in the filter."""
        for index in sorted(found):
            if index >= len(self._patterns):
                return
            signature = self._patterns[index].signature
            if signature.unless and self._unless.get(signature.unless) in found:
                continue
            if _fits(signature, stack or NO_STACK):
                yield self._patterns[index]


def step_in(match: Match, line: SplitLine) -> str | None:
    """The count of a progress bar."""
    if "?P<step>" not in match.pattern:
        return None
    step = _compiled(match.pattern).search(line.message.encode(errors="replace"))[b"step"]
    return step.decode(errors="replace") if step else None


def is_excepted(signature: Signature, *texts: str) -> bool:
    """Whether the signature's `unless` is found in any of the texts."""
    return signature.unless is not None and _is_in_any(signature.unless, texts)


def fault_in(pattern: str) -> str | None:
    """Why a pattern cannot be used, and how to mend it."""
    import re2

    try:
        compiled = _compiled(pattern)
    except UnicodeError:
        return "is not valid Unicode: remove the stray escape"
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        return (
            f"is not an RE2 pattern ({reason}): put a backslash before punctuation meant "
            "literally, and use `unless` in place of look-arounds and back-references"
        )
    if compiled.search(b""):
        return "matches the empty string: make it require some text, and look for a stray |, * or ?"
    return None


def _fits(signature: Signature, stack: Stack) -> bool:
    return (
        signature.origin in (None, stack.origin)
        and (not signature.within or _is_in_any(signature.within, stack.functions))
        and (not signature.source or _is_in_any(signature.source, [stack.source]))
    )


def _is_in_any(pattern: str, texts: Iterable[str]) -> bool:
    return any(_compiled(pattern).search(text.encode(errors="replace")) for text in texts)


@cache
def _compiled(pattern: str) -> Any:
    import re2

    return re2.compile(pattern.encode(), _options())


def _options() -> Any:
    import re2

    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    return options
