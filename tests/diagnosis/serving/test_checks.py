from datetime import timedelta

import pytest

from medic.diagnosis.serving import (
    has_recovered,
    health,
    min_replicas_needed,
    overload_reason,
    queries_for,
)
from medic.model.thresholds import Thresholds
from tests.support.serving import NOW, evidence, latency, model, series

SINCE = NOW - timedelta(minutes=8)
BEFORE = series(ages=range(8, 30))


def after(codes=None, cores=2.0, minutes=8):
    return series(codes or {"200": 500}, cores, ages=range(minutes))


@pytest.mark.parametrize(
    ("metrics", "raise_is_well", "cut_is_well"),
    [
        pytest.param(after(), True, True, id="healthy"),
        pytest.param([], None, None, id="silence"),
        pytest.param(after(minutes=4), None, None, id="too soon"),
        pytest.param(after({"200": 1}), None, None, id="a trickle"),
        pytest.param(after({"400": 500}), None, None, id="nothing is served"),
        pytest.param(after({"200": 500, "503": 90}), False, False, id="failing"),
        pytest.param(after({"200": 500, "503": 90}, minutes=2), None, False, id="stumbling"),
        pytest.param(after(cores=None), True, None, id="no load yet"),
        pytest.param(after(cores=3.8), True, False, id="saturated"),
        pytest.param(
            after() + latency(lambda age: 900 if age < 8 else 100), True, False, id="slow"
        ),
        pytest.param(
            after() + latency(900, range(8)) + latency(100, range(8, 30), id="gone"),
            True,
            False,
            id="slower than the model that it replaced",
        ),
    ],
)
def test_a_change_is_judged_on_the_minutes_after_it(metrics, raise_is_well, cut_is_well):
    seen = evidence(BEFORE + metrics)
    assert health(seen, "1", SINCE, is_scale_down=False).is_well is raise_is_well
    assert health(seen, "1", SINCE, is_scale_down=True).is_well is cut_is_well


def test_a_partial_read_proves_no_fix():
    assert (
        health(evidence(after(), gaps=["Denied."]), "1", SINCE, is_scale_down=False).is_well is None
    )


@pytest.mark.parametrize(
    ("metrics", "words"),
    [(series(cores=1.0), "failed"), (after(cores=3.8), "95% busy"), (BEFORE + after(), "")],
)
def test_strain_is_errors_or_saturation_now(metrics, words):
    found = overload_reason(evidence(metrics), "1")
    assert words in found
    assert bool(found) is bool(words)


@pytest.mark.parametrize(
    ("metrics", "needed"),
    [
        (after(cores=2.4), 2),
        (after(cores=0.4), 1),
        (after(cores=0.95), 4),
        (after(cores=None), None),
        ([], 0),
    ],
    ids=["at the target", "quiet", "one core is full", "no load data", "no traffic"],
)
def test_the_floor_needed_follows_the_peak(metrics, needed):
    seen = evidence(metrics, asked=queries_for(Thresholds(), long=False))
    assert min_replicas_needed(seen, "1") == needed


@pytest.mark.parametrize(
    ("metrics", "recovered"),
    [
        (series({"200": 500}), True),
        (series({"200": 2}), False),
        ([], False),
        (series({"200": 500}) + series(id="2"), False),
    ],
)
def test_recovery_takes_real_traffic_and_no_failing_model(metrics, recovered):
    assert has_recovered(evidence(metrics, model("1"), model("2"))) is recovered
