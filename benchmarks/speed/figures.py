"""A figure is a ratio. Its two sides are measured in turn, so that noise affects both alike."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    ours: Sequence[float]
    against: str = ""
    theirs: Sequence[float] = ()
    """The baseline for each value in `ours`. If it is empty, the target is for the value itself."""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def judged(self) -> Sequence[float]:
        if not self.theirs:
            return self.ours
        return [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    @property
    def is_missed(self) -> bool:
        middle = median(self.judged)
        too_high = self.at_most is not None and middle > self.at_most
        return too_high or (self.at_least is not None and middle < self.at_least)

    def row(self) -> tuple[str, ...]:
        """Returns a cell for each of `HEADINGS`."""
        theirs = f"{self.against}: {_spread(self.theirs, self.unit)}" if self.theirs else ""
        ratio = _spread(self.judged, "times") if self.theirs else ""
        bounds = {"at most": self.at_most, "at least": self.at_least}
        target = ", ".join(f"{word} {n:g}" for word, n in bounds.items() if n is not None)
        verdict = "**missed**" if self.is_missed else "met"
        ours = _spread(self.ours, self.unit)
        return self.name, ours, theirs, ratio, target and f"{target}: {verdict}"


HEADINGS = ("Figure", "Ours", "Against", "Ratio", "Target")


def print_and_judge(figures: Iterable[Figure]) -> None:
    """Prints each figure as soon as it is measured, and fails if any misses its target."""
    print("|", " | ".join(HEADINGS), "|")
    print("|" + "---|" * len(HEADINGS))
    missed = []
    for figure in figures:
        print("|", " | ".join(figure.row()), "|", flush=True)
        if figure.is_missed:
            missed.append(figure.name)
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}")


def in_turn(rounds: int, measures: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
    """Runs each measurement in turn, and discards a first round that only fills the caches."""
    taken = [{name: measure() for name, measure in measures.items()} for _ in range(1 + rounds)]
    return {name: [each[name] for each in taken[1:]] for name in measures}


def _spread(values: Sequence[float], unit: str) -> str:
    low, middle, high = (_rounded(pick(values)) for pick in (min, median, max))
    return f"{middle} {unit}".strip() + ("" if low == high else f" ({low} to {high})")


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
