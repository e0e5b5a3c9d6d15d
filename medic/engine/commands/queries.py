"""An example of each list filter and metric query that the bot sends, so that all can be tested."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from medic.cloud import filters
from medic.diagnosis.rules import rules_for
from medic.engine.gather.adapter import adapter_for
from medic.engine.gather.related_jobs import OLDER_BY, created_before
from medic.engine.gather.writers import writer_filters
from medic.engine.patrol.checks import current_filter, recent_jobs_filter
from medic.engine.patrol.failures import (
    ended_since,
    failed_and_created,
    failure_fields,
    new_or_unfinished,
)
from medic.engine.patrol.schedule import CHECKED
from medic.model.evidence import MetricQuery
from medic.model.kinds import KINDS, Kind
from medic.model.limits import HOUR
from medic.model.patrol import CheckType
from medic.model.thresholds import Thresholds
from medic.workloads.jobs import INCIDENT_LABEL, retry_labels
from medic.workloads.pipelines import BILLING_LABEL

_RERUN_KINDS = [kind for kind in KINDS if kind.facts.can_rerun]
_INCIDENT = "0123456789abcdef-1"


class ListQuery(NamedTuple):
    """The arguments of `Inventory.page`."""

    purpose: str
    kind: Kind
    conditions: Sequence[filters.Condition] = ()
    fields: Sequence[str] = ()


def list_queries(now: datetime) -> Iterator[ListQuery]:
    for kind in CHECKED[CheckType.FAILURES]:
        fields = failure_fields(kind)
        yield ListQuery("those that failed", kind, ended_since(kind, now), fields)
        if kind is not Kind.PIPELINE:
            yield ListQuery(
                "the new or unfinished ones", kind, new_or_unfinished(kind, now), fields
            )
            earlier = failed_and_created(kind, now - HOUR, now)
            yield ListQuery("the older ones that failed", kind, earlier, fields)
    for kind in CHECKED[CheckType.RECENT]:
        yield ListQuery("those that are running", kind, current_filter(kind))
    yield ListQuery("those that use up a budget", Kind.JOB, [filters.IS_RUNNING])
    yield ListQuery("the recent ones", Kind.JOB, [recent_jobs_filter(now)])
    own_labels = filters.with_labels(retry_labels(_INCIDENT, 1))
    for kind in _RERUN_KINDS:
        yield ListQuery("the bot's own rerun", kind, own_labels)
    for kind in _RERUN_KINDS:
        yield ListQuery("the parts of one run", kind, filters.with_labels({BILLING_LABEL: "1"}))
    for kind in OLDER_BY:
        yield ListQuery("the parent of a job", kind, created_before(kind, now))
    since = filters.created(">=", now)
    for kind in CHECKED[CheckType.FAILURES]:
        yield ListQuery("those that came after a failure", kind, [since])
    for kind in (Kind.JOB, Kind.BATCH):
        by_hand = filters.label_absent_or(INCIDENT_LABEL, [_INCIDENT])
        yield ListQuery("those that people have submitted again", kind, [since, by_hand])
    yield ListQuery("the newer runs", Kind.PIPELINE, [since, filters.of_pipeline("training")])
    for kind in _RERUN_KINDS:
        also = [filters.of_pipeline("training")] * (kind is Kind.PIPELINE)
        for conditions in writer_filters(kind, now):
            yield ListQuery("those that write where a rerun would", kind, [*conditions, *also])


def metric_queries(thresholds: Thresholds) -> list[tuple[Kind, MetricQuery]]:
    """`Monitoring.series` sends these for one resource, and `Monitoring.page` for a region."""
    found: list[tuple[Kind, MetricQuery]] = []
    for kind in CHECKED[CheckType.LONG]:
        rules, adapter = rules_for(kind.workload), adapter_for(kind)
        own = [*rules.queries(thresholds, long=False), *rules.queries(thresholds, long=True)]
        fallbacks = [other for query in own for other in rules.fallback_queries(query)]
        signs: list[MetricQuery] = []
        for sign in rules.signs:
            some = sign.queries(rules.queries(thresholds, long=False))
            signs += *some, *(sign.bound.of(query) for query in some if sign.bound)
        queries = *own, *fallbacks, *signs, *adapter.hourly_queries, *adapter.other_queries
        found += ((kind, query) for query in queries)
    return found
