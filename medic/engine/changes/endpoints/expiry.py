"""Lowers a minimum replica count that the bot has raised, after a warning and if the load allows.

If the count may have been committed to Terraform, only a person lowers it.
"""

from datetime import datetime, timedelta

from medic.diagnosis.serving import lacking_to_scale_down, min_replicas_needed, overload_reason
from medic.engine.approve.active_changes import changed_same_target
from medic.engine.approve.offers import approve
from medic.engine.approve.reversals import offer_of
from medic.engine.changes.endpoints.raises import rescaled, with_reminder
from medic.engine.changes.preconditions import measure_load
from medic.engine.context import LONGEST_POLL, Context
from medic.errors import PermanentError
from medic.model.active_change import ActiveChange, Expiry
from medic.model.attempt import Approval
from medic.model.base import when
from medic.model.changes.endpoints import Replicas, SetReplicas
from medic.model.incident import BOT, Incident
from medic.model.plan import Reversal
from medic.model.playbook import Mode
from medic.model.record import Card
from medic.workloads.endpoints import copy_of, deployments

WAIT_FOR_SLACK = timedelta(hours=6)
REMIND_EVERY = timedelta(days=1)


class _NotNowError(PermanentError):
    """The minimum replica count cannot be lowered yet. The message says why."""


def next_step_at(ctx: Context, expiry: Expiry) -> datetime:
    return expiry.at if expiry.is_announced else expiry.at - _warning_time(ctx)


def expire(ctx: Context, incident: Incident, active_change: ActiveChange) -> Incident | None:
    """Takes the next step of the expiry, if one is due. Raises an error if it cannot be taken."""
    if active_change.expiry is None:
        return None
    expiry, now = with_reminder(incident, active_change.expiry), ctx.clock()
    if expiry.remind_at:
        return _remind(ctx, incident, active_change, expiry)
    if not ctx.is_due(expiry.at - _warning_time(ctx)):
        return None
    if not expiry.is_announced:
        expiry = expiry.but(at=max(expiry.at, now + _warning_time(ctx)), is_announced=True)
        warning = (
            f"At {when(expiry.at)}, the bot will remove the extra replicas and go back to "
            f"{expiry.to}, if the load allows. "
            f"To keep them, {_how_to_keep(incident)}."
        )
        announced = incident.with_active_change(active_change, active_change.but(expiry=expiry))
        return ctx.ledger.record(announced, "expiry_announced", summary=warning, notify=True)
    if not ctx.is_due(expiry.at):
        return None
    card = ctx.store.recall(Card, incident.card) if incident.card and ctx.has_slack else None
    if card and card.notices and not ctx.is_due(expiry.at + WAIT_FOR_SLACK):
        return ctx.ledger.postpone(incident, LONGEST_POLL)  # The warning has not reached Slack.
    lowest = _lowest_safe_replicas(ctx, incident, active_change, expiry)
    plan = rescaled(active_change.undo, lowest, Reversal.EXPIRY)
    offer = offer_of(ctx, incident, plan, Mode.AUTO)
    verdict = offer.verdict
    if verdict.mode is not Mode.AUTO or verdict.wait:
        raise _NotNowError(verdict.refusal or verdict.wait or "The bot may no longer change it.")
    return approve(ctx, incident, offer, Approval(offer=offer.digest, actor=BOT, at=now))


def _remind(
    ctx: Context, incident: Incident, active_change: ActiveChange, expiry: Expiry
) -> Incident | None:
    """Reminds people every day, until somebody presses Keep or Undo."""
    assert expiry.remind_at
    if not ctx.is_due(expiry.remind_at):
        # An earlier release stored the expiry without `remind_at`, so store that if it is new.
        stored = incident.with_active_change(active_change, active_change.but(expiry=expiry))
        return None if stored == incident else ctx.ledger.record(stored, "expiry_held")
    expiry = expiry.but(is_held=True, remind_at=ctx.clock() + REMIND_EVERY)
    reminded = incident.with_active_change(active_change, active_change.but(expiry=expiry))
    summary = (
        "The extra replicas are still running, and are billed. Terraform manages this endpoint, so "
        "the bot will not remove them by itself. If you have committed them, "
        f"{_how_to_keep(incident)}. If not, undo the change."
    )
    return ctx.ledger.record(reminded, "expiry_held", summary=summary, notify=True)


def _lowest_safe_replicas(
    ctx: Context, incident: Incident, active_change: ActiveChange, expiry: Expiry
) -> Replicas:
    """Returns the lowest replica counts that the load allows. Raises an error if there are none."""
    undo_change = active_change.undo.change
    assert isinstance(undo_change, SetReplicas), "only replica counts expire"
    endpoint = ctx.vertex.endpoint(undo_change.endpoint)
    if copy_of(undo_change.deployed_model, deployments(endpoint).values()):
        raise _NotNowError("The model is being redeployed, and its copy has as many replicas.")
    evidence = measure_load(ctx, incident, endpoint, latency=False)
    unread = lacking_to_scale_down(evidence, undo_change.deployed_model, latency=False)
    if why := unread or overload_reason(evidence, undo_change.deployed_model):
        raise _NotNowError(why)
    raises = (a for a in incident.attempts[::-1] if changed_same_target(incident, a, active_change))
    measured = next(filter(None, (each.plan.requests_per_replica for each in raises)), None)
    needed = min_replicas_needed(evidence, undo_change.deployed_model, measured)
    if needed is None:
        # The need is unknown, so the maximum stays, and the autoscaler can keep what it needs.
        return expiry.to.but(max=undo_change.before.max)
    if expiry.to.max is None or needed <= expiry.to.max:
        return expiry.to
    if needed >= undo_change.before.min:
        raise _NotNowError(f"The load still needs {needed} replicas.")
    return undo_change.before.but(min=needed)


def hold(
    ctx: Context, incident: Incident, active_change: ActiveChange, why: str
) -> Incident | None:
    """Reports once why the minimum replica count stays raised. It is checked again every hour."""
    expiry = active_change.expiry
    if expiry is None or expiry.is_held or not ctx.is_due(expiry.at):
        return None
    expiry = expiry.but(is_held=True)
    held = incident.with_active_change(active_change, active_change.but(expiry=expiry))
    summary = f"The extra replicas stay for now, and the bot checks them every hour. {why}"
    return ctx.ledger.record(held, "expiry_held", summary=summary, notify=True)


def _how_to_keep(incident: Incident) -> str:
    return f'press "Keep the extra replicas" on the card or run medic keep {incident.id}'


def _warning_time(ctx: Context) -> timedelta:
    return timedelta(minutes=ctx.config.limits.floor_warning_minutes)
