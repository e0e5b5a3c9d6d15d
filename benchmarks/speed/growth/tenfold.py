"""Measures one scenario at one size and at ten times that size."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import TypeAlias

from benchmarks.rig.process import Process
from benchmarks.speed.figures import Figure

AT_MOST = 12
MOST_ROUNDS = 3

Measure: TypeAlias = Callable[[Callable[[], object]], float]
Scenario: TypeAlias = Callable[[int, Measure], Mapping[str, float]]
"""Runs at the given size, and returns each measurement by name. `{n}` in a name is the size."""


def tenfold(process: Process, rounds: int, scenario: Scenario, size: int) -> Iterator[Figure]:
    def timed(n: int) -> Mapping[str, float]:
        return scenario(n, process.milliseconds)

    timed(size)  # This first run loads the modules that the scenario imports.
    small, large = [timed(size)], []
    for _ in range(min(rounds, MOST_ROUNDS)):
        large.append(timed(10 * size))
        small.append(timed(size))
    # Tracing is slow, and what is allocated hardly varies.
    small_peaks, large_peaks = (scenario(n, process.megabytes) for n in (size, 10 * size))

    for act in small_peaks:
        name, against = act.format(n=f"{10 * size:,}"), f"{size:,}"
        # The machine's speed drifts, so a long run is compared with the short runs around it.
        around = [(before[act] + after[act]) / 2 for before, after in pairwise(small)]
        yield Figure(f"{name}: CPU", "ms", [each[act] for each in large], against, around, AT_MOST)
        peaks = [large_peaks[act]], against, [small_peaks[act]]
        yield Figure(f"{name}: memory", "MB", *peaks, AT_MOST)
