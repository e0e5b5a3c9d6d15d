from dataclasses import replace
from datetime import timedelta

import pytest

from medic.diagnosis.rules import diagnose
from medic.diagnosis.serving import queries_for
from medic.model.evidence import LogLine
from medic.model.thresholds import Thresholds
from tests.support.serving import NOW, evidence, latency, metric, model, on, series


@pytest.mark.parametrize(
    ("metrics", "cause", "confidence"),
    [
        (series(), "serving_overload", "high"),
        (series({"200": 900, "429": 100}), "serving_overload", "high"),
        (series(cores=0.4, gpu=0.97), "serving_overload", "high"),
        (series({"200": 900, "500": 100}), "serving_overload", "medium"),
        (series(cores=None, wanted=5), "serving_overload", "medium"),
        (series(cores=1.4), "serving_timeout", "medium"),
        (series({"200": 900, "500": 100}, cores=0.4), "unknown", "low"),
        (series(cores=None), "unknown", "low"),
    ],
    ids=[
        "saturated",
        "turned away",
        "the GPU is the limit",
        "busy but crashing",
        "lagging its target",
        "a third of its cores",
        "idle and crashing",
        "no load data",
    ],
)
def test_failures_are_explained_by_the_load(metrics, cause, confidence):
    diagnosis = diagnose(evidence(metrics))
    assert (diagnosis.cause, diagnosis.confidence) == (cause, confidence)


@pytest.mark.parametrize(
    "metrics",
    [series({"200": 2000}), series(ages=[0, 1]), series(ages=range(11, 16)), []],
    ids=["busy but serving", "a blip", "long ago", "no data"],
)
def test_look_alikes_are_no_overload(metrics):
    assert diagnose(evidence(metrics)).cause == "none"


def test_load_from_before_the_errors_began_is_not_evidence():
    calm = series({"200": 500}, cores=0.8, ages=range(6, 10))
    assert diagnose(evidence(calm + series(cores=None))).cause == "unknown"


def test_the_failing_model_is_picked_from_several():
    metrics = series({"200": 9000}, id="1") + series(id="2")
    assert diagnose(evidence(metrics, model("1"), model("2"))).deployed_model == "2"


@pytest.mark.parametrize(
    ("codes", "wanted", "cause"),
    [
        pytest.param({"200": 900, "429": 300}, 2, "serving_overload", id="429"),
        pytest.param({"200": 900, "503": 300}, 2, "serving_overload", id="503"),
        pytest.param({"200": 900, "504": 300}, 2, "serving_overload", id="quick answers queue"),
        pytest.param({"200": 4, "504": 3}, 4, "serving_overload", id="lagging"),
        pytest.param({"200": 4, "504": 3}, 2, "serving_timeout", id="slow answers"),
    ],
)
def test_a_single_thread_can_be_saturated(codes, wanted, cause):
    found = diagnose(evidence(series(codes, cores=0.95, wanted=wanted)))
    assert found.cause == cause
    assert "single core" in found.advice[0]


@pytest.mark.parametrize(
    ("code", "floor", "ceiling", "cause"),
    [
        pytest.param("503", 1, 2, "serving_overload", id="scaled out to its ceiling"),
        pytest.param("500", 1, 2, "unknown", id="crashing there"),
        pytest.param("504", 2, 5, "serving_timeout", id="wanting no more, with room"),
        pytest.param("503", 2, 5, "unknown", id="turned away with room"),
        pytest.param("504", 2, 2, "unknown", id="it cannot scale"),
    ],
)
def test_without_load_the_autoscaler_tells_what_it_saw(code, floor, ceiling, cause):
    metrics = series({"200": 900, code: 300}, cores=None)
    found = diagnose(evidence(metrics, model(floor=floor, ceiling=ceiling)))
    assert (found.cause, found.confidence) == (cause, "low")


def test_replicas_are_counted_by_their_load_where_nothing_else_counts_them():
    metrics = series(running=3)[:-2]
    found = diagnose(evidence(metrics, model(floor=1, ceiling=3)))
    assert found.evidence[-1].startswith("Replicas running: 3 ")


