"""Sends the message that is due to one destination. An error there delays only that message.

A lease keeps the messages about one card in order. The bot sends what is true now, and keeps no
queue, so a page that could not be sent is dropped once its incident has ended.
"""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from medic.destinations.client import Destination
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.engine.ledger import FROZEN_FOR, LEASE
from medic.engine.notify import destination_faults
from medic.engine.notify.messages import message_for
from medic.engine.notify.thread import SHARED_NOTICE_EVERY
from medic.errors import InputError, TemporaryError
from medic.model.delivery import Delivery, Need
from medic.model.destinations import Level
from medic.model.incident import Incident
from medic.store.base import ConflictError, retry_conflicts

GIVE_UP_AFTER = timedelta(hours=3)
GIVE_UP_END_AFTER = timedelta(days=7)
"""A page whose end is never sent stays open."""
LONGEST_WAIT = timedelta(minutes=15)
HUNG_SECONDS = 3
"""A failure that takes this long keeps a worker from other work."""

logger = logging.getLogger(__name__)


def deliver(ctx: Context, id: str) -> None:
    delivery = ctx.store.get(Delivery, id)
    if delivery is None or not ctx.is_due(delivery.due_at):
        return
    if delivery.leased_until:  # Its worker has crashed, or is frozen and may still send.
        delivery = delivery.but(leased_until=None, late_until=ctx.clock() + FROZEN_FOR)
    with suppress(ConflictError):  # Another worker has it, or it has changed and is still due.
        _deliver(ctx, delivery)


def _deliver(ctx: Context, delivery: Delivery) -> None:
    now, name = ctx.clock(), delivery.destination
    need = delivery.need(now)
    if not _is_news(delivery, need, ctx.config.destinations.get(name)):
        ctx.store.commit(_settled(delivery, need, now))
        return
    if (not_before := _shared_card_wait(delivery, need)) and not ctx.is_due(not_before):
        ctx.store.commit(delivery.but(due_at=not_before))
        return
    ids = sorted(delivery.needs, key=lambda each: delivery.needs[each] is not need)
    members = ctx.incidents(ids)
    if not_before := _end_of_window(ctx, members, need):
        ctx.store.commit(delivery.but(due_at=min(not_before, now + LONGEST_POLL)))
        return
    try:
        destination = ctx.destinations.open(name)
    except InputError as error:
        destination_faults.note_failure(ctx, name, str(error), has_hung=False)
        _commit_failure(ctx, delivery, need, str(error))
        return
    if need is Need.NOTHING and not _hears_of_end(delivery, destination):
        ctx.store.commit(_settled(delivery.but(may_be_open=False), need, now))
        return
    try:
        destination_faults.take_turn(ctx, name)
    except TemporaryError as error:
        _commit_failure(ctx, delivery, need, str(error))
        return
    _send(ctx, delivery, destination, members, now)


def _is_news(delivery: Delivery, need: Need, level: Level | None) -> bool:
    if need is Need.NOTHING:
        return delivery.may_be_open or (level is Level.ALL and delivery.told is not need)
    if level is None:  # The destination has been removed from the config.
        return False
    if need is Need.NOTHING_NOW:
        return level is Level.ALL and delivery.told in (None, Need.NOTHING)
    return need is not delivery.told


def _hears_of_end(delivery: Delivery, destination: Destination) -> bool:
    """Any open page is resolved. People get a message only if an incident has really ended."""
    if destination.is_pager:
        return delivery.may_be_open
    return set(delivery.needs.values()) == {Need.NOTHING}


def _shared_card_wait(delivery: Delivery, need: Need) -> datetime | None:
    is_limited = len(delivery.needs) > 1 and need is not Need.NOTHING
    return delivery.sent_at + SHARED_NOTICE_EVERY if is_limited and delivery.sent_at else None


