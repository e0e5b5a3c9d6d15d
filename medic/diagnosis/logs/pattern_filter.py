"""Finds which of many RE2 patterns match a text, and compiles no more of them than is worth it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from medic.diagnosis.logs.pattern_words import SHORTEST, required_words

SHORT_LOG_BYTES = 100_000
"""Searching this much text without RE2's filter takes about half as long as building it."""


class PatternFilter:
    """Tries only the patterns whose words occur in the text.

    RE2's filter does that fastest, but it first compiles every pattern, which takes far longer than
    reading a short log. So it is built only once a process has read `SHORT_LOG_BYTES`.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._bytes_read = 0
        self.matching: Callable[[bytes], Sequence[int] | None] = self._matching_one_by_one
        """Returns the positions of the patterns that match, in any order, or None if none does."""
        self._without_words: list[int] = []
        self._by_start: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for position, pattern in enumerate(patterns):
            if not (words := required_words(pattern)):
                self._without_words.append(position)
            for word in words:
                self._by_start[word[:SHORTEST]].append((word, position))

    def compile_all(self) -> None:
        import re2

        # An RE2 set is one automaton, and would need a state for every combination of partly
        # matched patterns.
        whole, settings = re2.Filter(), options()
        for pattern in self._patterns:
            whole.Add(pattern, settings)
        whole.Compile()
        self.matching = whole.Match

    def _matching_one_by_one(self, text: bytes) -> Sequence[int] | None:
        self._bytes_read += len(text)
        if self._bytes_read > SHORT_LOG_BYTES and self._patterns:
            self.compile_all()
            return self.matching(text)
        folded = text.decode(errors="replace").casefold()
        starts = self._by_start.keys() & {folded[at : at + SHORTEST] for at in range(len(folded))}
        tried = {at for start in starts for word, at in self._by_start[start] if word in folded}
        tried.update(self._without_words)
        return [at for at in tried if compiled(self._patterns[at]).search(text)] or None


@cache
def compiled(pattern: str) -> Any:
    import re2

    return re2.compile(pattern.encode(), options())


@cache
def options() -> Any:
    import re2

    settings = re2.Options()
    settings.case_sensitive = False
    settings.log_errors = False
    return settings
