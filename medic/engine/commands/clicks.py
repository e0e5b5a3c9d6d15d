"""Handles clicks on a card. Slack's signature proves who clicked, not that they are allowed to."""

from medic.engine.approve.decisions import Decision, record_decision
from medic.engine.approve.slack_users import answer, identify
from medic.engine.commands.choices import confirmation
from medic.engine.commands.shared_cards import decide_batch
from medic.engine.context import Context
from medic.model.record import Card, OfferBatch
from medic.slack.clicks import Click


def count_click(ctx: Context, click: Click) -> list[str]:
    """Commits the click, and returns the ids of the incidents that it was about."""
    card = ctx.store.recall(Card, click.card)
    batch = ctx.store.get(OfferBatch, click.offer) if click.shared else None
    if card is None or (click.shared and batch is None):
        answer(ctx, click, "The bot has no record of this card. Nothing was changed.")
        return []
    id, person = click.incident or card.members[0], identify(ctx, click)
    decision = Decision(
        click.id, click.action, person, id, click.offer, batch, 0, click.above_limit
    )

    if batch:
        done = decide_batch(ctx, decision)
        if done.accepted:
            accepted = f"Your click was accepted for {done.accepted} of the jobs."
            answer(ctx, click, accepted + done.remarks)
        elif done.refusals:
            answer(ctx, click, f"{done.why} Your click changed nothing.")
        return list(batch.offers)
    incident, refusal = record_decision(ctx, decision)
    if refusal:
        answer(ctx, click, f"{refusal} Your click changed nothing.")
    elif incident and click.private:
        answer(ctx, click, confirmation(ctx, decision, incident))
    return [id]
