"""Goes through the failures of a period, each parent once and none of its children."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from medic.engine.context import Context
from medic.engine.gather.related_jobs import unsure_of_parent
from medic.model.base import Json
from medic.model.masking.known import masking_secrets
from medic.model.signal import Kind, Resource
from medic.reports.scan.scan import Failure
from medic.scan import past_failure
from medic.scan.failed_jobs import FailedJob
from medic.scan.parent_jobs import ParentJobs
from medic.scan.session import ScanProgress, Session

SETTLED_AFTER = timedelta(minutes=10)
"""Until then, a job's error and its metrics may still be on their way."""
READS_PER_JOB = 2

_Read = Callable[[Resource], Json]


@dataclass(frozen=True)
class FailureScan:
    ctx: Context
    sitting: Session
    families: ParentJobs
    reach: past_failure.LogRetention

    def hold(self, onlooker: ScanProgress) -> list[Failure]:
        families, since, until = self.families, self.sitting.since, self.sitting.until
        listed = (*families.heads.values(), *families.strays.values())
        # The oldest first, as its log is the next to expire.
        todo = sorted((each for each in listed if since <= each.at <= until), key=lambda e: e.at)
        new = [each for each in todo if not self._is_known(each)]
        logged = sum(each.at >= (self.reach.empty_before or since) for each in new)
        reads = 0 if self.reach.refusal else logged * READS_PER_JOB
        onlooker.planned(len(todo), len(todo) - len(new), reads)

        found: dict[Resource, Failure] = {}
        for done, each in enumerate(todo):
            onlooker.advanced("Diagnosing failures", done, len(todo))
            is_job = each.resource.kind is Kind.JOB
            if is_job and each.resource not in families.strays:
                continue  # Another of its family has led to their parent.
            read = cache(lambda resource: self.ctx.jobs.get(resource).json)
            with masking_secrets():
                kin = (
                    self._kin(each, read)
                    if is_job and not self._is_known(each)
                    else past_failure.Parent()
                )
                if kin.parent:
                    families.adopt(kin.parent, each.resource)
                failed = kin.parent or each
                if failed.has_failed and failed.resource not in found:
                    found[failed.resource] = self._examine(failed, read, kin.doubt)
        return [families.costed(*each) for each in found.items()]

    def _is_known(self, job: FailedJob) -> bool:
        return self.sitting.recall(_key(job), Failure) is not None

    def _kin(self, job: FailedJob, read: _Read) -> past_failure.Parent:
        return self.sitting.once(
            f"kin {job.resource}",
            past_failure.Parent,
            lambda: past_failure.find_parent(self.ctx, job, read(job.resource)),
            lambda error: past_failure.Parent(doubt=unsure_of_parent(error)),
        )

    def _examine(self, job: FailedJob, read: _Read, doubt: str) -> Failure:
        doubts = [doubt] if doubt else []
        return self.sitting.once(
            _key(job),
            Failure,
            lambda: past_failure.examined(self.ctx, job, read(job.resource), self.reach, doubts),
            lambda error: past_failure.unexamined(job, f"It could not be read. {error}"),
            lasts=lambda found: not found.gaps and self.ctx.clock() - job.at > SETTLED_AFTER,
        )


def _key(job: FailedJob) -> str:
    """A deleted pipeline run's id can be used again."""
    return f"failure {job.resource} {job.at.isoformat()}"
