"""Clicks on a card. Slack's signature shows who sent one, not that they may."""

from collections import Counter

from medic.engine.approve.decisions import Decision, count
from medic.engine.approve.slack_users import answer, identify
from medic.engine.context import Context
from medic.engine.decide import policy
from medic.model.incident import State
from medic.model.record import Card, OfferBatch
from medic.slack.clicks import ButtonAction, Click


def count_click(ctx: Context, click: Click) -> list[str]:
    """Commit the click, and return the ids of the incidents that it was about."""
    card = ctx.store.get(Card, click.card)
    offer_batch = ctx.store.get(OfferBatch, click.offer) if click.shared else None
    if card is None or (click.shared and offer_batch is None):
        answer(ctx, click, "The bot has no record of this card. Nothing was changed.")
        return []
    offers = offer_batch.offers if offer_batch else {click.incident or card.members[0]: click.offer}
    person = identify(ctx, click)

    taken, halves, usd = 0, 0, 0.0
    refusals: Counter[str] = Counter()
    for id, offer in offers.items():
        decision = Decision(
            click.id, click.action, person, id, offer, offer_batch, usd, click.above_limit
        )
        incident, refusal = count(ctx, decision)
        taken += incident is not None
        refusals.update([refusal] if refusal else [])
        if incident and incident.state is State.APPLYING:
            usd += policy.charge(ctx.config.limits, incident.attempt.plan)
        elif (
            incident
            and incident.approvals
            and click.action in (ButtonAction.APPROVE, ButtonAction.EXTEND)
        ):
            halves += 1

    why = " ".join(reason for reason, _ in refusals.most_common(2))
    if offer_batch and taken:
        rest = f" Not for {refusals.total()} more: {why}" if refusals else ""
        rest += " A second approver is needed." if halves else ""
        answer(ctx, click, f"Your click counts for {taken} of the jobs.{rest}")
    elif refusals:
        answer(ctx, click, f"{why} Your click changed nothing.")
    return list(offers)
