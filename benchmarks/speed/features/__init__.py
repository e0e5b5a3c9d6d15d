"""Times the features that no other group does, small and ten times as large, by each way in."""

from collections.abc import Iterator

from benchmarks.rig.process import Process
from benchmarks.speed.features import history, incident, page, scan, specs
from benchmarks.speed.figures import Figure


def figures(rounds: int) -> Iterator[Figure]:
    for part in (specs, history, incident):
        with Process() as process:
            yield from part.figures(process, rounds)
    yield from scan.figures()
    yield from page.figures(rounds)
