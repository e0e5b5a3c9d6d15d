"""Reads the truth of something that is running: an endpoint, a notebook or a job."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from medic.cloud.monitoring import QueryError
from medic.diagnosis.metrics import answered, readings
from medic.diagnosis.notebooks.idle import idle
from medic.diagnosis.notebooks.usage import NotebookUsage
from medic.diagnosis.series import series_of
from medic.diagnosis.serving.metrics import stand_ins
from medic.engine.context import CloudContext
from medic.engine.gather.related_jobs import find_job, locate
from medic.errors import NotFoundError, PermanentError
from medic.model.base import Json
from medic.model.diagnosis import Cause
from medic.model.evidence import Evidence, MetricQuery, Series
from medic.model.signal import WORKLOADS, Kind, Resource

VM_METRICS = tuple(
    f"compute.googleapis.com/instance/cpu/{name}" for name in ("utilization", "reserved_cores")
)
"""The client's Instance lacks its VM's number, so only these metrics' labels pair the two."""

Read = Callable[[MetricQuery], Iterable[Series]]


class Answers(NamedTuple):
    series: list[Series]
    look: list[MetricQuery]
    """All that was asked."""
    refused: dict[str, str]
    """Why, by metric."""


def read_each(look: Sequence[MetricQuery], read: Read) -> Answers:
    """One that is refused, or fails twice, costs only itself. Others may stand in for it."""
    answers = Answers([], list(look), {})
    failed: list[MetricQuery] = []
    for reading in look:
        try:
            _read_one(reading, read, answers, PermanentError)
        except QueryError:
            failed.append(reading)
            if len(failed) == len(look):  # Then it is Monitoring that is down.
                raise
    for reading in failed:
        _read_one(reading, read, answers, PermanentError, QueryError)
    return answers


def _read_one(
    reading: MetricQuery, read: Read, answers: Answers, *refusals: type[Exception]
) -> None:
    try:
        answers.series.extend(list(read(reading)))
    except refusals as error:
        answers.refused[reading.metric] = str(error)
        others = read_each(stand_ins(reading), read)
        if not others.refused:  # Requests without their errors would look healthy.
            answers.series.extend(others.series)
            answers.look.extend(others.look)


def read_vms(read: Callable[[str], Iterable[Series]]) -> list[Series]:
    """The series of the first metric that pairs names with numbers and is not refused."""
    try:
        return [each for each in read(VM_METRICS[0]) if each.points]
    except PermanentError:
        return [each for each in read(VM_METRICS[1]) if each.points]


def observe(
    sources: CloudContext,
    resource: Resource,
    cause: Cause | None = None,
    *,
    back_to: datetime | None = None,
) -> Evidence:
    """The resource and the look that suits the cause, reaching at least `back_to`."""
    resource, described = describe(sources, resource)
    look = look_for(sources, resource, cause)
    if back_to:
        span = sources.clock() - back_to
        look = [each._replace(window=max(each.window, span)) for each in look]
    return measure(sources, resource, described, look)


def describe(sources: CloudContext, resource: Resource) -> tuple[Resource, Json]:
    if resource.kind is Kind.ENDPOINT:
        read = sources.vertex.endpoint
        return locate(sources, resource, lambda each: read(str(each)), [Kind.ENDPOINT])
    if resource.kind is not Kind.NOTEBOOK:
        return find_job(sources, resource)
    if resource.id.isdecimal() or not resource.location:
        labels = _vm(sources, resource)
        resource = resource.but(id=labels["instance_name"], location=labels["zone"])
    return resource, sources.notebooks.instance(str(resource))


def look_for(
    sources: CloudContext, resource: Resource, cause: Cause | None
) -> Sequence[MetricQuery]:
    is_long = cause is not None and cause.is_waste
    return readings(WORKLOADS[resource.kind], sources.config.thresholds, long=is_long)


def measure(
    sources: CloudContext, resource: Resource, described: Json, look: Sequence[MetricQuery]
) -> Evidence:
    now = sources.clock()
    evidence = Evidence(
        workload=WORKLOADS[resource.kind],
        resource=described,
        catalogue=sources.config.catalogue,
        thresholds=sources.config.thresholds,
        now=now,
    )
    measured = resource
    if resource.kind is Kind.NOTEBOOK:
        try:
            measured = resource.but(id=_vm(sources, resource)["instance_id"])
        except PermanentError as error:
            return answered(evidence, look, {each.metric: str(error) for each in look})
    series, look, refused = read_each(
        look, lambda each: map(series_of, sources.monitoring.series(measured, each, now))
    )
    evidence = answered(replace(evidence, metrics=series), look, refused)
    return with_activity(sources, resource, evidence)


def with_activity(sources: CloudContext, resource: Resource, evidence: Evidence) -> Evidence:
    """For a notebook that looks idle, with when it was last used. That takes one request."""
    if resource.kind is not Kind.NOTEBOOK or not idle(NotebookUsage(evidence)):
        return evidence
    try:
        return replace(evidence, used_at=sources.notebooks.last_activity(resource))
    except PermanentError as error:
        return replace(evidence, why_no_used_at=str(error))


def vm_reading(metric: str, name: str = "") -> MetricQuery:
    only = (("instance_name", name),) if name else ()
    return MetricQuery(metric, timedelta(days=1), timedelta(hours=1), only=only)


def _vm(sources: CloudContext, notebook: Resource) -> dict[str, str]:
    """The labels of the VM that a notebook's name or number stands for."""
    now, monitoring = sources.clock(), sources.monitoring

    def read(metric: str) -> Iterable[Series]:
        if notebook.id.isdecimal():
            return map(series_of, monitoring.series(notebook, vm_reading(metric), now))
        named = vm_reading(metric, notebook.id)
        return map(series_of, monitoring.matching(notebook.project, Kind.NOTEBOOK, named, now, ()))

    vms = [each for each in read_vms(read) if notebook.location in (None, each.labels.get("zone"))]
    if not vms:
        raise NotFoundError(f"No VM {notebook.id} has reported its CPU use in the last day.")
    # A name can pass to a new VM.
    return dict(max(vms, key=lambda each: each.points[-1].at).labels)
