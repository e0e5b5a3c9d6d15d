"""Diagnoses an endpoint from its metrics. Missing data is never treated as zero.

`traffic` holds the recent metrics by the minute, for the rules in `failures`, `starts`, `memory`,
`slowness` and `checks`. `usage` holds the metrics of several days, for the rules in `waste`.
"""

from medic.diagnosis.serving.checks import (
    floor_needed,
    has_classes,
    has_recovered,
    health,
    lacking_to_cut,
    overload_reason,
)
from medic.diagnosis.serving.metrics import RESPONSES, readings
from medic.diagnosis.serving.rules import diagnose_endpoint, diagnose_serving
from medic.diagnosis.serving.summary import account
from medic.diagnosis.serving.traffic import survey

__all__ = [
    "RESPONSES",
    "account",
    "diagnose_endpoint",
    "diagnose_serving",
    "floor_needed",
    "has_classes",
    "has_recovered",
    "health",
    "lacking_to_cut",
    "overload_reason",
    "readings",
    "survey",
]
