"""Extracts a Pub/Sub message from any of the envelopes that it can arrive in."""

import binascii
import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from handlers.payloads.fields import Fields
from medic.app.nesting import MAX_DEPTH, TOO_DEEP, check_depth
from medic.errors import InputError
from medic.model.base import Json

MAX_EVENT_BYTES = 4 * 1024 * 1024
"""This is enough for Cloud Logging's largest entry, even with every character escaped."""


class Delivery(NamedTuple):
    data: bytes
    attributes: Mapping[str, str]
    message: Fields
    envelope: Json

    @property
    def published_at(self) -> datetime | None:
        at = self.message.time("publishTime") or self.message.time("publish_time")
        return at or Fields(self.envelope).time("context.timestamp")


def is_envelope(document: Any) -> bool:
    return _message(document) is not None


def open_envelope(document: Any) -> Delivery:
    message = _message(document)
    if message is None:
        raise InputError("this is not a Pub/Sub message")
    data = _decoded(message.text("data"))
    check_size(len(data))
    return Delivery(data, message.labels("attributes"), message, document)


def load_json(data: bytes | str) -> Any:
    if not data.strip():
        raise InputError("the message is empty")
    try:
        document = json.loads(data)
    except RecursionError as error:
        raise InputError(f"the message {TOO_DEEP}") from error
    except ValueError as error:
        raise InputError("the message is not JSON") from error
    if isinstance(data, str) or data.count(b"{") + data.count(b"[") > MAX_DEPTH:
        check_depth(document, "the message")
    return document


def check_size(size: int) -> None:
    if size > MAX_EVENT_BYTES:
        raise InputError(f"the message is over the limit of {MAX_EVENT_BYTES >> 20} MB")


def _message(document: Any) -> Fields | None:
    if not isinstance(document, dict):
        return None
    if document.get("specversion") is not None and document.get("data_base64") is not None:
        document = load_json(_decoded(Fields(document).text("data_base64")))
        document = document if isinstance(document, dict) else {}
    data = document.get("data")
    inner = data.get("message") if isinstance(data, dict) else None
    # The envelopes, in order: a whole CloudEvent; a push, a pull or a CloudEvent's data; a
    # first-generation event; a message with no envelope.
    for value in (inner, document.get("message"), data, document):
        if isinstance(value, dict):
            message, has_id = Fields(value), value.get("messageId") is not None
            if has_id or message.text("data") or message.labels("attributes"):
                return message
    return None


def _decoded(text: str) -> bytes:
    # gcloud prints the URL-safe alphabet, and copying loses padding and adds line breaks.
    compact = "".join(text.split()).rstrip("=").replace("-", "+").replace("_", "/")
    try:
        return binascii.a2b_base64(compact + "=" * (-len(compact) % 4), strict_mode=True)
    except ValueError as error:
        raise InputError("the message's data is not base64") from error
