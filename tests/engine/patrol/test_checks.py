from dataclasses import replace
from datetime import timedelta

import pytest

from medic.cloud import inventory
from medic.diagnosis import serving
from medic.engine.patrol import checks
from medic.sandbox import NotebookNeeds

DAY = 24 * 60


def notebook(beat, name, zone="us-central1-a", **needs):
    beat.box.notebooks.create(zone, name, needs=NotebookNeeds(**needs), age=timedelta(days=2))


def test_each_kind_of_trouble_is_found_and_its_healthy_look_alike_is_not(beat):
    beat.idle_endpoint(), beat.busy_endpoint(), beat.busy_endpoint("failing", slow_share=0.5)
    beat.gpu_job("starved", io_limit=0.1), beat.gpu_job("fed")
    notebook(beat, "asleep", in_use=False), notebook(beat, "pegged", busy_cores=8)
    notebook(beat, "pegged", "us-central1-b"), notebook(beat, "abroad", "us-east1-b", in_use=False)
    beat.shift(90)
    assert beat.found == {
        "idle": "idle",
        "failing": "serving_timeout",
        "starved": "input_starvation",
        "asleep": "idle",
        "pegged": "notebook_undersized",
    }
    assert len(beat.team.incidents) == 5
    survey = beat.survey
    assert {each.name: each.kind for each in survey.waste} == {
        "idle": "idle",
        "asleep": "idle",
        "starved": "slow_job",
    }
    assert (len(survey.running), survey.gaps) == (8, ())
    writes = beat.writes()
    beat.shift()
    assert set(writes) == {"patrol"}


def test_the_queries_do_not_grow_with_the_fleet(beat, monkeypatch):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 2)
    counts = []
    for size in (1, 5):
        for number in range(size):
            beat.busy_endpoint(), beat.gpu_job("fed"), notebook(beat, f"desk-{size}-{number}")
        beat.shift(DAY)
        counts.append(beat.queries)
    assert 0 < counts[0] == counts[1] < 40


def test_no_metric_is_read_for_a_kind_with_nothing_running(beat):
    beat.gpu_job("fed")
    beat.shift()
    assert all("cloudml_job" in each.filter for each in beat.team.calls("ListTimeSeries"))
    assert beat.queries


def test_the_long_look_is_daily(beat):
    beat.shift()
    beat.idle_endpoint()
    beat.shift(DAY - 10)
    assert beat.found == {}
    beat.shift()
    assert beat.found == {"idle": "idle"}


def test_what_is_running_is_kept_up_to_date_with_no_metrics_too(beat):
    beat.configure(metrics=False)
    beat.idle_endpoint("small")
    beat.shift()
    assert beat.queries == 0
    beat.idle_endpoint("large", 4)
    beat.shift()
    large, small = beat.survey.running
    assert (large.name, beat.found) == ("large", {})
    assert large.usd_per_hour == pytest.approx(4 * small.usd_per_hour)


def test_what_has_opted_out_gets_no_finding_but_still_costs_money(beat):
    off = {"medic": "off"}
    beat.idle_endpoint(labels=off), beat.gpu_job("starved", off, io_limit=0.1)
    beat.busy_endpoint(), beat.gpu_job("fed")
    beat.shift(90)
    assert (beat.found, beat.survey.waste, len(beat.survey.running)) == ({}, (), 4)


def test_advice_takes_turns_the_costliest_first_and_trouble_does_not_wait(beat):
    beat.configure(findings_per_day=2)
    for replicas in (1, 4, 2, 5, 3):
        beat.idle_endpoint(f"idle-{replicas}", replicas)
    beat.shift()
    assert (set(beat.found), len(beat.survey.waste)) == ({"idle-5", "idle-4"}, 5)
    beat.gpu_job("stuck", hangs_at_minute=5), beat.busy_endpoint("failing", slow_share=0.5)
    beat.shift(DAY - 10)
    assert set(beat.found) == {"idle-5", "idle-4", "stuck", "failing"}
    beat.shift()
    assert set(beat.found) == {"idle-5", "idle-4", "stuck", "failing", "idle-3", "idle-2"}


