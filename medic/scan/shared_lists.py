"""Reads once the lists that the bot would read again for each failure."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from medic.engine.context import CloudContext
from medic.engine.gather.related_jobs import OLDER_BY, created_before
from medic.engine.gather.successes import recent_successes
from medic.model.base import Json, Model
from medic.model.kinds import Kind
from medic.model.masking.known import learn_secrets
from medic.model.signal import Resource
from medic.scan.cache import Session
from medic.scan.failed_jobs import FailedJob, each_job
from medic.workloads.child_jobs import own_jobs
from medic.workloads.pipelines import pipeline_name

_EPOCH = datetime(2020, 1, 1, tzinfo=UTC)
_LISTS_KEPT = 16


class _Children(Model):
    ids: tuple[str, ...] | None
    """None if their parents could not be listed."""


class SharedLists:
    def __init__(self, cloud: CloudContext, session: Session) -> None:
        self._cloud, self._session = cloud, session
        self._successes: dict[tuple[Resource, str], list[Json]] = {}

    def may_have_parent(self, job: FailedJob) -> bool:
        """Parents are listed in fixed periods, which the jobs of about the same age share."""
        if job.pipeline_run:
            return True
        for kind, length in OLDER_BY.items():
            place, at = job.resource.but(kind=kind, id="-"), job.created_at
            end = at + length - (at - _EPOCH) % length
            for ids in (self._children(place, until).ids for until in (end, end - length)):
                if ids is None or job.resource.id in ids:
                    return True
        return False

    def successes(self, cloud: CloudContext, beside: Resource, job: Json) -> Sequence[Json]:
        """A list that could not be read is asked for again, so that each failure has its gap."""
        is_pipeline = beside.kind is Kind.PIPELINE
        key = beside.but(id="-"), pipeline_name(job) if is_pipeline else ""
        if (found := self._successes.pop(key, None)) is None:
            gaps: list[str] = []
            found = recent_successes(replace(cloud, note_gap=gaps.append), beside, job)
            if gaps:
                cloud.note_gap(gaps[0])
                return found
        elif is_pipeline:  # As reading these runs would.
            learn_secrets(*found)
        self._successes[key] = found
        if len(self._successes) > _LISTS_KEPT:
            del self._successes[next(iter(self._successes))]
        return found

    def _children(self, place: Resource, until: datetime) -> _Children:
        def read() -> _Children:
            parents = each_job(self._cloud, place, created_before(place.kind, until))
            names = (name for each in parents for name in own_jobs(each))
            return _Children(ids=tuple(name.rpartition("/")[2] for name in names))

        key = f"children {place} {until.isoformat()}"
        return self._session.once(key, _Children, read, lambda _: _Children(ids=None))
