"""Without Slack, a card is not rendered. It is stored in case Slack is set up later."""

from medic.engine.context import Context
from medic.engine.notify.card_expiry import kept_until, members_of
from medic.engine.notify.card_lease import update_card
from medic.model.incident import Incident
from medic.model.record import Card
from medic.store import queries


def skip_card(ctx: Context, card_id: str) -> None:
    def skipped(card: Card) -> Card:
        return card.but(due_at=None, kept_until=kept_until(members_of(ctx, card), ctx.clock()))

    if (card := ctx.store.get(Card, card_id)) and card.due_at:
        update_card(ctx, card_id, skipped)


def resume_cards(ctx: Context) -> None:
    """Schedules the cards of open incidents that were skipped while there was no Slack."""
    for incident in ctx.store.query(Incident, queries.OPEN_INCIDENTS, True):
        card = ctx.store.get(Card, incident.card) if incident.card else None
        if card and card.drawn < card.wanted and not card.due_at:
            update_card(ctx, card.id, lambda latest: latest.but(notices=()).due(ctx.clock()))
