"""Schedules about reruns that run for much longer than anybody expected."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from random import Random

from benchmarks.chaos.scenario import (
    ABOVE_LIMIT,
    CASE_LABEL,
    QUIET_PATROL,
    Case,
    Scenario,
    batch_job,
)
from medic.cli.demo.pipeline import nightly_pipeline
from medic.cli.demo.stories import REGION, custom_job
from medic.model.base import Json
from medic.sandbox import BatchNeeds, Needs, Sandbox

_SOON = timedelta(minutes=1)
HANGS = Needs(minutes=6, ram_gb=300, ram_peak_minute=4.5, hangs_at_minute=5, log_every_minutes=0.5)
"""This job's log suggests a run of six minutes. With enough RAM, it gets far enough to hang."""
SILENT = Needs(minutes=85, ram_gb=300, ram_peak_minute=1, log_every_minutes=60)
"""This job fails before it has logged any progress, so its length is not known."""


def large_jobs(needs: Needs, count: int = 1) -> list[Case]:
    """Each rerun costs about $11 an hour."""

    def start(name: str, box: Sandbox) -> str:
        job = custom_job("large", {"machineType": "n1-standard-64"}, [f"--shard={name}"])
        job["jobSpec"]["workerPoolSpecs"].append(
            job["jobSpec"]["workerPoolSpecs"][0] | {"replicaCount": "2"}
        )
        return box.jobs.submit(
            REGION, job | {"displayName": name, "labels": {CASE_LABEL: name}}, needs
        )

    names = [f"large-{number}" for number in range(count)]
    return [Case(name, "job", _SOON, partial(start, name)) for name in names]


def _pipeline(box: Sandbox) -> str:
    run: Json = nightly_pipeline() | {"labels": {CASE_LABEL: "pipeline"}}
    train = Needs(minutes=150, ram_gb=41, ram_peak_minute=1, log_every_minutes=60)
    return box.pipelines.submit(REGION, run, {"extract": Needs(minutes=1), "train": train})


def _batch(box: Sandbox) -> str:
    return box.batches.submit(REGION, batch_job(box), BatchNeeds(minutes=100, ram_gb=20))


_KINDS: list[tuple[Callable[[], list[Case]], tuple[float, ...]]] = [
    *[(partial(large_jobs, HANGS), (20, 22, 30))] * 5,
    (partial(large_jobs, HANGS, 2), (16, 22)),
    (partial(large_jobs, SILENT), (15,)),
    (lambda: [Case("pipeline", "pipeline", _SOON, _pipeline)], (1,)),
    (lambda: [Case("batch", "batch", _SOON, _batch)], (0.4,)),
]
"""The cases, with values of `usd_per_fix` that let a rerun run for an hour or two."""


def overrun(random: Random) -> Scenario:
    cases, per_fix = random.choice(_KINDS)
    usd = random.choice(per_fix)
    limits = {
        "usd_per_fix": usd,
        "usd_per_day": random.choice([round(2.7 * usd, 2), 1000, 1000]),
        "two_approvers_above_usd": random.choice([None, None, None, 0.9 * usd]),
        "approvers_above_limit": random.choice([[], ABOVE_LIMIT, ABOVE_LIMIT]),
    }
    return Scenario(
        mode=random.choice(["auto", "approve"]),
        limits=limits,
        cases=cases(),
        minutes=random.choice([110, 150]),
        quiet_minutes=range(35, 50),
        extensions=random.choice([0, 1, 1, 2]),
        aim="jobs.cancel|ceiling_reached|extended",
        extras=QUIET_PATROL,
    )
