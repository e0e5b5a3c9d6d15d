"""Publishes to the work topic. No message is trusted, except a click, which Slack has signed."""

from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING

from medic.cloud.pubsub_message import PubSubMessage

if TYPE_CHECKING:
    # `on_slack` does not need pydantic, `on_alert` and `on_log` do not need slack-sdk, and
    # `on_work` seldom publishes before it has posted a card.
    from medic.cloud.pubsub import Topic
    from medic.model.signal import Signal
    from medic.slack.signature import SignedRequest

CLICK_TIMEOUT = 2
"""The seconds for all tries together. Slack waits three seconds, and a cold start may use some."""
WARM = "warm"
"""The attribute of a message that only keeps an instance of `on_click` and of `on_log` running."""


class Work(StrEnum):
    """A message's `work` attribute, on which subscriptions can filter. A tick needs none."""

    INCIDENT = "incident"
    CEILING = "ceiling"
    CARD = "card"
    CHART = "chart"
    DELIVERY = "delivery"
    OPINION = "opinion"
    PATROL = "patrol"
    OUTBOX = "outbox"
    DIGEST = "digest"
    SLASH_COMMAND = "errand"
    SIGNAL = "signal"
    CLICK = "click"
    TICK = "tick"


class Queue:
    def __init__(self, topic: "Topic") -> None:
        self._topic = topic

    def enqueue(self, records: Iterable[tuple[str, str]]) -> None:
        if messages := [PubSubMessage(id.encode(), {"work": kind}) for kind, id in records]:
            self._topic.publish(messages)

    def report(self, signal: "Signal") -> None:
        data = signal.model_dump_json(exclude_defaults=True).encode()
        self._topic.publish([PubSubMessage(data, {"work": Work.SIGNAL})])

    def connect(self) -> None:
        self._topic.connect(timeout=CLICK_TIMEOUT)

    def warm_others(self) -> None:
        # The framework refuses a push that has no data.
        message = PubSubMessage(b"warm", {"work": Work.CLICK, WARM: "true"})
        self._topic.publish([message], timeout=CLICK_TIMEOUT)

    def forward_click(self, request: "SignedRequest") -> None:
        attributes = {
            "work": Work.CLICK,
            "timestamp": request.timestamp,
            "signature": request.signature,
        }
        self._topic.publish([PubSubMessage(request.body, attributes)], timeout=CLICK_TIMEOUT)
