"""Injects faults before, during and after each call that a worker makes."""

from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from benchmarks.chaos.events import Arrival, EventLog, Fault, Handling
from benchmarks.chaos.faults import FaultMix, is_changing
from benchmarks.chaos.resource_state import ResourceState
from benchmarks.chaos.scheduler import Runner
from medic.errors import TemporaryError
from medic.model.base import Json
from medic.sandbox import Sandbox

T = TypeVar("T")

_HTTP = {"429": "429", "5xx": "503", "timeout": "504"}
_GRPC = {"429": "RESOURCE_EXHAUSTED", "5xx": "UNAVAILABLE", "timeout": "DEADLINE_EXCEEDED"}
# A publish is retried after one temporary error. The bot must see it fail, so it is refused.
_REFUSED = dict.fromkeys(_GRPC, "FAILED_PRECONDITION")
_ERRORS = {"vertex": _GRPC, "logging": _GRPC, "monitoring": _GRPC, "pubsub": _REFUSED}
_READS = ("vertex.endpoint", "notebooks.instance")
MOST_CALLS = 3000
"""The most calls for one message. A worker that makes more is taken to be in an endless loop."""


class Killed(BaseException):
    """The worker's process is gone."""


class Gate:
    """All of one worker's calls to the store and to the services go through its gate."""

    def __init__(
        self, name: str, runner: Runner, box: Sandbox, fault_mix: FaultMix, event_log: EventLog
    ) -> None:
        self.name = name
        self.runner = runner
        self.wakes_at = box.now
        self.is_dead = False
        self.handling = Handling("")
        self.on_freeze: Callable[[], None] = lambda: None
        self._box, self._fault_mix, self._event_log = box, fault_mix, event_log

    def open(self, handling: Handling, on_freeze: Callable[[], None]) -> None:
        self.handling, self.on_freeze, self.is_dead = handling, on_freeze, False

    def call(self, service: str, name: str, call: Callable[[], T]) -> T:
        # A dead process runs no `finally` block, so calls from such a block must not be made.
        if self.is_dead:
            raise Killed
        self.handling.calls[name] += 1
        if self.handling.calls.total() > MOST_CALLS:
            self._event_log.bugs.append(f"{self.handling.what} does not end")
            self.is_dead = True
            raise Killed
        sent = self._event_log.note(f"{self.name} reaches {name}")
        self._inject_at(f"before {name}")
        sender = self.handling
        found = self._event_log.take_snapshot() if is_changing(name) else ResourceState()
        if name in _READS:
            sender.read = self._event_log.note(f"{self.name} reads it")
            sender.seen = (
                self._event_log.snapshots[-1][1] if self._event_log.snapshots else ResourceState()
            )
        elif name == "store.get(controls)":
            sender.pause_read = self._event_log.note(f"{self.name} reads it")
        calls = len(self._box.calls)
        try:
            return self._make(service, name, call)
        finally:
            sender.log_reads += (
                sent.at for m, _ in self._box.calls[calls:] if m == "ListLogEntries"
            )
            for change in self._box.changes[len(self._event_log.arrivals) :]:
                arrived = self._event_log.note(
                    f"{self.name} CHANGED {change.name}: {change.method}"
                )
                arrival = Arrival(
                    sender,
                    sender.intent,
                    sent,
                    arrived,
                    sender.record,
                    sender.read,
                    found,
                    sender.pause_read,
                    sender.seen,
                )
                self._event_log.arrivals.append(arrival)
                self._event_log.take_snapshot()
            self._inject_at(f"after {name}")

    def recorded(self, record: Json) -> None:
        """Logs that an audit record has been stored."""
        said = f"{self.name} records {record['event']} of {record['chain']}: {record['summary']}"
        moment = self._event_log.commits[record["id"]] = self._event_log.note(said)
        if record["event"] in ("sending", "sending_step"):
            self.handling.record, self.handling.intent = record["id"], moment
            self._event_log.intents[record["chain"], record["detail"]["attempt"]] = self.handling

    def answering(self) -> None:
        if (command := self.handling.command) and not command.answered:
            command.answered = self._event_log.note(f"{self.name} answers {command.text}")

    def _inject_at(self, point: str) -> None:
        fault_mix = self._fault_mix
        self._event_log.points.add(point)
        if fault_mix.occurs("freeze", point):
            length = fault_mix.freeze()
            self._record_fault("freeze", point, length)
            self.wakes_at = self._box.now + length
            self.on_freeze()
            self.runner.end_turn()
            self._event_log.note(f"{self.name} wakes")
        elif fault_mix.random.random() < fault_mix.switching:
            self.runner.end_turn()
        if not self.is_dead and fault_mix.occurs("crash", point):
            self._record_fault("crash", point)
            self._event_log.crash_points.add(point)
            self.is_dead = True
        if self.is_dead:
            raise Killed

    def _make(self, service: str, name: str, call: Callable[[], T]) -> T:
        fault = self._fault(service, name)
        if fault is None:
            return call()
        if service == "store":
            if fault == "timeout":
                call()
            self._record_fault(f"store {fault}", name)
            raise TemporaryError(f"the store: {fault}")
        # The sandbox itself answers with the error, so that the real client has to read it.
        error = _ERRORS.get(service, _HTTP)[fault]
        self._box.slack.retry_after = self._fault_mix.random.choice([1, 30, 200])
        with self._box.faults.next_call(error, after=fault == "timeout") as injected:
            try:
                return call()
            finally:
                if injected.struck:
                    self._record_fault(f"{service} {fault}", name)

    def _fault(self, service: str, name: str) -> str | None:
        fault_mix, now = self._fault_mix, self._box.now
        if fault_mix.is_down(service, now):
            return "5xx"
        if fault_mix.occurs("error", name):
            if fault_mix.starts_outage(service, now):
                self._event_log.fault("outage", service)
            return fault_mix.random.choice(["429", "5xx"])
        return "timeout" if fault_mix.occurs("timeout", name) else None

    def _record_fault(self, kind: str, point: str, length: timedelta = timedelta()) -> None:
        moment = self._event_log.fault(kind, f"{self.name} {point} {length or ''}")
        self.handling.faults.append(Fault(moment, kind, point, length))
