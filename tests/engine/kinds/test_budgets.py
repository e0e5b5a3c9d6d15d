from datetime import timedelta

import pytest

from medic.engine.kinds import budgets
from medic.engine.patrol import run
from tests.support import payloads


def cross(team, threshold, id="b-1", **fields):
    team.publish(payloads.budget(alertThresholdExceeded=threshold, **fields), budgetId=id)


def deploy(team, name, replicas, region="us-central1"):
    team.box.endpoints.deploy(region, name, min_replicas=replicas, max_replicas=replicas)


def test_a_lower_threshold_that_comes_late_makes_no_card(team):
    for threshold in (0.9, 0.5, 0.9, 0.5, 1.0, 0.95):
        cross(team, threshold)
    assert len(team.box.slack.messages) == 2


def test_another_period_or_budget_starts_again_from_its_lowest_threshold(team):
    cross(team, 1.0)
    cross(team, 0.5, id="b-2")
    for _ in range(2):
        cross(team, 0.5, costIntervalStart="2027-01-01T08:00:00Z")
    assert len(team.box.slack.messages) == 3


@pytest.mark.parametrize("minutes", [0, 13])
def test_the_card_names_the_costliest_whether_or_not_the_patrol_has_been_round(team, minutes):
    team.configure(patrol={"metrics": False})
    for replicas in range(1, 7):
        deploy(team, f"scorer-{replicas}", replicas)
    deploy(team, "abroad", 10, "europe-west4")
    team.box.tick(minutes)
    team.box.calls.clear()
    cross(team, 0.9)
    passed, heading, *named, caveat = team.incident.diagnosis.evidence
    assert "has passed 90%: 930.50 of 1,000.00 EUR" in passed
    assert f"running at 01 Dec 09:{11 if minutes else 0:02} UTC" in heading
    assert named[0] == "$2.19 an hour: endpoint abroad (acme-ml, europe-west4)"
    assert [line.split()[4] for line in named[1:]] == [f"scorer-{n}" for n in (6, 5, 4, 3)]
    assert "estimates, from list prices as of 2026-" in caveat
    assert "scorer-3" in team.card_text
    assert bool(team.calls("ListEndpoints")) == (not minutes)


def test_a_round_that_waits_for_its_next_calls_does_not_cause_another_listing(team, monkeypatch):
    deploy(team, "scorer", 1)
    team.box.tick(20)
    monkeypatch.setattr(run, "CALLS_A_MINUTE", 3)
    team.box.tick()
    team.box.calls.clear()
    cross(team, 0.9)
    assert "running at 01 Dec 09:11 UTC" in team.incident.diagnosis.evidence[1]
    assert ("endpoint scorer" in team.card_text, team.calls("ListEndpoints")) == (True, [])


def test_a_survey_that_has_gone_stale_is_not_relied_on(team):
    team.box.tick(11)
    team.box.skip(timedelta(hours=1))
    deploy(team, "new", 1)
    cross(team, 0.9)
    assert "endpoint new" in team.card_text


@pytest.mark.parametrize("minutes", [0, 11])
def test_what_could_not_be_read_is_said_and_does_not_hold_up_the_card(team, minutes):
    team.box.faults.inject("ListEndpoints", "PERMISSION_DENIED", times=9)
    team.box.tick(minutes)
    cross(team, 0.9)
    assert "running in what could be read" in team.card_text
    assert "acme-ml, europe-west4: The endpoints could not be read." in team.card_text


def test_listing_stops_at_its_time_limit(team, monkeypatch):
    monkeypatch.setattr(budgets, "TIME_TO_LIST", timedelta())
    cross(team, 0.9)
    assert "There was no time to list all the endpoints." in team.card_text
