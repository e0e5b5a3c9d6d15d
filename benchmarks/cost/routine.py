"""Measures the work that the bot does with no incident: ticks, patrol rounds and the digest."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from benchmarks.cost.incidents import ADVISED, FIXED, JOB_MINUTES, Played
from benchmarks.cost.usage import Usage, total, usage_of
from benchmarks.rig import REGION, T4
from benchmarks.rig.install import installed
from benchmarks.rig.past import copies
from benchmarks.rig.process import Process
from medic.cli.demo.stories import custom_job
from medic.engine.notify import digest
from medic.engine.notify.report_data import LOOK_BACK
from medic.engine.patrol.schedule import patrol_id
from medic.model.digest import WEEK, Digest
from medic.model.limits import DAY
from medic.model.patrol import Patrol
from medic.sandbox import Crash, Needs, Sandbox, Traffic
from medic.savings import LOOK_BACK as JOBS_LISTED

JOBS_A_DAY, ENDPOINTS = 300, 40
FAILING_A_DAY = round(FIXED.a_day + ADVISED.a_day)
ROUNDS = 3
ROUND_MINUTES = 10


class Routine(NamedTuple):
    """The usage of one run of each routine task."""

    idle_tick: Usage
    tick: Usage
    round: Usage
    long_round: Usage
    digest: Usage
    healthy_job: Usage


def play(process: Process, played: Sequence[Played], multiple: float) -> Routine:
    with installed(process) as install:
        box = install.box
        add_fleet(box, multiple)
        rate, healthy = JOBS_A_DAY * multiple / (24 * 60), Needs(minutes=JOB_MINUTES)
        for minute in range(2 * JOB_MINUTES + (ROUNDS + 1) * ROUND_MINUTES + 1):
            for n in range(int(minute * rate), int((minute + 1) * rate)):
                submit(box, n, healthy)
            if minute < 2 * JOB_MINUTES:
                box.skip(timedelta(minutes=1))
            else:
                box.tick()
            if minute == 2 * (JOB_MINUTES + ROUND_MINUTES) - 1:  # Just before the second round
                assert not install.store.require(Patrol, patrol_id(box.project)).todo
                long_round = [each for each in install.served if each.work == "patrol"]
        assert not install.incidents()
        rounds = [each for each in install.served if each.work == "patrol"][len(long_round) :]
        ticks = {
            bool(each.calls["publish"]): each for each in install.served if each.work == "tick"
        }
    return Routine(
        idle_tick=usage_of([ticks[False]]),
        tick=usage_of([ticks[True]]),
        round=total((1 / ROUNDS, usage_of(rounds))),
        long_round=usage_of(long_round),
        digest=play_digest(process, played, multiple),
        healthy_job=_healthy_job(process),
    )


def add_fleet(box: Sandbox, multiple: float) -> None:
    """Adds a month of jobs, whose length does not affect the cost, and the endpoints."""
    failing = round(FAILING_A_DAY * multiple)
    for _ in range(JOBS_LISTED.days):
        for n in range(round(JOBS_A_DAY * multiple)):
            box.logs.lose(submit(box, n, Needs(minutes=1, crash=Crash() if n < failing else None)))
        box.skip(DAY)
    for n in range(round(ENDPOINTS * multiple)):
        traffic = Traffic(per_minute=500, capacity_per_replica=1000)
        box.endpoints.deploy(REGION, f"scorer-{n}", traffic=traffic, age=timedelta(days=9))


def submit(box: Sandbox, number: int, needs: Needs) -> str:
    return box.jobs.submit(REGION, custom_job(f"model-{number}-trainer", T4, ["--seed=0"]), needs)


def _healthy_job(process: Process) -> Usage:
    """The sink cannot tell the bot's reruns from other jobs, so it passes two lines of each."""
    with installed(process) as install:
        submit(install.box, 0, Needs(minutes=1))
        install.box.tick(ROUND_MINUTES - 1)
        return usage_of(each for each in install.served if each.work in ("", "signal"))


def play_digest(process: Process, played: Sequence[Played], multiple: float) -> Usage:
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
