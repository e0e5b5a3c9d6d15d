"""Decides on all the incidents behind one button of a shared card, for a click or a command."""

from collections import Counter
from typing import NamedTuple

from medic.engine.approve.decisions import Decision, record_decision
from medic.engine.commands.choices import is_half_approved
from medic.engine.context import StoreContext
from medic.engine.decide import policy
from medic.engine.notify.card_records import members_of
from medic.model.incident import State
from medic.model.record import Card, OfferBatch
from medic.slack.card import CardContext
from medic.slack.clicks import ButtonAction, buttons_of
from medic.slack.shared_card import render_shared_card


class BatchResult(NamedTuple):
    accepted: int
    needs_second_approver: bool
    refusals: Counter[str]

    @property
    def why(self) -> str:
        return " ".join(reason for reason, _ in self.refusals.most_common(2))

    @property
    def remarks(self) -> str:
        """What to add after saying how many were accepted."""
        refused = f" It was refused for {self.refusals.total()}: {self.why}" * bool(self.refusals)
        return refused + " A second approver is needed." * self.needs_second_approver


def batches_on(ctx: StoreContext, card: Card, action: ButtonAction) -> list[OfferBatch]:
    """Returns the offers behind each button of this kind that the card would show now."""
    context = CardContext(now=ctx.clock(), escalates=True, limits=ctx.config.limits)
    shown = render_shared_card(members_of(ctx, card), context)
    batches = {each.id: each for each in shown.offer_batches}
    return [batches[value["offer"]] for its, value in buttons_of(shown.blocks) if its is action]


def decide_batch(ctx: StoreContext, decision: Decision) -> BatchResult:
    """Records the decision for each offer of its batch."""
    assert decision.offer_batch
    accepted, is_half, usd = 0, False, 0.0
    refusals: Counter[str] = Counter()
    for id, offer in decision.offer_batch.offers.items():
        one = decision._replace(incident=id, offer=offer, usd_ahead=usd)
        incident, refusal = record_decision(ctx, one)
        accepted += incident is not None
        refusals.update([refusal] if refusal else [])
        if incident and incident.state is State.APPLYING:
            usd += policy.charge(ctx.config.limits, incident.attempt.plan)
        elif incident and incident.is_approved_early and one.action is ButtonAction.APPROVE:
            plan = next(each.plan for each in incident.offers if each.digest == offer)
            usd += policy.charge(ctx.config.limits, plan)
        elif incident:
            is_half |= is_half_approved(one, incident)
    return BatchResult(accepted, is_half, refusals)
