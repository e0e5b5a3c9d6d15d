"""Renders the card of an incident: what broke, why, the fix, its cost and the button.

A phone shows little more than that, so everything else comes after the first button. Slack refuses
a message of about 13,000 characters, so each part has its own length limit.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from medic.diagnosis.advice import title
from medic.diagnosis.reasons import MAX_REASON, short_reason
from medic.model.base import Json, when
from medic.model.changes.jobs import CancelJob
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.incident import Incident, State
from medic.model.limits import Limits
from medic.model.record import OfferBatch
from medic.model.signal import Source
from medic.slack import attempts, blocks, offers
from medic.slack.blocks import escape, link
from medic.slack.clicks import ButtonAction, button, target
from medic.slack.links import logs_url, page_url
from medic.slack.opinion import model_opinion

OWNERS_SHOWN = 20
NAMES_SHOWN = 5
CHANGES_SHOWN = 4
TOO_LONG = "This part is too long for a card: see medic show."
EARLY = "The last log lines may still correct this card. The bot sends nothing until it has them."
DISPUTE_IS_FINAL = (
    "You cannot undo this. It is recorded, and no further fix here will be automatic."
)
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
_IN_A_SENTENCE = {
    State.WATCHING: "is still being looked into",
    State.PROPOSED: "is waiting for approval",
    State.APPLYING: "has a change that is being applied",
    State.VERIFYING: "has a change that is being checked",
    State.ADVISED: "has no fix that the bot may apply",
    State.GAVE_UP: "is not fixed, and the bot has nothing more to try",
    State.EXPIRED: "has expired",
}


class SlackMessage(NamedTuple):
    text: str
    """The text that a notification shows."""
    blocks: list[Json]
    offer_batches: Sequence[OfferBatch] = ()
    """The offers behind a shared card's buttons. They must be stored before the card is shown."""


class CardContext(NamedTuple):
    """The information on a card that does not come from its incidents."""

    now: datetime
    owners: Sequence[str] = ()
    is_paused: bool = False
    escalates: bool = False
    limits: Limits = Limits()
    chart: Json | None = None
    """An image block."""


def render_card(incident: Incident, context: CardContext) -> SlackMessage:
    incident = incident.as_shown
    headline = f"{problem(incident)}: {incident.profile.name}"
    if incident.diagnosis and incident.diagnosis.task:
        headline += f", {incident.diagnosis.task}"
    state = status(incident, context.now)
    parts = [
        *top([incident], headline, ". ".join(filter(None, (state, incident.note))), context),
        *attempts.current(incident),
        *attempts.ceiling(incident, context.limits),
        *offers.best(incident),
        *_other_buttons(incident, context),
        *attempts.undo_buttons(incident),
        *offers.rest(incident),
        *attempts.details(incident),
        *background(incident),
        *model_opinion([incident]),
        *filter(None, [context.chart]),
        *attempts.earlier(incident),
        links(incident),
    ]
    if cause := incident.disputable:
        parts.append(dispute_button(target(incident, cause)))
    return SlackMessage(
        notification(state, headline, context.owners), blocks.fitted(parts, TOO_LONG)
    )


def problem(incident: Incident) -> str:
    return title(incident.diagnosis.cause) if incident.diagnosis else "Problem reported"


def state_name(state: State) -> str:
    """Returns the state in the words of a card, for use in a sentence."""
    return STATES[state].partition(" ")[2].lower()


def state_clause(incident: Incident) -> str:
    """Returns the state as part of a sentence, such as one that refuses a decision."""
    state = State.APPLYING if incident.is_approved_early else incident.as_shown.state
    return f"the incident {_IN_A_SENTENCE.get(state, f'is {state}')}"


