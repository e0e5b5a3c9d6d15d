"""Measures a sweep whose jobs fail together, share a card, and are approved with one click."""

from collections.abc import Iterator
from functools import partial

from benchmarks.rig.install import HUNGRY, NO_PATROL, installed
from benchmarks.rig.process import Process
from benchmarks.speed.figures import Figure
from benchmarks.speed.growth.tenfold import Measure, tenfold

JOBS = 15


def figures(process: Process, rounds: int) -> Iterator[Figure]:
    return tenfold(process, rounds, partial(_play, process), JOBS)


def _play(process: Process, jobs: int, measure: Measure) -> dict[str, float]:
    with installed(process, patrol=NO_PATROL, limits={"usd_per_day": 100_000}) as install:
        box = install.box
        box.tick()
        for seed in range(jobs):
            install.submit("sweep", HUNGRY, seed)
        storm = measure(partial(install.tick_until, "proposed", jobs))
        box.tick(2)  # The bot waits between updates of a shared card.

        def resubmit() -> None:
            install.approve()
            install.tick_until("verifying", jobs)
            box.tick()  # The bot reads each rerun once, a minute after it has submitted it.

        click = measure(resubmit)
        assert len(box.changes) == jobs
        reruns = measure(partial(install.tick_until, "fixed", jobs))
    return {
        "{n} jobs fail at once, until all are on their shared card": storm,
        "Approve all {n}, until all are resubmitted": click,
        "Following {n} reruns, until all have succeeded": reruns,
    }
