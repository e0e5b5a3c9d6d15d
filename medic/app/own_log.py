"""The bot's own log: JSON lines on stdout, which Cloud Run hands to Cloud Logging."""

import json
import logging
import sys
from collections.abc import Callable
from typing import Any

from medic.errors import CredentialsError

logger = logging.getLogger(__name__)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"severity": record.levelname, "message": super().format(record)}
        # An alert policy matches a line's `event`, so that its message can be reworded.
        return json.dumps(line | ({"event": record.event} if hasattr(record, "event") else {}))

    def formatException(self, ei: Any) -> str:  # noqa: N802
        return str(ei[1]) if isinstance(ei[1], CredentialsError) else super().formatException(ei)


def with_credentials_in_one_line(handler: Callable[..., object], *arguments: Any) -> None:
    """Answers 503, after which Pub/Sub redelivers too, but the framework logs no traceback."""
    try:
        handler(*arguments)
    except CredentialsError as error:
        from flask import abort

        logger.error("%s", error)
        abort(503)


def log_to_stdout() -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(JsonLines())
    for name in ("handlers", "medic"):
        own = logging.getLogger(name)
        own.handlers, own.propagate = [handler], False
        own.setLevel(logging.INFO)
