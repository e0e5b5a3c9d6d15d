import pytest

from medic.diagnosis.rules import diagnose
from tests.support.serving import burst, evidence, model, series


@pytest.mark.parametrize(
    ("metrics", "floor", "cause"),
    [
        pytest.param(burst(0, 1, code="429"), 0, "cold_start", id="from zero"),
        pytest.param(burst(0, 1, 5, 9, "429"), 0, "cold_start", id="from zero, and still starting"),
        pytest.param(burst(0, 1, 40, 50, "429"), 0, "unknown", id="never starting"),
        pytest.param(burst(1, 3), 1, "cold_start", id="scaling out"),
        pytest.param(burst(1, 3, cores=4.0), 1, "cold_start", id="saturated until they were up"),
        pytest.param(burst(1, 3, 8, 20, cores=4.0), 1, "serving_overload", id="still saturated"),
        pytest.param(burst(1, 3, 50, 35, cores=4.0), 1, "none", id="a long overload, now over"),
        pytest.param(burst(1, 3), 3, "none", id="the floor has been raised since"),
        pytest.param(burst(1, 3, code="200"), 1, "none", id="scaling without errors"),
        pytest.param(burst(1, 3, minutes=1), 1, "none", id="a blip"),
        pytest.param(burst(2, 2), 1, "none", id="errors with no replica starting"),
    ],
)
def test_errors_are_a_cold_start_only_while_replicas_start(metrics, floor, cause):
    assert diagnose(evidence(metrics, model(floor=floor, ceiling=5))).cause == cause


def test_a_model_at_zero_may_have_no_replica_points():
    refused = series({"429": 9}, cores=None, ages=range(10, 14))[:1]
    served = series({"200": 9}, cores=0.4, running=1, wanted=1, ages=range(10))
    assert diagnose(evidence(refused + served, model(floor=0))).cause == "cold_start"


def test_overload_that_follows_a_start_is_overload():
    refused = series({"429": 900}, running=0, wanted=1, ages=range(8, 13))
    swamped = series({"200": 500, "429": 400}, running=1, wanted=1, ages=range(8))
    seen = evidence(refused + swamped, model(floor=0, ceiling=1))
    assert diagnose(seen).cause == "serving_overload"


@pytest.mark.parametrize(("cores", "cause"), [(1.8, "cold_start"), (3.9, "serving_overload")])
def test_new_replicas_that_answer_before_they_are_warm_are_a_cold_start(cores, cause):
    before = series({"200": 900}, 3.6, running=1, ages=range(6, 30))
    warming = series({"200": 450, "503": 450}, cores, ages=range(6))
    assert diagnose(evidence(before + warming, model(floor=1, ceiling=5))).cause == cause


@pytest.mark.parametrize(("floor", "cause"), [(0, "cold_start"), (1, "none")])
def test_one_start_hours_ago_counts_only_if_it_was_from_zero(floor, cause):
    refused = series({"503": 40}, None, running=floor, wanted=2, ages=range(300, 305))
    served = series({"200": 90}, 1.5, ages=range(300))
    assert diagnose(evidence(refused + served, model(floor=floor))).cause == cause