def status(incident: Incident, now: datetime) -> str:
    incident = incident.as_shown
    if incident.is_waiting or incident.is_approved_early:
        return "🟡 Approved, and waiting"
    if incident.state in (State.APPLYING, State.VERIFYING) and incident.attempt.plan.reversal:
        return "🟡 Undoing the change"
    if incident.state is State.FIXED and isinstance(incident.attempt.plan.change, CancelJob):
        return "✅ Cancelled. The job did not finish"
    if incident.snoozed_until and incident.is_snoozed(now):
        return f"💤 Snoozed until {when(incident.snoozed_until)}"
    if incident.state.is_open and incident.quiet_until and incident.is_quiet(now):
        return f"💤 In a maintenance window until {when(incident.quiet_until)}"
    if (
        incident.early
        and incident.is_on_offer
        and not (incident.needs_approval or incident.dispute)
    ):
        return "🟡 About to apply the fix"
    return STATES[incident.state]


def notification(state: str, headline: str, owners: Sequence[str]) -> str:
    mentions = map(blocks.mention, owners[:OWNERS_SHOWN])
    return " ".join([escape(f"{state}: {headline}", 300), *mentions])


def top(
    members: Sequence[Incident], headline: str, state: str, context: CardContext
) -> Iterator[Json]:
    """Yields what broke, why, and how things stand. The reason is that of the first member."""
    first = members[0]
    yield blocks.header(headline)
    if reason := reason_of(first):
        lines = [blocks.shortened(reason, MAX_REASON), *where(first.diagnosis)]
        if first.diagnosis and (compared := first.diagnosis.comparison):
            lines += (f"{compared.verb}: {each}" for each in _changes(first.diagnosis)[:1])
        yield blocks.text("\n".join(lines), 550)
    yield blocks.text(state, 700)
    if byline := list(_byline(members, context)):
        yield blocks.context(byline)
    if any(each.early for each in members):
        yield blocks.context([EARLY])
    if first.stall and first.stall.why:
        yield blocks.text(f"⚠️ {first.stall.why}", 400)
    if disputes := [each.dispute for each in members if each.dispute]:
        names = blocks.people(sorted({each.by for each in disputes})[:NAMES_SHOWN])
        share = f", for {len(disputes)} of the {len(members)}" * (len(members) > 1)
        cause = escape(title(disputes[0].cause))
        yield blocks.context([f"👎 Marked as a wrong diagnosis by {names}{share}: {cause}"])
    if context.is_paused and any(each.state is State.PROPOSED for each in members):
        yield blocks.text("⏸️ The bot is paused, so an approved fix will wait.", 100)


def reason_of(incident: Incident) -> str:
    return (incident.diagnosis and short_reason(incident.diagnosis)) or incident.signal.summary


def where(diagnosis: Diagnosis | None) -> Iterator[str]:
    if diagnosis and (frame := diagnosis.where):
        # The end of a long path says most, and a phone shows little.
        parts = frame.file.split("/")
        short = "/".join(["…", *parts[-2:]]) if parts[3:] else frame.file
        yield f"Where: {frame.but(file=short) if len(frame.file) > 40 else frame}"


def _changes(diagnosis: Diagnosis | None) -> list[str]:
    shown = diagnosis.changed[:CHANGES_SHOWN] if diagnosis else ()
    return [blocks.shortened(str(each), 130) for each in shown]


def comparison(diagnosis: Diagnosis | None, skipped: int = 0) -> Iterator[Json]:
    """Yields what has changed since the last success, without the first `skipped` differences."""
    if diagnosis and diagnosis.comparison:
        verb = diagnosis.comparison.verb
        heading = f"Also {verb.lower()}" if skipped else verb
        yield from blocks.bullet_list(heading, _changes(diagnosis)[skipped:], 140)
        summary = diagnosis.comparison.summary(len(diagnosis.changed), CHANGES_SHOWN)
        yield blocks.context([escape(summary, 400)])


def _byline(members: Sequence[Incident], context: CardContext) -> Iterator[str]:
    resource, diagnosis = members[0].resource, members[0].diagnosis
    yield from map(escape, filter(None, (resource.project, resource.location)))
    if diagnosis and diagnosis.cause not in (Cause.UNKNOWN, Cause.BUDGET):
        yield f"{diagnosis.confidence} confidence"
    yield from map(blocks.mention, context.owners[:OWNERS_SHOWN])
    actions = {
        "Snoozed": {each.snoozed_by for each in members if each.is_snoozed(context.now)},
        "Taken on": {each.answered_by for each in members},
        "Dismissed": {each.dismissed_by for each in members},
    }
    for action, actors in actions.items():
        if names := sorted(filter(None, actors))[:NAMES_SHOWN]:
            yield f"{action} by {blocks.people(names)}"


