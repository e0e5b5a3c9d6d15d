"""`advance` is the one function that runs an incident's steps. It is always safe to call again."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from medic.diagnosis.signals import diagnose_signal
from medic.engine.apply.apply import apply
from medic.engine.apply.late_calls import due_for_late_calls, follow_late_call
from medic.engine.audit.outbox import copy_chain
from medic.engine.changes.outcomes import unconfirmed
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.engine.follow_up.await_quota import await_quota
from medic.engine.follow_up.await_recovery import await_recovery
from medic.engine.follow_up.follow_up import follow_up
from medic.engine.gather.adapter import adapter_for
from medic.engine.gather.log_quota import LogQuotaSpentError
from medic.engine.notify.cards import sync_card
from medic.engine.propose.propose import await_decision
from medic.engine.verify import verify
from medic.errors import PermanentError, TemporaryError
from medic.model.incident import Incident, Stall, State
from medic.model.masking import mask
from medic.model.masking.known import masking_secrets
from medic.store.base import ConflictError
from medic.store.rows import RecordError

DEADLINE_SECONDS = 60
"""No step starts after this time. The incident stays due, so the next tick continues it."""
REPORT_STALL_AFTER = timedelta(minutes=5)
RETRY_STALLED_AFTER = timedelta(minutes=2)

STEPS: dict[State, Callable[[Context, Incident], Incident]] = {
    State.WATCHING: lambda ctx, incident: adapter_for(incident.resource.kind).watch(ctx, incident),
    State.PROPOSED: await_decision,
    State.APPLYING: apply,
    State.VERIFYING: verify,
}


@masking_secrets()
def advance(ctx: Context, incident_id: str, *, has_news: bool = False) -> None:
    """Runs every step that is due. A temporary error is raised to the caller.

    It then updates the card and copies the audit records, if a step or the caller (`has_news`) has
    recorded something. Most calls only find that a job is still running.
    """
    deadline = time.monotonic() + DEADLINE_SECONDS
    incident = ctx.store.recall(Incident, incident_id)
    if incident is None:
        return
    recorded = incident.audit_length
    try:
        while ctx.is_due(incident.due_at) and time.monotonic() < deadline:
            try:
                incident = _step(ctx, incident)
            except ConflictError:
                incident = ctx.store.require(Incident, incident_id)
    except Exception:
        if incident.card:  # The step may have recorded something before it failed.
            sync_card(ctx, incident.card)
        raise
    if has_news or incident.audit_length > recorded:
        if incident.card:
            sync_card(ctx, incident.card, incident)
        copy_chain(ctx, incident_id)


def _step(ctx: Context, incident: Incident) -> Incident:
    if (wait := ctx.vertex_quota.wait_for(ctx.store, ctx.clock(), incident)) is not None:
        return ctx.ledger.postpone(incident, SOON + wait)
    try:
        with ctx.vertex_quota.counting(ctx.clock(), incident):
            incident = follow_late_call(ctx, incident) or _step_of_state(ctx, incident)
    except (ConflictError, RecordError):
        raise
    except LogQuotaSpentError:
        incident = ctx.ledger.postpone(incident, SOON)
    except PermanentError as error:
        why = f"The bot cannot read the {incident.resource.kind.noun}. {error}"
        incident = _end_as_unreadable(ctx, incident, why)
    except Exception as error:
        with suppress(TemporaryError):  # The store itself may be down.
            _record_stall(ctx, incident.id, error)
        raise
    if incident.stall is None:
        return incident
    resumed = incident.but(stall=None)
    if incident.stall.is_reported:
        return ctx.ledger.record(resumed, "resumed", summary="The error has passed.")
    return ctx.ledger.save_unaudited(resumed)


def _step_of_state(ctx: Context, incident: Incident) -> Incident:
    if incident.state.is_open:
        return due_for_late_calls(ctx, STEPS[incident.state](ctx, incident))
    step = await_quota if incident.awaits_quota_until else follow_up
    return due_for_late_calls(ctx, await_recovery(ctx, incident, step))


def _end_as_unreadable(ctx: Context, incident: Incident, why: str) -> Incident:
    """A resource that cannot be read may not have failed, so nothing is resubmitted."""
    if incident.state in (State.APPLYING, State.VERIFYING):
        return unconfirmed(ctx, incident, why)
    if not incident.urgent:
        return ctx.end(incident, State.EXPIRED, why)
    diagnosis = incident.diagnosis or diagnose_signal(incident.signal, ctx.config.signatures)
    return ctx.end(incident.but(diagnosis=diagnosis), State.ADVISED, why, notify=True)


def _record_stall(ctx: Context, incident_id: str, error: Exception) -> None:
    """Reports errors that continue, and then postpones the incident so that others come first."""
    incident, now = ctx.store.require(Incident, incident_id), ctx.clock()
    stall = incident.stall
    if not incident.state.is_open:
        if incident.due_at:
            ctx.ledger.postpone(incident, LONGEST_POLL)
        return
    if stall is None:
        ctx.ledger.save_unaudited(incident.but(stall=Stall(since=now)))
    elif stall.is_reported:
        ctx.ledger.postpone(incident, RETRY_STALLED_AFTER)
    elif now - stall.since >= REPORT_STALL_AFTER:
        reason = error if isinstance(error, TemporaryError) else f"A bug: {type(error).__name__}."
        since = f"{stall.since:%H:%M} UTC"
        why = mask(f"The bot has been stuck since {since}, and keeps trying. {reason}")
        stalled = incident.but(stall=stall.but(why=why))
        ctx.ledger.record(stalled, "stalled", summary=why, notify=incident.urgent)