def _end_of_window(ctx: Context, members: Sequence[Incident], need: Need) -> datetime | None:
    """An incident that ends during a maintenance window is not held, but its message is."""
    if need is Need.NOTHING:
        return None
    controls, now = ctx.controls(), ctx.clock()
    ends = [controls.quiet_until(each.profile, now) for each in members]
    return min(filter(None, ends), default=None) if all(ends) else None


def _send(
    ctx: Context,
    delivery: Delivery,
    destination: Destination,
    members: Sequence[Incident],
    now: datetime,
) -> None:
    need, until = delivery.need(now), ctx.clock() + LEASE
    message = message_for(ctx, delivery, members, now)
    may_be_open = delivery.may_be_open or not message.is_end
    ctx.store.commit(
        delivery.but(told=None, may_be_open=may_be_open, leased_until=until, due_at=until)
    )
    if ctx.clock() >= until - SOON:
        return  # The worker has stalled, and the message may be out of date.
    fault, began = "", time.monotonic()
    try:
        destination.send(message)
    except TemporaryError as error:
        fault = str(error)
    has_hung = time.monotonic() - began >= HUNG_SECONDS

    def finish(latest: Delivery) -> None:
        now = ctx.clock()
        is_late = latest.leased_until != until
        if destination.is_pager and not message.is_end and (fault or is_late):
            latest = latest.but(may_be_open=True, late_until=now + FROZEN_FOR)
        if is_late:
            if destination.is_pager:  # It may have overtaken a newer message, so repeat that one.
                ctx.store.commit(latest.but(told=None, due_at=latest.leased_until or now))
        elif fault:
            _commit_failure(ctx, latest.but(leased_until=None), need, fault)
        else:
            ctx.store.commit(_sent(latest, need, now, is_pager=destination.is_pager))

    _with_latest(ctx, delivery.id, finish)
    if fault:
        destination_faults.note_failure(ctx, delivery.destination, fault, has_hung=has_hung)
    else:
        destination_faults.note_success(ctx, delivery.destination)


def _with_latest(ctx: Context, id: str, commit: Callable[[Delivery], None]) -> None:
    retry_conflicts(lambda: commit(ctx.store.require(Delivery, id)), 30)


def _sent(delivery: Delivery, need: Need, now: datetime, *, is_pager: bool) -> Delivery:
    sent = _settled(delivery.but(sent_at=now, leased_until=None, fault=""), need, now)
    if need is not Need.NOTHING:
        return sent
    if is_pager and delivery.late_until and delivery.late_until > now:
        # The page is resolved once more, when no earlier message can arrive any longer.
        return sent.but(due_at=sent.due_at or delivery.late_until)
    return sent.but(may_be_open=False)


def _settled(delivery: Delivery, told: Need, now: datetime) -> Delivery:
    """Returns the delivery with nothing more to send about `told`. A newer need is due at once."""
    need = delivery.need(now)
    due_at = delivery.taking_on_until if need is Need.TAKING_ON else None
    return delivery.but(told=told, failing_since=None, due_at=due_at if need is told else now)


def _commit_failure(ctx: Context, delivery: Delivery, need: Need, fault: str) -> None:
    now, name = ctx.clock(), delivery.destination
    since, failed = delivery.failing_since or now, delivery.but(fault=fault)
    is_end = need is Need.NOTHING
    if now - since < (GIVE_UP_END_AFTER if is_end else GIVE_UP_AFTER):
        wait = min(max(now - since, SOON), LONGEST_WAIT) if need is delivery.need(now) else SOON
        ctx.store.commit(failed.but(failing_since=since, due_at=now + wait))
        logger.warning("The message to %s will be tried again: %s.", name, fault)
        return
    ctx.store.commit(_settled(failed.but(may_be_open=failed.may_be_open and not is_end), need, now))
    about = delivery.card or "many cards"
    words = "The bot has given up on the message to %s about %s: %s."
    logger.error(words, name, about, fault, extra={"event": "delivery_given_up"})
    with suppress(ConflictError):
        destination_faults.note_giving_up(ctx, name)
