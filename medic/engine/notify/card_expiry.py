"""Keeps a card, and the offer batches behind its buttons, for longer than its incidents."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from medic.engine.context import StoreContext
from medic.model.incident import Incident
from medic.model.record import GRACE, Card, OfferBatch
from medic.store.base import ConflictError


def members_of(store_ctx: StoreContext, card: Card) -> list[Incident]:
    """Returns the card's incidents that have not expired."""
    return list(filter(None, map(store_ctx.incident, card.members)))


def kept_until(members: Sequence[Incident], now: datetime) -> datetime | None:
    dates = [each.kept_until for each in members if each.kept_until]
    return max(dates, default=now) + GRACE if len(dates) == len(members) else None


def keep_offer_batch(store_ctx: StoreContext, offer_batch: OfferBatch) -> None:
    """Stores the batch. If an earlier render has stored it, its expiry is extended if necessary."""
    needed, offer_batch = (
        store_ctx.clock() + store_ctx.config.history,
        store_ctx.store.get(OfferBatch, offer_batch.id) or offer_batch,
    )
    if offer_batch.kept_until is None or offer_batch.kept_until < needed:
        with suppress(ConflictError):  # Another worker has just stored it.
            store_ctx.store.commit(offer_batch.but(kept_until=needed + GRACE))
