"""Tracks which of the bot's changes are still active, and what others have done to them."""

from collections.abc import Callable
from datetime import timedelta

from medic.engine.approve.reversals import reverse
from medic.engine.context import StoreContext
from medic.model.active_change import ActiveChange
from medic.model.attempt import Attempt
from medic.model.changes import Change
from medic.model.incident import Incident, State
from medic.model.plan import Reversal
from medic.model.record import Record

_CHANGING = "changing"

AsActive = Callable[[Incident, ActiveChange], ActiveChange | None]


def record_active(
    ctx: StoreContext, incident: Incident, as_active: AsActive
) -> tuple[Incident, list[Record]]:
    """Records the last attempt's change as active, in place of earlier changes to the same thing.

    Also returns the records that name this incident as the last to change that model or notebook.
    """
    plan, key = incident.attempt.plan, change_key(incident, incident.attempt.plan.change)
    active = [
        each
        for each in incident.standings
        # A model takes a raised minimum replica count along to its new machine.
        if change_key(incident, each.undo.change) != key
        or (each.expiry and plan.change.new_machine)
    ]
    if plan.undo:
        undo = reverse(plan, Reversal.UNDO)
        until = ctx.clock() + timedelta(days=ctx.config.limits.undo_days)
        default = ActiveChange(subject=change_key(incident, undo.change), undo=undo, until=until)
        if own := as_active(incident, default):
            active.append(own)
            key = own.subject  # After a redeploy, the model has a new id.
    return incident.but(standings=tuple(active)), _take_pointer(ctx, incident, key)


def record_late(
    ctx: StoreContext, incident: Incident, attempt: Attempt, made: Change, as_active: AsActive
) -> tuple[Incident, list[Record]]:
    """Works like `record_active`, for any attempt and for the change that it really made."""
    plan = attempt.plan.but(changes=(made,), undo=(made.inverse,))
    earlier, later = incident.attempts[: attempt.number - 1], incident.attempts[attempt.number :]
    as_made = incident.but(attempts=(*earlier, attempt.but(offer=attempt.offer.but(plan=plan))))
    recorded, records = record_active(ctx, as_made, as_active)
    attempt = attempt.but(ready_at=attempt.ready_at or ctx.clock())
    return recorded.but(attempts=(*earlier, attempt, *later)), records


def changed_same_target(incident: Incident, attempt: Attempt, active_change: ActiveChange) -> bool:
    undo_changes = attempt.plan.undo if attempt.ready_at else ()
    return any(change_key(incident, each) == active_change.subject for each in undo_changes)


def last_changed_by(ctx: StoreContext, key: str) -> Incident | None:
    return ctx.pointed_to(key)


def later_changer(ctx: StoreContext, incident: Incident, change: ActiveChange) -> Incident | None:
    """Returns the other incident that has changed the same model or notebook since, if any."""
    if incident.is_last_changer and changed_same_target(incident, incident.attempt, change):
        return None
    last = last_changed_by(ctx, change.subject)
    return last if last and last.id != incident.id else None


def last_to_change_resource(ctx: StoreContext, incident: Incident) -> Incident | None:
    """Returns the incident that last began to change any part of the same resource."""
    if incident.resource.kind.runs:
        # `Resource.key` gives a job one key for every purpose, so a job has no such pointer.
        return None
    if incident.is_last_changer:
        return incident
    return last_changed_by(ctx, incident.resource.key(_CHANGING))


def as_last_changer(ctx: StoreContext, incident: Incident) -> tuple[Incident, list[Record]]:
    """Commit these with the intent, so that the change is not mistaken for somebody else's."""
    if incident.resource.kind.runs or incident.is_last_changer:
        return incident, []
    records = _take_pointer(ctx, incident, incident.resource.key(_CHANGING))
    return incident.but(is_last_changer=True), records


def _take_pointer(ctx: StoreContext, incident: Incident, key: str) -> list[Record]:
    """The incident that loses the pointer is told in the same commit, and need not poll it."""
    pointer = ctx.pointer(key)
    last = None if pointer.incident == incident.id else ctx.holder_of(pointer)
    told = [last.but(is_last_changer=False)] if last and last.is_last_changer else []
    return [pointer.but(incident=incident.id), *told]


def is_under_change(ctx: StoreContext, incident: Incident) -> bool:
    changer = last_to_change_resource(ctx, incident)
    return changer is not None and changer.state in (State.APPLYING, State.VERIFYING)


def with_own_change_noted(ctx: StoreContext, incident: Incident, note: str) -> str:
    """Adds to a note about a changed resource that another incident changed it, if one did."""
    other = last_to_change_resource(ctx, incident)
    if other is None or other.id == incident.id or other.since < incident.opened_at:
        return note
    return f"The bot has changed it in incident {other.id}. {note}"


def change_key(incident: Incident, change: Change) -> str:
    """Returns the key of the model or notebook that the change is about."""
    return incident.resource.key(f"change {change.model_id}")
