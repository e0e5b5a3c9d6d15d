"""Diagnoses an endpoint from its metrics. Missing data is never treated as zero.

`traffic` holds the recent metrics by the minute, for the rules in `failures`, `starts`, `memory`,
`slowness` and `checks`. `usage` holds the metrics of several days, for the rules in `waste`.
"""

from medic.diagnosis.serving.checks import (
    has_classes,
    has_recovered,
    health,
    lacking_to_scale_down,
    min_replicas_needed,
    overload_reason,
)
from medic.diagnosis.serving.metrics import RESPONSES, queries_for
from medic.diagnosis.serving.rules import diagnose_endpoint, diagnose_serving
from medic.diagnosis.serving.summary import summarize
from medic.diagnosis.serving.traffic import traffic_by_model

__all__ = [
    "RESPONSES",
    "diagnose_endpoint",
    "diagnose_serving",
    "has_classes",
    "has_recovered",
    "health",
    "lacking_to_scale_down",
    "min_replicas_needed",
    "overload_reason",
    "queries_for",
    "summarize",
    "traffic_by_model",
]
