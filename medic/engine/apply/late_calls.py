"""Handles late calls: calls to Google that take effect after the incident has moved on.

This happens, for example, when a worker freezes just before it sends. The bot waits for the call's
operation to end, and then repairs or reports its effect.
"""

from contextlib import suppress
from datetime import timedelta

from medic.engine.apply.empty_endpoints import open_no_model_incident
from medic.engine.apply.overwrites import as_active_change, overwritten, restore_or_report
from medic.engine.apply.step_calls import SHOWS_WITHIN
from medic.engine.changes import action_for
from medic.engine.changes.action import ExternalChangeError, Procedure
from medic.engine.changes.notebooks import STOPPED, ResizeNotebookAction
from medic.engine.changes.redeploy import RedeployAction
from medic.engine.changes.scale import ScaleAction
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.errors import PermanentError
from medic.model.attempt import Attempt, LateCall, Outcome, StepProgress
from medic.model.base import instant
from medic.model.changes import Change
from medic.model.incident import Incident, State
from medic.workloads.notebooks import machine_type

CHECK_EVERY = timedelta(minutes=2)
FOLLOWED_FOR = timedelta(days=1)
STOPPED_WITHIN = timedelta(minutes=1)
_NO_COPY_AT = ("deploy", "discard")
"""A redeploy that ended at one of these steps has left no copy of the model deployed."""
_STOPPED = (
    "If you did not stop it, a call of the bot's that had been held up has done so: start it again."
)
_LATE_STOP = "A call that had been held up has stopped the notebook."


def follow_late_call(ctx: Context, incident: Incident) -> Incident | None:
    """Checks the incident's late calls. Returns None if the incident's usual step should run."""
    for call in () if incident.is_unsent else incident.late_calls:
        if moved := _follow(ctx, incident, call):
            return moved
    return None


def due_for_late_calls(ctx: Context, incident: Incident) -> Incident:
    """Makes an incident with late calls due soon.

    Its usual step may have postponed it for hours.
    """
    is_soon = incident.due_at and incident.due_at <= ctx.clock() + CHECK_EVERY
    if not incident.late_calls or is_soon or incident.state is State.APPLYING:
        return incident
    return ctx.ledger.postpone(incident, CHECK_EVERY)


def _follow(ctx: Context, incident: Incident, call: LateCall) -> Incident | None:
    without_call = incident.but(
        late_calls=tuple(each for each in incident.late_calls if each != call)
    )
    attempt, waited = incident.attempts[call.attempt - 1], ctx.clock() - call.at
    procedure = action_for(ctx, incident, attempt.plan)
    assert isinstance(procedure, Procedure)
    is_applying = incident.state is State.APPLYING
    if is_applying and not isinstance(procedure, ResizeNotebookAction):
        return _report_overwrite(ctx, incident, call, procedure)
    try:
        if call.operation and not procedure.operation(call.operation).done:
            if waited >= FOLLOWED_FOR:
                return ctx.ledger.save_unaudited(without_call)
            wait = SOON if waited < SHOWS_WITHIN else LONGEST_POLL
            return None if is_applying else ctx.ledger.postpone(incident, wait)
        if reported := _report_overwrite(ctx, incident, call, procedure):
            return reported
        if repaired := _repair(ctx, without_call, attempt, call, procedure):
            return repaired
    except PermanentError:  # For example, the resource has been deleted.
        return ctx.ledger.save_unaudited(without_call)
    return (
        ctx.ledger.save_unaudited(without_call)
        if call.operation or waited >= SHOWS_WITHIN
        else None
    )


def _report_overwrite(
    ctx: Context, incident: Incident, call: LateCall, procedure: Procedure
) -> Incident | None:
    """Reports that the bot may have overwritten somebody's change to the copy's replica counts.

    A late call can set those counts during any step of a redeploy, or after the redeploy has ended.
    """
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


def _repair(
    ctx: Context, incident: Incident, attempt: Attempt, call: LateCall, procedure: Procedure
) -> Incident | None:
    if isinstance(procedure, ScaleAction):
        return _repair_scaling(ctx, incident, attempt, call, procedure)
    if isinstance(procedure, ResizeNotebookAction):
        return _start_again(ctx, incident, call, procedure)
    if attempt.spare and procedure.has_no_serving_model:
        note = open_no_model_incident(ctx, incident, attempt)
        return ctx.ledger.record(incident, "late_step", summary=note, notify=True)
    if not isinstance(procedure, RedeployAction):
        return _add_undo(ctx, incident, attempt, procedure)
    if attempt == incident.attempt and attempt.ready_at:
        return _settle_again(ctx, incident, procedure)
    return _discard(ctx, incident, attempt, call, procedure)


def _settle_again(ctx: Context, incident: Incident, redeploy: RedeployAction) -> Incident | None:
    """Lowers the copy's minimum replica count again, if a late `warm` call has left it raised.

    If the attempt has failed, the bot only asks people to lower it.
    """
    change = redeploy.change
    try:
        if change.replacement not in redeploy.models or redeploy.is_settled():
            return None
    except ExternalChangeError:  # `_report_overwrite` reports this case.
        return None
    note = f"A call that had been held up has raised the floor of model {change.replacement}."
    if incident.attempt.outcome is Outcome.FAILED:
        note = f"{note} Set it back to {change.replicas}."
        return ctx.ledger.record(incident, "late_step", summary=note, notify=True)
    return _resume_at_step(ctx, incident, "settle", "", f"{note} The bot puts it back.")


