"""Renders the card of an incident: what broke, why, the fix, its cost and the button.

Slack refuses a message of about 13,000 characters, so each part has its own length limit.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from medic.diagnosis.advice import title
from medic.model.attempt import Attempt, Outcome
from medic.model.base import Json, when
from medic.model.diagnosis import Cause
from medic.model.incident import BOT, Incident, State
from medic.model.limits import Limits
from medic.model.record import OfferBatch
from medic.model.signal import Source
from medic.slack import blocks
from medic.slack.blocks import escape, link
from medic.slack.ceilings import ceiling
from medic.slack.clicks import ButtonAction, button
from medic.slack.disputes import dispute_button, disputes
from medic.slack.links import logs_url, page_url
from medic.slack.offers import active_change_blocks, offers, shortages

ATTEMPTS_SHOWN_IN_FULL = 3
OWNERS_SHOWN = 20
TOO_LONG = "This part is too long for a card: see medic show."
PAUSED = "The bot is paused, so an approved fix will wait."
STATES = {
    State.WATCHING: "🔎 Looking into it",
    State.PROPOSED: "🔴 Needs approval",
    State.APPLYING: "🟡 Applying the fix",
    State.VERIFYING: "🟡 Checking the fix",
    State.FIXED: "✅ Fixed",
    State.ADVISED: "🔴 Needs a person",
    State.RECOVERED: "✅ Recovered",
    State.SUPERSEDED: "⚪ Superseded",
    State.DISMISSED: "⚪ Dismissed",
    State.EXPIRED: "⚪ Expired",
    State.UNCONFIRMED: "🟠 Unconfirmed",
    State.GAVE_UP: "🔴 Not fixed",
    State.UNDONE: "⚪ Undone",
}
_OUTCOMES = {
    None: "⏳",
    Outcome.WORKED: "✅",
    Outcome.FAILED: "❌",
    Outcome.REFUSED: "⛔",
    Outcome.DROPPED: "⚪",
    Outcome.UNKNOWN: "❓",
}


class SlackMessage(NamedTuple):
    text: str
    """The text that a notification shows."""
    blocks: list[Json]
    offer_batches: Sequence[OfferBatch] = ()
    """The offers behind a shared card's buttons. They must be stored before the card is shown."""


class CardContext(NamedTuple):
    """The information on a card that does not come from its incidents."""

    card: str
    now: datetime
    owners: Sequence[str] = ()
    is_paused: bool = False
    escalates: bool = False
    limits: Limits = Limits()
    chart: Json | None = None
    """An image block."""


def render_card(incident: Incident, context: CardContext) -> SlackMessage:
    card, now, owners = context.card, context.now, context.owners
    problem = title(incident.diagnosis.cause) if incident.diagnosis else "Trouble reported"
    headline = f"{problem}: {incident.display_name or incident.resource.id}"
    if incident.diagnosis and incident.diagnosis.task:
        headline += f", {incident.diagnosis.task}"
    status = STATES[incident.state]
    if incident.is_waiting:
        status = "🟡 Approved, and waiting"
    elif incident.state in (State.APPLYING, State.VERIFYING) and incident.attempt.plan.reversal:
        status = "🟡 Putting it back"
    elif incident.state.is_open and incident.quiet_until and incident.is_quiet(now):
        status += f" (quiet until {when(incident.quiet_until)})"
    parts = [
        blocks.header(headline),
        blocks.context([*header_details(incident), *map(blocks.mention, owners)]),
        blocks.text(f"{status}. {incident.note}" if incident.note else status, 700),
        *evidence_blocks(incident),
        *disputes([incident]),
        *filter(None, [context.chart]),
        *_attempts(incident),
        *ceiling(incident, card, context.limits),
        *offers(incident, card),
        *shortages(incident),
        *active_change_blocks(incident, card),
    ]
    # A rerun fixes the problem. A fix for a running resource often only eases it, so the card shows
    # the advice too.
    may_only_ease = incident.signal.is_about_pace or not incident.resource.kind.runs
    if may_only_ease and incident.state is State.PROPOSED:
        parts += _advice(incident)
    if context.is_paused and incident.state is State.PROPOSED:
        parts.append(blocks.context([PAUSED]))
    if context.escalates and incident.ended_at and incident.is_unanswered:
        value = {"card": card, "incident": incident.id, "offer": ""}
        parts.append(blocks.actions(button(ButtonAction.ANSWER, "I'm on it", value)))
    if incident.answered_by:
        parts.append(blocks.context([f"Taken on by {blocks.person(incident.answered_by)}"]))
    if incident.dismissed_by:
        parts.append(blocks.context([f"Dismissed by {blocks.person(incident.dismissed_by)}"]))
    if cause := incident.disputable:
        parts.append(dispute_button({"card": card, "incident": incident.id, "offer": cause}))
    return SlackMessage(notification(status, headline, owners), blocks.fitted(parts, TOO_LONG))


