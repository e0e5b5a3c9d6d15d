"""Reads Cloud Monitoring's time series, as REST JSON for one resource or packed for a region."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

from medic.cloud.calls import ONCE, reads, rest_json
from medic.cloud.clients import Clients
from medic.cloud.packing import packed
from medic.errors import TemporaryError
from medic.model.base import Json
from medic.model.evidence import MetricQuery, Series
from medic.model.kinds import Kind, Monitored
from medic.model.masking import mask
from medic.model.signal import Resource

_POINTS = 120
_MAX_IDS = 60
_MAX_IDS_LENGTH = 1400
"""`one_of` takes 100 values, but a filter's length is limited too, and an id may be a long word."""


class QueryError(TemporaryError):
    """Monitoring is up, but could not answer this query in full. It may or may not do so later."""


class SeriesPage(NamedTuple):
    series: list[Series]
    """A page holds a fixed number of points, so its last series may continue on the next one."""
    token: str
    fault: str
    """The reason why Monitoring may have left out some series, or an empty string."""


class Monitoring:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def series(self, resource: Resource, query: MetricQuery, now: datetime) -> list[Json]:
        """Returns the series of one resource, which must have the id that its metrics use."""
        monitored = monitored_as(resource.kind)
        labels = {monitored.id_label: resource.id}
        if monitored.is_id_regional:
            labels[monitored.location_label] = str(resource.location)
        wanted = [f"resource.labels.{key}={json.dumps(value)}" for key, value in labels.items()]
        return self.matching(resource.project, resource.kind, query, now, wanted)

    @reads("monitoring.timeSeries.list")
    def matching(
        self, project: str, kind: Kind, query: MetricQuery, now: datetime, conditions: Iterable[str]
    ) -> list[Json]:
        request = _request(project, monitored_as(kind), query, now, conditions)
        with _query_errors():
            pages = list(self._clients.monitoring().list_time_series(request, **ONCE).pages)
        if errors := [error.message for page in pages for error in page.execution_errors]:
            # The missing points would look like a time without any activity.
            raise QueryError(f"Monitoring answered only in part. {mask(errors[0])}")
        return [rest_json(series) for page in pages for series in page.time_series]

    @reads("monitoring.timeSeries.list")
    def page(
        self, area: Resource, query: MetricQuery, now: datetime, ids: Sequence[str], token: str
    ) -> SeriesPage:
        """Returns one page of series for all resources of the kind and region of `area`.

        With `ids`, only those resources are read. They must be one of the `id_groups`.
        """
        monitored = monitored_as(area.kind)
        where = json.dumps(area.location)
        if monitored.location_label == "zone":
            where = f'starts_with("{area.location}-")'
        label_filters = [f"resource.labels.{monitored.location_label}={where}"]
        if ids:
            label_filters.append(f"resource.labels.{monitored.id_label}=one_of({_listed(ids)})")
        request = _request(area.project, monitored, query, now, label_filters)
        request["page_token"] = token
        with _query_errors():
            reply = next(iter(self._clients.monitoring().list_time_series(request, **ONCE).pages))
        proto = type(reply).pb(reply)
        errors = (each.message or f"Error code {each.code}." for each in proto.execution_errors)
        series = packed(proto.time_series, query.period or timedelta(minutes=1))
        return SeriesPage(series, proto.next_page_token, mask(next(errors, "")))


def id_groups(ids: Iterable[str]) -> list[list[str]]:
    """Splits the ids into groups that each fit in one filter."""
    groups: list[list[str]] = []
    for id in ids:
        last = groups[-1] if groups else []
        if 0 < len(last) < _MAX_IDS and len(_listed([*last, id])) <= _MAX_IDS_LENGTH:
            last.append(id)
        else:
            groups.append([id])
    return groups


def _listed(ids: Sequence[str]) -> str:
    return ",".join(map(json.dumps, ids))


def monitored_as(kind: Kind) -> Monitored:
    """Returns how Monitoring names the kind. It treats every kind of job as a CustomJob."""
    monitored = (Kind.JOB if kind.runs else kind).facts.monitored
    assert monitored, f"Monitoring has no metrics for {kind.noun}s"
    return monitored


def peaks(metric: str, window: timedelta) -> MetricQuery:
    """Returns a query for each replica's highest values. A long job has long periods."""
    period = timedelta(minutes=max(1, window // timedelta(minutes=_POINTS)))
    return MetricQuery(metric, window, period, "ALIGN_MAX")


@contextmanager
def _query_errors() -> Iterator[None]:
    from google.api_core.exceptions import InternalServerError, MethodNotImplemented

    try:
        yield
    except (InternalServerError, MethodNotImplemented) as error:
        raise QueryError(f"Monitoring could not answer. {mask(error.message)}") from error


def _request(
    project: str, monitored: Monitored, query: MetricQuery, now: datetime, conditions: Iterable[str]
) -> Json:
    wanted = [
        f'metric.type="{query.metric}"',
        f'resource.type="{monitored.type}"',
        *(f"metric.labels.{key}={json.dumps(value)}" for key, value in query.only),
        *conditions,
    ]
    aggregation: Json = {}
    if query.period:
        aggregation = {"alignment_period": query.period, "per_series_aligner": query.aligner}
    if query.reducer:
        aggregation["cross_series_reducer"] = query.reducer
        aggregation["group_by_fields"] = [
            *([] if query.is_total else [f"resource.labels.{monitored.id_label}"]),
            f"resource.labels.{monitored.location_label}",
            *(f"metric.labels.{label}" for label in query.keep),
        ]
    return {
        "name": f"projects/{project}",
        "filter": " AND ".join(wanted),
        "interval": {"start_time": now - query.window, "end_time": now},
        **({"aggregation": aggregation} if aggregation else {}),
    }
