"""Keeps a project's incidents within their share of Vertex AI's requests a minute.

The team's own calls use the same quota, and hundreds of jobs can fail or be approved at once.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from medic.cloud.calls import counting_vertex_calls
from medic.engine.quota_queue import QuotaQueue
from medic.model.changes.jobs import CancelJob
from medic.model.incident import Incident, State
from medic.model.record import VertexUsage
from medic.store.base import Store, retry_conflicts

CALLS_A_MINUTE = 90
ROUTINE_CALLS_A_MINUTE = 70
"""Submitting reruns and polling jobs stop here, which leaves room for what is urgent."""
BATCH = 5
"""An instance reserves this many calls at a time. It stores each minute's first batch only if it
needs a second, so a single incident causes no write."""
USUAL_CALLS = {State.WATCHING: 4, State.APPLYING: 3, State.VERIFYING: 1}


@dataclass
class _Minute:
    """One instance's calls in one project."""

    start: datetime
    made: int = 0
    expected: int = 0
    """The usual calls of the steps that are running."""
    stored: int = 0
    total: int = 0
    """The calls of all instances, as this one last saw them in the store."""


def _is_urgent(incident: Incident) -> bool:
    """Polls are not urgent. They never end, so hundreds of them could hold up every rerun."""
    if incident.state is State.WATCHING:
        return incident.urgent
    if incident.state is State.APPLYING and isinstance(incident.attempt.plan.change, CancelJob):
        return True
    return incident.woken_at is not None and incident.woken_at > incident.since


class VertexQuota:
    def __init__(self) -> None:
        self._minutes: dict[str, _Minute] = {}
        self._queue = QuotaQueue()
        self._lock = threading.Lock()

    def wait_for(self, store: Store, now: datetime, incident: Incident) -> timedelta | None:
        """Returns how many whole minutes the next step must wait, or None if it may run.

        Only jobs come in hundreds. And a change that may have been sent is always followed.
        """
        is_sent = incident.state is State.APPLYING and not incident.is_unsent
        if is_sent or not (incident.resource.kind.runs and incident.state in USUAL_CALLS):
            return None
        limit = CALLS_A_MINUTE if _is_urgent(incident) else ROUTINE_CALLS_A_MINUTE
        project = incident.resource.project
        if self._reserve(store, project, self._minute(project, now), limit):
            return None
        return self._queue.join(
            f"{project} {limit}", now, share=USUAL_CALLS[incident.state] / limit
        )

    @contextmanager
    def counting(self, now: datetime, incident: Incident) -> Iterator[None]:
        minute = self._minute(incident.resource.project, now)

        def add(*, made: int = 0, expected: int = 0) -> None:
            with self._lock:
                minute.made += made
                minute.expected += expected

        add(expected=(usual := USUAL_CALLS.get(incident.state, 0)))
        try:
            with counting_vertex_calls(lambda: add(made=1)):
                yield
        finally:
            add(expected=-usual)

    def _minute(self, project: str, now: datetime) -> _Minute:
        start = now.replace(second=0, microsecond=0)
        with self._lock:
            if project not in self._minutes or self._minutes[project].start < start:
                self._minutes[project] = _Minute(start)
            return self._minutes[project]

    def _reserve(self, store: Store, project: str, minute: _Minute, limit: int) -> bool:
        """Stores the calls that this instance has made, and another batch if that fits."""
        used = minute.made + minute.expected
        if used < max(minute.stored, BATCH):
            return True
        unstored = used - minute.stored
        if not unstored and minute.total + BATCH > limit:
            return False

        def commit() -> int:
            usage = store.get(VertexUsage, project) or VertexUsage(id=project, minute=minute.start)
            total = unstored + (usage.calls if usage.minute >= minute.start else 0)
            batch = BATCH if total + BATCH <= limit else 0
            store.commit(usage.but(minute=max(usage.minute, minute.start), calls=total + batch))
            minute.total = total + batch
            return batch

        batch = retry_conflicts(commit)
        with self._lock:
            minute.stored += unstored + batch
        return batch > 0
