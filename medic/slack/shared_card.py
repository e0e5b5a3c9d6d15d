"""Renders one shared card for many jobs that failed in the same way."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from medic.model.attempt import Offer
from medic.model.base import Json, digest
from medic.model.incident import Incident, State
from medic.model.record import OfferBatch
from medic.slack import attempts, blocks, card, offers
from medic.slack.at_source import at_source
from medic.slack.blocks import escape, link
from medic.slack.card import NAMES_SHOWN, STATES, CardContext, SlackMessage
from medic.slack.clicks import ButtonAction, button
from medic.slack.links import page_url
from medic.slack.opinion import model_opinion
from medic.workloads.ceilings import extension
from medic.workloads.source.net_change import fix_of

MEMBERS_SHOWN = 8
MEMBER_LIST_LENGTH = 2400
PLANS_SHOWN = 4

_Group = list[tuple[Incident, Offer]]
"""Incidents, each with its offer, whose offers look the same on a card."""


def render_shared_card(members: Sequence[Incident], context: CardContext) -> SlackMessage:
    return _SharedCard([each.as_shown for each in members], context).render()


class _SharedCard:
    """One render of a shared card. It collects the offers behind each button that it adds."""

    def __init__(self, members: Sequence[Incident], context: CardContext) -> None:
        self._first, self._context = members[0], context
        self._members = sorted(members, key=lambda each: not each.needs_attention)
        self._batches: list[OfferBatch] = []

    def render(self) -> SlackMessage:
        members, first, context = self._members, self._first, self._context
        jobs = f"{len(members)} {first.resource.kind.noun}s"
        headline = f"{card.problem(first)}: {jobs} like {first.profile.name}"
        states = Counter(card.status(each, context.now) for each in members)
        counts = " · ".join(f"{state}: {count}" for state, count in states.items())
        groups = _groups(members)
        parts = [
            *card.top(members, headline, counts, context),
            *self._extend_button(),
            *self._offers(groups),
            *self._other_buttons(),
            # What follows is not needed for a decision.
            *self._fixes(),
            *_small_print([_most_expensive(group) for group in groups[:PLANS_SHOWN]]),
            blocks.markup("\n".join(_member_lines(members))),
            *offers.shortages(next((each for each in members if each.shortages), first)),
            *card.background(members[0]),
            *model_opinion(members),
            card.links(members[0]),
        ]
        if disputable := {each.id: str(each.disputable) for each in members if each.disputable}:
            parts.append(card.dispute_button(self._target(disputable)))
        text = card.notification(next(iter(states)), headline, context.owners)
        return SlackMessage(text, blocks.fitted(parts, card.TOO_LONG), self._batches)

    def _extend_button(self) -> Iterator[Json]:
        """The button leaves out the ceilings that cannot be extended within the limits."""
        notices, digests, usd = [], {}, 0.0
        for each in self._members:
            if (rerun := each.watched) and rerun.watch and rerun.watch.notice:
                name = blocks.shortened(each.profile.name, 40)
                notices.append(f"⚠️ {name} ({each.id}): {rerun.watch.notice}")
                if (more := extension(rerun, self._context.limits)) and not more.is_above_limit:
                    digests[each.id] = each.digest_of_extension(rerun, more.ceiling)
                    usd += more.usd
        if others := [each.id for each in self._members if each.is_near_ceiling][1:]:
            ids = ", ".join(others[:4]) + ", …" * (len(others) > 4)
            notices[0] += f"\n{len(others)} more near a ceiling (see medic show ID): {ids}"
        if notices:
            yield blocks.text(notices[0], 600)
        if digests:
            label = f"Extend {len(digests)} to ${usd:,.2f} in total"
            value = self._target(digests, round(usd, 4))
            yield blocks.actions(button(ButtonAction.EXTEND, label, value, primary=True))

    def _offers(self, groups: Sequence[_Group]) -> Iterator[Json]:
        for group in groups[:PLANS_SHOWN]:
            yield from offers.describe(f"Fix for {len(group)} of them", _most_expensive(group))
        if left := sum(map(len, groups[PLANS_SHOWN:])):
            yield blocks.context([f"{left} more have other fixes, which are shown after these."])
        shown = (pair for group in groups[:PLANS_SHOWN] for pair in group)
        undecided = (pair for pair in shown if not pair[0].is_approved_early)
        if proposed := [pair for pair in undecided if pair[0].state is State.PROPOSED]:
            yield from self._approve_button(proposed)

    def _approve_button(self, proposed: _Group) -> Iterator[Json]:
        count, value = len(proposed), self._target_of(proposed)
        usd = self._batches[-1].usd
        remarks = ["Each fix shows the cost of its most expensive job."]
        if usd != 0:
            together = f"up to ${usd:,.2f}" if usd else "an unknown amount"
            remarks.append(f"Together they can cost {together}.")
        if actors := {approval.actor for each, _ in proposed for approval in each.approvals}:
            names = blocks.people(sorted(actors)[:NAMES_SHOWN])
            remarks.append(f"Approved by {names}. It needs a second approver.")
        elif self._context.limits.approvals_for(usd) > 1:
            remarks.append("That needs two approvers.")
        yield blocks.markup(" ".join(remarks))
        cost = offers.cost_label([offer.plan for _, offer in proposed])
        yield blocks.actions(
            button(ButtonAction.APPROVE, f"Approve all {count}{cost}", value, primary=True),
            button(ButtonAction.DISMISS, f"Dismiss all {count}", value),
            button(ButtonAction.SNOOZE, "Snooze", value),
        )

    def _other_buttons(self) -> Iterator[Json]:
        waiting = [(each, each.attempt.offer) for each in self._members if each.is_waiting]
        waiting += ((each, each.offers[0]) for each in self._members if each.is_approved_early)
        if waiting:
            label = f"Cancel the waiting fixes ({len(waiting)})"
            yield blocks.actions(button(ButtonAction.DISMISS, label, self._target_of(waiting)))
        unanswered = {each.id: "" for each in self._members if each.ended_at and each.is_unanswered}
        if unanswered and self._context.escalates:
            yield blocks.actions(button(ButtonAction.ANSWER, "I'm on it", self._target(unanswered)))

    def _fixes(self) -> Iterator[Json]:
        fixes = [(each, fix) for each in self._members if (fix := fix_of(each))]
        summaries = Counter(fix.plan.summary for _, fix in fixes).most_common(PLANS_SHOWN)
        if lines := [f"✅ What fixed {count} of them: {summary}" for summary, count in summaries]:
            yield blocks.text("\n".join(lines), 600)
            yield from attempts.total_cost([each for each, _ in fixes])
            yield from at_source([each for each, _ in fixes])
        made = (attempt for each in self._members for attempt in each.attempts)
        if deciders := sorted({actor for attempt in made for actor in attempt.deciders}):
            yield blocks.context([f"Fixes approved by {blocks.people(deciders[:NAMES_SHOWN])}"])

    def _target_of(self, group: _Group) -> Json:
        charges = [offer.plan.usd_charged for _, offer in group]
        usd = None if None in charges else round(sum(filter(None, charges)), 4)
        return self._target({incident.id: offer.digest for incident, offer in group}, usd)

    def _target(self, digests: dict[str, str], usd: float | None = 0) -> Json:
        """Returns the value of a button that decides these offers, and no others."""
        self._batches.append(OfferBatch(id=digest(digests)[:32], offers=digests, usd=usd))
        return {"card": self._first.card, "offer": self._batches[-1].id, "shared": True}


def _groups(members: Sequence[Incident]) -> list[_Group]:
    """Groups the members' best offers by what they change and by their warnings."""
    groups: dict[object, _Group] = {}
    for each in members:
        for best in each.offers[:1]:
            # Reasons that differ only in an id or a figure are the same reason.
            reasons = re.sub(r"[\d.,]+", "", offers.warnings(best.verdict))
            key = each.state, best.plan.playbook, best.plan.diff, best.plan.resume, reasons
            groups.setdefault(key, []).append((each, best))
    return sorted(groups.values(), key=lambda g: (g[0][0].state is not State.PROPOSED, -len(g)))


def _most_expensive(group: _Group) -> Offer:
    return max((offer for _, offer in group), key=lambda each: each.plan.usd_charged or 0)


def _small_print(shown: Sequence[Offer]) -> Iterator[Json]:
    for offer in shown:
        yield from offers.small_print(offer.plan, 350)
    if any(map(offers.is_held_back, shown)):
        yield blocks.context(["To submit one by hand: `medic export ID --submit`"])


def _member_lines(members: Sequence[Incident]) -> Iterator[str]:
    room, shown = MEMBER_LIST_LENGTH, 0
    for each in members[:MEMBERS_SHOWN]:
        name, url = blocks.shortened(each.profile.name, 40), page_url(each.resource)
        name = link(url, name, 50) if url else escape(name, 50)
        result = each.attempt.result if each.attempts and each.state is State.PROPOSED else ""
        words = escape(result or each.note, 130).replace("`", "'")
        state = State.APPLYING if each.is_approved_early else each.state
        line = f"{STATES[state].split()[0]} {name} `{each.id}` {words}".strip()
        if (room := room - len(line)) < 0:
            break
        shown += 1
        yield line
    if more := members[shown:]:
        yield f"and {len(more)} more: `medic incidents` lists them"
