"""`/medic status` and `/medic history`. They show nobody an incident whose card is elsewhere."""

from itertools import islice

from medic.engine.commands.slash.request import SlashRequest
from medic.engine.commands.status import read_status
from medic.engine.decide import authority
from medic.model.incident import Incident
from medic.slack import command_text
from medic.slack.answers import INCIDENTS_SHOWN, draw_history, draw_status
from medic.store import queries

SEARCHED = 400


def status(call: SlashRequest) -> None:
    ctx, sees_all = call.ctx, call.may(authority.is_any_approver)
    names = sorted({*(each.name for each in ctx.playbooks), *ctx.config.playbooks})
    modes = {name: ctx.config.playbook(name).mode for name in names}
    state = read_status(ctx, modes, lambda each: sees_all or _is_here(call, each))
    call.whisper(draw_status(state))


def history(call: SlashRequest) -> None:
    sees_all, words = call.may(authority.is_any_approver), command_text.words(call.text.lower())
    latest = islice(call.ctx.store.query(Incident, queries.INCIDENTS), SEARCHED)
    found = (
        each
        for each in latest
        if each.card and (sees_all or _is_here(call, each)) and _fits(each, words)
    )
    scope = "Those with a card" + " in this channel" * (not sees_all)
    scope += " that fit your words" * bool(words) + f", of the last {SEARCHED}"
    call.whisper(draw_history(list(islice(found, INCIDENTS_SHOWN + 1)), scope))


def _is_here(call: SlashRequest, incident: Incident) -> bool:
    """A rule may send a card to a private channel, and whoever types there is in it."""
    return call.ctx.config.channel_for(incident.profile) == call.command.channel


def _fits(incident: Incident, words: list[str]) -> bool:
    cause = incident.diagnosis.cause if incident.diagnosis else ""
    known = (incident.id, incident.profile.name, str(incident.resource), incident.state, cause)
    return all(any(word in each.lower() for each in known) for word in words)
