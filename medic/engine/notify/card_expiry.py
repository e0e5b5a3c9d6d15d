"""A card, and what its buttons stand for, outlast the incidents that it shows."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from medic.engine.context import Books
from medic.model.incident import Incident
from medic.model.record import GRACE, Card, Slate
from medic.store.base import ConflictError


def members_of(books: Books, card: Card) -> list[Incident]:
    """Those that have not expired."""
    return list(filter(None, map(books.incident, card.members)))


def kept_until(members: Sequence[Incident], now: datetime) -> datetime | None:
    dates = [each.kept_until for each in members if each.kept_until]
    return max(dates, default=now) + GRACE if len(dates) == len(members) else None


def keep_slate(books: Books, slate: Slate) -> None:
    """An earlier drawing may have had the same, which then only needs to last long enough."""
    needed, slate = books.clock() + books.config.history, books.store.get(Slate, slate.id) or slate
    if slate.kept_until is None or slate.kept_until < needed:
        with suppress(ConflictError):  # Another drawer has just done it.
            books.store.commit(slate.but(kept_until=needed + GRACE))
