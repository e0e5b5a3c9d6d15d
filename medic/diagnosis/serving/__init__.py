"""Diagnoses an endpoint from its metrics. Missing data is never treated as zero.

`traffic` holds the recent metrics by the minute, for the rules in `failures`, `starts`, `memory`,
`slowness` and `checks`. `usage` holds the metrics of several days, for the rules in `waste`.
"""

from collections.abc import Iterator

from medic.diagnosis.rules import Rules
from medic.diagnosis.serving import charts, saved_files
from medic.diagnosis.serving.checks import (
    fewest_minutes,
    has_classes,
    has_recovered,
    health,
    lacking_to_scale_down,
    metrics_to_check,
    min_replicas_needed,
    overload_reason,
)
from medic.diagnosis.serving.metrics import (
    RESPONSES,
    fallback_queries,
    needed_for,
    not_reported,
    queries_for,
)
from medic.diagnosis.serving.rules import diagnose_endpoint, diagnose_serving
from medic.diagnosis.serving.signs import SIGNS
from medic.diagnosis.serving.summary import summarize
from medic.diagnosis.serving.traffic import traffic_by_model
from medic.model.base import Json
from medic.model.diagnosis import Cause
from medic.model.evidence import Evidence
from medic.model.survey import Charge
from medic.workloads.endpoints import deployments
from medic.workloads.machines import Catalogue

__all__ = [
    "RESPONSES",
    "RULES",
    "diagnose_serving",
    "fewest_minutes",
    "has_classes",
    "has_recovered",
    "health",
    "lacking_to_scale_down",
    "metrics_to_check",
    "min_replicas_needed",
    "overload_reason",
    "queries_for",
    "traffic_by_model",
]


def _needed(evidence: Evidence, cause: Cause, deployed_model: str | None) -> Iterator[str]:
    for model in deployments(evidence.resource or {}).values():
        if deployed_model in (None, model.id):
            yield from needed_for(cause, model)


def _charges(endpoint: Json, prices: Catalogue) -> Iterator[Charge]:
    """Yields each model's charge for its running replicas. A model scaled to zero has none."""
    for id, deployment in deployments(endpoint).items():
        price = prices.usd_per_hour(deployment.machine_spec, "prediction")
        replicas = deployment.available or deployment.replicas.min
        if replicas or deployment.resources != "dedicated":
            yield Charge(price and price * replicas, deployment.is_spot, id)


RULES = Rules(
    diagnose=diagnose_endpoint,
    diagnose_metrics=diagnose_serving,
    queries=queries_for,
    signs=SIGNS,
    fallback_queries=fallback_queries,
    not_reported=lambda evidence: not_reported(evidence.resource or {}),
    needed=_needed,
    same_fix={Cause.COLD_START: Cause.SERVING_OVERLOAD},
    summarize=summarize,
    charted=charts.CAUSES,
    panels=charts.panels,
    plotted=charts.plotted,
    charges=_charges,
    own_fields=("deployedModels", "trafficSplit"),
    saved_types=saved_files.TYPES,
)
