"""What an endpoint's metrics say of it. No data is not zero.

metrics → traffic (by the minute) → failures, starts, memory, slowness; health
        → usage (over days) → waste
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
