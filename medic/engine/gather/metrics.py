"""Reads the state and the metrics of an endpoint, a notebook or a running job."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from medic.cloud.monitoring import QueryError
from medic.diagnosis.metrics import queries_for, with_query_results
from medic.diagnosis.notebooks.idle import idle
from medic.diagnosis.notebooks.usage import NotebookUsage
from medic.diagnosis.series import series_of
from medic.diagnosis.serving.metrics import fallback_queries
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
"""The client's `Instance` lacks its VM's id, so only these metrics' labels link the two."""

Read = Callable[[MetricQuery], Iterable[Series]]


class Answers(NamedTuple):
    series: list[Series]
    queries: list[MetricQuery]
    """All the queries that were sent."""
    refused: dict[str, str]
    """The error for each metric that could not be read."""


def read_each(queries: Sequence[MetricQuery], read: Read) -> Answers:
    """Runs each query. One that is refused or fails twice is skipped, or replaced by a fallback."""
    answers = Answers([], list(queries), {})
    failed: list[MetricQuery] = []
    for query in queries:
        try:
            _read_one(query, read, answers, PermanentError)
        except QueryError:
            failed.append(query)
            if len(failed) == len(queries):  # If every query fails, Monitoring itself is down.
                raise
    for query in failed:
        _read_one(query, read, answers, PermanentError, QueryError)
    return answers


def _read_one(query: MetricQuery, read: Read, answers: Answers, *refusals: type[Exception]) -> None:
    try:
        answers.series.extend(list(read(query)))
    except refusals as error:
        answers.refused[query.metric] = str(error)
        fallbacks = read_each(fallback_queries(query), read)
        if not fallbacks.refused:  # Requests without their errors would look healthy.
            answers.series.extend(fallbacks.series)
            answers.queries.extend(fallbacks.queries)


def read_vms(read: Callable[[str], Iterable[Series]]) -> list[Series]:
    """Returns the series of the first of `VM_METRICS` that is not refused."""
    try:
        return [each for each in read(VM_METRICS[0]) if each.points]
    except PermanentError:
        return [each for each in read(VM_METRICS[1]) if each.points]


def observe(
    ctx: CloudContext,
    resource: Resource,
    cause: Cause | None = None,
    *,
    back_to: datetime | None = None,
) -> Evidence:
    """Reads a resource and the metrics that suit the cause, going back at least to `back_to`."""
    resource, described = describe(ctx, resource)
    queries = metric_queries_for(ctx, resource, cause)
    if back_to:
        span = ctx.clock() - back_to
        queries = [each._replace(window=max(each.window, span)) for each in queries]
    return measure(ctx, resource, described, queries)


def describe(ctx: CloudContext, resource: Resource) -> tuple[Resource, Json]:
    if resource.kind is Kind.ENDPOINT:
        read = ctx.vertex.endpoint
        return locate(ctx, resource, lambda each: read(str(each)), [Kind.ENDPOINT])
    if resource.kind is not Kind.NOTEBOOK:
        return find_job(ctx, resource)
    if resource.id.isdecimal() or not resource.location:
        labels = _vm_labels(ctx, resource)
        resource = resource.but(id=labels["instance_name"], location=labels["zone"])
    return resource, ctx.notebooks.instance(str(resource))


def metric_queries_for(
    ctx: CloudContext, resource: Resource, cause: Cause | None
) -> Sequence[MetricQuery]:
    is_long = cause is not None and cause.is_waste
    return queries_for(WORKLOADS[resource.kind], ctx.config.thresholds, long=is_long)


def measure(
    ctx: CloudContext, resource: Resource, described: Json, queries: Sequence[MetricQuery]
) -> Evidence:
    now = ctx.clock()
    evidence = Evidence(
        workload=WORKLOADS[resource.kind],
        resource=described,
        catalogue=ctx.config.catalogue,
        thresholds=ctx.config.thresholds,
        now=now,
    )
    measured = resource
    if resource.kind is Kind.NOTEBOOK:
        try:
            measured = resource.but(id=_vm_labels(ctx, resource)["instance_id"])
        except PermanentError as error:
            return with_query_results(
                evidence, queries, {each.metric: str(error) for each in queries}
            )
    series, queries, refused = read_each(
        queries, lambda each: map(series_of, ctx.monitoring.series(measured, each, now))
    )
    evidence = with_query_results(replace(evidence, metrics=series), queries, refused)
    return with_activity(ctx, resource, evidence)


def with_activity(ctx: CloudContext, resource: Resource, evidence: Evidence) -> Evidence:
    """Adds the time of last use for a notebook that looks idle. That takes one request."""
    if resource.kind is not Kind.NOTEBOOK or not idle(NotebookUsage(evidence)):
        return evidence
    try:
        return replace(evidence, used_at=ctx.notebooks.last_activity(resource))
    except PermanentError as error:
        return replace(evidence, why_no_used_at=str(error))


def vm_query(metric: str, name: str = "") -> MetricQuery:
    only = (("instance_name", name),) if name else ()
    return MetricQuery(metric, timedelta(days=1), timedelta(hours=1), only=only)


def _vm_labels(ctx: CloudContext, notebook: Resource) -> dict[str, str]:
    """Returns the labels of a notebook's VM, found by the notebook's name or number."""
    now, monitoring = ctx.clock(), ctx.monitoring

    def read(metric: str) -> Iterable[Series]:
        if notebook.id.isdecimal():
            return map(series_of, monitoring.series(notebook, vm_query(metric), now))
        named = vm_query(metric, notebook.id)
        return map(series_of, monitoring.matching(notebook.project, Kind.NOTEBOOK, named, now, ()))

    vms = [each for each in read_vms(read) if notebook.location in (None, each.labels.get("zone"))]
    if not vms:
        raise NotFoundError(f"No VM {notebook.id} has reported its CPU use in the last day.")
    # A new VM can reuse a name, so take the one with the newest point.
    return dict(max(vms, key=lambda each: each.points[-1].at).labels)
