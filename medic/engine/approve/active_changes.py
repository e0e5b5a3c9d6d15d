"""Which of the bot's changes are still in force, and what others have done to them."""

from datetime import timedelta

from medic.engine.approve.reversals import rescaled, reverse
from medic.engine.context import StoreContext
from medic.model.changes import Change, Deploy, Redeploy, Replicas, SetReplicas
from medic.model.incident import ActiveChange, Attempt, Expiry, Incident, State
from medic.model.plan import Plan, Reversal
from medic.model.record import Pointer
from medic.workloads import manual

_OPERATION_TAKES = timedelta(minutes=10)
_CHANGING = "changing"
REMEMBERED_FOR = timedelta(days=30)
REVERTED = "Somebody set these replicas back after the bot last changed them."


def record_active(store_ctx: StoreContext, incident: Incident) -> tuple[Incident, Pointer]:
    """The incident with its latest change in force, and the record that says who made the last."""
    plan, key = incident.attempt.plan, _key(incident, incident.attempt.plan.change)
    others = [
        each
        for each in incident.standings
        # A raised floor goes with the model to its copy.
        if _key(incident, each.undo.change) != key
        or (each.expiry and isinstance(plan.change, Redeploy))
    ]
    own = _active_change_of(store_ctx, incident, key) if plan.undo else None
    # A redeploy gives the model a new id.
    subject = _subject(store_ctx, own.subject if own else key).but(incident=incident.id)
    return incident.but(standings=(*others, *filter(None, [own]))), subject


def with_reminder(incident: Incident, expiry: Expiry) -> Expiry:
    """The bot cannot see a commit, so a floor that its card asked to commit waits for a person."""
    is_managed = any(each.plan.terraform for each in incident.attempts)
    return expiry.but(remind_at=expiry.remind_at or expiry.at) if is_managed else expiry


def is_about(incident: Incident, attempt: Attempt, active_change: ActiveChange) -> bool:
    """Whether the attempt changed the same model or notebook."""
    backs = attempt.plan.undo if attempt.ready_at else ()
    return any(_key(incident, each) == active_change.subject for each in backs)


def last_changed_by(store_ctx: StoreContext, key: str) -> Incident | None:
    """The incident that last changed this model or notebook."""
    return store_ctx.store.get(Incident, _subject(store_ctx, key).incident)


def model_last_changed_by(
    store_ctx: StoreContext, incident: Incident, change: Change
) -> Incident | None:
    return last_changed_by(store_ctx, _key(incident, change))


def last_changer(store_ctx: StoreContext, incident: Incident) -> Incident | None:
    """The incident that last began to change any part of the same resource."""
    if incident.resource.kind.runs:  # A job has no such key. This one would be of its failure.
        return None
    return last_changed_by(store_ctx, incident.resource.key(_CHANGING))


def under_change(store_ctx: StoreContext, incident: Incident) -> list[Pointer]:
    """To be committed with an intent, so that the change is not taken for somebody else's."""
    if incident.resource.kind.runs:
        return []
    return [_subject(store_ctx, incident.resource.key(_CHANGING)).but(incident=incident.id)]


def is_under_change(store_ctx: StoreContext, incident: Incident) -> bool:
    changer = last_changer(store_ctx, incident)
    return changer is not None and changer.state in (State.APPLYING, State.VERIFYING)


def is_being_scaled(store_ctx: StoreContext, incident: Incident) -> bool:
    """Whether another incident's call to scale the same model has yet to take effect.

    The endpoint does not show its counts yet, so one of the two changes would overwrite the other.
    """
    ours, other = incident.attempt.plan.change, last_changer(store_ctx, incident)
    if other is None or other.id == incident.id or not other.attempts:
        return False
    theirs, move = other.attempt.plan.change, other.attempt.move
    if not (isinstance(ours, SetReplicas) and isinstance(theirs, SetReplicas) and move):
        return False
    if other.state is State.VERIFYING:
        is_due = not other.attempt.ready_at and store_ctx.clock() - other.since < _OPERATION_TAKES
    else:  # A raise does not wait for a cut that Vertex keeps refusing.
        is_due = other.state is State.APPLYING and (move.is_awaited or not theirs.only_saves)
    return ours.deployed_model == theirs.deployed_model and is_due


def with_author(store_ctx: StoreContext, incident: Incident, note: str) -> str:
    """A note that somebody has changed the resource, when that may have been the bot itself."""
    other = last_changer(store_ctx, incident)
    if other is None or other.id == incident.id or other.since < incident.opened_at:
        return note
    return f"{note} The bot has changed it too, in incident {other.id}."


