"""The patrol keeps to its share of Vertex AI's quota, and still finds the same."""

from datetime import timedelta

import pytest

from medic.cloud import inventory
from medic.engine.patrol import run
from medic.sandbox import Needs, Traffic
from tests.engine.patrol.patrol_runner import BROKEN, T4, ids
from tests.savings.estate import RESUMING

SHARE = 16


@pytest.fixture
def limit(monkeypatch):
    def set_limit():
        monkeypatch.setattr(inventory, "PAGE_SIZE", 1)
        monkeypatch.setattr(run, "CALLS_A_MINUTE", SHARE)

    return set_limit


def lists(beat):
    return sum(name != "ListTimeSeries" for name, _ in beat.box.calls)


def minutes(beat, count):
    for _ in range(count):
        beat.shift(1)
        yield lists(beat)


@pytest.mark.parametrize("refused", [(), ("parentheses", "nested_mask")])
def test_no_minute_has_more_calls_than_the_share(beat, team, limit, refused):
    limit()
    team.box.jobs.refuses = set(refused)
    names = team.sweep(20, BROKEN)
    assert SHARE - 2 < max(minutes(beat, 29)) <= SHARE
    assert (beat.failed, beat.record.todo, beat.survey.gaps) == (ids(names), (), ())


def test_a_second_run_in_one_minute_gets_no_more_calls(beat, team, limit):
    limit()
    team.sweep(40, Needs(minutes=1))
    beat.shift()
    beat.shift(0.5)
    assert (lists(beat), bool(beat.record.todo)) == (0, True)
    beat.shift(0.5)
    assert lists(beat)


def test_a_failure_does_not_wait_for_the_daily_check(beat, team, limit):
    beat.configure(every_minutes=5)
    team.sweep(200, Needs(minutes=1))
    beat.shift(150)
    limit()
    beat.shift(24 * 60)
    name = team.submit(BROKEN)
    while "endTime" not in team.box.jobs.get(name):
        beat.shift(1)
    began = beat.record.seen_to
    while beat.record.seen_to == began:
        beat.shift(1)
    assert beat.failed == ids([name])
    assert [task.look for task in beat.record.todo] == ["long"]


def test_the_daily_check_ends_even_if_the_urgent_ones_never_do(beat, team, limit):
    limit()
    beat.configure(every_minutes=5, metrics=False)
    team.sweep(40, Needs(minutes=1))
    team.overlay("inventory", notebooks=lambda *_: inventory.Page([], "more"))
    assert max(minutes(beat, 60)) <= SHARE
    assert "us-central1 long job" in beat.record.long_due


def test_a_list_that_is_read_in_parts_gives_the_same_advice(beat, team, limit):
    beat.configure(metrics=False, every_minutes=24 * 60)
    for day in range(29):
        for name, hours, spec in (
            ("steady", 23.5, {}),
            ("nightly", 3, {"args": RESUMING}),
            ("risky", 2, {"scheduling": {"strategy": "SPOT"}}),
        ):
            needs = Needs(minutes=60 * hours, log_every_minutes=6000)
            team.submit(needs, name=name, machine=T4, **spec)
        if day in (0, 28):
            team.submit(Needs(minutes=1) if day else BROKEN, name="mended")
        beat.box.skip(timedelta(days=1))
    beat.shift(0)
    whole = beat.survey
    kinds = {"could_commit", "could_use_spot", "spot_without_checkpoints"}
    assert ({each.kind for each in whole.waste}, len(whole.succeeded)) == (kinds, 1)

    limit()
    team.bot.store.commit(
        beat.record.but(long_due={}, due_at=beat.box.now), whole.but(succeeded={})
    )
    for _ in minutes(beat, 10):
        assert beat.survey.waste == whole.waste
    assert (beat.record.todo, beat.survey.succeeded) == ((), whole.succeeded)


def test_the_report_says_that_the_first_daily_check_has_more_jobs_to_read(beat, team, limit):
    team.sweep(40, Needs(minutes=1))
    beat.shift(150)
    limit()
    team.bot.store.commit(beat.record.but(long_due={}))
    beat.shift(24 * 60)
    beat.shift(1)
    (gap,) = beat.survey.gaps
    assert "still reading" in gap
    list(minutes(beat, 5))
    assert beat.survey.gaps == ()


@pytest.mark.parametrize("jobs", [10, 12, 14])
def test_endpoints_are_compared_however_few_calls_the_jobs_leave(beat, team, limit, jobs):
    limit()
    for number in range(6):
        beat.idle_endpoint(f"quiet-{number}", traffic=Traffic(per_minute=5))
    for _ in range(jobs):
        beat.gpu_job("fed")
    list(minutes(beat, 16))
    (pool,) = (each for each in beat.survey.waste if each.kind == "could_share_pool")
    assert pool.summary.startswith("6 ")


def test_waste_that_has_ended_leaves_the_report_though_the_list_takes_minutes(beat, limit):
    names = [beat.idle_endpoint(f"idle-{number}", replicas=2) for number in range(SHARE)]
    beat.shift()
    limit()
    for name in names[::2]:
        beat.box.endpoints.undeploy(name, beat.box.endpoints.get(name)["deployedModels"][0]["id"])
    beat.box.endpoints.scale(names[-1], 1, 1)
    beat.shift()
    assert beat.record.todo
    beat.shift(1)
    assert sorted(each.resource.id for each in beat.survey.waste) == ids(names[1:-1:2])
