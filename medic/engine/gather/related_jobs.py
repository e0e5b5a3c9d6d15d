"""Finds a job, and the jobs that it is related to. Vertex has no lookup for either."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import product

from medic.cloud.filters import Condition, created, label_absent_or, of_pipeline, with_labels
from medic.engine.context import CloudContext
from medic.errors import NotFoundError, PermanentError, TemporaryError
from medic.model.base import Json
from medic.model.incident import Incident
from medic.model.masking import mask
from medic.model.run import Phase, Run
from medic.model.signal import NUMBERED_JOBS, Kind, Resource
from medic.workloads import pipelines
from medic.workloads.child_jobs import own_jobs
from medic.workloads.duplicates import Likeness, likeness
from medic.workloads.jobs import INCIDENT_LABEL

OLDER_BY = {Kind.TRAINING_PIPELINE: timedelta(days=1), Kind.TUNING: timedelta(days=30)}
"""How long before its child a parent may have been created."""
NEWER_RUNS_READ = 10


def locate(
    sources: CloudContext,
    resource: Resource,
    read: Callable[[Resource], Json],
    kinds: Iterable[Kind],
) -> tuple[Resource, Json]:
    """Ask for each kind that it may be, in each region: Vertex has no global lookup."""
    regions = sources.config.regions(resource)
    faults: list[Exception] = []
    for kind, region in product(kinds, regions):
        located = resource.but(kind=kind, location=region)
        try:
            return located, read(located)
        except NotFoundError:
            continue
        except (PermanentError, TemporaryError) as error:
            faults.append(error)
    # It may be where no answer came from, above all if one may come later.
    faults.sort(key=lambda fault: isinstance(fault, PermanentError))
    raise faults[0] if faults else NotFoundError(f"It does not exist in {' or '.join(regions)}.")


def find_job(sources: CloudContext, resource: Resource) -> tuple[Resource, Json]:
    kinds = NUMBERED_JOBS if resource.kind is Kind.JOB else (resource.kind,)
    return locate(sources, resource, lambda each: sources.jobs.get(each).json, kinds)


def parent_of(sources: CloudContext, resource: Resource, job: Json) -> Resource | None:
    """Only a pipeline labels its children. The others have to be searched for theirs."""
    if resource.kind is not Kind.JOB:
        return None
    if run := job.get("labels", {}).get(pipelines.BILLING_LABEL):
        same_run = with_labels({pipelines.BILLING_LABEL: run})
        if runs := sources.inventory.search(Kind.PIPELINE, resource, *same_run):
            return resource.sibling(max(runs, key=lambda each: each["createTime"])["name"])
    created_at = Run.of(job).created_at or sources.clock()
    for kind in OLDER_BY:
        for parent in sources.inventory.search(kind, resource, *created_before(kind, created_at)):
            if any(name.endswith(f"/{resource.id}") for name in own_jobs(parent)):
                return resource.sibling(parent["name"])
    return None


def created_before(parent: Kind, child_at: datetime) -> tuple[str, str]:
    earliest, latest = child_at - OLDER_BY[parent], child_at + timedelta(seconds=1)
    return created(">=", earliest), created("<=", latest)


def look_alikes(
    sources: CloudContext, incident: Incident, resource: Resource, job: Json
) -> dict[str, Likeness]:
    """What people have submitted since, that does this job's work or may."""
    if resource.kind is Kind.PIPELINE:
        later = _later_runs(sources, incident, resource, job)
    else:
        later = _later_jobs(sources, incident, resource, job)
    found = {}
    for each in later:
        other, alike = resource.sibling(each["name"]), likeness(job, each)
        # A team may run the same work in each of its regions on purpose.
        is_here = other.location == resource.location
        if alike:
            found[id_beside(other, resource)] = alike if is_here else Likeness.MAYBE
    return found


def id_beside(other: Resource, own: Resource) -> str:
    """Its id, with its project or region if that is another one."""
    if other.project != own.project:
        return f"{other.id} in {other.location} of project {other.project}"
    return other.id if other.location == own.location else f"{other.id} in {other.location}"


def search_project(
    sources: CloudContext, kind: Kind, beside: Resource, *conditions: Condition
) -> list[Json]:
    """In the region of `beside`, and in the others that the config lists for its project."""
    found: list[Json] = []
    listed = sources.config.regions(beside.but(location=None))
    for region in dict.fromkeys([beside.location, *listed]):
        try:
            found += sources.inventory.search(kind, beside.but(location=region), *conditions)
        except PermanentError:
            # Rights are the same in all regions, so another that refuses has no such service.
            if region == beside.location:
                raise
    return found


def _later_runs(
    sources: CloudContext, incident: Incident, resource: Resource, pipeline: Json
) -> Iterator[Json]:
    created_at = Run.of(pipeline).created_at or sources.clock()
    same_name = of_pipeline(pipelines.pipeline_name(pipeline))
    listed = search_project(sources, Kind.PIPELINE, resource, created(">=", created_at), same_name)
    later = [
        resource.sibling(each["name"])
        for each in sorted(listed, key=lambda each: Run.of(each).created_at or created_at)
        if (run := Run.of(each)).phase is not Phase.CANCELLED
        and (run.created_at or created_at) > created_at
        and all(resource.sibling(each["name"]) != own.job for own in incident.attempts)
    ]
    # A list leaves out most of each spec, where the defaults are.
    return (sources.jobs.get(each).json for each in reversed(later[-NEWER_RUNS_READ:]))


def _later_jobs(
    sources: CloudContext, incident: Incident, resource: Resource, job: Json
) -> Iterator[Json]:
    # Along a chain of retries, what counts is the time since the first was decided on.
    decided = [attempt.approved_at for attempt in incident.attempts]
    # People have known of a slow job since it was running.
    known = incident.opened_at if incident.signal.is_about_pace else sources.clock()
    since = min([Run.of(job).ended_at or known, known, *decided])
    own = {resource.id, *(attempt.job.id for attempt in incident.attempts if attempt.job)}
    # A clone keeps its source's labels, and so differs from another incident's retry.
    usual = filter(None, (incident.id, job.get("labels", {}).get(INCIDENT_LABEL)))
    wanted = created(">=", since), label_absent_or(INCIDENT_LABEL, usual)
    for later in search_project(sources, resource.kind, resource, *wanted):
        id = resource.sibling(later["name"]).id
        is_by_hand = pipelines.BILLING_LABEL not in later.get("labels", {})
        if is_by_hand and id not in own and Run.of(later).phase is not Phase.CANCELLED:
            yield later


def unsure_of_parent(error: Exception) -> str:
    return mask(
        f"It may be part of a pipeline or a tuning job, which a rerun would not mend. {error}"
    )
