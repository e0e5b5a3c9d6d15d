from datetime import timedelta

import pytest

from medic.cli.demo.stories import REGION
from medic.cloud import inventory, monitoring
from medic.engine.patrol import run
from medic.sandbox import ModelNeeds, Traffic
from medic.sandbox.descriptors import ONLINE


def series_of_a_round(beat):
    before = beat.box.metrics.series_billed
    beat.shift()
    return beat.box.metrics.series_billed - before


@pytest.mark.parametrize("page_size", [2, 100])
def test_a_healthy_endpoint_costs_one_series_and_a_job_two(beat, monkeypatch, page_size):
    monkeypatch.setattr(inventory, "PAGE_SIZE", page_size)
    for _ in range(5):
        beat.busy_endpoint(), beat.gpu_job("fed")
    beat.shift(90)
    assert series_of_a_round(beat) == 2 + 5 * (1 + 2)


@pytest.mark.parametrize("page_size", [2, 100])
def test_only_what_shows_a_sign_is_read_in_full(beat, monkeypatch, page_size):
    monkeypatch.setattr(inventory, "PAGE_SIZE", page_size)
    beat.shift()
    failing = beat.busy_endpoint("failing", slow_share=0.5)
    for _ in range(4):
        beat.busy_endpoint(client_error_share=0.004)
    beat.shift()
    (memory,) = (each for each in beat.team.calls("ListTimeSeries") if "e/memory" in each.filter)
    assert f'one_of("{failing.rpartition("/")[2]}")' in memory.filter
    assert beat.found == {"failing": "serving_timeout"}


@pytest.mark.parametrize("counts", ["public", "private"])
@pytest.mark.parametrize("has_classes", [False, True])
def test_errors_are_found_however_they_are_counted(beat, counts, has_classes):
    beat.box.metrics.code_classes, beat.box.metrics.dedicated_counts = has_classes, counts
    beat.shift()
    beat.busy_endpoint()
    needs, age = ModelNeeds(sheds_load=True), timedelta(hours=2)
    beat.box.endpoints.deploy(
        REGION, "full", "n1-standard-4", 0, 1, Traffic(2000), needs=needs, age=age
    )
    beat.shift()
    assert beat.found == {"full": "serving_overload"}


@pytest.mark.parametrize(("seconds", "found"), [(5, {}), (0.01, {"quiet": "serving_timeout"})])
def test_the_teams_own_threshold_decides_what_is_slow(beat, seconds, found):
    beat.team.configure(thresholds={"serving": {"slow_seconds": seconds}})
    beat.shift()
    beat.idle_endpoint("quiet", traffic=Traffic(30), age=timedelta(hours=2))
    beat.shift()
    assert beat.found == found


@pytest.mark.parametrize("metric", ["response_count", "prediction_latencies", "cpu/utilization"])
def test_a_sign_that_always_fails_to_be_read_is_a_gap(beat, metric):
    beat.shift()
    beat.busy_endpoint()
    beat.box.metrics.failing = {ONLINE + metric}
    beat.shift()
    (gap,) = beat.survey.gaps
    assert f"{metric} could not be read" in gap


def test_a_list_that_takes_several_minutes_reads_no_series_twice(beat, monkeypatch):
    for _ in range(30):
        beat.gpu_job("fed")
    beat.shift(90)
    monkeypatch.setattr(inventory, "PAGE_SIZE", 1)
    monkeypatch.setattr(run, "CALLS_A_MINUTE", 12)
    monkeypatch.setattr(monitoring, "_MAX_IDS", 4)
    before = beat.box.metrics.series_billed
    beat.shift()
    while beat.record.todo:
        beat.shift(1)
    assert beat.box.metrics.series_billed - before == 30 * 2
