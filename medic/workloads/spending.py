"""The only code that works out what a job, a batch prediction or a pipeline run has cost."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from medic.model import Json, NoFixError
from medic.model.base import dig, instant
from medic.model.cost import RunCost, billed
from medic.model.kinds import Kind
from medic.model.limits import HOUR
from medic.model.run import Phase, Run
from medic.model.start import lacked_machines
from medic.workloads.jobs import hours_run, pools
from medic.workloads.kinds import kind_of
from medic.workloads.machines import Catalogue
from medic.workloads.pipelines.graph import graph
from medic.workloads.pipelines.task_jobs import task_jobs
from medic.workloads.pipelines.tasks import STEP_JOB, Task, newest_by_key, tasks
from medic.workloads.prices import job_price, known_price
from medic.workloads.scheduling import on_spot

BATCH_WAIT = timedelta(minutes=15)
"""The assumed wait for machines of a batch prediction that reports no replica hours."""

_ENDED = ("SUCCEEDED", "PARTIALLY_SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")


class Spending(NamedTuple):
    """The cost so far. A machine that has no price in the catalogue counts as free."""

    usd: float
    usd_per_hour: float
    """The most that it can be spending now, even if it is still waiting for machines.

    It is 0 once it has ended. For a pipeline it covers the started tasks and the running jobs.
    """
    hours: float
    """The hours that it has run. For a pipeline, they count from the start of the run."""


class _Part(NamedTuple):
    """The machines of one job, and the hours for which they were billed."""

    job: Json
    hours: float
    is_billed_now: bool = False


def spending(job: Json, catalogue: Catalogue, now: datetime, jobs: Sequence[Json] = ()) -> Spending:
    """Returns what counts against the spending limits, which allow Spot no discount.

    `jobs` are the CustomJobs and batch predictions that a pipeline run has started. A task whose
    job is not among them is priced from the spec, for the whole time since the task started. That
    is too much if it waited for machines, which the run itself does not show.
    """
    parts, usd, per_hour = list(_parts(job, catalogue, now, jobs)), 0.0, 0.0
    for part in parts:
        price = known_price(part.job, catalogue)
        usd, per_hour = usd + price * part.hours, per_hour + price * part.is_billed_now
    hours = _hours_run(job, now) or sum(each.hours for each in parts)
    return Spending(round(usd, 4), round(per_hour, 4), hours)


def cost_of(job: Json, catalogue: Catalogue, now: datetime, jobs: Sequence[Json] = ()) -> RunCost:
    """Returns the cost that people are shown. `jobs` are those that ran its steps or trials."""
    parts = [each for each in _parts(job, catalogue, now, jobs) if each.hours]
    amounts = [_usd(each, catalogue) for each in parts]
    # A pipeline's task that starts an unknown kind of job still has its own machine's cost.
    is_pipeline = kind_of(job) is Kind.PIPELINE
    is_unknown = any(
        usd is None and (pools(each.job) or not is_pipeline)
        for each, usd in zip(parts, amounts, strict=True)
    )
    return RunCost(
        usd=None if is_unknown else round(sum(filter(None, amounts)), 4),
        hours=_hours_run(job, now) if is_pipeline else sum(each.hours for each in parts),
        until=(_has_ended(job) and Run.of(job).ended_at) or now,
        on_spot=any(on_spot(each.job) for each in parts),
    )


def lost_by(job: Json, cost: RunCost) -> RunCost:
    """A batch prediction that finished has lost only the share of its rows that failed."""
    run = Run.of(job)
    if kind_of(job) is not Kind.BATCH or run.phase is not Phase.PARTLY_SUCCEEDED:
        return cost
    done = int(str(dig(job, "completionStats.successfulCount") or 0))
    share = run.failures / max(run.failures + done, 1)
    return cost.but(usd=cost.usd and round(cost.usd * share, 4), hours=cost.hours * share)


def _usd(part: _Part, catalogue: Catalogue) -> float | None:
    price = job_price(part.job, catalogue)
    return price and billed(price * part.hours, on_spot=on_spot(part.job))


def _parts(
    job: Json, catalogue: Catalogue, now: datetime, jobs: Sequence[Json] = ()
) -> Iterator[_Part]:
    kind = kind_of(job)
    for each in jobs:
        yield from _parts(each, catalogue, now)
    if kind is Kind.PIPELINE:
        yield from _tasks_without_jobs(job, catalogue, now, jobs)
    elif kind is Kind.TUNING:
        yield from _failed_trials_without_jobs(job, jobs)
    elif not jobs:
        hours = _batch_hours(job, now) if kind is Kind.BATCH else _hours_run(job, now)
        yield _Part(job, hours, not _has_ended(job))


def _has_ended(job: Json) -> bool:
    return Run.of(job).state in _ENDED


def _hours(start: datetime | None, end: datetime | None) -> float:
    return max((end - start) / HOUR, 0) if start and end else 0


def _hours_run(job: Json, now: datetime) -> float:
    """A job that is being cancelled still holds its machines."""
    run = Run.of(job)
    return _hours(run.started_at, run.ended_at if _has_ended(job) else now)


def _batch_hours(batch: Json, now: datetime) -> float:
    """Returns the billed hours. Replica hours are best, as a job is RUNNING while it waits."""
    run, replicas = Run.of(batch), sum(pool.replicas for pool in pools(batch)) or 1
    if reported := float(str(dig(batch, "resourcesConsumed.replicaHours") or 0)) / replicas:
        if _has_ended(batch):
            return reported
        return min(reported + _hours(run.ended_at, now), _hours(run.created_at, now))
    hours = _hours_run(batch, now)
    if not hours and run.state in ("RUNNING", "CANCELLING") and batch.get("startTime"):
        # Google gives the count "at best effort", so a job without one may be running.
        return _hours(instant(batch["startTime"]) + BATCH_WAIT, now)
    return hours


def _failed_trials_without_jobs(tuning: Json, jobs: Sequence[Json]) -> Iterator[_Part]:
    """A trial's own times include its wait for machines, so its job is better if it was read."""
    read = {str(each.get("name")).rpartition("/")[2] for each in jobs}
    for trial in tuning.get("trials") or ():
        is_read = str(trial.get("customJob")).rpartition("/")[2] in read
        has_run = not lacked_machines(trial.get("infeasibleReason") or "")
        if trial.get("state") == "INFEASIBLE" and has_run and not is_read:
            yield _Part({"jobSpec": tuning.get("trialJobSpec") or {}}, hours_run(trial) or 0)


