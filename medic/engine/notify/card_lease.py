"""A lease lets only one worker at a time render a card, which keeps its updates in order."""

from collections.abc import Callable
from datetime import datetime

from medic.engine.context import SKEW, SOON, Context, StoreContext
from medic.engine.ledger import LEASE
from medic.model.record import Backoff, Card
from medic.store.base import retry_conflicts


class LeaseLostError(Exception):
    """The worker's lease has run out or been taken over, so its version of the card is stale."""


def lease(ctx: Context, card_id: str) -> Card | None:
    """Takes the lease and returns the card, unless it is not due or Slack has asked to wait."""

    def take() -> Card | None:
        card = ctx.store.recall(Card, card_id)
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


def has_lease_changed(leased: Card, latest: Card) -> bool:
    """Whether another worker has taken or ended the lease since this worker took it."""
    return latest.not_before != leased.not_before


def update_card(ctx: StoreContext, card_id: str, change: Callable[[Card], Card]) -> Card:
    def commit() -> Card:
        return ctx.store.commit(change(ctx.store.require(Card, card_id, may_recall=True)))

    return retry_conflicts(commit, 30)


def request_render(card: Card, now: datetime) -> Card:
    """Marks the card for another render, as when a stale one may have replaced a newer one."""
    return card.but(wanted=card.wanted + 1).due(now)
