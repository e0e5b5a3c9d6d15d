"""Reads a project's alert policies and notification channels, and the metrics about the bot."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from medic.cloud.installed import listed
from medic.cloud.rest import Rest
from medic.model.base import instant

_API = "monitoring/v3"


class Policy(NamedTuple):
    title: str
    is_enabled: bool
    channels: frozenset[str]
    """The ids of its notification channels."""
    invalid: str
    """The reason why Monitoring does not evaluate the policy, or an empty string."""


class NotificationChannel(NamedTuple):
    id: str
    is_working: bool
    topic: str
    user_labels: Mapping[str, str]


class CountPoint(NamedTuple):
    at: datetime
    value: int


class InstalledAlerts:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest

    def policies(self, project: str) -> list[Policy]:
        path, needs = f"projects/{project}/alertPolicies", "monitoring.alertPolicies.list"
        return [
            Policy(
                each.get("displayName", ""),
                bool(each.get("enabled")),
                frozenset(map(_id, each.get("notificationChannels", ()))),
                each.get("validity", {}).get("message", ""),
            )
            for each in listed(self._rest, _API, path, needs)
        ]

    def channels(self, project: str) -> list[NotificationChannel]:
        path = f"projects/{project}/notificationChannels"
        return [
            NotificationChannel(
                _id(each["name"]),
                bool(each.get("enabled")) and each.get("verificationStatus") != "UNVERIFIED",
                each.get("labels", {}).get("topic", ""),
                each.get("userLabels", {}),
            )
            for each in listed(self._rest, _API, path, "monitoring.notificationChannels.list")
        ]

    def points(
        self, project: str, metric: str, now: datetime, span: timedelta, **resource: str
    ) -> list[CountPoint]:
        """Returns the points of an integer metric, oldest first. `resource` has labels to match."""
        labels = (f"resource.labels.{key}={json.dumps(value)}" for key, value in resource.items())
        query = {
            "filter": " AND ".join([f"metric.type={json.dumps(metric)}", *labels]),
            "interval.startTime": (now - span).isoformat(),
            "interval.endTime": now.isoformat(),
        }
        path, needs = f"projects/{project}/timeSeries", "monitoring.timeSeries.list"
        return sorted(
            CountPoint(
                instant(point["interval"]["endTime"]), int(point["value"].get("int64Value", 0))
            )
            for series in listed(self._rest, _API, path, needs, query)
            for point in series.get("points", ())
        )


def _id(name: str) -> str:
    """Returns only the id, because a full name may have the project's id or its number."""
    return name.rpartition("/")[2]
