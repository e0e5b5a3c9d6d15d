"""Reads the metrics of one resource."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from medic.cloud.monitoring import QueryError
from medic.diagnosis.metrics import with_query_results
from medic.diagnosis.rules import Rules, rules_for
from medic.diagnosis.series import series_of
from medic.engine.context import CloudContext
from medic.engine.gather.adapter import Read, adapter_for
from medic.errors import PermanentError
from medic.model.base import Json
from medic.model.diagnosis import Cause
from medic.model.evidence import Evidence, MetricQuery, Series
from medic.model.signal import Resource


class Answers(NamedTuple):
    series: list[Series]
    queries: list[MetricQuery]
    """All the queries that were sent."""
    refused: dict[str, str]
    """The error for each metric that could not be read."""


def read_each(rules: Rules, queries: Sequence[MetricQuery], read: Read) -> Answers:
    """Runs each query. One that is refused or fails twice is skipped, or replaced by a fallback."""
    answers = Answers([], list(queries), {})

    def read_one(query: MetricQuery, *refusals: type[Exception]) -> None:
        try:
            answers.series.extend(list(read(query)))
        except refusals as error:
            answers.refused[query.metric] = str(error)
            fallbacks = read_each(rules, rules.fallback_queries(query), read)
            if not fallbacks.refused:  # Requests without their errors would look healthy.
                answers.series.extend(fallbacks.series)
                answers.queries.extend(fallbacks.queries)

    failed: list[MetricQuery] = []
    for query in queries:
        try:
            read_one(query, PermanentError)
        except QueryError:
            failed.append(query)
            if len(failed) == len(queries):  # If every query fails, Monitoring itself is down.
                raise
    for query in failed:
        read_one(query, PermanentError, QueryError)
    return answers


class _Reader:
    """Keeps Monitoring's answers, so that reading more metrics repeats no query."""

    def __init__(self, send: Read) -> None:
        self._send = send
        self._series: dict[MetricQuery, list[Series]] = {}
        self._errors: dict[MetricQuery, Exception] = {}

    def read(self, query: MetricQuery) -> list[Series]:
        if query not in self._series:
            try:
                self._series[query] = list(self._send(query))
            except (PermanentError, QueryError) as error:
                self._errors[query] = error
                raise
        return self._series[query]

    def read_again(self, query: MetricQuery) -> Iterable[Series]:
        """An error that `read` met counts as the query's first try."""
        if query in self._errors:
            raise self._errors.pop(query)
        return self._series[query] if query in self._series else self._send(query)


def measure(
    ctx: CloudContext,
    resource: Resource,
    described: Json,
    cause: Cause | None = None,
    *,
    back_to: datetime | None = None,
    only: Container[str] | None = None,
    unless: Callable[[Evidence], bool] = lambda _: False,
) -> Evidence:
    """Reads the metrics that suit the cause, going back at least to `back_to`.

    With `only`, the other metrics are not read, `unless` the first answers show that they matter.
    """
    now, adapter = ctx.clock(), adapter_for(resource.kind)
    rules, span = rules_for(resource.kind.workload), now - (back_to or now)
    queries = [
        each._replace(window=max(each.window, span))
        for each in rules.queries(ctx.config.thresholds, long=bool(cause and cause.is_waste))
    ]
    empty = Evidence(
        workload=resource.kind.workload,
        resource=described,
        catalogue=ctx.config.catalogue,
        thresholds=ctx.config.thresholds,
        now=now,
    )
    try:
        measured = resource.but(id=adapter.metric_id(ctx, resource))
    except PermanentError as error:
        return with_query_results(empty, queries, {each.metric: str(error) for each in queries})

    reader = _Reader(lambda each: map(series_of, ctx.monitoring.series(measured, each, now)))

    def answered(asked: Sequence[MetricQuery], absent: Container[str] = ()) -> Evidence:
        series = [s for each in asked if each.metric not in absent for s in reader.read(each)]
        return replace(empty, metrics=series, asked=asked)

    try:
        evidence = None if only is None else answered([q for q in queries if q.metric in only])
        if evidence is None or unless(evidence):
            evidence = answered(queries, absent=rules.not_reported(empty))
    except (PermanentError, QueryError):
        # Other metrics may stand in for this one, and they show whether Monitoring itself is down.
        series, asked, refused = read_each(rules, queries, reader.read_again)
        evidence = with_query_results(replace(empty, metrics=series), asked, refused)
    return adapter.with_details(ctx, resource, evidence)
