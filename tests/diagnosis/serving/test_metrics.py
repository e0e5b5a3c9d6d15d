"""The readings, through Google's client and the sandbox's aggregation, to a diagnosis."""

from datetime import timedelta

import pytest

from medic.diagnosis.series import series_of
from medic.diagnosis.serving import diagnose_serving, queries_for
from medic.model import Evidence, Workload
from medic.model.signal import Resource
from medic.model.thresholds import Thresholds
from medic.sandbox import ModelNeeds, Traffic

HOUR, WEEK = timedelta(hours=1), timedelta(days=8)


@pytest.mark.parametrize(
    ("age", "deployment", "cause"),
    [
        (HOUR, {}, None),
        (HOUR, {"traffic": Traffic(3000)}, "serving_overload"),
        (HOUR, {"needs": ModelNeeds(model_ms=9000), "traffic": Traffic(100)}, "serving_timeout"),
        (HOUR, {"needs": ModelNeeds(ram_gb=13, busy_ram_gb=6)}, "host_oom"),
        (WEEK, {}, None),
        (WEEK, {"traffic": Traffic(0), "reports_when_idle": False}, "idle"),
        (WEEK, {"min_replicas": 8, "max_replicas": 8}, "oversized"),
    ],
)
def test_the_readings_are_enough_for_the_rules(team, age, deployment, cause):
    box = team.box
    name = box.endpoints.deploy("us-central1", "ranker", age=age, **deployment)
    resource = Resource(kind="endpoint", project=box.project, id="").sibling(name)
    asked, monitoring = queries_for(Thresholds(), long=age == WEEK), team.bot.context.monitoring
    found = diagnose_serving(
        Evidence(
            workload=Workload.ENDPOINT,
            resource=box.endpoints.get(name),
            metrics=[
                series_of(s) for each in asked for s in monitoring.series(resource, each, box.now)
            ],
            asked=asked,
            now=box.now,
        )
    )
    assert (found and found.cause) == cause
