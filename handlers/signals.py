"""`on_alert` and `on_log` turn a payload into a signal. Both accept every kind of payload.

They parse text that any job can write, so their accounts may only publish to the work topic.
"""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from handlers.payloads.alerts import read_alert
from handlers.payloads.budgets import read_budget
from handlers.payloads.envelope import load_json, open_envelope
from handlers.payloads.fields import Fields
from handlers.payloads.logs import IsRepeat, KnownProblemError, read_entry
from handlers.payloads.resources import IgnoredError, OwnLogError
from medic.app.wiring import Bot
from medic.engine.intake.signal_publisher import SignalPublisher
from medic.engine.queue import WARM
from medic.errors import InputError, TemporaryError
from medic.model.config import Config
from medic.model.kinds import Kind
from medic.model.signal import Signal, Source

logger = logging.getLogger(__name__)

_ENTRY_KEYS = frozenset({"logName", "insertId", "textPayload", "jsonPayload", "protoPayload"})


def receive(bot: Bot, envelope: Any) -> None:
    """Handles one message. Returning acknowledges it, and raising makes Pub/Sub send it again."""
    # Load the config first, so that an error in it is raised and not blamed on the payload.
    config, publisher = bot.config, bot.signal_publisher
    try:
        delivery = open_envelope(envelope)
        if WARM in delivery.attributes:
            with suppress(TemporaryError):  # The next signal connects again, and reports any error.
                bot.queue.connect()
            return
        read = read_signal(load_json(delivery.data), delivery.attributes, publisher.is_repeat)
        signal = watched(read, config)
    except (KnownProblemError, OwnLogError):
        pass  # With a broad log sink, a log line about this would come back as the next message.
    except IgnoredError as reason:
        _log_ignored(str(reason), publisher, time.monotonic() // 60)
    except InputError as reason:
        logger.warning("rejected, and not to be retried: %s", reason)
    else:
        undated = signal.at is None and signal.source is not Source.BUDGET
        publisher.publish(signal.but(at=delivery.published_at) if undated else signal)


@lru_cache(maxsize=128)
def _log_ignored(reason: str, by: SignalPublisher, minute: float) -> None:
    """Logs each reason once a minute, so that a flood of entries does not flood the bot's log."""
    logger.info("ignored: %s", reason)


def read_signal(
    document: Any, attributes: Mapping[str, str], is_repeat: IsRepeat | None = None
) -> Signal:
    if not isinstance(document, dict):
        raise InputError("the payload is not a JSON object")
    payload = Fields(document)
    if "incident" in document:
        return read_alert(payload)
    if "budgetAmount" in document or "budgetDisplayName" in document:
        return read_budget(payload, attributes)
    if not _ENTRY_KEYS.isdisjoint(document):
        return read_entry(payload, is_repeat)
    raise IgnoredError("not an alert, a log entry or a budget message")


def watched(signal: Signal, config: Config) -> Signal:
    """Returns the signal with its project named by id. Raises if the project is not watched."""
    resource = signal.resource
    if resource.kind is Kind.BUDGET:
        return signal
    if project := config.project(resource.project):
        return signal.but(resource=resource.but(project=project.id))
    is_number = resource.project.isdigit()
    fix = "give it as a project's `number`" if is_number else "add it to `projects`"
    raise IgnoredError(f"project {resource.project} is not in medic.yaml: to watch it, {fix}")
