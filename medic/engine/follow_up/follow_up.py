"""The step of a closed incident whose change is still active.

The bot reports what others do to that change, and never reverts what they did.
"""

from datetime import timedelta

from medic.engine.approve.active_changes import (
    changed_same_target,
    is_under_change,
    later_changer,
)
from medic.engine.changes import action_for
from medic.engine.changes.endpoints.expiry import expire, hold, next_step_at
from medic.engine.changes.endpoints.redeployed_models import follow_to_copy
from medic.engine.changes.steps import StaleError
from medic.engine.context import LONGEST_POLL, Context
from medic.errors import NotFoundError, PermanentError
from medic.model.active_change import ActiveChange
from medic.model.changes.base import LONGEST_COUNTED
from medic.model.incident import Incident, State

CHECK_EVERY = timedelta(hours=1)
CHECK_WITHOUT_UNDO_EVERY = timedelta(hours=6)
"""After Undo has gone, the bot checks only so that reports stop counting a replaced change."""


def follow_up(ctx: Context, incident: Incident) -> Incident:
    if incident.standings and is_under_change(ctx, incident):
        return ctx.ledger.postpone(incident, LONGEST_POLL)
    for active_change in incident.standings:
        try:
            moved = _release(ctx, incident, active_change) or expire(ctx, incident, active_change)
        except PermanentError as error:
            moved = hold(ctx, incident, active_change, str(error))
        if moved:
            return moved
    now, every = ctx.clock(), CHECK_EVERY if incident.undoable else CHECK_WITHOUT_UNDO_EVERY
    times = [next_step_at(ctx, each.expiry) for each in incident.standings if each.expiry]
    due_at = min([now + every, *(at for at in times if not ctx.is_due(at))])
    return ctx.ledger.save_unaudited(incident.but(due_at=due_at if incident.standings else None))


def _release(ctx: Context, incident: Incident, active_change: ActiveChange) -> Incident | None:
    """Stops tracking a change that has been replaced, or removes its Undo when its time is up."""
    released = incident.with_active_change(active_change, None)
    later = later_changer(ctx, incident, active_change)
    if later and not active_change.undo.change.is_added_on_top:
        note = f"Incident {later.id} has changed it since, and its card has the buttons."
        return ctx.ledger.record(released.but(note=note), "handed_over")
    if active_change.expiry is None and ctx.is_due(active_change.until):
        if not active_change.has_undo:
            return ctx.ledger.save_unaudited(released)
        until = active_change.until - timedelta(days=ctx.config.limits.undo_days) + LONGEST_COUNTED
        without_undo = active_change.but(has_undo=False, until=until)
        settled = incident.with_active_change(active_change, without_undo)
        return ctx.ledger.record(settled, "settled", summary="The change stays, with no Undo.")
    try:
        checked = action_for(ctx, incident, active_change.undo).check()
    except StaleError as stale:
        if later:  # Its Undo works again once the later change has been undone.
            return None
        followed = follow_to_copy(ctx, incident, active_change)
        return followed or _report_replaced(ctx, incident, active_change, str(stale))
    except NotFoundError:
        return _report_replaced(ctx, incident, active_change, "It has been deleted.")
    current = incident.but(labels=checked.labels)
    if checked.is_paused != bool(len(incident.pauses) % 2):
        current = current.but(pauses=(*incident.pauses, ctx.clock()))
    return None if current == incident else ctx.ledger.save_unaudited(current)


def _report_replaced(
    ctx: Context, incident: Incident, active_change: ActiveChange, what: str
) -> Incident:
    note = f"{what} The bot leaves it as it is."
    if any(each.plan.terraform for each in incident.attempts):
        note += " Terraform manages it, and undoes whatever is not committed."
    attempts = tuple(
        each.but(lifted_at=each.lifted_at or ctx.clock())
        if changed_same_target(incident, each, active_change)
        else each
        for each in incident.attempts
    )
    # The card already says what an unfinished change has left, such as a stopped notebook.
    is_reported = incident.state is State.SUPERSEDED
    is_routine = active_change.undo.change.is_routine or not active_change.has_undo
    released = incident.with_active_change(active_change, None).but(attempts=attempts)
    released = released if is_reported else released.but(note=note)
    is_news = not (is_reported or is_routine)
    return ctx.ledger.record(released, "changed", summary=note, notify=is_news)
