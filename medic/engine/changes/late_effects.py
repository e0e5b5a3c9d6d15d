"""What an action can do about a call that took effect after its incident had moved on."""

from medic.engine.context import Context
from medic.model.attempt import StepProgress
from medic.model.changes import Change
from medic.model.incident import Incident, State
from medic.model.record import Record


def report_late(ctx: Context, incident: Incident, summary: str) -> Incident:
    return ctx.ledger.record(incident, "late_step", summary=summary, notify=True)


def was_in_place(incident: Incident, change: Change) -> bool:
    is_verifying = incident.state is State.VERIFYING and incident.attempt.plan.change == change
    return is_verifying or any(a.ready_at and a.plan.change == change for a in incident.attempts)


def found_in_place(ctx: Context, incident: Incident, records: list[Record], note: str) -> Incident:
    """Commits a change that was made after all. `record_late` gives `incident` and `records`."""
    if incident.state is State.PROPOSED or not incident.state.is_open:
        state = State.UNCONFIRMED if incident.state.is_open else incident.state
        incident = incident.enter(state, ctx.clock(), note)
    return ctx.ledger.record(incident, "ready", *records, summary=note, notify=True)


def resume_at_step(
    ctx: Context, incident: Incident, step: str, setback: str, note: str
) -> Incident:
    """Continues the last attempt from `step`. If `setback` is set, that is a rollback step."""
    last, now = incident.attempt, ctx.clock()
    setback = setback and (last.setback or f"{last.result} {setback}".strip())
    resumed = incident.with_attempt(sent_at=last.sent_at or now, setback=setback)
    if incident.state is not State.APPLYING and (setback or last.plan.reversal):
        # Save the incident's state and offers, so that it returns to them after the step.
        resumed = resumed.but(passed_over=tuple(each.plan for each in incident.offers))
        if incident.state is not State.PROPOSED:
            resting = State.WATCHING if incident.state.is_open else incident.state
            resumed = resumed.but(resting=resting)
    resumed = resumed.enter(State.APPLYING, now, note)
    move = StepProgress(step=step, since=now)
    return report_late(ctx, resumed.with_attempt(move=move, outcome=None, skipped=()), note)
