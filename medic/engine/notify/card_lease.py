"""One drawer at a time holds a card, so that it never goes backwards."""

from collections.abc import Callable
from datetime import datetime

from medic.engine.context import SKEW, SOON, Context
from medic.engine.ledger import LEASE
from medic.model.record import Backoff, Card
from medic.store.base import retry_conflicts


class LeaseLostError(Exception):
    """This drawer has been asleep, and what it holds is stale."""


def lease(ctx: Context, card_id: str) -> Card | None:
    """The card, if it is due."""

    def take() -> Card | None:
        card = ctx.store.get(Card, card_id)
        if card is None or not ctx.is_due(card.due_at):
            return None
        now, backoff = ctx.clock(), ctx.store.get(Backoff, "slack")
        if backoff and backoff.until > now:
            until = max(backoff.until, now + SKEW * 2)
            ctx.store.commit(card.but(not_before=until).due(now))
            return None
        if card.is_leased:
            since = card.late_posts_since or card.posting_since
            card = card.but(lease_lapsed_at=now, late_posts_since=since)
        return ctx.store.commit(card.but(is_leased=True, not_before=now + LEASE).due(now))

    return retry_conflicts(take)


def check_lease(ctx: Context, leased: Card) -> None:
    assert leased.not_before
    if ctx.clock() >= leased.not_before - SOON:
        raise LeaseLostError


def amend(ctx: Context, card_id: str, change: Callable[[Card], Card]) -> Card:
    return retry_conflicts(lambda: ctx.store.commit(change(ctx.store.require(Card, card_id))), 30)


def again(card: Card, now: datetime) -> Card:
    """To be drawn once more, as when a stale drawing may have landed on top of a newer one."""
    return card.but(wanted=card.wanted + 1).due(now)
