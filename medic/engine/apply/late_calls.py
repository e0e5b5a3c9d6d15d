"""A call that takes effect after the incident has moved on, as when its worker was frozen.

The bot waits for the call's operation to end, and then mends what it has done.
"""

from contextlib import suppress
from datetime import timedelta

from medic.engine.apply.empty_endpoints import raise_alarm
from medic.engine.apply.overwrites import as_active_change, overwritten, put_back
from medic.engine.apply.step_calls import SHOWS_WITHIN
from medic.engine.changes import action_for
from medic.engine.changes.action import ExternalChangeError, Procedure
from medic.engine.changes.notebooks import STOPPED, ResizeNotebookAction
from medic.engine.changes.redeploying import RedeployAction
from medic.engine.changes.scaling import ScaleAction
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.errors import PermanentError
from medic.model.base import instant
from medic.model.changes import Change
from medic.model.incident import Attempt, Incident, LateCall, Outcome, State, StepProgress
from medic.workloads.notebooks import machine_type

LOOK_EVERY = timedelta(minutes=2)
FOLLOWED_FOR = timedelta(days=1)
STOPPED_WITHIN = timedelta(minutes=1)
_NO_COPY_AT = ("deploy", "discard")
"""A redeploy that has ended at one of these steps has left no copy."""
_STOPPED = (
    "If you did not stop it, a call of the bot's that had been held up has done so: start it again."
)
_LATE_STOP = "A call that had been held up has stopped the notebook."


def follow_late_call(ctx: Context, incident: Incident) -> Incident | None:
    """None if the incident's usual step is to be taken."""
    for call in () if incident.is_unsent else incident.late_calls:
        if moved := _follow(ctx, incident, call):
            return moved
    return None


def due_for_late_calls(ctx: Context, incident: Incident) -> Incident:
    """After the usual step, which may have put the next look off for hours."""
    is_soon = incident.due_at and incident.due_at <= ctx.clock() + LOOK_EVERY
    if not incident.late_calls or is_soon or incident.state is State.APPLYING:
        return incident
    return ctx.ledger.postpone(incident, LOOK_EVERY)


def _follow(ctx: Context, incident: Incident, call: LateCall) -> Incident | None:
    rest = incident.but(late_calls=tuple(each for each in incident.late_calls if each != call))
    attempt, waited = incident.attempts[call.attempt - 1], ctx.clock() - call.at
    procedure = action_for(ctx, incident, attempt.plan)
    assert isinstance(procedure, Procedure)
    is_applying = incident.state is State.APPLYING
    if is_applying and not isinstance(procedure, ResizeNotebookAction):
        return _report_overwrite(ctx, incident, call, procedure)
    try:
        if call.operation and not procedure.operation(call.operation).done:
            if waited >= FOLLOWED_FOR:
                return ctx.ledger.amend(rest)
            wait = SOON if waited < SHOWS_WITHIN else LONGEST_POLL
            return None if is_applying else ctx.ledger.postpone(incident, wait)
        if reported := _report_overwrite(ctx, incident, call, procedure):
            return reported
        if mended := _mend(ctx, rest, attempt, call, procedure):
            return mended
    except PermanentError:  # As when the resource has been deleted.
        return ctx.ledger.amend(rest)
    return ctx.ledger.amend(rest) if call.operation or waited >= SHOWS_WITHIN else None


def _report_overwrite(
    ctx: Context, incident: Incident, call: LateCall, procedure: Procedure
) -> Incident | None:
    """A late call may set a copy's replicas at any step of a redeploy, or after its end."""
    if not isinstance(procedure, RedeployAction):
        return None
    conflict = procedure.conflicting_counts(incident.attempts[call.attempt - 1].approved_at)
    if not conflict or conflict == call.reported:
        return None
    calls = (
        each.but(reported=conflict) if each.attempt == call.attempt else each
        for each in incident.late_calls
    )
    incident = incident.but(late_calls=tuple(calls))
    return ctx.ledger.record(
        incident, "late_step", summary=f"Somebody has {conflict}.", notify=True
    )


def _mend(
    ctx: Context, incident: Incident, attempt: Attempt, call: LateCall, procedure: Procedure
) -> Incident | None:
    if isinstance(procedure, ScaleAction):
        return _account_for(ctx, incident, attempt, call, procedure)
    if isinstance(procedure, ResizeNotebookAction):
        return _start_again(ctx, incident, call, procedure)
    if attempt.spare and procedure.is_unserved:
        note = raise_alarm(ctx, incident, attempt)
        return ctx.ledger.record(incident, "late_step", summary=note, notify=True)
    if not isinstance(procedure, RedeployAction):
        return _give_undo(ctx, incident, attempt, procedure)
    if attempt == incident.attempt and attempt.ready_at:
        return _settle_again(ctx, incident, procedure)
    return _discard(ctx, incident, attempt, call, procedure)


def _settle_again(ctx: Context, incident: Incident, redeploying: RedeployAction) -> Incident | None:
    """A late call to bring up the copy's replicas has raised its floor for good."""
    change = redeploying.change
    try:
        if change.replacement not in redeploying.models or redeploying.is_settled():
            return None
    except ExternalChangeError:  # `_report_overwrite` tells people.
        return None
    note = f"A call that had been held up has raised the floor of model {change.replacement}."
    if incident.attempt.outcome is Outcome.FAILED:
        note = f"{note} Set it back to {change.replicas}."
        return ctx.ledger.record(incident, "late_step", summary=note, notify=True)
    return _take_up(ctx, incident, "settle", "", f"{note} The bot puts it back.")


