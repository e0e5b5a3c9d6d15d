"""Finds failed jobs that the bot has missed. An event can be lost, and a batch may send none.

Only pipelines can be listed by their end time. A job of another kind that has ended since the last
round is either new, or was unfinished then. So each round lists the new and the unfinished jobs,
and counts the unfinished ones by the hour of their creation. Where a count has fallen, it also
lists the failed jobs that were created in that hour.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from medic.cloud.filters import Condition, created, in_state, is_unfinished, unfinished
from medic.cloud.inventory import LIST_LAG
from medic.engine.context import Context
from medic.engine.intake.intake import IncidentOpener
from medic.engine.patrol.run import PatrolRun
from medic.model.base import Json, instant
from medic.model.kinds import Kind
from medic.model.limits import HOUR
from medic.model.patrol import PatrolTask, UnfinishedJobs
from medic.model.run import Phase, Run
from medic.model.signal import Resource, Signal, Source

MOST_PER_ROUND = 50
"""The most failures opened for one kind in one region. The next round finds the rest."""
LONGEST_JOB = timedelta(days=30)
"""How far back to list jobs by creation time, if it is not known which were unfinished."""
LONGEST_BATCH = timedelta(days=7)
"""This is shorter, because the list of batch predictions includes those that succeeded."""

_FIELDS = ("name", "state", "error", "create_time", "start_time", "end_time", "update_time")
_MORE_FIELDS = {Kind.JOB: ("job_spec.scheduling",), Kind.BATCH: ("completion_stats",)}
_EPOCH = datetime.fromtimestamp(0, UTC)


def find_failures(patrol_run: PatrolRun, task: PatrolTask) -> Iterator[PatrolTask]:
    since = task.since - LIST_LAG
    since = max(since, patrol_run.record.began_at or since)
    if not (task.token or task.hours_left):
        task = task.but(unfinished=None)
    while True:
        for page in patrol_run.pages(task, _next_filter(task, since), failure_fields(task.kind)):
            task = _report_failed(patrol_run, task, page.items, since).but(token=page.token)
            if task.opened >= MOST_PER_ROUND:
                rest = f"Any {task.subject} after the first {MOST_PER_ROUND}"
                yield task.but(token="", hours_left=(), gaps=(f"{rest} wait for the next patrol.",))
                return
            if task.hours_left:
                task = task.but(hours_left=task.hours_left[not task.token :])
            elif task.kind is not Kind.PIPELINE:
                task = _counted(task, page.items, patrol_run.record.unfinished.get(task.key), since)
            yield task
        if task.is_done or patrol_run.must_stop(task):
            return


def failure_fields(kind: Kind) -> tuple[str, ...]:
    return *_FIELDS, *_MORE_FIELDS.get(kind, ())


def ended_since(kind: Kind, since: datetime) -> tuple[Condition, str]:
    states = in_state(kind, kind.facts.failure_states)
    if kind is Kind.PIPELINE:
        return states, f'end_time>="{since:%Y-%m-%dT%H:%M:%SZ}"'
    return states, created(">=", since - _longest(kind))


def new_or_unfinished(kind: Kind, since: datetime) -> tuple[str]:
    """This has no parentheses, so send it alone."""
    return (f"{unfinished(kind)} OR {created('>=', since)}",)


def failed_and_created(kind: Kind, start: datetime, end: datetime) -> tuple[Condition, ...]:
    return in_state(kind, kind.facts.failure_states), created(">=", start), created("<", end)


def _next_filter(task: PatrolTask, since: datetime) -> tuple[Condition, ...]:
    if task.kind is Kind.PIPELINE:
        return ended_since(task.kind, since)
    if task.hours_left:
        return failed_and_created(task.kind, *map(_start_of, task.hours_left[0]))
    return new_or_unfinished(task.kind, _start_of(_first_new_hour(task)))


def _counted(
    task: PatrolTask, jobs: list[Json], before: UnfinishedJobs | None, since: datetime
) -> PatrolTask:
    """Adds a page to the counts. After the last page, it works out which hours to list."""
    counts = Counter(task.unfinished.by_hour if task.unfinished else {})
    counts.update(_hour(instant(job["createTime"])) for job in jobs if is_unfinished(job))
    found = UnfinishedJobs(at=task.at, by_hour=dict(counts))
    if task.token:
        return task.but(unfinished=found)
    new = _first_new_hour(task)
    if before is None or before.at != task.since:
        oldest = _hour(since - _longest(task.kind))
        return task.but(unfinished=found, hours_left=((oldest, new),))
    changed = tuple(hour for hour, count in before.by_hour.items() if counts[hour] != count)
    # An hour is listed in two rounds, because a list may show a job's end late.
    hours = {hour for hour in (*changed, *before.changed) if hour < new}
    return task.but(unfinished=found.but(changed=changed), hours_left=_joined(hours))


def _joined(hours: Iterable[int]) -> tuple[tuple[int, int], ...]:
    """Returns the start and the end of each row of hours, newest first."""
    rows: list[tuple[int, int]] = []
    for hour in sorted(hours):
        start = rows.pop()[0] if rows and rows[-1][1] == hour else hour
        rows.append((start, hour + 1))
    return tuple(reversed(rows))


def _first_new_hour(task: PatrolTask) -> int:
    """The last round had seen every job that was created before this hour.

    The margin is far more than `LIST_LAG`, because a job that lists show even later can be missed.
    """
    return _hour(task.since - HOUR)


def _hour(at: datetime) -> int:
    return (at - _EPOCH) // HOUR


def _start_of(hour: int) -> datetime:
    return _EPOCH + hour * HOUR


def _longest(kind: Kind) -> timedelta:
    return LONGEST_BATCH if kind is Kind.BATCH else LONGEST_JOB


def _report_failed(
    patrol_run: PatrolRun, task: PatrolTask, jobs: list[Json], since: datetime
) -> PatrolTask:
    states, place = task.kind.facts.failure_states, patrol_run.place(task)
    for job in jobs:
        # The field mask leaves out the whole spec of a job that has the default time limit.
        run = Run.of({"jobSpec": {}} | job if task.kind is Kind.JOB else job)
        may_matter = run.state in states and run.phase is not Phase.SUCCEEDED
        if may_matter and task.opened < MOST_PER_ROUND and (run.ended_at or since) >= since:
            is_new = _report(patrol_run.ctx, place.sibling(job["name"]), run)
            task = task.but(opened=task.opened + is_new)
    return task


def _report(ctx: Context, job: Resource, run: Run) -> bool:
    known = ctx.pointed_to(job.key())
    if not (known and known.awaits_sink(job)):
        if known and known.state.is_open:
            return False  # The open incident checks its job by itself.
        if run.phase is Phase.CANCELLED and not run.may_have_timed_out:
            return False
    signal = Signal(
        resource=job,
        source=Source.PATROL,
        at=run.ended_at,
        # The job's error may quote a secret, and the list has no spec by which to recognise one.
        summary=f"The {job.kind.noun}'s state is {run.state}.",
        terminal=True,
    )
    return IncidentOpener(ctx.store, ctx.clock).file(signal) is not None
