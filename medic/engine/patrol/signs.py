"""Finds the resources that may be in trouble, so that only their metrics are read in full."""

import logging
from collections.abc import Sequence

from medic.cloud.monitoring import QueryError
from medic.diagnosis.rules import Rules
from medic.diagnosis.signs import Bound, Sign
from medic.engine.patrol.bulk_metrics import BulkMetrics, ByResource
from medic.errors import PermanentError
from medic.model.evidence import Evidence, MetricQuery
from medic.model.signal import Resource
from medic.model.thresholds import Thresholds

logger = logging.getLogger(__name__)


def suspects(
    bulk: BulkMetrics, rules: Rules, thresholds: Thresholds, listed: ByResource
) -> set[Resource]:
    """Returns those that show a sign of trouble, or for which a sign could not be read."""
    found: set[Resource] = set()
    absent = [set(rules.not_reported(each)) for each in listed.values()]
    reported = [
        query
        for query in rules.queries(thresholds, long=False)
        if any(query.metric not in each for each in absent)
    ]
    for sign in rules.signs:
        queries = sign.queries(reported)
        if not queries or (sign.bound and _rules_out(bulk, sign.bound, queries, thresholds)):
            continue
        rest = {key: each for key, each in listed.items() if key not in found}
        try:
            measured = bulk.measured(rest, queries)
        except QueryError:  # Only the other queries can show whether Monitoring is down.
            return set(listed)
        found |= {key for key, each in measured.items() if each.unread or _shows(sign, each)}
    return found


def _rules_out(
    bulk: BulkMetrics, bound: Bound, queries: Sequence[MetricQuery], thresholds: Thresholds
) -> bool:
    try:
        series = [each for query in queries for each in bulk.of_region(bound.of(query))]
    except (PermanentError, QueryError):
        return False
    return not bound.shows(series, thresholds)


def _shows(sign: Sign, evidence: Evidence) -> bool:
    try:
        return bool(sign.shows(evidence))
    except Exception:  # A bug must not block the rest of the list.
        logger.exception("cannot check %s", (evidence.resource or {}).get("name"))
        return True
