"""A redeploy copies a model's replica counts, so the bot's change of them moves to the copy."""

from medic.engine.approve.active_changes import last_changer, model_last_changed_by
from medic.engine.context import Context
from medic.model.changes import Redeploy, SetReplicas
from medic.model.incident import ActiveChange, Incident
from medic.workloads.endpoints import Deployment, copy_of, deployments
from medic.workloads.machines import catalogue


def follow(ctx: Context, incident: Incident, active_change: ActiveChange) -> Incident | None:
    """For a model that is not as the bot left it. None if a redeploy does not explain that."""
    back = active_change.undo.change
    if not isinstance(back, SetReplicas):
        return None
    models = deployments(ctx.vertex.endpoint(back.endpoint))
    if back.deployed_model in models:
        return _hand_over(ctx, incident, active_change, back)
    id = _after_redeploys(ctx, incident, back.deployed_model)
    copy = models.get(id) or copy_of(id, models.values())
    if copy is None:
        return None
    note = f"The model has been redeployed with these replicas, and is now model {copy.id}."
    moved = incident.with_active_change(active_change, _on(ctx, active_change, back, copy))
    return ctx.ledger.record(moved.but(note=note, due_at=ctx.clock()), "followed")


def _after_redeploys(ctx: Context, incident: Incident, id: str) -> str:
    """The bot may have made several since the last look, as when one was undone."""
    changer = last_changer(ctx, incident)
    for attempt in changer.attempts if changer else ():
        change = attempt.plan.change
        if isinstance(change, Redeploy) and change.deployed_model == id and attempt.ready_at:
            id = change.replacement
    return id


def _on(
    ctx: Context, active_change: ActiveChange, back: SetReplicas, copy: Deployment
) -> ActiveChange:
    change = back.but(deployed_model=copy.id)
    price = catalogue(ctx.config.catalogue).usd_per_hour(copy.machine_spec, "prediction")
    undo = active_change.undo.but(
        changes=(change,),
        undo=(change.inverse,),
        usd_per_hour_before=price and round(price * change.before.min, 4),
        usd_per_hour_after=price and round(price * change.after.min, 4),
    )
    return active_change.but(undo=undo)


def _hand_over(
    ctx: Context, incident: Incident, active_change: ActiveChange, back: SetReplicas
) -> Incident | None:
    """A later raise of the copy took this floor for its owner's, and must expire to below it."""
    later = model_last_changed_by(ctx, incident, back)
    if later is None or later.id == incident.id or active_change.expiry is None:
        return None
    for theirs in later.undoable:
        change, expiry = theirs.undo.change, theirs.expiry
        if not (isinstance(change, SetReplicas) and change.deployed_model == back.deployed_model):
            continue
        if expiry and expiry.to == back.before:
            undo = theirs.undo.but(changes=(change.but(scale_to_zero=back.scale_to_zero),))
            whole = theirs.but(undo=undo, expiry=expiry.but(to=active_change.expiry.to))
            ctx.ledger.record(
                later.with_active_change(theirs, whole),
                "took_over",
                summary=f"The floor of incident {incident.id} expires with this one.",
            )
        elif not (expiry and expiry.to == active_change.expiry.to):
            continue
        note = f"Incident {later.id} has changed it since, and its card has the buttons."
        return ctx.ledger.record(
            incident.with_active_change(active_change, None).but(note=note), "handed_over"
        )
    return None
