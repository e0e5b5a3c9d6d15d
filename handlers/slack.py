"""`on_slack` checks the signature, publishes the click to Pub/Sub, and then answers.

An instance has CPU only while a request is open, so it must publish before it answers.
"""

import logging
import time
from functools import lru_cache

from flask import Request

from medic.app.wiring import Bot
from medic.errors import InputError, TemporaryError
from medic.slack.signature import SignedRequest

MAX_BYTES = 1024 * 1024
"""The limit is large because a click carries its whole Slack message, form-encoded."""
WARM_PATH = "/warm"
"""The deployment requests this path every five minutes, to keep an instance ready for clicks."""

logger = logging.getLogger(__name__)


def answer(bot: Bot, request: Request) -> tuple[str, int]:
    if (request.method, request.path) == ("GET", WARM_PATH):
        return _warm(bot, minute=time.monotonic() // 60)
    request.max_content_length = MAX_BYTES
    signed = SignedRequest(
        body=request.get_data(),
        timestamp=request.headers.get("X-Slack-Request-Timestamp", ""),
        signature=request.headers.get("X-Slack-Signature", ""),
    )
    if not signed.is_genuine(_secret(bot), received=time.time()):
        return "The signature is wrong or stale.\n", 401
    try:
        bot.queue.forward_click(signed)
    except TemporaryError as error:
        # Slack does not retry a click, but it does show the person that this one failed.
        logger.error("a click could not be published to Pub/Sub: %s", error)
        return "Try again.\n", 503
    return "", 200


def _secret(bot: Bot) -> str:
    try:
        return bot.signing_secret
    except InputError as error:
        logger.error("every request is refused: %s", error)
        return ""


@lru_cache(maxsize=1)
def _warm(bot: Bot, minute: float) -> tuple[str, int]:
    """Publishes at most once a minute, because anybody can call this."""
    try:
        bot.queue.warm_others()
    except TemporaryError as error:
        logger.error("the next click may fail: %s", error)
        return "Pub/Sub did not answer.\n", 503
    return "", 204