def _discard(
    ctx: Context, incident: Incident, attempt: Attempt, call: LateCall, redeploy: RedeployAction
) -> Incident | None:
    """Undeploys or reports a copy that a late call has deployed, and that is billed but unused."""
    change, last = redeploy.change, incident.attempt
    is_unused = change.replacement in redeploy.models.keys() - redeploy.split.keys()
    is_expected = not attempt.ready_at and attempt.move and attempt.move.step not in _NO_COPY_AT
    if not is_unused or is_expected:
        return None
    late = f"A call that had been held up has deployed model {change.replacement}, which is unused."
    # Without an operation as proof, the copy may have been deployed by a person's script.
    is_own = call.operation and not redeploy.operation(call.operation).error
    if is_own and last.plan.change == change and not last.ready_at:
        return _resume_at_step(ctx, incident, "discard", late, f"{late} The bot undeploys it.")
    note = f"Model {change.replacement} has no traffic, and is billed until somebody undeploys it."
    return ctx.ledger.record(incident, "late_step", summary=note, notify=True)


def _add_undo(
    ctx: Context, incident: Incident, attempt: Attempt, procedure: Procedure
) -> Incident | None:
    """Adds an Undo for a stop or an undeploy that took effect after the bot had abandoned it."""
    change = attempt.plan.change
    if _was_in_place(incident, change) or not procedure.steps[-1].find():
        return None
    note = f"Attempt {attempt.number} has taken effect after all. {procedure.status_text}"
    return _in_place_after_all(ctx, incident, attempt, note)


def _was_in_place(incident: Incident, change: Change) -> bool:
    is_verifying = incident.state is State.VERIFYING and incident.attempt.plan.change == change
    return is_verifying or any(a.ready_at and a.plan.change == change for a in incident.attempts)


def _in_place_after_all(ctx: Context, incident: Incident, attempt: Attempt, note: str) -> Incident:
    incident, pointer = as_active_change(ctx, incident, attempt, attempt.plan.change)
    if incident.state is State.PROPOSED or not incident.state.is_open:
        state = State.UNCONFIRMED if incident.state.is_open else incident.state
        incident = incident.enter(state, ctx.clock(), note)
    return ctx.ledger.record(incident, "ready", pointer, summary=note, notify=True)


def _repair_scaling(
    ctx: Context, incident: Incident, attempt: Attempt, call: LateCall, scaling: ScaleAction
) -> Incident | None:
    """Handles a late call that has set a model's replica counts.

    If it overwrote somebody's change, that is restored. Otherwise the change gets its Undo.
    """
    change, last = scaling.change, incident.attempt
    is_followed = incident.state is State.VERIFYING and not last.ready_at
    if scaling.replicas != change.after or (is_followed and last.plan.change == change):
        return None
    with suppress(PermanentError):
        if lost := overwritten(ctx, incident, attempt, change):
            if not call.operation and any(a.overwrote == lost.theirs for a in incident.attempts):
                return None  # It has been reported already.
            has_operation = call.operation is not None
            return restore_or_report(ctx, incident, attempt, lost, has_operation=has_operation)
    if _was_in_place(incident, change):
        return None
    note = f"The call of attempt {attempt.number} has set the replicas to {change.after} after all."
    return _in_place_after_all(ctx, incident, attempt, note)


def _start_again(
    ctx: Context, incident: Incident, call: LateCall, resize: ResizeNotebookAction
) -> Incident | None:
    """Starts a notebook that a late call has stopped.

    If the resize has not failed, the bot continues it. Otherwise it only starts the notebook.
    """
    last, updated = incident.attempt, resize.instance.get("updateTime")
    ended = resize.operation(call.operation).ended if call.operation else None
    # If only the response was late, the notebook has been started and stopped again since then.
    is_other_stop = ended and updated and instant(updated) > ended + STOPPED_WITHIN
    is_applying = incident.state is State.APPLYING
    # Every step except the last expects the notebook to be stopped.
    is_expected = is_applying and last.move and last.move.step not in ("start", "restart")
    if resize.state != STOPPED or is_other_stop or is_expected:
        return None
    if ended is None:
        # Nothing shows who stopped the notebook, and its user may have stopped it on purpose.
        if is_applying:
            return None
        note = f"{resize.status_text} {_STOPPED}"
        noted = incident.with_attempt(result=f"{last.result} {note}".strip()).but(note=note)
        return ctx.ledger.record(noted, "late_step", notify=True)
    is_wanted = last.outcome in (None, Outcome.WORKED) or incident.state is State.UNCONFIRMED
    machines = (getattr(last.plan.change, side, None) for side in ("before", "after"))
    continues_resize = is_wanted and not last.setback and machine_type(resize.instance) in machines
    step, setback = ("resize", "") if continues_resize else ("restart", _LATE_STOP)
    return _resume_at_step(ctx, incident, step, setback, f"{_LATE_STOP} The bot starts it again.")


def _resume_at_step(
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
            resumed = resumed.but(
                resting=State.WATCHING if incident.state.is_open else incident.state
            )
    resumed = resumed.enter(State.APPLYING, now, note)
    resumed = resumed.with_attempt(
        move=StepProgress(step=step, since=now), outcome=None, skipped=()
    )
    return ctx.ledger.record(resumed, "late_step", notify=True)
