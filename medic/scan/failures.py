"""Diagnoses the failures of a period. Each parent is diagnosed once, in place of its children."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from medic.engine.context import Context
from medic.engine.gather.related_jobs import unsure_of_parent
from medic.model.base import Json
from medic.model.kinds import Kind
from medic.model.masking.known import masking_secrets
from medic.model.signal import Resource
from medic.reports.scan import Failure
from medic.scan import past_failure
from medic.scan.cache import ScanProgress, Session
from medic.scan.failed_jobs import FailedJob, ParentJobs
from medic.scan.shared_lists import SharedLists

SETTLED_AFTER = timedelta(minutes=10)
"""Until this long after a job ends, its error and its metrics may still be arriving."""
READS_PER_JOB = 2

_Read = Callable[[Resource], Json]


@dataclass(frozen=True)
class FailureScan:
    ctx: Context
    session: Session
    parents: ParentJobs
    retention: past_failure.LogRetention
    shared: SharedLists

    def run(self, progress: ScanProgress) -> list[Failure]:
        parents, since, until = self.parents, self.session.since, self.session.until
        listed = (*parents.top_level.values(), *parents.unclaimed.values())
        # Start with the oldest job, because its log is the next to expire.
        todo = sorted((each for each in listed if since <= each.at <= until), key=lambda e: e.at)
        new = [each for each in todo if not self._is_known(each)]
        logged = sum(each.at >= (self.retention.empty_before or since) for each in new)
        reads = 0 if self.retention.refusal else logged * READS_PER_JOB
        progress.planned(len(todo), len(todo) - len(new), reads)

        found: dict[Resource, Failure] = {}
        for done, each in enumerate(todo):
            progress.advanced("Diagnosing failures", done, len(todo))
            if each.resource.kind is Kind.JOB and each.resource not in parents.unclaimed:
                continue  # Its parent was already found through another child job.
            read = cache(lambda resource: self.ctx.jobs.get(resource).json)
            with masking_secrets():
                lookup = self._find_parent(each, read)
                if lookup.parent:
                    parents.adopt(lookup.parent, each.resource)
                failed = lookup.parent or each
                if failed.has_failed and failed.resource not in found:
                    found[failed.resource] = self._examine(failed, read, lookup.doubt)
        return [parents.with_child_costs(*each) for each in found.items()]

    def _is_known(self, job: FailedJob) -> bool:
        return self.session.recall(_key(job), Failure) is not None

    def _find_parent(self, job: FailedJob, read: _Read) -> past_failure.Parent:
        if job.resource.kind is not Kind.JOB or self._is_known(job):
            return past_failure.Parent()
        return self.session.once(
            f"parent {job.resource}",
            past_failure.Parent,
            lambda: past_failure.find_parent(self.ctx, job, read(job.resource), self.shared),
            lambda error: past_failure.Parent(doubt=unsure_of_parent(error)),
        )

    def _examine(self, job: FailedJob, read: _Read, doubt: str) -> Failure:
        doubts = [doubt] if doubt else []
        return self.session.once(
            _key(job),
            Failure,
            lambda: past_failure.examined(
                self.ctx, job, read(job.resource), self.retention, doubts, self.shared
            ),
            lambda error: past_failure.unexamined(job, f"The job could not be read. {error}"),
            lasts=lambda found: not found.gaps and self.ctx.clock() - job.at > SETTLED_AFTER,
        )


def _key(job: FailedJob) -> str:
    """The key has the time, because a deleted pipeline run's id can be reused."""
    return f"failure {job.resource} {job.at.isoformat()}"