def test_a_quiet_cpu_says_nothing_of_a_gpu_that_was_not_measured():
    assert diagnose(evidence(series(cores=0.3), on("g2-standard-4"))).cause == "unknown"


def test_errors_that_have_stopped_are_not_reported():
    metrics = series(ages=range(4, 40)) + series({"200": 900}, cores=2.0, ages=range(4))
    assert diagnose(evidence(metrics)).cause == "none"


def test_sparse_traffic_that_always_times_out_is_reported():
    ages = [0, 1, 2, 3, 9, 15, 16, 17, 18]
    assert diagnose(evidence(series({"504": 1}, cores=0.1, ages=ages))).cause == "serving_timeout"


@pytest.mark.parametrize(("age", "cause"), [(9, "none"), (15, "serving_overload")])
def test_warm_up_is_not_trouble(age, cause):
    new = model() | {"createTime": (NOW - timedelta(minutes=age)).isoformat()}
    assert diagnose(evidence(series(ages=range(age)), new)).cause == cause


def test_the_teams_thresholds_decide():
    patient = Thresholds.model_validate({"serving": {"failing_minutes": 15}})
    assert diagnose(evidence(series(ages=range(10)), thresholds=patient)).cause == "none"


@pytest.mark.parametrize(
    ("codes", "cause"),
    [
        ({"200": 600, "400": 400}, "bad_request"),
        ({"2xx": 600, "4xx": 400}, "bad_request"),
        ({"200": 980, "400": 20}, "none"),
        ({"200": 600, "499": 400}, "none"),
    ],
)
def test_client_errors_are_reported_when_they_are_many(codes, cause):
    assert diagnose(evidence(series(codes, cores=2.0))).cause == cause


def test_error_counts_stand_in_for_response_codes():
    counts = [metric("prediction_count", 900), metric("error_count", 300)]
    assert diagnose(evidence(counts + series({}))).cause == "serving_overload"


def test_a_file_given_twice_counts_once():
    assert diagnose(evidence(series() * 2)) == diagnose(evidence(series()))


def test_points_of_five_minutes_are_read_beside_points_of_one():
    metrics = series(cores=None, ages=range(0, 30, 5)) + series({}, ages=range(30))
    found = diagnose(evidence(metrics))
    assert (found.cause, found.confidence) == ("serving_overload", "high")
    assert "of 5,600 requests" in found.evidence[0]


def test_another_endpoints_series_are_left_out():
    def of(id, metrics):
        return [each | {"resource": {"labels": {"endpoint_id": id}}} for each in metrics]

    both = evidence(of("77", series({"200": 900}, cores=2.0)) + of("78", series(gpu=0.99)))
    assert diagnose(both).cause == "none"
    assert diagnose(replace(both, resource=None)).cause == "serving_overload"


def test_the_metrics_say_why_the_log_shows_timeouts():
    log = [LogLine("[CRITICAL] WORKER TIMEOUT (pid:12)")]
    assert diagnose(evidence([], log=log)).cause == "serving_timeout"
    assert diagnose(evidence(series(), log=log)).cause == "serving_overload"


@pytest.mark.parametrize("code", ["5xx", "500"])
def test_a_pegged_thread_is_overloaded_whatever_its_errors_are_called(code):
    found = diagnose(evidence(series({"200": 900, code: 300}, cores=0.97)))
    assert (found.cause, found.confidence) == ("serving_overload", "low")


def test_a_file_whose_load_is_late_goes_by_saturation_just_before_while_the_bot_waits():
    metrics = series({"200": 500}, ages=range(5, 10)) + series(cores=None)
    asked = queries_for(Thresholds(), long=False)
    assert diagnose(evidence(metrics)).cause == "serving_overload"
    assert diagnose(evidence(metrics, asked=asked)).cause == "unknown"


@pytest.mark.parametrize(("ms", "cause"), [(55_000, "serving_timeout"), (200, "unknown")])
def test_latency_shows_that_errors_without_a_code_are_timeouts(ms, cause):
    counts = [metric("prediction_count", 90), metric("error_count", 30)]
    metrics = counts + series({}, 0.3, ages=range(30)) + latency(ms)
    assert diagnose(evidence(metrics)).cause == cause
