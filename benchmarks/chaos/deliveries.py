"""Delivers messages to the functions at least once, sometimes late, and in any order."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from flask import Request

from benchmarks.chaos.events import Command, EventLog, Fault
from benchmarks.chaos.faults import FaultMix
from handlers import signals, slack, work
from medic.app.wiring import Bot
from medic.errors import TemporaryError
from medic.model.base import Json
from medic.sandbox import Sandbox

REDELIVERY = timedelta(seconds=20)
ACK_DEADLINE = timedelta(seconds=60)
_DELAYS = (5, 20, 60, 60, 180, 420)


@dataclass(frozen=True)
class Delivery:
    what: str
    due_at: datetime
    deliver: Callable[[Bot], object]
    is_retried: bool = True
    """This is False for Slack's requests, because Slack sends a click only once."""
    command: Command | None = None


def _work(bot: Bot, push: Json) -> None:
    """Raises a bug's error, which `on_work` would acknowledge, so that the judge sees it."""
    if (error := work.work(bot, push)) and not isinstance(error, TemporaryError):
        raise error


class Deliveries:
    def __init__(self, box: Sandbox, fault_mix: FaultMix, event_log: EventLog) -> None:
        self.pending: list[Delivery] = []
        self._box, self._fault_mix, self._event_log = box, fault_mix, event_log
        self._requests: dict[bytes, tuple[datetime, Command | None]] = {}
        topics = box.pubsub
        topics.subscribe(topics.alert_topic, partial(self._pushed, "alert", signals.receive))
        topics.subscribe(topics.log_topic, partial(self._pushed, "log", signals.receive))
        topics.subscribe(topics.work_topic, partial(self._pushed, "work", _work))
        box.slack.interactivity = self._from_slack

    def ready(self) -> list[Delivery]:
        self._box.settle()
        now = self._box.now
        return [each for each in self.pending if each.due_at <= now]

    def take(self, ready: list[Delivery]) -> Delivery:
        delivery = self._fault_mix.random.choice(ready)
        if delivery is not ready[0]:
            self._event_log.faults["reordered"] += 1
        self.pending = [each for each in self.pending if each is not delivery]
        return delivery

    def enqueue(self, delivery: Delivery, after: timedelta) -> None:
        if delivery.is_retried:
            self.pending.append(replace(delivery, due_at=self._box.now + after))

    def _from_slack(self, body: bytes, headers: dict[str, str]) -> int:
        def deliver(bot: Bot) -> object:
            signed = self._box.slack.sign(body)
            request = Request.from_values(method="POST", data=body, headers=signed)
            return slack.answer(bot, Request(request.environ))

        now = self._box.now
        command = self._event_log.commands[-1] if body.startswith(b"command=") else None
        self._requests[body] = now, command
        self.pending.append(Delivery("on_slack", now, deliver, is_retried=False))
        return 200

    def _pushed(self, topic: str, handler: Callable[[Bot, Json], object], push: Json) -> None:
        now, fault_mix, message = self._box.now, self._fault_mix, push["message"]
        data, kind = base64.b64decode(message["data"]), message.get("attributes", {}).get("work")
        what = kind if kind in ("click", "signal") else f"{kind} {data.decode()}" if kind else topic
        what = "tick" if what == "work" else what
        delivery = Delivery(
            what,
            now,
            lambda bot: handler(bot, self._backdated(message, data, now)),
            command=self._requests.get(data, (now, None))[1],
        )
        if fault_mix.occurs("duplicate"):
            self._event_log.fault("duplicate", what)
            self.enqueue(delivery, timedelta(seconds=fault_mix.random.choice([0, 0, 0, *_DELAYS])))
        wait = timedelta()
        if fault_mix.occurs("late"):
            wait = timedelta(seconds=fault_mix.random.choice(_DELAYS))
            self._event_log.delays.append(
                (what, Fault(self._event_log.fault("late", what), "late", "", wait))
            )
        self.enqueue(delivery, wait)

    def _backdated(self, message: Json, data: bytes, published_at: datetime) -> Json:
        """Backdates the message to its simulated age, because its timestamps use the real clock."""
        now = self._box.now
        message = message | {"publishTime": (datetime.now(UTC) - (now - published_at)).isoformat()}
        if data in self._requests:
            signed = self._box.slack.sign(data, (now - self._requests[data][0]).total_seconds())
            message["attributes"] = message["attributes"] | {
                "timestamp": signed["X-Slack-Request-Timestamp"],
                "signature": signed["X-Slack-Signature"],
            }
        return {"message": message}
