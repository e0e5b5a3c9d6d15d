from datetime import timedelta

import pytest

from medic.cloud import inventory
from medic.cloud.inventory import LIST_LAG
from medic.engine.patrol import failures
from medic.sandbox import BatchNeeds, Crash, Needs
from tests.engine.patrol.patrol_runner import BROKEN, ids
from tests.stories import test_batches, test_children, test_pipelines
from tests.support.team import HUNGRY


def test_a_failure_of_any_kind_is_found_once(beat, team):
    names = [
        team.submit(BROKEN),
        test_batches.start(team, BatchNeeds(ram_gb=20)),
        test_children.tune(team, dict.fromkeys([1, 2, 3], BROKEN)),
        test_children.train(team),
        test_pipelines.start(team, "plain", {"train": HUNGRY}),
    ]
    beat.shift(120)
    assert set(ids(names)) <= set(beat.failed)
    writes = beat.writes()
    beat.shift()
    assert set(writes) == {"patrol"}


def test_a_job_whose_events_were_lost_still_gets_its_fix(team):
    team.box.logs.lose(team.submit())
    assert team.until("proposed").signal.source == "patrol"


def test_a_failure_that_was_heard_of_is_left_alone(team):
    team.submit()
    revision = team.until("proposed").revision
    team.box.tick(11)
    assert team.incident.revision == revision
    team.click("Dismiss")
    team.box.tick(10)
    assert team.incident.state == "dismissed"


def test_a_job_that_timed_out_has_failed_and_one_that_was_cancelled_has_not(beat, team):
    endless = Needs(minutes=20_000, log_every_minutes=20_000)
    cancelled, by_default = team.sweep(2, endless)
    sooner = team.submit(endless, scheduling={"timeout": "3600s"})
    beat.shift()
    team.box.jobs.cancel(cancelled)
    beat.shift(7 * 24 * 60 - 20)
    beat.shift(30)
    assert beat.failed == ids([by_default, sooner])


def test_what_failed_just_before_the_patrol_began_is_passed_over(team):
    team.box.logs.lose(name := team.submit(BROKEN))
    while "endTime" not in team.box.jobs.get(name):
        team.box.skip(timedelta(minutes=1))
    team.box.tick(12)
    assert team.incidents == []


def test_a_region_that_is_added_later_is_watched_from_then_on(beat, team):
    beat.configure(regions=["europe-west4"])
    team.submit(BROKEN)
    beat.shift(60)
    beat.configure()
    later = team.submit(BROKEN)
    beat.shift(20)
    assert beat.failed == ids([later])


def test_a_round_opens_only_so_many_and_the_rest_are_not_lost(beat, team, monkeypatch):
    monkeypatch.setattr(failures, "MOST_PER_ROUND", 2)
    names = team.sweep(5, BROKEN)
    beat.shift(30)
    assert len(beat.failed) == 2
    assert "wait for the next" in beat.survey.gaps[0]
    beat.shift(30)
    beat.shift(30)
    assert (beat.failed, beat.survey.gaps) == (ids(names), ())


def test_with_rare_rounds_an_outage_does_not_put_the_search_off_until_the_next(beat):
    beat.configure(every_minutes=120, metrics=False)
    name = beat.team.submit(BROKEN)
    beat.box.faults.inject("ListCustomJobs", times=8)
    beat.shift(120)
    for _ in range(8):
        beat.shift(1)
    assert beat.failed == ids([name])


def fails_after(team, hours):
    return team.submit(Needs(minutes=2 * 60 * hours, log_every_minutes=6000, crash=Crash()))


def job_lists(beat):
    return len(beat.team.calls("ListCustomJobs"))


def test_old_failures_cost_a_round_no_call(beat, team, monkeypatch):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 1)
    beat.configure(metrics=False)
    fails_after(team, 1000)

    def calls_later():
        for _ in range(4):
            beat.shift(90)
        return job_lists(beat)

    before = calls_later()
    names = team.sweep(6, BROKEN)
    assert (calls_later(), beat.failed) == (before, ids(names))


@pytest.mark.parametrize("minutes", [10, 45, 24 * 60])
def test_jobs_of_any_age_are_found_in_the_round_after_they_fail(beat, team, minutes):
    beat.configure(metrics=False)
    names = []
    for hours in (30, 1000, 27.5, 25.3, 0.2, 24):
        names.append(fails_after(team, hours))
        beat.shift(50)
    beat.shift(22 * 60 - 200)
    for _ in range(7 * 60 // minutes + 1):
        beat.shift(minutes)
        ended = [name for name in names if "FAILED" in team.box.jobs.get(name)["state"]]
        assert beat.failed == ids(ended)
    assert len(beat.failed) == 5


def test_a_job_that_lists_show_late_is_found(beat, team):
    team.box.jobs.list_lag = LIST_LAG
    beat.shift(60 - team.box.now.minute + 58)
    name = fails_after(team, 3)
    for _ in range(22):
        beat.shift()
    assert beat.failed == ids([name])


@pytest.mark.parametrize("minutes", [25, 50])
def test_a_job_that_fails_before_any_list_shows_it_is_found(beat, team, minutes):
    team.box.jobs.list_lag = timedelta(minutes=minutes)
    beat.shift(60 - team.box.now.minute + 50)
    team.box.skip(timedelta(minutes=8))
    name = fails_after(team, (minutes - 10) / 60)
    beat.shift(2)
    for _ in range(6):
        beat.shift()
    assert beat.failed == ids([name])


def test_a_job_that_lists_show_late_does_not_make_up_the_count_for_one_that_failed(beat, team):
    beat.shift(60 - team.box.now.minute + 20)
    team.box.jobs.list_lag = timedelta(minutes=30)
    name = fails_after(team, 1)
    for minutes in (10, 10, 10, 8):
        beat.shift(minutes)
    fails_after(team, 1000)
    beat.shift(2)
    for _ in range(6):
        beat.shift()
    assert beat.failed == ids([name])


def test_a_failure_that_one_list_left_out_is_found_in_the_next_round(beat, team):
    name = fails_after(team, 3)
    beat.shift(150)

    def page(*args):
        return real.page(*args)._replace(items=[])

    real = team.overlay("inventory", page=page)
    beat.shift()
    beat.configure()
    beat.shift(60)
    assert beat.failed == ids([name])


def test_an_old_job_that_fails_across_an_upgrade_is_found(beat, team):
    name = fails_after(team, 50)
    beat.shift(49 * 60)
    team.bot.store.commit(beat.record.but(unfinished={}))
    beat.shift(2 * 60)
    assert beat.failed == ids([name])


def test_a_job_that_began_and_failed_during_a_long_outage_is_found(beat, team):
    beat.shift()
    beat.box.skip(timedelta(hours=3))
    name = fails_after(team, 5 * 24)
    beat.shift(10 * 24 * 60)
    assert beat.failed == ids([name])
