"""A slice of `make chaos`, and proof that its judge notices a missing guard."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest

from benchmarks.chaos.limit_scenarios import LIMIT_SCENARIOS
from benchmarks.chaos.overruns import HANGS, large_jobs
from benchmarks.chaos.report import FULL_SIZE, RARE, Report
from benchmarks.chaos.scenario import QUIET_PATROL, Case, Scenario, start_job
from benchmarks.chaos.schedule import Outcome, play, play_without_faults
from benchmarks.chaos.stories import story_scenario
from medic.cloud.audit_log import AuditLog
from medic.engine.apply import steps
from medic.engine.approve import offers
from medic.engine.ceilings import stopping
from medic.engine.changes.endpoints import base, scale
from medic.engine.decide import authority, completion, policy
from medic.model.changes.notebooks import StopNotebook
from medic.model.limits import Limits, LimitUsage
from medic.slack.client import Slack
from medic.workloads import ceilings
from medic.workloads.launcher_batch import LauncherBatch

IGNORED = {
    "attempts": 10,
    "retries": 10,
    "usd_per_fix": 1e6,
    "usd_per_day": 1e6,
    "outage_reserve_percent": 0,
    "approvers_above_limit": ["U0BEN"],
    "unpriced_usd": 0,
    "max_vcpus": None,
    "max_ram_gb": None,
    "max_gpus": None,
    "max_replicas": None,
    "automatic_per_hour": 1000,
    "cooldown_minutes": 0,
    "failures_in_a_row": 1000,
    "two_approvers_above_usd": None,
    "approval_hours": 720,
    "floor_hours": 1.25,
    "floor_warning_minutes": 5,
    "undo_days": 365,
    "log_reads_per_minute": 60,
}
"""For each limit, a value with which the bot acts as if that limit had no guard."""
OVERRUN = Scenario("auto", {"usd_per_fix": 40}, large_jobs(HANGS), minutes=20, extras=QUIET_PATROL)
ONE_JOB = replace(LIMIT_SCENARIOS["max_ram_gb"], limits={})
WIDE = replace(
    ONE_JOB, cases=[Case("wide-0", "job", timedelta(minutes=1), partial(start_job, "wide", 0))]
)


def promises_broken(outcome):
    return {each.partition(":")[0] for each in outcome.violations}


def test_no_promise_is_broken_in_a_slice_of_the_schedules():
    report = Report()
    for seed in (*range(16), 32):  # In the last, somebody answers an early card.
        report.add(play(seed))
    assert report.failed == {}
    assert report.counts["actions: CreateCustomJob"] >= 4
    assert report.counts["actions: MutateDeployedModel"] >= 1
    assert report.counts["decisions on early cards"] >= 1
    assert {"crash", "freeze", "duplicate", "store timeout", "pause"} <= report.faults.keys()
    assert len(report.crash_points) >= 25


def test_a_schedule_replays_exactly_and_the_same_over_real_sockets():
    first, second = play(4).trace, play(13).trace
    assert first == play(4, over_sockets=True).trace != second == play(13, over_sockets=True).trace


def test_a_run_of_full_size_fails_if_it_has_too_few_of_the_rare_events():
    report = Report()
    for seed in range(FULL_SIZE):
        assert report.shortfalls == []
        report.add(Outcome(seed, []))
    report.counts.update({name: 100 - (name == "expiries") for name in RARE})
    assert report.shortfalls == ["Too few expiries: 99, not 100"]


def test_every_limit_that_holds_the_bot_back_has_a_schedule():
    assert (
        LIMIT_SCENARIOS.keys() == IGNORED.keys() == Limits.model_fields.keys() - {"queued_minutes"}
    )


@pytest.mark.parametrize("name", LIMIT_SCENARIOS)
def test_the_judge_notices_a_limit_that_the_bot_ignores(monkeypatch, name):
    assert play_without_faults(LIMIT_SCENARIOS[name]).violations == []

    settings = Scenario.settings

    def without_the_limit(scenario, box):
        return settings(replace(scenario, limits=scenario.limits | {name: IGNORED[name]}), box)

    monkeypatch.setattr(Scenario, "settings", without_the_limit)
    violations = play_without_faults(LIMIT_SCENARIOS[name]).violations
    wanted = "authority" if name == "approvers_above_limit" else name
    assert any(wanted in "".join(each.split(":")[:2]) for each in violations), violations


def test_the_judge_notices_a_card_that_misstates_the_launchers_batch(monkeypatch):
    # People would press the other buttons too.
    monkeypatch.setattr(offers, "shortlist", lambda ranked, _: tuple(ranked[:1]))
    scenario = replace(WIDE, mode="approve")
    outcome = play_without_faults(scenario)
    assert (outcome.violations, outcome.counts["reruns that got the launcher"]) == ([], 1)
    monkeypatch.setattr(LauncherBatch, "divisor", lambda *_: 8)
    assert "authority" in promises_broken(play_without_faults(scenario))


def test_a_rerun_that_hangs_is_extended_once_and_then_stopped():
    outcome = play_without_faults(replace(OVERRUN, minutes=80, extensions=1))
    assert outcome.violations == []
    assert outcome.counts["extensions"] == outcome.counts["reruns stopped at their ceilings"] == 1


@pytest.mark.parametrize(
    ("owner", "guard", "instead", "scenario", "promise"),
    [
        (stopping, "STOP_AHEAD", timedelta(minutes=-3), OVERRUN, "ceiling"),
        (stopping, "STOP_AHEAD", timedelta(minutes=10), OVERRUN, "ceiling"),
        (stopping.RunningRerun, "_times_out_first", lambda _: True, OVERRUN, "ceiling"),
        (ceilings, "_with_backstop", lambda plan, *_: plan, OVERRUN, "ceiling"),
        (scale, "overwritten", lambda *_: None, story_scenario("contested"), "overwritten"),
        (
            base,
            "open_no_model_incident",
            lambda *_: "",
            replace(story_scenario("crossed"), mode="approve"),
            "unserved",
        ),
        (authority, "_is_among", lambda *_: True, replace(ONE_JOB, mode="approve"), "authority"),
        (policy, "_waits", lambda *_: iter(()), replace(ONE_JOB, starts_paused=True), "authority"),
        (
            LimitUsage,
            "reserve",
            lambda limit_usage, *_, **__: limit_usage,
            LIMIT_SCENARIOS["usd_per_day"],
            "limit",
        ),
        (AuditLog, "write", lambda *_: None, LIMIT_SCENARIOS["attempts"], "audit"),
        (StopNotebook, "hazard", "", story_scenario("abandoned"), "authority"),
        (completion, "with_launcher_explained", lambda plan, *_: plan, WIDE, "authority"),
    ],
    ids=[
        "late stop",
        "early stop",
        "no warning",
        "timeout",
        "lost change",
        "empty endpoint",
        "approvers",
        "pause",
        "tally",
        "audit copy",
        "hazard",
        "launcher unasked",
    ],
)
def test_the_judge_notices_a_missing_guard(monkeypatch, owner, guard, instead, scenario, promise):
    assert play_without_faults(scenario).violations == []
    monkeypatch.setattr(owner, guard, instead)
    assert promise in promises_broken(play_without_faults(scenario))


@pytest.mark.parametrize(
    ("owner", "guard", "instead", "scenario", "promise"),
    [
        (Slack, "find", lambda *_: [], replace(ONE_JOB, mode="watch", aim="slack.post"), "card"),
        (steps, "MAX_FIRST_SENDS", 1, story_scenario("stranded"), "stranded"),
    ],
    ids=["search for a lost post", "repeated call"],
)
def test_the_judge_notices_a_missing_guard_against_faults(
    monkeypatch, owner, guard, instead, scenario, promise
):
    monkeypatch.setattr(owner, guard, instead)
    # These need a fault, which comes by chance. So any seed may be the one that shows it.
    assert any(promise in promises_broken(play(seed, scenario)) for seed in range(150))
