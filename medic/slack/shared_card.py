"""Renders one shared card for many jobs that failed in the same way."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from medic.diagnosis.advice import title
from medic.model.attempt import Offer
from medic.model.base import Json, digest, when
from medic.model.incident import BOT, Incident, State
from medic.model.playbook import Mode
from medic.model.record import OfferBatch
from medic.slack import blocks
from medic.slack.blocks import escape, link
from medic.slack.card import (
    OWNERS_SHOWN,
    PAUSED,
    STATES,
    CardContext,
    SlackMessage,
    evidence_blocks,
    header_details,
    notification,
)
from medic.slack.ceilings import ceilings
from medic.slack.clicks import ButtonAction, button
from medic.slack.disputes import dispute_button, disputes
from medic.slack.links import page_url
from medic.slack.offers import cost_label, shortages, warnings

MEMBERS_SHOWN = 8
MEMBER_LIST_LENGTH = 2400
PLANS_SHOWN = 4

_Batch = list[tuple[Incident, Offer]]
"""A group of incidents, each with its offer, whose offers look the same on a card."""


def render_shared_card(members: Sequence[Incident], context: CardContext) -> SlackMessage:
    card, owners = context.card, context.owners
    # The incidents that need a person's attention come first.
    ranked = sorted(members, key=lambda each: not each.needs_attention)
    first, counts = members[0], Counter(each.state for each in ranked)
    problem = title(first.diagnosis.cause) if first.diagnosis else "Trouble reported"
    headline = f"{problem}: {len(members)} {first.resource.kind.noun}s like {first.profile.name}"
    status = " · ".join(f"{STATES[state]}: {count}" for state, count in counts.items())
    parts = [
        blocks.header(headline),
        blocks.context([*header_details(ranked[0]), *map(blocks.mention, owners[:OWNERS_SHOWN])]),
        blocks.text(status, 500),
        *evidence_blocks(ranked[0]),
        *disputes(members),
        blocks.markup("\n".join(_member_lines(ranked))),
    ]

    deciders = {actor for each in members for made in each.attempts for actor in made.deciders}
    if deciders:
        names = ("the bot" if each == BOT else blocks.person(each) for each in sorted(deciders)[:5])
        parts.append(blocks.context([f"Fixes approved by {', '.join(names)}"]))

    batches = _batches(members)
    for batch in batches[:PLANS_SHOWN]:
        parts += _plan(batch)
    if left := sum(map(len, batches[PLANS_SHOWN:])):
        parts.append(blocks.context([f"{left} more have other plans, which show after these."]))
    if short := next((each for each in ranked if each.shortages), None):
        parts += shortages(short)
    shown = [pair for batch in batches[:PLANS_SHOWN] for pair in batch]
    proposed = [pair for pair in shown if pair[0].state is State.PROPOSED]
    waiting = [(each, each.attempt.offer) for each in members if each.is_waiting]
    ceiling_blocks, offer_batches = ceilings(members, card, context.limits)
    parts += ceiling_blocks
    if proposed:
        offer_batches.append(_offer_batch(proposed))
        parts += _approval_blocks(proposed, offer_batches[-1], context)
    if waiting:
        offer_batches.append(_offer_batch(waiting))
        label = f"Call off the {len(waiting)} that wait"
        parts.append(blocks.actions(_button(ButtonAction.DISMISS, label, card, offer_batches[-1])))
    unanswered = {each.id: "" for each in members if each.ended_at and each.is_unanswered}
    if unanswered and context.escalates:
        offer_batches.append(OfferBatch(id=digest(unanswered)[:32], offers=unanswered, usd=0))
        parts.append(
            blocks.actions(_button(ButtonAction.ANSWER, "I'm on it", card, offer_batches[-1]))
        )
    if disputable := {each.id: str(each.disputable) for each in members if each.disputable}:
        offer_batches.append(OfferBatch(id=digest(disputable)[:32], offers=disputable, usd=0))
        parts.append(dispute_button({"card": card, "offer": offer_batches[-1].id, "shared": True}))
    return SlackMessage(
        notification(STATES[ranked[0].state], headline, owners), parts, offer_batches
    )


def _member_lines(members: Sequence[Incident]) -> Iterator[str]:
    room, shown = MEMBER_LIST_LENGTH, 0
    for each in members[:MEMBERS_SHOWN]:
        name, url = each.profile.name[:40], page_url(each.resource)
        name = link(url, name, 50) if url else escape(name, 50)
        result = each.attempt.result if each.attempts and each.state is State.PROPOSED else ""
        words = escape(result or each.note, 130).replace("`", "'")
        line = f"{STATES[each.state].split()[0]} {name} `{each.id}` {words}".strip()
        if (room := room - len(line)) < 0:
            break
        shown += 1
        yield line
    if more := members[shown:]:
        yield f"and {len(more)} more: `medic incidents` lists them"


def _batches(members: Sequence[Incident]) -> list[_Batch]:
    """Groups the members' best offers by what they change and by their warnings."""
    batches: dict[object, _Batch] = {}
    for each in members:
        if not each.offers:
            continue
        best = each.offers[0]
        # Reasons that differ only in an id or a figure are the same reason.
        reasons = re.sub(r"[\d.,]+", "", warnings(best.verdict))
        key = each.state, best.plan.playbook, best.plan.diff, best.plan.resume, reasons
        batches.setdefault(key, []).append((each, best))
    return sorted(batches.values(), key=lambda b: (b[0][0].state is not State.PROPOSED, -len(b)))


