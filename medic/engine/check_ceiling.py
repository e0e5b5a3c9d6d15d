"""Runs a `CeilingCheck`: reads the rerun, acts on its cost, and schedules the next check."""

from datetime import timedelta

from medic.engine.audit.outbox import copy_chain
from medic.engine.ceilings.settling import close, has_ended, settled
from medic.engine.ceilings.spent import read_rerun
from medic.engine.ceilings.stopping import RunningRerun
from medic.engine.changes import outcomes
from medic.engine.changes.jobs.rerun import RerunAction, is_planned_copy
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.engine.gather.log_quota import LogQuotaSpentError
from medic.engine.notify.cards import sync_card
from medic.errors import NotFoundError, PermanentError
from medic.model.attempt import Attempt, Outcome
from medic.model.ceiling import CeilingCheck, CeilingStage
from medic.model.changes.jobs import CreateJob
from medic.model.incident import Incident, State
from medic.model.limits import DAY
from medic.model.run import Run
from medic.store.base import retry_conflicts

SEARCH_FOR = timedelta(hours=6)
"""How long to search for a rerun that Vertex never confirmed."""


def check_ceiling(ctx: Context, id: str) -> None:

    def check() -> Incident | None:
        due = ctx.store.get(CeilingCheck, id)
        if due is None or not ctx.is_due(due.due_at):
            return None
        before = ctx.store.require(Incident, due.incident)
        with ctx.vertex_quota.counting(ctx.clock(), before):
            after, wait = _check(ctx, before, before.attempts[due.attempt - 1])
        now = ctx.clock()
        kept_until = None if wait else now + DAY
        ctx.store.commit(due.but(due_at=wait and now + wait, kept_until=kept_until))
        return after if after.audit_length > before.audit_length else None

    if incident := retry_conflicts(check):
        if incident.card:
            sync_card(ctx, incident.card)
        copy_chain(ctx, incident.id)


def _check(ctx: Context, incident: Incident, attempt: Attempt) -> tuple[Incident, timedelta | None]:
    """Returns the incident, and the wait until the next check or None if this was the last."""
    assert attempt.watch
    if attempt.watch.stage is CeilingStage.CLOSED:
        return incident, None
    try:
        if attempt.job is None:
            return _search(ctx, incident, attempt)
        job = read_rerun(ctx, incident, attempt.job)
    except LogQuotaSpentError as spent:
        return ctx.ledger.save_unaudited(incident.but(log_pages=spent.pages)), SOON
    except PermanentError as error:
        is_lost = ctx.is_due(attempt.watch.reserved_until + DAY)
        if is_lost or isinstance(error, NotFoundError):
            # The rerun may have used all of its ceiling, so all of it is counted.
            return close(ctx, incident, attempt, attempt.usd_reserved), None
        return _wake(ctx, incident, attempt), LONGEST_POLL
    if has_ended(run := Run.of(job)):
        return settled(ctx, incident, attempt, job), None
    incident = incident if run.is_running else _wake(ctx, incident, attempt)
    return RunningRerun(ctx, incident, attempt, attempt.watch, job).check()


def _wake(ctx: Context, incident: Incident, attempt: Attempt) -> Incident:
    """Makes an incident that has stopped polling read its rerun again."""
    if not (attempt.job and incident.awaits_sink(attempt.job)):
        return incident
    return ctx.ledger.save_unaudited(incident.but(due_at=ctx.clock()))


def _search(
    ctx: Context, incident: Incident, attempt: Attempt
) -> tuple[Incident, timedelta | None]:
    """Searches for a rerun that Vertex never confirmed, because it may be running anyway."""
    assert attempt.sent_at
    change, is_last = attempt.plan.change, attempt.number == incident.attempt.number
    assert isinstance(change, CreateJob)
    if is_last and incident.state is State.APPLYING:
        return incident, LONGEST_POLL
    if is_last and attempt.outcome is Outcome.UNKNOWN and outcomes.lacks_receipt(incident):
        receipt = RerunAction(ctx, incident, attempt.plan, change).find()
        job = receipt and receipt.job
        # By now somebody may have submitted a job of their own with the same labels.
        if receipt and job and is_planned_copy(ctx, incident, ctx.jobs.get(job).json):
            return outcomes.accepted(ctx, incident, receipt), SOON
        if ctx.clock() - attempt.sent_at < SEARCH_FOR:
            return incident, LONGEST_POLL
    return close(ctx, incident, attempt, 0), None
