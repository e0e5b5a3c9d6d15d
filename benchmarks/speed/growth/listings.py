"""Measures the commands that read many incidents or audit records."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from datetime import timedelta
from functools import partial

from benchmarks.rig.install import Install, installed
from benchmarks.rig.past import Original, add_history, copies, original
from benchmarks.rig.process import Process
from benchmarks.speed.figures import Figure
from benchmarks.speed.growth.tenfold import Measure, tenfold
from medic.app.wiring import Bot
from medic.engine.audit.outbox import AT_ONCE

INCIDENTS = 150
AUDIT_RECORDS = 280


def figures(process: Process, rounds: int) -> Iterator[Figure]:
    source = original(process)

    def commands(
        fill: Callable[[Install, Original, int], None], size: int, lines: Mapping[str, str]
    ) -> Iterator[Figure]:
        with ExitStack() as stack:
            installs = {n: stack.enter_context(installed(process)) for n in (size, 10 * size)}
            for n, install in installs.items():
                install.box.tick()
                fill(install, source, n)

            def scenario(n: int, measure: Measure) -> dict[str, float]:
                installs[n].box.skip(timedelta(minutes=1))  # Wait for Logging's index and quota.
                return {
                    f"`medic {line}`, {what}": measure(partial(installs[n].medic, *line.split()))
                    for line, what in lines.items()
                }

            yield from tenfold(process, rounds, scenario, size)

    yield from commands(_open, INCIDENTS, dict.fromkeys(("incidents", "status"), "{n} open"))
    yield from commands(_fixed, INCIDENTS, {"report": "{n} incidents"})
    yield from commands(
        _trail, AUDIT_RECORDS, dict.fromkeys(("audit", "audit verify"), "{n} records")
    )


def _open(install: Install, source: Original, count: int) -> None:
    install.store.commit(*copies(source.proposed, count, install.box.now))


def _fixed(install: Install, source: Original, count: int) -> None:
    install.store.commit(*copies(source.fixed, count, install.box.now))


def _trail(install: Install, source: Original, count: int) -> None:
    records = add_history(install, source, count // len(source.trail))
    log = Bot(install.environ).audit_log
    for start in range(0, len(records), AT_ONCE):
        log.write(records[start : start + AT_ONCE], install.box.now)