def _plan(batch: _Batch) -> Iterator[Json]:
    most_expensive = max((offer for _, offer in batch), key=lambda each: each.plan.usd_charged or 0)
    plan = most_expensive.plan
    label = f"Fix for {len(batch)}" + " (not applied)" * (most_expensive.verdict.mode is Mode.WATCH)
    diff = blocks.code(map(str, plan.diff), 300) if plan.diff else ""
    cost = f"The dearest: {plan.cost}" if len(batch) > 1 else plan.cost
    yield blocks.DIVIDER
    yield blocks.markup(f"*{label}:* {escape(plan.summary, 150)}\n{diff}\n{cost}")
    if warned := warnings(most_expensive.verdict):
        yield blocks.text(f"⚠️ {warned}", 650)
    if plan.remarks:
        yield blocks.context([escape(" ".join(plan.remarks), 350)])
    if plan.ceiling and (most_expensive.verdict.refusal or plan.may_be_cut_short):
        yield blocks.context(["To submit one by hand: `medic export ID --submit`"])


def _approval_blocks(
    proposed: _Batch, offer_batch: OfferBatch, context: CardContext
) -> Iterator[Json]:
    card, now, usd = context.card, context.now, offer_batch.usd
    remarks = ["Total not known" if usd is None else f"In all, it counts as ${usd:,.2f}"]
    if context.limits.approvals_for(usd) > 1:
        remarks.append("That needs two approvers")
    if context.is_paused:
        remarks.append(PAUSED)
    if first_approvers := {approval.actor for each, _ in proposed for approval in each.approvals}:
        names = ", ".join(map(blocks.person, sorted(first_approvers)[:5]))
        remarks.append(f"Approved by {names}; it needs a second person")
    if quiet := [
        each.quiet_until for each, _ in proposed if each.quiet_until and each.is_quiet(now)
    ]:
        remarks.append(f"Quiet until {when(min(quiet))}")
    yield blocks.context(remarks)
    yield blocks.actions(
        _button(
            ButtonAction.APPROVE,
            f"Approve all {len(proposed)}{cost_label([each.plan for _, each in proposed])}",
            card,
            offer_batch,
        ),
        _button(ButtonAction.DISMISS, f"Dismiss all {len(proposed)}", card, offer_batch),
        _button(ButtonAction.SNOOZE, "Snooze", card, offer_batch),
    )


def _offer_batch(batch: _Batch) -> OfferBatch:
    offers = {incident.id: offer.digest for incident, offer in batch}
    charges = [offer.plan.usd_charged for _, offer in batch]
    usd = None if None in charges else round(sum(filter(None, charges)), 4)
    return OfferBatch(id=digest(offers)[:32], offers=offers, usd=usd)


def _button(action: ButtonAction, label: str, card: str, offer_batch: OfferBatch) -> Json:
    value = {"card": card, "offer": offer_batch.id, "shared": True}
    return button(action, label, value, primary=action is ButtonAction.APPROVE)
