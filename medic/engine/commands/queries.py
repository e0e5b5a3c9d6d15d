"""An example of each list filter and metric query that the bot sends, so that all can be tested."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from medic import savings
from medic.cloud import filters
from medic.cloud.monitoring import peaks
from medic.diagnosis.metrics import queries_for
from medic.diagnosis.runs import MEMORY
from medic.diagnosis.serving.metrics import fallback_queries
from medic.engine.gather.metrics import VM_METRICS, vm_query
from medic.engine.gather.related_jobs import OLDER_BY, created_before
from medic.engine.gather.writers import writer_filters
from medic.engine.patrol.bulk_metrics import all_vms_query
from medic.engine.patrol.checks import recent_jobs_filter
from medic.engine.patrol.failures import ended_since, failure_fields
from medic.engine.patrol.schedule import KINDS
from medic.model.evidence import MetricQuery
from medic.model.patrol import CheckType
from medic.model.signal import WORKLOADS, Kind
from medic.model.thresholds import Thresholds
from medic.workloads.jobs import INCIDENT_LABEL, retry_labels
from medic.workloads.pipelines import BILLING_LABEL

_RERUN_KINDS = (Kind.JOB, Kind.BATCH, Kind.PIPELINE)
_INCIDENT = "0123456789abcdef-1"


class ListQuery(NamedTuple):
    """The arguments of `Inventory.page`."""

    purpose: str
    kind: Kind
    conditions: Sequence[filters.Condition] = ()
    fields: Sequence[str] = ()


def list_queries(now: datetime) -> Iterator[ListQuery]:
    for kind in KINDS[CheckType.FAILURES]:
        yield ListQuery("those that failed", kind, ended_since(kind, now), failure_fields(kind))
    for kind in KINDS[CheckType.RECENT]:
        yield ListQuery("those that are running", kind, [filters.IS_RUNNING] * kind.runs)
    yield ListQuery("the recent ones", Kind.JOB, [recent_jobs_filter(now)])
    for kind in _RERUN_KINDS:
        yield ListQuery(
            "the bot's own rerun", kind, filters.with_labels(retry_labels(_INCIDENT, 1))
        )
    for kind in _RERUN_KINDS:
        yield ListQuery("the parts of one run", kind, filters.with_labels({BILLING_LABEL: "1"}))
    for kind in OLDER_BY:
        yield ListQuery("the parent of a job", kind, created_before(kind, now))
    since = filters.created(">=", now)
    for kind in (Kind.JOB, Kind.BATCH):
        by_hand = filters.label_absent_or(INCIDENT_LABEL, [_INCIDENT])
        yield ListQuery("those that people have submitted again", kind, [since, by_hand])
    yield ListQuery("the newer runs", Kind.PIPELINE, [since, filters.of_pipeline("training")])
    for kind in _RERUN_KINDS:
        also = [filters.of_pipeline("training")] * (kind is Kind.PIPELINE)
        for conditions in writer_filters(kind, now):
            yield ListQuery("those that write where a rerun would", kind, [*conditions, *also])


def metric_queries(thresholds: Thresholds) -> list[tuple[Kind, MetricQuery]]:
    """Returns the metric queries.

    `Monitoring.series` sends a query for one resource, and `Monitoring.page` for a whole region.
    """
    rule_queries = [
        (kind, query)
        for kind in KINDS[CheckType.LONG]
        for long in (False, True)
        for query in queries_for(WORKLOADS[kind], thresholds, long=long)
    ]
    return [
        *rule_queries,
        *((Kind.ENDPOINT, query) for query in savings.HOURLY_QUERIES),
        *((kind, other) for kind, query in rule_queries for other in fallback_queries(query)),
        *(
            (Kind.NOTEBOOK, query)
            for metric in VM_METRICS
            for query in (vm_query(metric), vm_query(metric, "notebook"), all_vms_query(metric))
        ),
        (Kind.JOB, peaks(MEMORY, timedelta(hours=1))),
    ]
