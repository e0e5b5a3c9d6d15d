from datetime import timedelta

from medic.engine.patrol import failures
from medic.sandbox import BatchNeeds, Needs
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
