"""Compares an idle tick and a click in a new install with those in one that has a long history."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from benchmarks.rig.install import HUNGRY, NO_PATROL, Install, installed
from benchmarks.rig.past import SPAN, Original, add_history, original
from benchmarks.rig.process import Process
from benchmarks.speed.figures import Figure, in_turn
from medic.engine.approve.controls import MAX_WINDOWS
from medic.model.controls import Controls, Window
from medic.model.limits import DAY, LimitUsage
from medic.model.rules import Selector

SHORT, LONG = 30, 3000
"""The number of fixed incidents in the short and the long history."""
AT_MOST = 1.2
"""The old install must be no slower. The margin is for noise."""
TICKS, CLICKS = 100, 3
"""The number of ticks and clicks in each round."""
MOST_ROUNDS = 15
MINUTE = timedelta(minutes=1)


def figures(process: Process, rounds: int) -> Iterator[Figure]:
    source, rounds = original(process), min(rounds, MOST_ROUNDS)
    aged = partial(_aged, process, source, offers=2 * (rounds + 1) * CLICKS)
    with aged(SHORT) as young, aged(LONG) as old:

        def figure(
            name: str, act: Callable[[Install], None], times: int, at_most: float | None
        ) -> Figure:
            def measure(install: Install) -> float:
                return process.milliseconds(lambda: act(install)) / times

            sides = {"young": partial(measure, young), "old": partial(measure, old)}
            taken = in_turn(rounds, sides)
            against = f"after {SHORT}"
            return Figure(f"{name}: CPU", "ms", taken["old"], against, taken["young"], at_most)

        yield figure(f"An idle tick, after {LONG:,} incidents", _idle_ticks, TICKS, AT_MOST)
        yield figure(f"Approve and resubmit, after {LONG:,} incidents", _clicks, CLICKS, AT_MOST)
        # These two records drop old entries, so only a busy day fills them, not a long history.
        _fill(old, changes=DAY // MINUTE, windows=MAX_WINDOWS)
        yield figure("The same, with the tally and the windows full", _clicks, CLICKS, None)


def _idle_ticks(install: Install) -> None:
    install.served.clear()
    for _ in range(TICKS):
        install.box.pubsub.publish(install.box.pubsub.work_topic, b"tick")
    install.box.settle()
    assert len(install.served) == TICKS


def _clicks(install: Install) -> None:
    install.box.skip(MINUTE)  # The bot submits only so many reruns in a minute.
    before = len(install.box.changes)
    install.approve(CLICKS)
    assert len(install.box.changes) == before + CLICKS


@contextmanager
def _aged(process: Process, source: Original, incidents: int, *, offers: int) -> Iterator[Install]:
    with installed(process, patrol=NO_PATROL, limits={"usd_per_day": 100_000}) as install:
        for n in range(offers):
            install.submit(f"model-{n}-trainer", HUNGRY)
        install.tick_until("proposed", offers)
        add_history(install, source, incidents)
        _fill(install, changes=incidents // SPAN.days, windows=1)
        yield install


def _fill(install: Install, *, changes: int, windows: int) -> None:
    """Stores the limit usage of one day's changes, and maintenance windows that have ended."""
    now, store = install.box.now, install.store
    limit_usage = store.get(LimitUsage, LimitUsage().id) or LimitUsage()
    for n in reversed(range(changes)):
        at = now - DAY * n / changes
        limit_usage = limit_usage.reserve(
            at, 1.25, automatic=True, resource=f"{n:016x}", cooldown=10 * MINUTE
        )
    ended = tuple(
        Window(id=f"{n:08x}", selector=Selector(), start=now - 2 * DAY, until=now - DAY, by="ada")
        for n in range(windows)
    )
    store.commit(limit_usage, store.require(Controls, Controls().id).but(windows=ended))