def notification(status: str, headline: str, owners: Sequence[str]) -> str:
    return " ".join(
        [escape(f"{status}: {headline}", 300), *map(blocks.mention, owners[:OWNERS_SHOWN])]
    )


def header_details(incident: Incident) -> Iterator[str]:
    resource, signal = incident.resource, incident.signal
    yield from map(escape, filter(None, (resource.project, resource.location)))
    links = {
        resource.kind.noun.capitalize(): page_url(resource),
        "Logs": logs_url(resource, incident.woken_at or signal.at or incident.opened_at),
        "Alert": signal.url,
    }
    yield from (link(url, label) for label, url in links.items() if url)
    if incident.diagnosis and incident.diagnosis.cause not in (Cause.UNKNOWN, Cause.BUDGET):
        yield f"{incident.diagnosis.confidence} confidence"
    if incident.diagnosis and incident.diagnosis.replica:
        yield escape(incident.diagnosis.replica, 60)
    yield f"incident {incident.id}"


def evidence_blocks(incident: Incident) -> Iterator[Json]:
    diagnosis, signal = incident.diagnosis, incident.signal
    if incident.stall and incident.stall.why:
        yield blocks.text(f"⚠️ {incident.stall.why}", 400)
    lines = diagnosis.evidence if diagnosis else ()
    unexplained = diagnosis is None or diagnosis.cause is Cause.UNKNOWN
    if not lines or (unexplained and signal.source is Source.ALERT):
        lines = (*lines, signal.summary)
    yield blocks.markup(blocks.code(lines, 1900))
    if diagnosis and diagnosis.gaps:
        yield blocks.context([escape(" ".join(diagnosis.gaps), 500)])
    watch = incident.attempt.watch if incident.attempts else None
    if incident.state in (State.ADVISED, State.GAVE_UP) and not (watch and watch.was_stopped):
        yield from _advice(incident)


def _advice(incident: Incident) -> Iterator[Json]:
    advice = incident.diagnosis.advice if incident.diagnosis else ()
    with_links = set(map(str, incident.shortages))
    if lines := [f"• {line}" for line in advice if line not in with_links]:
        yield blocks.text("\n".join(lines), 1200)


def _attempts(incident: Incident) -> Iterator[Json]:
    if earlier := incident.attempts[:-ATTEMPTS_SHOWN_IN_FULL]:
        yield blocks.context(f"{_OUTCOMES[each.outcome]} Attempt {each.number}" for each in earlier)
    for attempt in incident.attempts[-ATTEMPTS_SHOWN_IN_FULL:]:
        is_last = attempt is incident.attempt
        line = f"{_OUTCOMES[attempt.outcome]} Attempt {attempt.number}: {attempt.plan.summary}"
        yield blocks.text(f"{line}\n{attempt.result}".strip(), 600 if is_last else 300)
        if is_last and attempt.plan.diff and not incident.offers:
            yield blocks.markup(blocks.code(map(str, attempt.plan.diff), 500))
        yield blocks.context(_attempt_details(attempt))


def _attempt_details(attempt: Attempt) -> Iterator[str]:
    deciders = " and ".join(map(blocks.person, attempt.deciders))
    approved = "Approved above the limit" if attempt.above_limit else "Approved"
    yield "Automatic" if attempt.approved_by == BOT else f"{approved} by {deciders}"
    yield attempt.plan.cost
    if attempt.job and (url := page_url(attempt.job)):
        yield link(url, "Retry")
