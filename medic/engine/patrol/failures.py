"""Finds the jobs that have failed unheard: an event can be lost, and a batch job may send none."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from medic.cloud.filters import Condition, created, in_state
from medic.engine.context import Context
from medic.engine.intake.intake import IncidentOpener
from medic.engine.patrol.run import PatrolRun
from medic.model.incident import Incident
from medic.model.patrol import PatrolTask
from medic.model.record import Pointer
from medic.model.run import Phase, Run
from medic.model.signal import Kind, Resource, Signal, Source

MOST_PER_ROUND = 50
"""Of one kind in one region. The rest are found again by the next round."""
LONGEST_JOB = timedelta(days=30)
"""Only pipelines can be listed by when they ended."""
LONGEST_BATCH = timedelta(days=7)
"""Shorter, as this list has those that succeeded too."""
LIST_LAG = timedelta(minutes=10)

_ENDS = {
    # A job that reaches its time limit is cancelled, and a batch with failed rows may succeed.
    Kind.JOB: ("FAILED", "EXPIRED", "CANCELLED"),
    Kind.BATCH: ("FAILED", "EXPIRED", "PARTIALLY_SUCCEEDED", "SUCCEEDED"),
    Kind.TUNING: ("FAILED", "EXPIRED"),
    Kind.PIPELINE: ("FAILED",),
    Kind.TRAINING_PIPELINE: ("FAILED",),
}
_FIELDS = ("name", "state", "error", "create_time", "start_time", "end_time", "update_time")
_MORE_FIELDS = {Kind.JOB: ("job_spec.scheduling",), Kind.BATCH: ("completion_stats",)}


def find_failures(shift: PatrolRun, stage: PatrolTask) -> Iterator[PatrolTask]:
    since, place = stage.since - LIST_LAG, shift.place(stage)
    since = max(since, shift.record.began_at or since)
    for page in shift.pages(stage, ended_since(stage.kind, since), failure_fields(stage.kind)):
        for job in page.items:
            # The mask leaves nothing of the spec of a job that has the default time limit.
            run = Run.of({"jobSpec": {}} | job if stage.kind is Kind.JOB else job)
            if (
                run.phase not in (Phase.FAILED, Phase.PARTLY_SUCCEEDED)
                and not run.may_have_timed_out
            ):
                continue
            if stage.opened < MOST_PER_ROUND and (run.ended_at or since) >= since:
                is_news = _report(shift.ctx, place.sibling(job["name"]), run)
                stage = stage.but(opened=stage.opened + is_news)
        if stage.opened >= MOST_PER_ROUND:
            gap = f"A round takes {MOST_PER_ROUND} {stage.subject}. Any others wait for the next."
            yield stage.but(token="", gaps=(gap,))
            return
        yield stage.but(token=page.token)


def failure_fields(kind: Kind) -> tuple[str, ...]:
    return *_FIELDS, *_MORE_FIELDS.get(kind, ())


def ended_since(kind: Kind, since: datetime) -> tuple[Condition, str]:
    prefix = "PIPELINE" if kind in (Kind.PIPELINE, Kind.TRAINING_PIPELINE) else "JOB"
    states = in_state(prefix, _ENDS[kind])
    if kind is Kind.PIPELINE:
        return states, f'end_time>="{since:%Y-%m-%dT%H:%M:%SZ}"'
    longest = LONGEST_BATCH if kind is Kind.BATCH else LONGEST_JOB
    return states, created(">=", since - longest)


def _report(ctx: Context, job: Resource, run: Run) -> bool:
    subject = ctx.store.get(Pointer, job.key())
    known = ctx.store.get(Incident, subject.incident) if subject else None
    if known and known.state.is_open:
        return False  # It looks at its job by itself.
    signal = Signal(
        resource=job,
        source=Source.PATROL,
        at=run.ended_at,
        # Its error may quote a secret, and the list has no spec to tell one by.
        summary=f"The {job.kind.noun}'s state is {run.state}.",
        terminal=True,
    )
    return IncidentOpener(ctx.store, ctx.clock).file(signal) is not None
