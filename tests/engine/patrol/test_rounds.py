from datetime import timedelta

import pytest

from medic.cloud import inventory
from medic.cloud.calls import READ_PERMISSIONS
from medic.cloud.inventory import Page
from medic.engine.patrol.rounds import MOST_TRIES
from medic.engine.patrol.schedule import patrol_id
from medic.model.kinds import Kind
from medic.model.patrol import Patrol
from medic.sandbox import BatchNeeds
from medic.store.rows import Row
from tests.engine.patrol.patrol_runner import BROKEN, ids
from tests.stories import test_batches


class Death(BaseException):
    pass


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(inventory, "PAGE_SIZE", 1)


def tokens(team):
    lists = team.calls("ListCustomJobs")
    return [each.page_token for each in lists if "CANCELLING" in each.filter]


def finish(beat):
    for _ in range(30):
        if not beat.record.todo:
            return
        beat.shift(1)
    raise AssertionError(f"the round never ended: {beat.record.todo}")


def test_an_empty_round_reads_no_metric_and_writes_only_its_own_record(beat):
    beat.shift()
    assert beat.queries == 0
    writes = beat.writes()
    beat.shift()
    assert (len(beat.box.calls), writes) == (10, ["patrol"] * 2)


def test_the_time_limit_stops_a_list_and_the_next_shift_goes_on_from_there(beat, team):
    names = team.sweep(5, BROKEN)
    beat.box.skip(timedelta(minutes=30))
    beat.slow_down("inventory", 25)
    beat.shift(0)
    assert (len(beat.box.calls), len(beat.failed)) == (3, 3)
    asked = tokens(team)
    while len(beat.failed) < 5:
        beat.shift(1)
        asked += tokens(team)
    assert beat.failed == ids(names)
    assert [bool(token) for token in asked[:5]] == [False, True, True, True, True]


def test_after_a_crash_nobody_takes_over_within_the_lease_and_then_it_resumes(beat, team):
    names = team.sweep(3, BROKEN)

    def page(kind, project, region, token, *more):
        if len(tokens(team)) == 2:
            raise Death
        return real.page(kind, project, region, token, *more)

    real = team.overlay("inventory", page=page)
    with pytest.raises(Death):
        beat.shift(30)
    beat.configure()
    beat.shift(1)
    assert beat.box.calls == []
    beat.shift(1)
    assert beat.failed == ids(names)
    assert [bool(token) for token in tokens(team)] == [True]


def test_an_empty_page_is_not_the_end(beat, team):
    name = team.submit(BROKEN)

    def page(kind, project, region, token, *more):
        return real.page(kind, project, region, token[1:], *more) if token else Page([], "+")

    real = team.overlay("inventory", page=page)
    beat.shift(30)
    assert beat.failed == ids([name])


def test_a_list_whose_token_has_expired_starts_again(beat, team):
    names = team.sweep(3, BROKEN)
    beat.slow_down("inventory", 60)
    beat.shift(30)
    stale = tuple(each.but(token=each.token and "expired") for each in beat.record.todo)
    team.bot.store.commit(beat.record.but(todo=stale))
    beat.configure()
    finish(beat)
    assert (beat.failed, beat.survey.gaps) == (ids(names), ())


def test_a_list_whose_later_pages_are_always_refused_ends_as_a_gap(beat, team):
    team.sweep(2, BROKEN)
    real = team.overlay(
        "inventory", page=lambda k, p, r, token, *more: real.page(k, p, r, token and "bad", *more)
    )
    beat.shift(30)
    finish(beat)
    assert "page_token" in beat.survey.gaps[0]


@pytest.mark.parametrize("error", ["UNAVAILABLE", "PERMISSION_DENIED", "NOT_FOUND"])
def test_a_stage_that_fails_is_a_gap_that_holds_up_no_other_and_loses_nothing(beat, team, error):
    job, batch = team.submit(BROKEN), test_batches.start(team, BatchNeeds(ram_gb=20))
    team.box.faults.inject("ListCustomJobs", error, times=9 if error == "UNAVAILABLE" else 3)
    beat.shift(120)
    assert beat.failed == ids([batch])
    finish(beat)
    assert beat.failed == ids([batch])
    assert "The failed jobs could not be read." in beat.survey.gaps[0]
    beat.shift(60)
    assert (beat.failed, beat.survey.gaps[1:]) == (ids([job, batch]), ())


def test_a_region_that_never_answers_does_not_starve_another(beat, team):
    beat.configure(regions=["europe-west4", "us-central1"])
    name = team.submit(BROKEN)

    def page(kind, project, region, *more):
        if region == "europe-west4":
            beat.box.skip(timedelta(seconds=30))
            team.box.faults.inject("ListEndpoints")
            return real.page(Kind.ENDPOINT, project, region)
        return real.page(kind, project, region, *more)

    real = team.overlay("inventory", page=page)
    beat.shift(30)
    beat.shift(0)
    beat.shift(0)
    assert beat.failed == ids([name])


def test_a_missing_permission_is_named(beat, team):
    assert team.bot.context
    team.box.permissions = READ_PERMISSIONS - {"notebooks.instances.list"}
    beat.busy_endpoint()
    beat.shift()
    (gap,) = beat.survey.gaps
    assert "needs notebooks.instances.list" in gap
    assert [each.name for each in beat.survey.running] == ["busy"]


def test_a_look_that_kills_every_worker_is_given_up(beat, team):
    beat.configure(every_minutes=30)
    beat.busy_endpoint(), beat.gpu_job("fed")

    def page(place, *more):
        if place.kind == "endpoint":
            raise Death
        return real.page(place, *more)

    real = team.overlay("monitoring", page=page)
    for _ in range(1 + 2 * MOST_TRIES):  # The first death shows that tries must be counted.
        with pytest.raises(Death):
            beat.shift(2 if beat.record.todo else 30)
    beat.shift(2)
    (gap, *_) = beat.survey.gaps
    assert "The endpoints could not be read. The check ran out of time or memory" in gap
    assert [each.name for each in beat.survey.running] == ["fed"]


def test_a_bug_in_one_stage_is_raised_only_after_the_others_have_run(beat, team):
    beat.busy_endpoint()
    real = team.overlay(
        "inventory", page=lambda kind, *more: 1 / 0 if kind == "tuning" else real.page(kind, *more)
    )
    with pytest.raises(ZeroDivisionError):
        beat.shift()
    assert (beat.record.todo, len(beat.survey.running), len(beat.survey.gaps)) == ((), 1, 1)


def test_the_interval_is_configurable_and_a_shorter_one_holds_at_once(beat):
    beat.configure(every_minutes=600)
    beat.shift()
    beat.shift(60)
    assert beat.box.calls == []
    beat.configure(every_minutes=5)
    beat.shift(5)
    assert beat.box.calls


def test_a_record_of_the_first_version_goes_on_from_where_it_was(beat, team):
    team.submit(BROKEN)
    beat.box.skip(timedelta(hours=1))
    id, now = patrol_id("acme-ml"), beat.box.now.isoformat()
    record = f'{{"id":"{id}","project":"acme-ml","seen_to":"{now}","due_at":"{now}"}}'
    body = f'{{"version":1,"record":{record}}}'
    team.bot.store._write([Row(f"{Patrol.kind}:{id}", body, {}, beat.record.revision)])
    later = team.submit(BROKEN)
    beat.shift(30)
    assert beat.failed == ids([later])
