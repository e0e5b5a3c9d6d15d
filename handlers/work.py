"""`on_work` does all the slow work, one message at a time."""

import logging
import re
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from handlers.payloads.envelope import Delivery, open_envelope
from handlers.payloads.published_signals import read_published
from handlers.payloads.resources import IgnoredError
from handlers.signals import watched
from medic.app.wiring import Bot
from medic.engine.advance import advance
from medic.engine.audit.outbox import copy_chain
from medic.engine.check_ceiling import check_ceiling
from medic.engine.intake.intake import IncidentOpener, redacted_signal
from medic.engine.intake.log_quotes import masked_signal
from medic.engine.notify.cards import sync_card
from medic.engine.notify.charts import make_chart
from medic.engine.notify.deliveries import deliver
from medic.engine.queue import WARM, Work
from medic.engine.tick import tick
from medic.errors import InputError, TemporaryError
from medic.model.signal import Signal
from medic.slack.clicks import Click, Command, read_request
from medic.slack.signature import SignedRequest
from medic.store.base import remembering_records

LEFT_TO_TICK = "failed, and the next tick will try again"
HEARTBEAT = "ticked"
"""The deployment alerts if this log line stops, because a failed tick is acknowledged too."""

logger = logging.getLogger(__name__)


@remembering_records()
def work(bot: Bot, envelope: Any) -> Exception | None:
    """Handles one message. Returning acknowledges it, and raising makes Pub/Sub send it again.

    Each redelivery makes Pub/Sub slow down the whole subscription. So this raises only for a
    signal, a click or a command that has not been stored. Any other work is a stored record that
    stays due, and the next tick queues it again. Its error is logged and returned.
    """
    # Read the secret first, so that a missing one is raised and not blamed on the message.
    secret = bot.signing_secret if bot.config.slack.buttons else None
    try:
        delivery = open_envelope(envelope)
        task = None if WARM in delivery.attributes else _task(bot, delivery, secret)
    except (InputError, IgnoredError) as reason:
        logger.warning("rejected, and not to be retried: %s", reason)
        return None
    if task is None or isinstance(task, Click | Command):
        # A warming message loads all of this, so that a click need not.
        from medic.engine.commands.clicks import count_click
        from medic.engine.commands.slash.dispatch import run_command
    if task is None:
        bot.context, bot.queue  # noqa: B018 - building these is most of a cold start.
        return None
    if isinstance(task, Command):
        slash_command = run_command(bot.context, task, _since_signed(delivery))
        work_items = [(Work.SLASH_COMMAND, slash_command.id)] if slash_command else []
    elif isinstance(task, Click):
        work_items = [(Work.INCIDENT, id) for id in count_click(bot.context, task)]
        if len(work_items) > 1:
            work_items.append((Work.CARD, task.card))
    elif isinstance(task, Signal):
        opener = IncidentOpener(bot.store, bot.clock, partial(masked_signal, bot.cloud))
        incident = opener.file(redacted_signal(task, bot.config))
        work_items = [(Work.INCIDENT, incident.id)] if incident else []
    else:
        work_items = [task]
    try:
        # A command's slow work goes to the other subscription, so that it never delays a pause.
        if isinstance(task, Command) or len(work_items) != 1:
            bot.queue.enqueue(work_items)
        else:
            follow(bot, *work_items[0], has_news=isinstance(task, Click | Signal))
    except Exception as error:
        what = ", ".join(f"{kind} {id}".strip() for kind, id in work_items[:3])
        is_bug = not isinstance(error, TemporaryError)
        logger.error("%s %s: %s", what, LEFT_TO_TICK, error, exc_info=is_bug)
        return error
    return None


def _since_signed(delivery: Delivery) -> timedelta:
    """Returns the time since Slack signed the command, including any delay before publishing."""
    return datetime.now(UTC) - datetime.fromtimestamp(int(delivery.attributes["timestamp"]), UTC)


def _task(
    bot: Bot, delivery: Delivery, secret: str | None
) -> Click | Command | Signal | tuple[Work, str]:
    attributes = delivery.attributes
    match kind := attributes.get("work", Work.TICK):
        case Work.TICK:
            return Work.TICK, ""
        case Work.SIGNAL:
            return watched(read_published(delivery.data, bot.clock()), bot.config)
        case Work.CLICK:
            if secret is None:
                raise InputError("a click arrived, but `slack.buttons` is off")
            # The signature is checked again, so that permission to publish is not permission to
            # approve. Its age is measured at publication, because a delivery may be late.
            timestamp, signature = attributes.get("timestamp", ""), attributes.get("signature", "")
            signed = SignedRequest(delivery.data, timestamp, signature)
            published_at = delivery.published_at or datetime.now(UTC)
            if not signed.is_genuine(secret, received=published_at.timestamp()):
                raise InputError("a click whose signature is wrong or stale")
            return read_request(signed.body)
        case _ if kind in tuple(Work) and re.fullmatch(rb"[a-z0-9-]{1,63}", delivery.data):
            return Work(kind), delivery.data.decode()
    raise InputError("the work message has an unknown kind")


def follow(bot: Bot, kind: Work, id: str, *, has_news: bool = False) -> None:
    """Work that neither a card nor a click waits for is imported when it first comes."""
    if kind is Work.INCIDENT:
        advance(bot.context, id, has_news=has_news)
    elif kind is Work.CEILING:
        check_ceiling(bot.context, id)
    elif kind is Work.CARD:
        sync_card(bot.context, id)
    elif kind is Work.CHART:
        make_chart(bot.context, id)
    elif kind is Work.DELIVERY:
        deliver(bot.context, id)
    elif kind is Work.OPINION:
        from medic.engine.notify.opinions import get_opinion

        get_opinion(bot.context, id)
    elif kind is Work.PATROL:
        from medic.engine.patrol.rounds import patrol

        bot.store.sweep(bot.clock())  # Sweeping here keeps an idle tick to one query.
        patrol(bot.context, id)
    elif kind is Work.OUTBOX:
        copy_chain(bot.context, id)
    elif kind is Work.SLASH_COMMAND:
        from medic.engine.commands.slash.diagnose import run_diagnose_command

        run_diagnose_command(bot.context, id)
    elif kind is Work.DIGEST:
        from medic.engine.notify.digest import post_digest

        post_digest(bot.context)
    else:
        bot.start()
        tick(bot.store, bot.clock, bot.queue)
        logger.info(HEARTBEAT)
