"""The alert policies on an endpoint's share of errors and on its latency."""

import json
from collections.abc import Callable, Mapping
from typing import NamedTuple

from medic.sandbox.descriptors import ENDPOINT, ONLINE, RESOURCE_LABELS
from medic.sandbox.distributions import Distribution
from medic.sandbox.meter import latencies
from medic.sandbox.pubsub import PubSub
from medic.sandbox.serving import ServedMinute
from medic.sandbox.world import Json, World

MINUTES_OVER = 2


class Condition(NamedTuple):
    number: int
    policy: str
    name: str
    metric: str
    metric_name: str
    threshold: float
    query: Json
    measure: Callable[[list[ServedMinute], bool], float]
    """Computes the value from a minute's outcomes.

    The flag says that codes come only as classes.
    """


def _selecting(metric: str) -> str:
    return f'resource.type = "{ENDPOINT}" AND metric.type = "{ONLINE}{metric}"'


def _share_of(prefix: str, matching: str, number: int, policy: str) -> Condition:
    def measure(outcomes: list[ServedMinute], by_class: bool) -> float:
        requests, counted = (
            sum(each.requests for each in outcomes),
            prefix[0] if by_class else prefix,
        )
        return sum(each.requests * each.share(counted) for each in outcomes) / (requests or 1)

    responses = _selecting("response_count")
    query = {
        "filter": f"{responses} AND metric.labels.response_code = {matching}",
        "denominatorFilter": responses,
    }
    name = f"{prefix:x<3} share above 5%"
    return Condition(number, policy, name, "response_count", "Response count", 0.05, query, measure)


SERVER_ERRORS = _share_of("5", 'starts_with("5")', 1, "Endpoint errors")
THROTTLING = _share_of("429", 'one_of("429", "4xx")', 2, "Endpoint throttling")


def latency_above(milliseconds: float) -> Condition:
    def measure(outcomes: list[ServedMinute], _: bool) -> float:
        parts = [(part, 1) for each in outcomes if (part := latencies(each, "total"))]
        return Distribution.merged(parts).percentile(95) if parts else 0

    metric, name = "prediction_latencies", f"p95 latency above {milliseconds:g} ms"
    aggregation = {
        "alignmentPeriod": "60s",
        "perSeriesAligner": "ALIGN_DELTA",
        "crossSeriesReducer": "REDUCE_PERCENTILE_95",
        "groupByFields": [f"resource.label.{key}" for key in RESOURCE_LABELS[ENDPOINT]],
    }
    query = {
        "filter": f'{_selecting(metric)} AND metric.labels.latency_type = "total"',
        "aggregations": [aggregation],
    }
    return Condition(
        3, "Endpoint latency", name, metric, "Prediction latencies", milliseconds, query, measure
    )


class AlertPolicy:
    def __init__(
        self, world: World, pubsub: PubSub, resource: Mapping[str, str], condition: Condition
    ) -> None:
        self._condition = condition
        self._world = world
        self._pubsub = pubsub
        self._resource = resource
        self._minutes_over = 0
        self._open: Json | None = None

    def observe(self, outcomes: list[ServedMinute], by_class: bool) -> None:
        """Evaluates one minute of each deployed model, at the moment that Monitoring can see it."""
        now, value = int(self._world.now.timestamp()), self._condition.measure(outcomes, by_class)
        self._minutes_over = self._minutes_over + 1 if value > self._condition.threshold else 0
        if self._minutes_over == MINUTES_OVER:
            self._open = {"incident_id": f"0.{int(self._world.new_id()):x}", "started_at": now}
            self._notify(self._open | {"state": "open", "ended_at": None}, value)
        elif self._open and not self._minutes_over:
            self._notify(self._open | {"state": "closed", "ended_at": now}, value)
            self._open = None

    def _notify(self, incident: Json, value: float) -> None:
        project, condition = self._world.project, self._condition
        labels = ", ".join(f"{key}={value}" for key, value in self._resource.items())
        resource_name = f"{project} Vertex AI Endpoint labels {{{labels}}}"
        side = "above" if incident["state"] == "open" else "back below"
        details = {
            "scoping_project_id": project,
            "scoping_project_number": int(self._world.project_number),
            "url": "https://console.cloud.google.com/monitoring/alerting/incidents/"
            f"{incident['incident_id']}?project={project}",
            "summary": f"{condition.metric_name} for {resource_name} is {side} the threshold of "
            f"{condition.threshold:.3f} with a value of {value:.3f}.",
            "severity": "Error",
            "observed_value": f"{value:.3f}",
            "threshold_value": str(condition.threshold),
            "resource": {"type": ENDPOINT, "labels": self._resource},
            "resource_id": "",
            "resource_name": resource_name,
            "resource_type_display_name": "Vertex AI Endpoint",
            "metric": {
                "type": ONLINE + condition.metric,
                "displayName": condition.metric_name,
                "labels": {},
            },
            "metadata": {"system_labels": {}, "user_labels": {}},
            "policy_name": condition.policy,
            "condition_name": condition.name,
            "condition": {
                "name": f"projects/{project}/alertPolicies/{condition.number}/conditions/1",
                "displayName": condition.name,
                "conditionThreshold": {
                    **condition.query,
                    "comparison": "COMPARISON_GT",
                    "thresholdValue": condition.threshold,
                    "duration": f"{MINUTES_OVER * 60}s",
                    "trigger": {"count": 1},
                },
            },
        }
        notification = {"version": "1.2", "incident": incident | details}
        self._pubsub.publish(self._pubsub.alert_topic, json.dumps(notification).encode())
