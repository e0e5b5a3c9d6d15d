"""With no Slack a card is not drawn, but is kept in case there is one later."""

from medic.engine.context import Context
from medic.engine.notify.card_expiry import kept_until, members_of
from medic.engine.notify.card_lease import amend
from medic.model.incident import Incident
from medic.model.record import Card
from medic.store import queries


def skip_card(ctx: Context, card_id: str) -> None:
    def shelved(card: Card) -> Card:
        return card.but(due_at=None, kept_until=kept_until(members_of(ctx, card), ctx.clock()))

    if (card := ctx.store.get(Card, card_id)) and card.due_at:
        amend(ctx, card_id, shelved)


def resume_cards(ctx: Context) -> None:
    """Of the cards that were wanted while there was no Slack, draw those that still matter."""
    for incident in ctx.store.query(Incident, queries.OPEN_INCIDENTS, True):
        card = ctx.store.get(Card, incident.card) if incident.card else None
        if card and card.drawn < card.wanted and not card.due_at:
            amend(ctx, card.id, lambda latest: latest.but(notices=()).due(ctx.clock()))
