from datetime import timedelta

import pytest

from medic.diagnosis.series import series_of
from tests.support.serving import metric

EXPLICIT = {"explicitBuckets": {"bounds": [100, 200, 400]}}
LINEAR = {"linearBuckets": {"numFiniteBuckets": 9, "width": 100, "offset": 100}}
GROWING = {"exponentialBuckets": {"numFiniteBuckets": 9, "growthFactor": 2, "scale": 100}}


@pytest.mark.parametrize(
    ("distribution", "values"),
    [
        ({"bucketOptions": EXPLICIT, "bucketCounts": ["0", "98", "2"]}, [300]),
        ({"bucketOptions": LINEAR, "bucketCounts": ["0", "98", "2"]}, [250]),
        ({"bucketOptions": GROWING, "bucketCounts": ["0", "0", "98", "2"]}, [600]),
        ({"bucketOptions": EXPLICIT, "bucketCounts": [0, 0, 0, 9], "mean": 7000}, [7000]),
        ({"count": "9", "mean": 80}, [80]),
        ({"bucketOptions": EXPLICIT}, []),
    ],
    ids=["explicit", "linear", "exponential", "overflow", "no buckets", "empty"],
)
def test_a_distribution_stands_for_its_p99(distribution, values):
    raw = metric("prediction_latencies", 0, [0])
    raw["points"][0]["value"] = {"distributionValue": distribution}
    assert [point.value for point in series_of(raw).points] == values


def test_a_counts_period_is_its_interval_however_sparse_its_points():
    raw = metric("response_count", 1, [0, 600])
    raw["points"][0]["interval"]["startTime"] = "2026-12-01T09:59:00.001Z"
    assert series_of(raw).period == timedelta(minutes=1)


def test_a_rate_of_requests_becomes_a_count():
    raw = metric("response_count", 0.5, [0, 5]) | {"metricKind": "GAUGE", "valueType": "DOUBLE"}
    assert [point.value for point in series_of(raw).points] == [150, 150]


def test_a_value_that_would_overflow_the_rules_is_bad_input():
    with pytest.raises(ValueError, match="no metric reads"):
        series_of(metric("cpu/utilization", 1e308))
