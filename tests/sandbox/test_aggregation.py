from datetime import UTC, datetime, timedelta

import pytest
from google.api_core import exceptions
from google.cloud.monitoring_v3 import ListTimeSeriesRequest

from medic.sandbox.aggregation import ConstantSamples
from medic.sandbox.descriptors import AGENT, ONLINE
from medic.sandbox.distributions import log_normal
from medic.sandbox.metrics import Metrics
from medic.sandbox.world import MINUTE, World

NOW = datetime(2026, 12, 1, 9, tzinfo=UTC)
END = NOW - 10 * MINUTE
COUNT, REPLICAS = ONLINE + "response_count", ONLINE + "replicas"
LATENCY = ONLINE + "prediction_latencies"


@pytest.fixture
def metrics():
    return Metrics(World("acme-ml", "1", NOW, None))


@pytest.fixture
def watch(metrics):
    def add(metric, value_at, endpoint="a", minutes=60, **labels):
        resource = {"endpoint_id": endpoint, "location": "us-central1"}
        metrics.watch(metric, resource, labels, value_at, NOW - minutes * MINUTE)

    return add


@pytest.fixture
def read(metrics):
    def send(metric, aligner="NONE", reducer="NONE", by=(), also="", minutes=5, period=5):
        request = ListTimeSeriesRequest(
            name="projects/acme-ml",
            filter=f'metric.type="{metric}"{also}',
            interval={"start_time": END - minutes * MINUTE, "end_time": END},
            aggregation={
                "alignment_period": period * MINUTE,
                "per_series_aligner": f"ALIGN_{aligner}",
                "cross_series_reducer": f"REDUCE_{reducer}",
                "group_by_fields": by,
            },
        )
        return metrics.list_time_series(ListTimeSeriesRequest.pb(request)).time_series

    return send


def values(series):
    return [getattr(point.value, point.value.WhichOneof("value")) for point in series.points]


@pytest.mark.parametrize(
    ("aligner", "expected"),
    [
        ("MEAN", 48.0),
        ("MAX", 50),
        ("MIN", 46),
        ("SUM", 240),
        ("DELTA", 240),
        ("RATE", 0.8),
        ("COUNT", 5),
    ],
)
def test_an_aligner_gives_its_own_value_and_type(watch, read, aligner, expected):
    watch(COUNT, lambda at: at.minute)
    (value,) = values(*read(COUNT, aligner))
    assert (value, type(value)) == (expected, type(expected))


def test_periods_count_back_from_the_end_and_the_oldest_is_whole(watch, read):
    watch(COUNT, lambda at: None if at == END else 1)
    (series,) = read(COUNT, "SUM", minutes=8, period=7)
    assert values(series) == [6, 7]
    interval = series.points[1].interval
    assert interval.end_time.ToDatetime(UTC) == END - 7 * MINUTE
    assert interval.start_time.ToDatetime(UTC) == END - 14 * MINUTE


@pytest.mark.parametrize(
    ("reducer", "expected"),
    [("SUM", 4), ("MEAN", 2.0), ("MAX", 3), ("MIN", 1), ("COUNT", 2), ("PERCENTILE_99", 3.0)],
)
def test_a_reducer_keeps_only_the_labels_grouped_by(watch, read, reducer, expected):
    watch(REPLICAS, lambda _: 1, deployed_model_id="1")
    watch(REPLICAS, lambda _: 3, deployed_model_id="2")
    watch(REPLICAS, lambda _: 9, endpoint="b", deployed_model_id="3")
    first, _ = read(REPLICAS, "MAX", reducer, ["resource.label.endpoint_id"])
    assert (first.resource.labels, first.metric.labels) == ({"endpoint_id": "a"}, {})
    assert [(each, type(each)) for each in values(first)] == [(expected, type(expected))]


def test_a_percentile_is_of_all_the_requests_and_not_of_the_series(watch, read):
    watch(LATENCY, lambda _: log_normal(970, 50, 0.1), deployed_model_id="1")
    watch(LATENCY, lambda _: log_normal(30, 5000, 0.1), deployed_model_id="2")
    assert values(*read(LATENCY, "DELTA", "PERCENTILE_95"))[0] < 100
    assert values(*read(LATENCY, "DELTA", "PERCENTILE_99"))[0] > 4000
    assert values(*read(LATENCY, "PERCENTILE_95", "MAX"))[0] > 4000
    (merged,) = values(*read(LATENCY, "DELTA", "SUM"))
    assert merged.count == sum(merged.bucket_counts) == 5000
    assert merged.mean == pytest.approx(199, rel=0.01)


@pytest.mark.parametrize(
    ("metric", "arguments"),
    [
        (REPLICAS, {"aligner": "DELTA"}),
        (REPLICAS, {"aligner": "RATE"}),
        (COUNT, {"aligner": "PERCENTILE_95"}),
        (LATENCY, {"aligner": "MEAN"}),
        (LATENCY, {"aligner": "DELTA", "reducer": "MAX"}),
        (COUNT, {"reducer": "SUM"}),
        (COUNT, {"aligner": "SUM", "period": 0.5}),
        (COUNT, {"aligner": "SUM", "reducer": "SUM", "by": ["metric.label.replica_id"]}),
        (COUNT, {"also": ' AND resource.labels.zone="us-central1-a"'}),
        (COUNT, {"also": " AND resource.labels.endpoint_id=one_of(" + '"1",' * 100 + '"2")'}),
    ],
)
def test_what_does_not_suit_the_metric_is_refused(read, metric, arguments):
    with pytest.raises(exceptions.InvalidArgument):
        read(metric, **arguments)


@pytest.mark.parametrize(
    ("test", "found"),
    [
        ('=one_of("200", "504")', ["200", "504"]),
        ('=starts_with("5")', ["503", "504"]),
        (' != starts_with("5")', ["200"]),
    ],
)
def test_a_filter_may_call_a_function(watch, read, test, found):
    for code in ("200", "503", "504"):
        watch(COUNT, lambda _: 1, response_code=code)
    series = read(COUNT, also=f" AND metric.label.response_code{test}")
    assert [each.metric.labels["response_code"] for each in series] == found


def test_a_steady_series_is_asked_once_for_each_step(metrics, read):
    asked, metric = [], AGENT + "memory/percent_used"
    metrics.watch(
        metric,
        {"instance_id": "7"},
        {"state": "used"},
        lambda at: asked.append(at) or 40,
        since=NOW - timedelta(days=30),
        until=lambda: NOW - timedelta(days=1),
        steady=timedelta(days=1),
    )
    (series,) = read(metric, "MEAN", minutes=7 * 24 * 60, period=24 * 60)
    assert values(series) == [40] * 7
    assert len(asked) == 7


def test_a_stretch_is_shared_between_periods(metrics, read):
    metrics.add(COUNT, {}, {}, lambda first, last: [ConstantSamples(first + 3, last - 1, 10)])
    assert values(*read(COUNT, "SUM", minutes=15)) == [40, 50, 20]
