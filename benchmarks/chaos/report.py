"""Adds up the results, in enough detail to show when a run has tested too little."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.chaos.schedule import Outcome

FULL_SIZE = 2000
LEAST = 100
"""A run of full size must have this many of each event in `RARE`, or it proves too little."""
RARE = ("rollbacks", "expiries", "reruns stopped at their ceilings", "extensions")


class Report:
    def __init__(self) -> None:
        self.schedules = 0
        self.failed: dict[int, list[str]] = {}
        self.counts: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.known_limits: Counter[str] = Counter()
        self.points: set[str] = set()
        self.crash_points: set[str] = set()

    def add(self, outcome: Outcome) -> None:
        self.schedules += 1
        if outcome.violations:
            self.failed[outcome.seed] = outcome.violations
        self.counts += outcome.counts
        self.faults += outcome.faults
        self.known_limits += outcome.known_limits
        self.points |= outcome.points
        self.crash_points |= outcome.crash_points

    @property
    def shortfalls(self) -> list[str]:
        if self.schedules < FULL_SIZE:
            return []
        counts = {name: self.counts[name] for name in RARE}
        return [f"Too few {name}: {n}, not {LEAST}" for name, n in counts.items() if n < LEAST]

    def lines(self) -> Iterator[str]:
        sections = {"Work": self.counts, "Faults": self.faults, "Known limits": self.known_limits}
        for title, counts in sections.items():
            yield f"\n{title}"
            yield from (f"{count:>9,}  {name}" for name, count in sorted(counts.items()))
        yield f"\nCrashed at {len(self.crash_points)} of the {len(self.points)} points reached"
        for call in sorted({point.partition(" ")[2] for point in self.points}):
            sides = [s for s in ("before", "after") if f"{s} {call}" in self.crash_points]
            yield f"{' '.join(sides) or 'never':>14}  {call}"
        yield ""
        for seed, violations in sorted(self.failed.items()):
            yield from (f"seed {seed}: {each}" for each in violations)
        yield from self.shortfalls
        yield self.progress()

    def progress(self) -> str:
        rare = ", ".join(f"{self.counts[name]:,} {name}" for name in RARE)
        return f"{self.schedules:,} schedules, {len(self.failed):,} with a violation; {rare}"