def _other_buttons(incident: Incident, context: CardContext) -> Iterator[Json]:
    if incident.awaits_quota_until:
        yield blocks.actions(button(ButtonAction.DISMISS, "Dismiss", target(incident)))
    if incident.early and incident.is_approved_early:
        value = target(incident, incident.early.approvals[0].offer)
        yield blocks.actions(button(ButtonAction.DISMISS, "Cancel the fix", value))
    if incident.is_waiting:
        value = target(incident, incident.attempt.offer.digest)
        yield blocks.actions(button(ButtonAction.DISMISS, "Cancel the fix", value))
    if context.escalates and incident.ended_at and incident.is_unanswered:
        yield blocks.actions(button(ButtonAction.ANSWER, "I'm on it", target(incident)))


def background(incident: Incident) -> Iterator[Json]:
    """Yields the advice and the evidence, unless the problem has been fixed."""
    diagnosis, signal = incident.diagnosis, incident.signal
    if incident.state is State.FIXED:
        return
    if diagnosis and _needs_advice(incident):
        apart = {*map(str, incident.shortages), *diagnosis.commands}
        if advice := [f"• {line}" for line in diagnosis.advice if line not in apart]:
            yield from (blocks.markup("*Advice*"), blocks.text("\n".join(advice), 1200))
        yield from blocks.script("", diagnosis.commands, 600)
    elif diagnosis and diagnosis.by_hand and incident.state is State.PROPOSED:
        yield from (blocks.markup("*Advice*"), blocks.text(diagnosis.by_hand, 600))
    lines = diagnosis.evidence if diagnosis else ()
    if diagnosis and diagnosis.is_false_success:
        lines = tuple(each for each in lines if each != reason_of(incident))
    unexplained = diagnosis is None or diagnosis.cause is Cause.UNKNOWN
    if not lines or (unexplained and signal.source is Source.ALERT):
        lines = (*lines, signal.summary)
    if lines != (reason_of(incident)[:MAX_REASON],):
        yield blocks.markup(f"*Evidence*\n{blocks.code(lines, 1900)}")
    yield from comparison(diagnosis, skipped=1)
    if diagnosis and diagnosis.gaps:
        yield blocks.context([escape(" ".join(diagnosis.gaps), 500)])


def _needs_advice(incident: Incident) -> bool:
    if incident.state is State.PROPOSED:
        compared = incident.diagnosis and incident.diagnosis.comparison
        if compared and compared.may_be_the_image:
            return True  # An older image gets one run through, and leaves the new one broken.
        # A rerun fixes the problem, but a fix for a running resource often only eases it.
        return incident.signal.is_about_slowness or not incident.resource.kind.runs
    watch = incident.attempt.watch if incident.attempts else None
    return incident.state in (State.ADVISED, State.GAVE_UP) and not (watch and watch.was_stopped)


def links(incident: Incident) -> Json:
    resource, signal = incident.resource, incident.signal
    urls = {
        resource.kind.noun.capitalize(): page_url(resource),
        "Logs": logs_url(resource, incident.woken_at or signal.at or incident.opened_at),
        "Alert": signal.url,
    }
    parts = [link(url, label) for label, url in urls.items() if url]
    if incident.diagnosis and incident.diagnosis.replica:
        parts.append(f"replica {escape(incident.diagnosis.replica, 60)}")
    return blocks.context([*parts, f"incident {incident.id}"])


def dispute_button(value: Json) -> Json:
    """Returns the button in a row of its own, so that nobody presses it instead of Approve."""
    return blocks.actions(
        button(ButtonAction.DISPUTE, "Wrong diagnosis", value, hazard=DISPUTE_IS_FINAL)
    )
