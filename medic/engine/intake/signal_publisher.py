"""Publishes signals to the work topic. It has no store, so it remembers only its own signals."""

import time
from datetime import datetime

from medic.engine.queue import Queue
from medic.model.kinds import Kind
from medic.model.signal import ONE_FAILURE, Resource, Signal, Source

CACHE_SECONDS = 60

_Key = tuple[Kind, str, str, str | None, str, bool]


class SignalPublisher:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._published: dict[_Key, datetime | None] = {}
        self._published_since = time.monotonic()

    def is_repeat(
        self, resource: Resource, symptom: str, terminal: bool, at: datetime | None
    ) -> bool:
        """Whether a log line repeats one that was just published, even in other words."""
        if time.monotonic() - self._published_since > CACHE_SECONDS:
            self._published, self._published_since = {}, time.monotonic()
        # Another thread may replace the dictionary.
        published, key = self._published, _key(resource, symptom, terminal)
        if key not in published:
            return False
        if not terminal and resource.kind is Kind.JOB:
            return True  # A job can log thousands of errors, and only the first can matter.
        last = published[key]
        return bool(at and last and at - last <= ONE_FAILURE)

    def publish(self, signal: Signal) -> None:
        is_logged = signal.source is Source.LOG
        about = signal.resource, signal.symptom, signal.terminal
        if is_logged and self.is_repeat(*about, signal.at):
            return
        self._queue.report(signal)
        # Remember the signal only now, so that it is not dropped as a repeat if publishing failed.
        if is_logged:
            self._published[_key(*about)] = signal.at


def _key(resource: Resource, symptom: str, terminal: bool) -> _Key:
    return resource.kind, resource.project, resource.id, resource.location, symptom, terminal
