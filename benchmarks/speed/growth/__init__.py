"""Checks that 10 times the work costs at most 12 times as much, and that history slows nothing."""

from collections.abc import Iterator

from benchmarks.rig.process import Process
from benchmarks.speed.figures import Figure
from benchmarks.speed.growth import age, fleet, listings, sweep


def figures(rounds: int) -> Iterator[Figure]:
    for part in (sweep, listings, fleet, age):
        with Process() as process:
            yield from part.figures(process, rounds)