def _tasks_without_jobs(
    pipeline: Json, catalogue: Catalogue, now: datetime, jobs: Sequence[Json]
) -> Iterator[_Part]:
    try:
        timed = [task for task in tasks(pipeline, graph(pipeline)) if task.time("startTime")]
    except NoFixError:
        return
    # SKIPPED is a cache hit, which is free.
    started = [t for t in timed if t.detail.get("state") not in ("SKIPPED", "NOT_TRIGGERED")]
    has_ended = _has_ended(pipeline)
    now = (has_ended and Run.of(pipeline).ended_at) or now
    launched = [job for job in jobs if not str(job.get("displayName")).startswith(STEP_JOB)]
    launched.sort(key=lambda job: instant(job["createTime"]))
    newest = newest_by_key(jobs)

    for task in sorted(started, key=lambda task: task.time("endTime") or now):
        # Tasks that share a display name cannot be told apart, so the most expensive one counts.
        planned = [
            task_jobs(node, catalogue, task.metadata) for node in task.nodes if node.container
        ]
        missing, own = [], newest.get(task.job_key)
        if not own:
            missing.append([each.own for each in planned])
        if task.launches_job and not _take_launched(task, launched, now):
            missing.append([each.launched or {} for each in planned])
        # A launcher starts nothing while it waits for its own machine.
        hours = _hours_run(own, now) if own else task.hours(now)
        for each in filter(None, missing):
            dearest = max(each, key=lambda job: known_price(job, catalogue))
            yield _Part(dearest, hours, not (has_ended or task.time("endTime")))


def _take_launched(task: Task, launched: list[Json], now: datetime) -> bool:
    """Removes the first job that was created while the task ran. Returns False if none was."""
    start, end = task.time("startTime") or now, task.time("endTime") or now
    job = next((job for job in launched if start <= instant(job["createTime"]) <= end), None)
    if job:
        launched.remove(job)
    return job is not None