def _discard(
    ctx: Context, incident: Incident, attempt: Attempt, call: LateCall, redeploying: RedeployAction
) -> Incident | None:
    """A late deploy has brought up a copy that is billed, and that no step will use."""
    change, last = redeploying.change, incident.attempt
    is_unused = change.replacement in redeploying.models.keys() - redeploying.split.keys()
    is_expected = not attempt.ready_at and attempt.move and attempt.move.step not in _NO_COPY_AT
    if not is_unused or is_expected:
        return None
    late = f"A call that had been held up has deployed model {change.replacement}, which is unused."
    # With no operation to show it, the copy may be one that a person's script has deployed.
    is_own = call.operation and not redeploying.operation(call.operation).error
    if is_own and last.plan.change == change and not last.ready_at:
        return _take_up(ctx, incident, "discard", late, f"{late} The bot undeploys it.")
    note = f"Model {change.replacement} has no traffic, and is billed until somebody undeploys it."
    return ctx.ledger.record(incident, "late_step", summary=note, notify=True)


def _give_undo(
    ctx: Context, incident: Incident, attempt: Attempt, procedure: Procedure
) -> Incident | None:
    """For a stop or an undeploy that the bot had withdrawn, or given up."""
    change = attempt.plan.change
    if _was_in_place(incident, change) or not procedure.steps[-1].find():
        return None
    note = f"Attempt {attempt.number} has taken effect after all. {procedure.status_text}"
    return _in_place_after_all(ctx, incident, attempt, note)


def _was_in_place(incident: Incident, change: Change) -> bool:
    is_verifying = incident.state is State.VERIFYING and incident.attempt.plan.change == change
    return is_verifying or any(a.ready_at and a.plan.change == change for a in incident.attempts)


def _in_place_after_all(ctx: Context, incident: Incident, attempt: Attempt, note: str) -> Incident:
    incident, subject = as_active_change(ctx, incident, attempt, attempt.plan.change)
    if incident.state is State.PROPOSED or not incident.state.is_open:
        state = State.UNCONFIRMED if incident.state.is_open else incident.state
        incident = incident.enter(state, ctx.clock(), note)
    return ctx.ledger.record(incident, "ready", subject, summary=note, notify=True)


def _account_for(
    ctx: Context, incident: Incident, attempt: Attempt, call: LateCall, scaling: ScaleAction
) -> Incident | None:
    change, last = scaling.change, incident.attempt
    is_followed = incident.state is State.VERIFYING and not last.ready_at
    if scaling.replicas != change.after or (is_followed and last.plan.change == change):
        return None
    with suppress(PermanentError):
        if theirs := overwritten(ctx, incident, attempt, change):
            is_told = not call.operation and any(a.overwrote == theirs for a in incident.attempts)
            return None if is_told else put_back(ctx, incident, attempt, theirs)
    if _was_in_place(incident, change):
        return None
    note = f"The call of attempt {attempt.number} has set the replicas to {change.after} after all."
    return _in_place_after_all(ctx, incident, attempt, note)


def _start_again(
    ctx: Context, incident: Incident, call: LateCall, resizing: ResizeNotebookAction
) -> Incident | None:
    """A resize that has not failed is finished. After any other, the notebook is only started."""
    last, updated = incident.attempt, resizing.instance.get("updateTime")
    ended = resizing.operation(call.operation).ended if call.operation else None
    # If only the answer was late, the notebook has been started and stopped again since.
    is_other_stop = ended and updated and instant(updated) > ended + STOPPED_WITHIN
    is_applying = incident.state is State.APPLYING
    # The steps before the last expect the notebook to be stopped.
    is_expected = is_applying and last.move and last.move.step not in ("start", "restart")
    if resizing.state != STOPPED or is_other_stop or is_expected:
        return None
    if ended is None:  # Nothing shows who has stopped it, and its user may have meant to.
        if is_applying:
            return None
        note = f"{resizing.status_text} {_STOPPED}"
        told = incident.with_attempt(result=f"{last.result} {note}".strip()).but(note=note)
        return ctx.ledger.record(told, "late_step", notify=True)
    is_wanted = last.outcome in (None, Outcome.WORKED) or incident.state is State.UNCONFIRMED
    machines = (getattr(last.plan.change, side, None) for side in ("before", "after"))
    goes_on = is_wanted and not last.setback and machine_type(resizing.instance) in machines
    step, setback = ("resize", "") if goes_on else ("restart", _LATE_STOP)
    return _take_up(ctx, incident, step, setback, f"{_LATE_STOP} The bot starts it again.")


def _take_up(ctx: Context, incident: Incident, step: str, setback: str, note: str) -> Incident:
    """The last attempt goes on from this step. With a setback, the step is on its way back."""
    last, now = incident.attempt, ctx.clock()
    setback = setback and (last.setback or f"{last.result} {setback}".strip())
    again = incident.with_attempt(sent_at=last.sent_at or now, setback=setback)
    if incident.state is not State.APPLYING and (setback or last.plan.reversal):
        # Afterwards it is to be as it is now, with the same offers.
        again = again.but(passed_over=tuple(each.plan for each in incident.offers))
        if incident.state is not State.PROPOSED:
            again = again.but(resting=State.WATCHING if incident.state.is_open else incident.state)
    again = again.enter(State.APPLYING, now, note)
    again = again.with_attempt(move=StepProgress(step=step, since=now), outcome=None, skipped=())
    return ctx.ledger.record(again, "late_step", notify=True)
