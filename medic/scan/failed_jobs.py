"""Lists the failed jobs, and what each had used before it failed. Their specs are not kept."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import AwareDatetime

from medic.engine.context import CloudContext
from medic.engine.gather.failed_job import with_logged_start
from medic.engine.patrol.failures import ended_since
from medic.model.base import Json, Model, dig
from medic.model.masking import mask
from medic.model.run import Phase, Run
from medic.model.signal import Kind, Resource
from medic.model.start import lacked_machines
from medic.savings.costs import job_price
from medic.savings.estimates import SPOT_OFF
from medic.workloads.child_jobs import own_jobs
from medic.workloads.jobs import INCIDENT_LABEL, hours_run
from medic.workloads.machines import Catalogue, catalogue
from medic.workloads.pipelines import BILLING_LABEL
from medic.workloads.scheduling import on_spot

NAME_LENGTH = 128


class FailedJob(Model):
    resource: Resource
    name: str
    state: str
    has_failed: bool
    at: AwareDatetime
    hours: float
    usd: float | None
    rerun_of: str | None
    pipeline_run: str | None
    """The label that a pipeline run shares with its jobs."""
    parts: tuple[str, ...]
    """The ids of the CustomJobs that this job lists as its children."""

    @property
    def child_keys(self) -> set[str]:
        """The keys that identify its child jobs. They are compared with each job's `own_keys`."""
        is_run = self.resource.kind is Kind.PIPELINE and self.pipeline_run
        return {*self.parts, *([f"run {self.pipeline_run}"] if is_run else [])}

    @property
    def own_keys(self) -> tuple[str, str]:
        return self.resource.id, f"run {self.pipeline_run}"


def list_failed(cloud: CloudContext, place: Resource, since: datetime) -> Iterator[FailedJob]:
    """Yields the failed jobs.

    Some ended before `since`, but may be children of a job that ended after it.
    """
    token, conditions = "", ended_since(place.kind, since)
    assert place.location
    while True:
        page = cloud.inventory.page(place.kind, place.project, place.location, token, conditions)
        listed = (failed_job_of(cloud, place.sibling(job["name"]), job) for job in page.items)
        yield from (each for each in listed if each.has_failed)
        if not (token := page.token):
            return


def failed_job_of(cloud: CloudContext, resource: Resource, job: Json) -> FailedJob:
    if Run.of(job).may_have_timed_out:
        job = with_logged_start(cloud, resource, job)
    run, labels = Run.of(job), job.get("labels") or {}
    hours, price = _used(resource.kind, job, catalogue(cloud.config.catalogue))
    return FailedJob(
        resource=resource,
        name=mask(job.get("displayName") or resource.id, NAME_LENGTH),
        state=run.state,
        has_failed=run.phase in (Phase.FAILED, Phase.PARTLY_SUCCEEDED),
        at=run.ended_at or run.created_at or cloud.clock(),
        hours=hours,
        usd=None if hours and price is None else hours * (price or 0),
        rerun_of=mask(labels.get(INCIDENT_LABEL, "")) or None,
        pipeline_run=mask(labels.get(BILLING_LABEL, "")) or None,
        parts=tuple(name.rpartition("/")[2] for name in own_jobs(job)),
    )


def _used(kind: Kind, job: Json, prices: Catalogue) -> tuple[float, float | None]:
    """Returns the hours that were lost, and the price of one hour. Time in the queue is free."""
    hours, run = hours_run(job) or 0, Run.of(job)
    if kind is Kind.TUNING:
        lost = (each for each in job.get("trials") or () if each.get("state") == "INFEASIBLE")
        ran = (each for each in lost if not lacked_machines(each.get("infeasibleReason") or ""))
        hours = sum(hours_run(each) or 0 for each in ran)
        job = {"jobSpec": job.get("trialJobSpec") or {}}
    elif run.phase is Phase.PARTLY_SUCCEEDED:
        done = int(str(dig(job, "completionStats.successfulCount") or 0))
        hours *= run.failures / max(run.failures + done, 1)
    price = job_price(job, prices)
    return hours, price and price * (1 - SPOT_OFF[0] * on_spot(job))
