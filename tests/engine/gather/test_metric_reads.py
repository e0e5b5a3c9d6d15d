"""Which of an endpoint's metrics each step asks Monitoring for."""

import re
from collections import Counter

from tests.support.steps import run_until


def asked(team):
    """Counts the queries for each metric since the last call."""
    filters = [each.filter for each in team.calls("ListTimeSeries")]
    team.box.calls.clear()
    return Counter(re.findall(r'prediction/online/([\w/]+)"', " ".join(filters)))


def test_a_public_endpoint_on_cpus_is_not_asked_for_private_or_gpu_metrics(team, troubles):
    team.deploy()
    team.until("proposed")
    metrics = asked(team)
    assert "memory/bytes_used" in metrics
    assert not [each for each in metrics if each.startswith(("private/", "accelerator/"))]


def test_a_calm_scale_down_is_measured_every_minute_by_three_metrics(team, troubles):
    """Monitoring may deliver several minutes at once, so any read may be the one to show harm."""
    troubles.high_floor()
    team.click()
    run_until(team, lambda incident: incident.attempt.ready_at, every=1)
    team.box.tick(4)
    asked(team)
    team.box.tick(6)
    assert len(team.calls("GetEndpoint")) == 6
    assert asked(team) == {"response_count": 6, "cpu/utilization": 6, "prediction_latencies": 6}
