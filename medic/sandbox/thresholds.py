"""An alert policy that compares each series of one gauge with a threshold."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from medic.sandbox.descriptors import DESCRIPTORS
from medic.sandbox.pubsub import PubSub
from medic.sandbox.world import MINUTE, Json, Process, World, whole_minute

_RESOURCE_NAMES = {"cloudml_job": "Cloud ML Job", "gce_instance": "VM Instance"}


@dataclass(frozen=True, eq=False)
class Probe:
    """One series that a policy watches."""

    resource: Mapping[str, str]
    labels: Mapping[str, str]
    value_at: Callable[[datetime], float | None]
    user_labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Threshold:
    number: int
    policy: str
    metric: str
    metric_name: str
    value: float
    above: bool
    minutes: int


class ThresholdPolicy:
    """A threshold alert policy.

    An incident whose data stops stays open, as Monitoring's do for days.
    """

    def __init__(self, world: World, pubsub: PubSub, threshold: Threshold) -> None:
        self._world = world
        self._pubsub = pubsub
        self._threshold = threshold
        self._descriptor = DESCRIPTORS[threshold.metric]
        self._minutes_past: Counter[Probe] = Counter()
        self._open: dict[Probe, Json] = {}

    def watch(self, probes: Callable[[], Iterable[Probe]]) -> Process:
        yield whole_minute(self._world.now) - self._world.now
        while True:
            for probe in probes():
                self._observe(probe, probe.value_at(self._world.now - self._descriptor.delay))
            yield MINUTE

    def _observe(self, probe: Probe, value: float | None) -> None:
        threshold, now = self._threshold, int(self._world.now.timestamp())
        if value is None:
            del self._minutes_past[probe]
        elif value > threshold.value if threshold.above else value < threshold.value:
            self._minutes_past[probe] += 1
            if self._minutes_past[probe] >= threshold.minutes and probe not in self._open:
                incident = {"incident_id": f"0.{int(self._world.new_id()):x}", "started_at": now}
                self._open[probe] = incident
                self._notify(probe, incident | {"state": "open", "ended_at": None}, value)
        else:
            del self._minutes_past[probe]
            if opened := self._open.pop(probe, None):
                self._notify(probe, opened | {"state": "closed", "ended_at": now}, value)

    def _notify(self, probe: Probe, incident: Json, value: float) -> None:
        project, threshold = self._world.project, self._threshold
        kind = self._descriptor.resource_type
        labels = ", ".join(f"{key}={each}" for key, each in probe.resource.items())
        resource_name = f"{project} {_RESOURCE_NAMES[kind]} labels {{{labels}}}"
        side = "above" if value > threshold.value else "below"
        condition = self._condition(probe)
        details = {
            "scoping_project_id": project,
            "scoping_project_number": int(self._world.project_number),
            "url": "https://console.cloud.google.com/monitoring/alerting/incidents/"
            f"{incident['incident_id']}?project={project}",
            "summary": f"{threshold.metric_name} for {resource_name} is {side} the threshold of "
            f"{threshold.value:.3f} with a value of {value:.3f}.",
            "severity": "Warning",
            "observed_value": f"{value:.3f}",
            "threshold_value": f"{threshold.value:g}",
            "resource": {"type": kind, "labels": probe.resource},
            "resource_id": probe.resource.get("instance_id", ""),
            "resource_name": resource_name,
            "resource_type_display_name": _RESOURCE_NAMES[kind],
            "metric": {
                "type": threshold.metric,
                "displayName": threshold.metric_name,
                "labels": probe.labels,
            },
            "metadata": {"system_labels": {}, "user_labels": probe.user_labels},
            "policy_name": threshold.policy,
            "condition_name": condition["displayName"],
            "condition": condition,
        }
        notification = {"version": "1.2", "incident": incident | details}
        self._pubsub.publish(self._pubsub.alert_topic, json.dumps(notification).encode())

    def _condition(self, probe: Probe) -> Json:
        threshold = self._threshold
        terms = {
            "resource.type": self._descriptor.resource_type,
            "metric.type": threshold.metric,
            **{f'metadata.user_labels."{key}"': each for key, each in probe.user_labels.items()},
        }
        side = "above" if threshold.above else "below"
        return {
            "name": f"projects/{self._world.project}/alertPolicies/{threshold.number}/conditions/1",
            "displayName": f"{threshold.metric_name} {side} {threshold.value:g}",
            "conditionThreshold": {
                "filter": " AND ".join(f'{key} = "{each}"' for key, each in terms.items()),
                "comparison": "COMPARISON_GT" if threshold.above else "COMPARISON_LT",
                "thresholdValue": threshold.value,
                "duration": f"{threshold.minutes * 60}s",
                "trigger": {"count": 1},
            },
        }
