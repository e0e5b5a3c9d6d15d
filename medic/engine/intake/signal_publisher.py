"""Puts signals on the work topic. With no store, it knows only what it has published itself."""

import time

from medic.engine.queue import Queue
from medic.model.signal import ONE_FAILURE, Kind, Signal, Source

CACHE_SECONDS = 60


class SignalPublisher:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._published: dict[tuple[str, bool], Signal] = {}
        self._published_since = time.monotonic()

    def is_repeat(self, signal: Signal) -> bool:
        """Whether it adds nothing to a log line that was just published, whatever its words."""
        if time.monotonic() - self._published_since > CACHE_SECONDS:
            self._published, self._published_since = {}, time.monotonic()
        last = self._published.get((signal.key, signal.terminal))
        if last is None or signal.source is not Source.LOG:
            return False
        if signal.resource.kind is Kind.JOB and not signal.terminal:
            return True  # A job's error lines come by the thousand, and only the first can matter.
        return bool(signal.at and last.at and signal.at - last.at <= ONE_FAILURE)

    def publish(self, signal: Signal) -> None:
        if self.is_repeat(signal):
            return
        self._queue.report(signal)
        # Only now, so that a signal whose publishing failed is not dropped when it comes again.
        if signal.source is Source.LOG:
            self._published[signal.key, signal.terminal] = signal
