"""Measures the work that the bot does with no incident: ticks, patrol rounds and the digest."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from benchmarks.cost.incidents import ADVISED, FIXED, JOB_MINUTES, Played
from benchmarks.cost.usage import Usage, total, usage_of
from benchmarks.rig import REGION
from benchmarks.rig.install import Install, installed
from benchmarks.rig.past import copies
from benchmarks.rig.process import Process
from medic.engine.notify import digest
from medic.engine.notify.report_data import LOOK_BACK
from medic.model.digest import WEEK, Digest
from medic.model.limits import DAY
from medic.sandbox import Crash, Needs, Traffic
from medic.savings import LOOK_BACK as JOBS_LISTED

JOBS_A_DAY, ENDPOINTS = 300, 40
ROUNDS = 3
ROUND_MINUTES = 10


class Routine(NamedTuple):
    """The usage of one run of each routine task."""

    tick: Usage
    round: Usage
    long_round: Usage
    digest: Usage


def play(process: Process, played: Sequence[Played], multiple: float) -> Routine:
    with installed(process) as install:
        box = install.box
        _past_jobs(install, multiple)
        for n in range(round(ENDPOINTS * multiple)):
            traffic = Traffic(per_minute=500, capacity_per_replica=1000)
            box.endpoints.deploy(REGION, f"scorer-{n}", traffic=traffic, age=timedelta(days=9))
        rate, healthy = JOBS_A_DAY * multiple / (24 * 60), Needs(minutes=JOB_MINUTES)
        for minute in range(2 * JOB_MINUTES + (ROUNDS + 1) * ROUND_MINUTES + 1):
            for n in range(int(minute * rate), int((minute + 1) * rate)):
                install.submit(f"model-{n}-trainer", healthy)
            if minute < 2 * JOB_MINUTES:
                box.skip(timedelta(minutes=1))
            else:
                box.tick()
        assert not install.incidents()
        long_round, *rounds = (each for each in install.served if each.work == "patrol")
        # Measure a tick that publishes, as most ticks do while an incident is open.
        tick = [each for each in install.served if each.work == "tick" and each.calls["publish"]]
    return Routine(
        tick=usage_of(tick[-1:]),
        round=total((1 / len(rounds), usage_of(rounds))),
        long_round=usage_of([long_round]),
        digest=_digest(process, played, multiple),
    )


def _past_jobs(install: Install, multiple: float) -> None:
    """Adds the month of jobs that the patrol lists. How long each ran does not affect the cost."""
    failing = round((FIXED.a_day + ADVISED.a_day) * multiple)
    for _ in range(JOBS_LISTED.days):
        for n in range(round(JOBS_A_DAY * multiple)):
            needs = Needs(minutes=1, crash=Crash() if n < failing else None)
            install.box.logs.lose(install.submit(f"model-{n}-trainer", needs))
        install.box.skip(DAY)


def _digest(process: Process, played: Sequence[Played], multiple: float) -> Usage:
    with installed(process) as install:
        box, span = install.box, LOOK_BACK + WEEK
        box.tick()
        due_at = install.store.require(Digest, digest.ID).due_at
        assert due_at
        box.skip(due_at - box.now)
        for story, incident, _ in played:
            count = round(story.a_day * multiple * span.days)
            install.store.commit(*copies(incident, count, box.now, span))
        box.tick()
        usage = usage_of(each for each in install.served if each.work == "digest")
        assert usage["chat.postMessage"] == 1
        # A digest is posted only once, and tracing memory would slow it. So the memory is
        # measured on `medic report`, which makes the same report.
        report = partial(install.medic, "report", "--since", f"{WEEK.days}d", "--json")
        report()
        usage["MB"] = process.megabytes(report)
    return usage
