"""Fixed, not fixed or inconclusive, and what follows from each."""

from medic.engine.apply.outcomes import unconfirmed, updated_failure_counts
from medic.engine.approve.active_changes import record_active, with_author
from medic.engine.approve.offers import offer
from medic.engine.approve.reversals import reverse, state_after
from medic.engine.context import Context
from medic.model.diagnosis import Cause
from medic.model.incident import Incident, Outcome, State
from medic.model.plan import Reversal
from medic.model.record import Record

_DONE = {
    Reversal.UNDO: "The change has been taken back.",
    Reversal.ROLLBACK: "The cut hurt, and has been rolled back.",
    Reversal.EXPIRY: "The raised floor has expired.",
}


def in_place(ctx: Context, incident: Incident, note: str) -> Incident:
    now = ctx.clock()
    incident, subject = record_active(ctx, incident.with_attempt(ready_at=now))
    also = [subject] if incident.attempt.plan.undo else []
    return ctx.ledger.record(incident.but(note=note, due_at=now), "ready", *also)


def worked(ctx: Context, incident: Incident, result: str, *also: Record) -> Incident:
    now = ctx.clock()
    incident = incident.with_attempt(outcome=Outcome.WORKED, result=result, judged_at=now)
    if reversal := incident.attempt.plan.reversal:
        ended = incident.enter(state_after(incident), now, _done(incident, reversal))
        return ctx.ledger.record(ended, "reversed", summary=f"{ended.note} {result}")
    fixed = incident.enter(State.FIXED, now, f"Attempt {incident.attempt.number} worked.")
    return ctx.ledger.record(
        fixed, "fixed", *also, *updated_failure_counts(ctx, incident), summary=result
    )


def _done(incident: Incident, reversal: Reversal) -> str:
    if incident.is_putting_back:
        return "The change that the bot overwrote has been put back."
    if incident.attempt.diagnosis.cause is Cause.NO_MODEL:
        return "A model takes the endpoint's traffic again."
    return _DONE[reversal]


def inconclusive(ctx: Context, incident: Incident, why: str) -> Incident:
    if incident.attempt.plan.reversal:  # It was to put things back, and it has.
        return worked(ctx, incident, why)
    return unconfirmed(ctx, incident, f"Inconclusive: the change is in place, but unproven. {why}")


def changed_by_others(ctx: Context, incident: Incident) -> Incident:
    incident = incident.with_attempt(outcome=Outcome.UNKNOWN)
    note = with_author(ctx, incident, "Somebody has changed it since, and the bot leaves it so.")
    return ctx.end(incident, State.SUPERSEDED, note, notify=True)


def look_again(ctx: Context, incident: Incident, outcome: Outcome, result: str) -> Incident:
    now = ctx.clock()
    incident = incident.with_attempt(outcome=outcome, result=result, judged_at=now)
    note = f"Attempt {incident.attempt.number} did not end the trouble."
    watching = incident.enter(State.WATCHING, now, note).but(resting=None)
    return ctx.ledger.record(
        watching, "not_fixed", *updated_failure_counts(ctx, incident), summary=result
    )


def offer_rollback(ctx: Context, incident: Incident, result: str) -> Incident:
    """Offer the way back from a cut. Policy makes that automatic where it can destroy nothing."""
    result = f"The cut hurt. {result}"
    incident = incident.with_attempt(outcome=Outcome.FAILED, result=result, judged_at=ctx.clock())
    back = reverse(incident.attempt.plan, Reversal.ROLLBACK)
    case, streak = ctx.case(incident), updated_failure_counts(ctx, incident)
    return offer(ctx, incident.but(resting=None), [back], case, *streak, event="not_fixed")
