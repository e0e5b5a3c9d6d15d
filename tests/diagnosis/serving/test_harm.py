from datetime import timedelta

import pytest

from medic.diagnosis.serving import health, is_far_from_harm
from tests.support.serving import NOW, evidence, latency, series

SINCE = NOW - timedelta(minutes=12)
BEFORE = series({"200": 500}, 1.0, ages=range(12, 30)) + latency(100, range(12, 30))
WORST_MINUTE = series({"503": 500}, 4.0, ages=[0]) + latency(60_000, [0])


def minutes(ages, codes=None, cores=2.0, ms=100):
    return series(codes or {"200": 500}, cores, ages=ages) + latency(ms, ages)


@pytest.mark.parametrize(
    ("metrics", "is_far"),
    [
        pytest.param(minutes(range(1, 12)), True, id="healthy"),
        pytest.param(minutes(range(2, 12)) + minutes([1], ms=900), True, id="one slow minute"),
        pytest.param(minutes(range(3, 12)) + minutes([1, 2], ms=900), False, id="two slow minutes"),
        pytest.param(minutes(range(1, 12), cores=3.0), False, id="nearly saturated"),
        pytest.param(
            minutes(range(2, 12)) + minutes([1], {"200": 400, "503": 100}), False, id="errors"
        ),
    ],
)
def test_a_minute_is_skipped_only_if_its_worst_figures_would_show_no_harm(metrics, is_far):
    now, later = evidence(BEFORE + metrics), evidence(BEFORE + metrics + WORST_MINUTE)
    assert health(now, "1", SINCE, is_scale_down=True).is_well is not False
    assert is_far_from_harm(now, "1", SINCE) is is_far
    assert (health(later, "1", SINCE, is_scale_down=True).is_well is not False) is is_far


def test_no_minute_is_skipped_while_points_are_overdue():
    assert not is_far_from_harm(evidence(BEFORE + minutes(range(9, 12))), "1", SINCE)