def with_reverts(store_ctx: StoreContext, incident: Incident, plan: Plan) -> Plan:
    """A plan that would do again what somebody, or Terraform, has taken back needs a person."""
    change = plan.change
    if not isinstance(change, SetReplicas):
        return plan
    last = model_last_changed_by(store_ctx, incident, change)
    if last is None or store_ctx.clock() - last.since > REMEMBERED_FOR:
        return plan
    why = _objection(last, change)
    return plan.but(needs_approval=(why, *plan.needs_approval)) if why else plan


def _objection(last: Incident, change: SetReplicas) -> str | None:
    """An undo is somebody's revert too, so it is the change before it that counts."""
    for attempt in reversed(last.attempts):
        made, reversal = attempt.plan.change, attempt.plan.reversal
        if not (isinstance(made, SetReplicas) and made.deployed_model == change.deployed_model):
            continue
        if reversal is Reversal.UNDO or not attempt.ready_at:
            continue
        if any(each.overwrote == made.after for each in last.attempts):
            return "Somebody else set these replicas just as the bot last changed them."
        if reversal is Reversal.ROLLBACK and change.only_saves:
            return "The bot's last cut of these replicas hurt."
        left, found = made.after.min, change.before.min
        was_reverted = found > left if change.only_saves else found < left
        return REVERTED if was_reverted and not reversal else None
    return None


def _active_change_of(store_ctx: StoreContext, incident: Incident, key: str) -> ActiveChange | None:
    plan = incident.attempt.plan
    undo = reverse(plan, Reversal.UNDO)
    if isinstance(undo.change, Deploy):
        undo = undo.but(commands=manual.commands(undo.change, {}))
    until = store_ctx.clock() + timedelta(days=store_ctx.config.limits.undo_days)
    active_change = ActiveChange(subject=_key(incident, undo.change), undo=undo, until=until)
    if isinstance(plan.change, SetReplicas):
        return _of_replicas(store_ctx, incident, plan.change, active_change)
    return None if plan.reversal else active_change


def _of_replicas(
    store_ctx: StoreContext, incident: Incident, change: SetReplicas, active_change: ActiveChange
) -> ActiveChange | None:
    """Raises add up. An undo leads to before this incident's first, an expiry to before any."""
    own = _led_to(incident, active_change.subject, change.before)
    earlier = own or _led_to(
        last_changed_by(store_ctx, active_change.subject), active_change.subject, change.before
    )
    usual = earlier.expiry.to if earlier and earlier.expiry else change.before
    is_raised = change.after.min > usual.min

    if earlier and isinstance(rollback_steps := earlier.undo.change, SetReplicas):
        # Only the first raise could read these, and the last way back must restore them.
        kept = active_change.undo.change.but(scale_to_zero=rollback_steps.scale_to_zero)
        active_change = active_change.but(undo=active_change.undo.but(changes=(kept,)))

    undo_to = change.before
    if incident.attempt.plan.reversal:
        # The counts that a late call overwrote may have been the bot's own later raise.
        is_own = incident.is_putting_back and earlier and earlier.expiry
        if not ((change.only_saves or is_own) and is_raised):  # Nothing of the bot's is left.
            return None
        undo_to = usual
    elif own and isinstance(own.undo.change, SetReplicas):
        undo_to = own.undo.change.after
    lasts = timedelta(hours=store_ctx.config.limits.floor_hours)
    expiry = with_reminder(incident, Expiry(to=usual, at=store_ctx.clock() + lasts))
    return active_change.but(
        undo=rescaled(active_change.undo, undo_to, Reversal.UNDO),
        expiry=expiry if is_raised and lasts else None,
    )


def _led_to(incident: Incident | None, key: str, replicas: Replicas) -> ActiveChange | None:
    """The incident's standing change of this model, if these counts are its doing."""
    if incident is None:
        return None
    for active_change in incident.undoable:
        back = active_change.undo.change
        if isinstance(back, SetReplicas) and (_key(incident, back), back.before) == (key, replicas):
            return active_change
    return None


def _key(incident: Incident, change: Change) -> str:
    return incident.resource.key(f"change {getattr(change, 'deployed_model', '')}")


def _subject(store_ctx: StoreContext, key: str) -> Pointer:
    return store_ctx.store.get(Pointer, key) or Pointer(id=key)