def test_slowness_and_waste_share_the_days_turns(beat):
    beat.configure(findings_per_day=1)
    beat.idle_endpoint(), beat.gpu_job("starved", io_limit=0.1)
    beat.shift(90)
    assert set(beat.found) == {"starved"}


def test_trouble_is_bounded_in_a_round_and_found_by_the_next(beat, monkeypatch):
    monkeypatch.setattr(checks, "MOST_PER_ROUND", 1)
    beat.busy_endpoint("small", slow_share=0.5), beat.busy_endpoint("large", 2, slow_share=0.5)
    beat.shift()
    assert set(beat.found) == {"large"}
    beat.shift()
    assert set(beat.found) == {"large", "small"}


def test_a_count_of_requests_that_is_refused_is_not_taken_for_no_requests(beat, team):
    beat.idle_endpoint(), beat.busy_endpoint()
    beat.shift()
    beat.idle_endpoint("unmeasured")

    def page(place, reading, *more):
        if reading.metric.endswith("online/response_count"):
            team.box.faults.inject("ListTimeSeries", "PERMISSION_DENIED")
        return real.page(place, reading, *more)

    real = team.overlay("monitoring", page=page)
    beat.shift(DAY)
    assert set(beat.found) == {"idle"}
    assert [each.name for each in beat.survey.waste] == ["idle"]
    assert "monitoring.timeSeries.list" in beat.survey.gaps[0]


def test_a_reply_that_says_it_is_incomplete_is_a_gap(beat, team):
    beat.idle_endpoint()
    real = team.overlay("monitoring", page=lambda *args: real.page(*args)._replace(fault="Cut."))
    beat.shift()
    assert (beat.found, beat.survey.waste) == ({}, ())
    assert beat.survey.gaps == (
        "Some endpoints were not fully measured. The metrics could not be read. Cut.",
    )


def test_metrics_that_never_fit_the_time_limit_are_a_gap_and_are_tried_again_soon(beat):
    beat.configure(every_minutes=30)
    beat.idle_endpoint()
    beat.slow_down("monitoring", 31)
    beat.shift()
    for _ in range(12):
        beat.shift(0)
    assert beat.found == {}
    assert "ran out of time" in beat.survey.gaps[0]
    beat.configure()
    beat.shift(60)
    assert (beat.found, beat.survey.gaps) == ({"idle": "idle"}, ())


def test_a_long_look_over_several_shifts_adds_up(beat, monkeypatch):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 1)
    for number in range(8):
        beat.idle_endpoint(f"idle-{number}")
    beat.configure(every_minutes=60)
    beat.slow_down("inventory", 15)
    beat.shift(60)
    while beat.record.todo:
        beat.shift(1)
    assert (len(beat.survey.waste), len(beat.survey.running), len(beat.found)) == (8, 8, 8)


def test_a_resource_that_breaks_a_rule_costs_only_itself(beat, monkeypatch):
    def diagnose(evidence, real=serving.diagnose_serving):
        return 1 / 0 if evidence.resource["displayName"] == "odd" else real(evidence)

    monkeypatch.setattr(serving, "RULES", replace(serving.RULES, diagnose_metrics=diagnose))
    beat.idle_endpoint("odd"), beat.idle_endpoint()
    beat.shift()
    assert (set(beat.found), len(beat.survey.gaps)) == ({"idle"}, 1)


def test_a_long_look_at_jobs_keeps_the_pages_that_it_read_in_time(beat, monkeypatch):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 1)
    for number in range(12):
        beat.gpu_job(f"starved-{number}", io_limit=0.1)
    beat.configure(every_minutes=90)
    beat.slow_down("inventory", 15)
    beat.shift(90)
    while beat.record.todo:
        beat.shift(1)
    assert (len(beat.survey.waste), beat.survey.gaps) == (12, ())


def test_a_page_that_is_always_refused_does_not_hide_trouble_before_it(beat, team, monkeypatch):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 1)
    team.box.endpoints.empty_pages = 0
    beat.busy_endpoint(), beat.busy_endpoint("failing", slow_share=0.5)
    real = team.overlay(
        "inventory", page=lambda k, p, r, token, *more: real.page(k, p, r, token and "bad", *more)
    )
    beat.shift()
    assert beat.found == {"failing": "serving_timeout"}
