"""What the commands know about each button: which incidents have it, and what it has done."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from medic.engine.approve.decisions import Decision
from medic.engine.ceilings.running import with_running_reruns
from medic.engine.commands.lookup.finder import Purpose
from medic.engine.context import StoreContext
from medic.engine.decide.authority import Person, may_decline
from medic.model.base import when
from medic.model.config import Config
from medic.model.incident import BOT, Incident
from medic.slack.clicks import ButtonAction
from medic.store import queries
from medic.store.base import Store


def _open(store: Store) -> Iterator[Incident]:
    return store.query(Incident, queries.OPEN_INCIDENTS, True)


def _is_on_offer(incident: Incident) -> bool:
    return incident.is_on_offer


def _can_be_cancelled(incident: Incident) -> bool:
    return incident.is_unsent or incident.is_approved_early


def _due(store: Store) -> Iterator[Incident]:
    return store.scheduled(Incident)


_changing = partial(Purpose, changes=True)
PURPOSES = {
    ButtonAction.APPROVE: _changing(_is_on_offer, _open),
    ButtonAction.SNOOZE: _changing(_is_on_offer, _open),
    ButtonAction.DISMISS: _changing(
        lambda each: each.is_on_offer or _can_be_cancelled(each) or each.awaits_quota_until, _due
    ),
    ButtonAction.EXTEND: _changing(lambda each: each.watched, with_running_reruns),
    ButtonAction.UNDO: _changing(lambda each: each.ended_at and each.undoable, _due),
    ButtonAction.KEEP: _changing(
        lambda each: each.ended_at and any(change.expiry for change in each.undoable), _due
    ),
    ButtonAction.ANSWER: _changing(lambda each: each.can_be_taken_on),
    ButtonAction.DISPUTE: _changing(lambda each: each.disputable),
}
DONE = {
    ButtonAction.APPROVE: "Approved",
    ButtonAction.SNOOZE: "Snoozed",
    ButtonAction.DISMISS: "Dismissed",
    ButtonAction.EXTEND: "Extended",
    ButtonAction.UNDO: "Approved",
    ButtonAction.KEEP: "Kept",
    ButtonAction.ANSWER: "Taken on",
    ButtonAction.DISPUTE: "Marked wrong",
}


def to_unsnooze(now: datetime) -> Purpose:
    return _changing(lambda each: each.is_snoozed(now), _open)


def button_value(config: Config, person: Person, incident: Incident, action: ButtonAction) -> str:
    """Returns what the button would send as its `offer`, for a button that approves no plan."""
    if action is ButtonAction.DISPUTE:
        return incident.disputable or ""
    offers = (incident.attempt.offer,) if incident.is_unsent else incident.offers
    # Playbooks may have different approvers, and any of them can decline.
    theirs = [each for each in offers if may_decline(config, person, incident, each.plan)]
    return next((each.digest for each in theirs or offers), "")


def is_half_approved(decision: Decision, incident: Incident) -> bool:
    is_approval = decision.action in (ButtonAction.APPROVE, ButtonAction.UNDO, ButtonAction.EXTEND)
    return is_approval and any(each.offer == decision.offer for each in incident.approvals)


def confirmation(ctx: StoreContext, decision: Decision, incident: Incident, who: str = "") -> str:
    """Says what was done and what happens next. `incident` is as the decision has left it."""
    is_half = is_half_approved(decision, incident)
    done = DONE[ButtonAction.APPROVE if is_half else decision.action] + f" as {who}" * bool(who)
    if decision.length == timedelta():
        return "The snooze is over. The bot asks again in about a minute, if a fix is still needed."
    if not is_half:
        return f"{done}. {_next(ctx, decision.action, incident)}".strip()
    step = "the ceiling is raised" if decision.action is ButtonAction.EXTEND else "anything is sent"
    return f"{done}. It needs a second approver before {step}."


def _next(ctx: StoreContext, action: ButtonAction, incident: Incident) -> str:
    match action:
        case ButtonAction.APPROVE | ButtonAction.UNDO if ctx.controls().pause:
            return "The bot is paused, so it waits for `medic resume`."
        case ButtonAction.APPROVE if incident.early:
            return "The bot sends it in a few minutes, if the last log lines do not change it."
        case ButtonAction.APPROVE | ButtonAction.UNDO:
            return incident.note or "The bot checks it again and sends it, in about a minute."
        case ButtonAction.EXTEND if incident.watched and incident.watched.watch:
            return f"The ceiling is now {incident.watched.watch.ceiling}."
        case ButtonAction.KEEP:
            return "The added replicas no longer expire."
        case ButtonAction.SNOOZE if incident.snoozed_until:
            return (
                f"The bot asks again at {when(incident.snoozed_until)}, if a fix is still needed."
            )
        case ButtonAction.ANSWER:
            return "The card will show that you are on it, and the bot will not escalate it."
        case ButtonAction.DISPUTE if incident.is_approved_early or (
            incident.is_unsent and incident.attempt.approved_by != BOT
        ):
            return "The fix that a person has approved still goes ahead, unless you dismiss it."
        case ButtonAction.DISPUTE:
            return "No further fix of this incident will be automatic."
    return incident.note
