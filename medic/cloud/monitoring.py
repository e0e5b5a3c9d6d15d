"""Cloud Monitoring: one resource's series as REST JSON, or a whole region's, packed."""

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
from medic.model.masking import mask
from medic.model.signal import Kind, Resource

_POINTS = 120
_MOST_NAMED = 60
_LONGEST_NAMES = 1400
"""`one_of` takes 100 values, but a filter's length is limited too, and an id may be a long word."""


class QueryError(TemporaryError):
    """Monitoring is up, but could not answer this query in full. It may or may not do so later."""


class Monitored(NamedTuple):
    """How Monitoring names one kind of resource."""

    type: str
    id_label: str
    location_label: str


MONITORED = {
    Kind.JOB: Monitored("cloudml_job", "job_id", "region"),
    Kind.ENDPOINT: Monitored("aiplatform.googleapis.com/Endpoint", "endpoint_id", "location"),
    Kind.NOTEBOOK: Monitored("gce_instance", "instance_id", "zone"),
}


class SeriesPage(NamedTuple):
    series: list[Series]
    """A page is so many points, so the last series may go on, with older points, in the next."""
    token: str
    fault: str
    """Why Monitoring may have left some out."""


class Monitoring:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def series(self, resource: Resource, reading: MetricQuery, now: datetime) -> list[Json]:
        """Of one resource. A notebook's id must be its VM's number."""
        kind = Kind.JOB if resource.kind.runs else resource.kind
        monitored = MONITORED[kind]
        labels = {monitored.id_label: resource.id}
        if kind is Kind.ENDPOINT:  # Its id can be a word, which another region may have too.
            labels[monitored.location_label] = str(resource.location)
        which = [f"resource.labels.{key}={json.dumps(value)}" for key, value in labels.items()]
        return self.matching(resource.project, kind, reading, now, which)

    def job_peaks(self, job: Resource, metric: str, start: datetime, end: datetime) -> list[Json]:
        return self.series(job, peaks(metric, end - start), end)

    @reads("monitoring.timeSeries.list")
    def matching(
        self,
        project: str,
        kind: Kind,
        reading: MetricQuery,
        now: datetime,
        conditions: Iterable[str],
    ) -> list[Json]:
        request = _request(project, MONITORED[kind], reading, now, conditions)
        with _query_errors():
            pages = list(self._clients.monitoring().list_time_series(request, **ONCE).pages)
        if faults := [error.message for page in pages for error in page.execution_errors]:
            # What it has left out would pass for silence.
            raise QueryError(f"Monitoring answered only in part. {mask(faults[0])}")
        return [rest_json(series) for page in pages for series in page.time_series]

    @reads("monitoring.timeSeries.list")
    def page(
        self, place: Resource, reading: MetricQuery, now: datetime, ids: Sequence[str], token: str
    ) -> SeriesPage:
        """Of all of one kind in the region of `place`. A few `ids` narrow it to those."""
        monitored = MONITORED[place.kind]
        where = json.dumps(place.location)
        if place.kind is Kind.NOTEBOOK:
            where = f'starts_with("{place.location}-")'
        which = [f"resource.labels.{monitored.location_label}={where}"]
        named = ",".join(map(json.dumps, ids))
        if 0 < len(ids) <= _MOST_NAMED and len(named) <= _LONGEST_NAMES:
            which.append(f"resource.labels.{monitored.id_label}=one_of({named})")
        request = _request(place.project, monitored, reading, now, which) | {"page_token": token}
        with _query_errors():
            reply = next(iter(self._clients.monitoring().list_time_series(request, **ONCE).pages))
        bare = type(reply).pb(reply)
        faults = (each.message or f"Error code {each.code}." for each in bare.execution_errors)
        series = packed(bare.time_series, reading.period or timedelta(minutes=1))
        return SeriesPage(series, bare.next_page_token, mask(next(faults, "")))


def peaks(metric: str, window: timedelta) -> MetricQuery:
    """Each replica's gauge, thinned for a long job to the highest value of each period."""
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
    project: str,
    monitored: Monitored,
    reading: MetricQuery,
    now: datetime,
    conditions: Iterable[str],
) -> Json:
    wanted = [
        f'metric.type="{reading.metric}"',
        f'resource.type="{monitored.type}"',
        *(f"metric.labels.{key}={json.dumps(value)}" for key, value in reading.only),
        *conditions,
    ]
    aggregation: Json = {}
    if reading.period:
        aggregation = {"alignment_period": reading.period, "per_series_aligner": reading.aligner}
    if reading.reducer:
        aggregation["cross_series_reducer"] = reading.reducer
        aggregation["group_by_fields"] = [
            f"resource.labels.{monitored.id_label}",
            f"resource.labels.{monitored.location_label}",
            *(f"metric.labels.{label}" for label in reading.keep),
        ]
    return {
        "name": f"projects/{project}",
        "filter": " AND ".join(wanted),
        "interval": {"start_time": now - reading.window, "end_time": now},
        **({"aggregation": aggregation} if aggregation else {}),
    }
