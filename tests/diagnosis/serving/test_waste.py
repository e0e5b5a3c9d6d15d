from datetime import timedelta

import pytest

from medic.diagnosis.rules import diagnose
from medic.diagnosis.serving import diagnose_serving, queries_for
from medic.model.thresholds import Thresholds
from tests.support.serving import NOW, days, evidence, memory, metric, model, on, series

WEEK = days(7)
ASKED = queries_for(Thresholds(), long=True)
QUIET = series({}, cores=0.02, ages=WEEK)
REPLICAS = series({}, None, ages=WEEK)
A100 = on("a2-highgpu-1g", "NVIDIA_TESLA_A100", floor=1)


def aged(count):
    return model() | {"createTime": (NOW - timedelta(days=count)).isoformat()}


@pytest.mark.parametrize(
    ("seen", "confidence"),
    [
        pytest.param(evidence(QUIET, aged(30), asked=ASKED), "high", id="Monitoring had no points"),
        pytest.param(evidence(series({"200": 0}, 0.02, ages=WEEK)), "high", id="counts of zero"),
        pytest.param(evidence(REPLICAS, has_empty_reply=True), "medium", id="an empty reply"),
        pytest.param(evidence(QUIET), "low", id="only a CPU at rest"),
    ],
)
def test_a_week_without_requests_is_idle(seen, confidence):
    found = diagnose(seen)
    assert (found.cause, found.confidence, found.deployed_model) == ("idle", confidence, "1")


@pytest.mark.parametrize(
    "seen",
    [
        pytest.param(evidence([], aged(30)), id="no data"),
        pytest.param(evidence([], aged(30), has_empty_reply=True), id="only an empty reply"),
        pytest.param(evidence(REPLICAS, aged(30)), id="only replica counts"),
        pytest.param(evidence(series({}, 0.2, ages=WEEK)), id="only a lightly used CPU"),
        pytest.param(evidence(series({}, 0.02, ages=days(5))), id="five days of it"),
        pytest.param(evidence(series({}, 0.02, ages=[*days(1), *days(8)[-8:]])), id="a hole"),
        pytest.param(evidence(QUIET, aged(6), asked=ASKED), id="deployed six days ago"),
        pytest.param(evidence(QUIET, aged(30), asked=ASKED, gaps=["Denied."]), id="a failed read"),
        pytest.param(
            evidence([], aged(30), asked=queries_for(Thresholds(), long=False)), id="a quiet hour"
        ),
        pytest.param(evidence([*QUIET, metric("private/response_count", 1, [9000])]), id="a call"),
        pytest.param(evidence(series({}, 2.0, ages=WEEK), asked=ASKED), id="a busy CPU"),
        pytest.param(evidence(series({}, 0.02, 0.5, ages=WEEK), asked=ASKED), id="a busy GPU"),
        pytest.param(
            evidence(series({}, running=0, ages=WEEK), model(floor=0), asked=ASKED), id="at zero"
        ),
    ],
)
def test_look_alikes_are_not_idle(seen):
    assert diagnose_serving(seen) is None


@pytest.mark.parametrize(("share", "idle"), [(0, "1"), (1, None)])
def test_on_a_busy_endpoint_only_a_model_with_no_share_is_idle(share, idle):
    metrics = QUIET + series({"200": 900}, 2.0, id="2", ages=WEEK)
    split = {"trafficSplit": {"1": share, "2": 100 - share}}
    assert (
        diagnose(evidence(metrics, model(), model("2"), of_endpoint=split)).deployed_model == idle
    )


@pytest.mark.parametrize(
    ("floor", "cores", "ages", "codes", "cause"),
    [
        pytest.param(8, 0.2, WEEK, {}, "oversized", id="far above"),
        pytest.param(2, 0.2, WEEK, {}, "none", id="a spare for safety"),
        pytest.param(8, 2.0, WEEK, {}, "none", id="near its target"),
        pytest.param(8, 0.95, WEEK, {}, "none", id="one core is full"),
        pytest.param(8, 0.6, WEEK, {}, "none", id="one core may be all it can use"),
        pytest.param(8, lambda age: 3.0 if age == 1440 else 0.2, WEEK, {}, "none", id="one peak"),
        pytest.param(8, 0.2, days(1), {}, "none", id="a quiet day"),
        pytest.param(8, None, WEEK, {}, "none", id="no load data"),
        pytest.param(8, 0.2, WEEK, {"429": 90}, "none", id="requests fail"),
    ],
)
def test_a_floor_is_oversized_only_far_above_its_peak(floor, cores, ages, codes, cause):
    metrics = series({"200": 900} | codes, cores, running=floor, ages=ages)
    assert diagnose(evidence(metrics, model(floor=floor, ceiling=10))).cause == cause


def test_load_that_was_reduced_over_replicas_counts_for_each():
    metrics = series({"200": 900}, None, running=8, ages=WEEK)
    metrics.append(metric("cpu/utilization", 2.0, WEEK))
    assert diagnose(evidence(metrics, model(floor=8, ceiling=8))).cause == "none"


@pytest.mark.parametrize(
    ("duty", "gb", "name", "cause"),
    [
        pytest.param(0.05, 6, "", "oversized", id="barely used"),
        pytest.param(0.6, 6, "", "none", id="busy"),
        pytest.param(0.05, 26, "", "none", id="its memory is needed"),
        pytest.param(0.05, 36, "vllm", "oversized", id="its memory is only reserved"),
    ],
)
def test_a_large_gpu_is_oversized_if_it_is_barely_used(duty, gb, name, cause):
    metrics = series({"200": 900}, 0.4, duty, running=1, ages=WEEK) + memory(gb, WEEK, gpu=True)
    assert diagnose(evidence(metrics, A100 | {"displayName": name})).cause == cause


def test_light_load_without_request_counts_is_oversized_and_not_idle():
    floor = evidence(series({}, 0.15, running=8, ages=WEEK), model(floor=8, ceiling=8))
    gpu = evidence(series({}, None, 0.03, running=1, ages=WEEK) + memory(4, WEEK, gpu=True), A100)
    assert [diagnose(each).cause for each in (floor, gpu)] == ["oversized", "oversized"]


@pytest.mark.parametrize(("busy", "cause"), [({1440}, "idle"), ({1440, 2880}, "none")])
def test_one_restart_does_not_hide_an_idle_model(busy, cause):
    metrics = series({}, lambda age: 2.0 if age in busy else 0.02, running=1, ages=WEEK)
    assert diagnose(evidence(metrics, asked=ASKED)).cause == cause


@pytest.mark.parametrize(
    ("peak", "name", "cause"), [(0.25, "", "oversized"), (0.9, "", "none"), (0.25, "vllm", "none")]
)
def test_a_rare_peak_leaves_a_gpu_oversized_only_if_a_smaller_would_carry_it(peak, name, cause):
    hours = days(7, hours=1)
    metrics = series({"200": 900}, 0.4, lambda age: peak if age == 600 else 0.03, 1, ages=hours)
    metrics += memory(6, hours, gpu=True)
    assert diagnose(evidence(metrics, A100 | {"displayName": name})).cause == cause
