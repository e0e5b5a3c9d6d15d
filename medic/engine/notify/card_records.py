"""When a card's record is due, and how long it and the offers behind its buttons are kept."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from medic.engine.ceilings.running import with_running_reruns
from medic.engine.context import StoreContext
from medic.engine.notify.card_lease import request_render, update_card
from medic.errors import TemporaryError
from medic.model.incident import Incident, State
from medic.model.record import GRACE, Card, OfferBatch
from medic.slack.client import Posted
from medic.store import queries
from medic.store.base import ConflictError


def members_of(ctx: StoreContext, card: Card, known: Incident | None = None) -> list[Incident]:
    """`known` saves a read if it is the only member, and no step has been recorded since."""
    if known and (card.members, card.audit_length) == ((known.id,), known.audit_length):
        return [] if ctx.is_due(known.kept_until) else [known]
    return ctx.incidents(card.members)


def url_of_card(ctx: StoreContext, card_id: str) -> str | None:
    card = ctx.store.get(Card, card_id)
    return Posted(card.channel, card.ts).url if card and card.channel and card.ts else None


def kept_until(members: Sequence[Incident], now: datetime) -> datetime | None:
    dates = [each.kept_until for each in members if each.kept_until]
    return max(dates, default=now) + GRACE if len(dates) == len(members) else None


def keep_offer_batch(ctx: StoreContext, batch: OfferBatch) -> None:
    """Stores the batch. If an earlier render has stored it, its expiry is extended if necessary."""
    needed, batch = ctx.clock() + ctx.config.history, ctx.store.get(OfferBatch, batch.id) or batch
    if batch.kept_until is None or batch.kept_until < needed:
        with suppress(ConflictError):  # Another worker has just stored it.
            ctx.store.commit(batch.but(kept_until=needed + GRACE))


def skip_card(ctx: StoreContext, card_id: str) -> None:
    """Without Slack, a card is not rendered. It is stored in case Slack is set up later."""

    def skipped(card: Card) -> Card:
        return card.but(due_at=None, kept_until=kept_until(members_of(ctx, card), ctx.clock()))

    if (card := ctx.store.get(Card, card_id)) and card.due_at:
        update_card(ctx, card_id, skipped)


def resume_cards(ctx: StoreContext) -> None:
    """Schedules the cards of open incidents that were skipped while there was no Slack."""
    for incident in ctx.store.query(Incident, queries.OPEN_INCIDENTS, True):
        card = ctx.store.get(Card, incident.card) if incident.card else None
        if card and card.drawn < card.wanted and not card.due_at:
            update_card(ctx, card.id, lambda latest: latest.but(notices=()).due(ctx.clock()))


def refresh_actionable_cards(ctx: StoreContext) -> list[str]:
    """Schedules the posted cards on which something can be decided or undone, and returns them."""
    incidents = [
        *ctx.store.query(Incident, queries.OPEN_INCIDENTS, True),
        *with_running_reruns(ctx.store),
        *(each for each in ctx.store.scheduled(Incident) if each.undoable),
    ]
    cards = ctx.store.get_many(Card, (each.card for each in incidents if each.card))
    posted = [card.id for card in cards.values() if card.ts or card.is_leased]
    for id in posted:
        update_card(ctx, id, lambda latest: request_render(latest, ctx.clock()))
    return posted


def refresh_waiting_cards(ctx: StoreContext) -> None:
    """Schedules the cards that await a decision, so that they show whether the bot is paused."""
    with suppress(TemporaryError, ConflictError):  # They are rendered regularly anyway.
        incidents = ctx.store.query(Incident, queries.OPEN_INCIDENTS, True)
        for id in sorted({e.card for e in incidents if e.card and e.state is State.PROPOSED}):
            update_card(ctx, id, lambda latest: request_render(latest, ctx.clock()))
