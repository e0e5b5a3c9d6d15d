"""What a report opens with."""

import weakref
from datetime import timedelta

import pytest

from medic.model.incident import Incident, Stall, State
from medic.model.rules import Selector
from medic.reports.build import ReportInput, build
from medic.reports.lists import listings
from medic.reports.query import Period, ReportQuery
from tests.store.test_formats import STORED, opened
from tests.support.history import (
    CANCEL,
    LARGER,
    NOW,
    PLACE,
    RERUN,
    at,
    attempt,
    busy_month,
    failure,
    incident,
    needed,
    report,
    rerun,
    resource,
    scale,
    survey,
    waiting,
    waste,
)


def shown(found, id, most=10):
    return next(each for each in listings(found, most) if each.id == id)


def test_what_needs_a_person_comes_by_urgency_with_its_command_whatever_the_period():
    stuck = Stall(since=at(0), why="Permission denied.")
    history = [
        incident(hour=710, display_name="advised"),
        incident(rerun(1, outcome="failed"), state=State.GAVE_UP, display_name="failed"),
        incident(state=State.WATCHING, stall=stuck, display_name="stuck"),
        waiting("dear", refusal="Over the limit.", may_be_exceeded=True),
        waiting("old", hour=-5000),
    ]
    rows = report(*history, hours=(100, 101)).needs_person
    assert [(each.name, each.command.replace(each.incident, "ID")) for each in rows] == [
        ("old", "medic approve ID"),
        ("dear", "medic approve ID --above-limit"),
        ("stuck", "medic show ID"),
        ("failed", "medic show ID"),
        ("advised", "medic show ID"),
    ]


@pytest.mark.parametrize(
    "history",
    [
        [incident(hour=500)],
        [incident(hour=710, state=State.DISMISSED)],
        [incident(hour=710, state=State.SUPERSEDED, covered_by="a-1")],
        [incident(rerun(1, outcome="failed"), state=State.GAVE_UP, answered_by="slack:U1")],
        [failure(710, rerun(711)), failure(690, state=State.EXPIRED)],
    ],
    ids=["old advice", "dismissed", "a child job", "taken on", "fixed the next night"],
)
def test_what_is_over_needs_nobody(history):
    assert report(*history).needs_person == ()


def test_what_is_snoozed_or_under_way_is_named_apart():
    later = NOW + timedelta(hours=1)
    found = report(
        waiting("snoozed").but(snoozed_until=later, quiet_until=later),
        waiting("automatic", mode="auto"),
        incident(attempt(RERUN, 719, outcome=None), state=State.VERIFYING, display_name="rerun"),
    )
    assert found.needs_person == ()
    assert {each.name for each in found.in_progress} == {"snoozed", "automatic", "rerun"}


def test_a_sweep_takes_one_line_of_a_full_list_and_the_rest_is_counted():
    sweep = [waiting(f"sweep-{n}", hour=690, family="f") for n in range(200)]
    others = [waiting(f"other-{n}") for n in range(12)]
    listing = shown(report(*sweep, *others), "needs_person")
    assert (listing.total, listing.items[0].alike, listing.left_out) == (212, 199, 3)
    assert [each.alike for each in shown(report(*sweep[:3]), "needs_person").items] == [0] * 3


def test_a_line_for_several_fixes_has_the_cost_of_all():
    found = report(*(failure(hour, rerun(hour + 1)) for hour in range(4)))
    (item,) = shown(found, "fixed", most=2).items
    assert (item.alike, item.facts[-11:]) == (3, "cost $12.00")


def test_an_owners_report_has_the_offer_to_the_schedule_of_their_pipeline():
    fixed = failure(1, rerun(2), labels={"owner": "ada"})
    offer = waiting().but(follows=fixed.id, card="c")
    found = report(fixed, failure(25, labels={"owner": "ada"}), offer, owners=("ada",))
    assert found.families[0].cure.offer == found.needs_person[0].incident == offer.id


def test_a_fix_is_named_in_the_period_in_which_it_worked():
    found = report(incident(rerun(99.5), hour=90), hours=(100, 200))
    (item,) = shown(found, "fixed").items
    assert "began before this period" in item.facts
    assert item.text == "machineType: n1-standard-8 → n1-highmem-8."


@pytest.mark.parametrize(
    ("fix", "words"),
    [
        (scale(2, 4, 700), "cost $40.00 so far"),
        (rerun(700), "cost $3.00"),
        (attempt(CANCEL, 700, (2, 0)), "so it did not finish."),
    ],
    ids=["replicas", "a rerun", "a cancel"],
)
def test_a_fixed_row_says_if_it_is_still_billed_or_the_job_did_not_finish(fix, words):
    (item,) = shown(report(incident(fix)), "fixed").items
    assert item.facts.endswith(words) or item.text.endswith(words)


def test_an_undo_of_an_earlier_periods_fix_shows_in_its_own_period():
    undone = incident(scale(2, 4, 0), scale(4, 2, 150, reversal="undo"), state=State.UNDONE)
    assert [each.how for each in report(undone, hours=(100, 200)).reversed] == ["undo"]
    assert report(undone, hours=(200, 300)).reversed == ()


def test_an_undo_comes_before_a_later_expiry():
    history = [
        incident(scale(2, 4, 0), scale(4, 2, hour, reversal=how))
        for hour, how in ((5, "undo"), (24, "expiry"))
    ]
    assert [each.how for each in report(*history).reversed] == ["undo", "expiry"]


def test_a_family_costs_its_failed_runs_and_its_reruns():
    found = report(
        failure(1, rerun(1, outcome="failed"), rerun(3)), failure(25), failure(9, family="g")
    )
    (row,) = found.families
    assert (row.cost.usd, row.failed_runs.usd, row.reruns.usd) == (10, 4, 6)


@pytest.mark.parametrize(
    ("known", "words"),
    [(None, "cost not known"), (2, "cost at least $2.00 · the cost of 1 run is not known")],
)
def test_a_run_that_an_earlier_release_stored_is_not_taken_as_free(known, words):
    found = report(failure(1, usd=None), failure(25, usd=known))
    assert shown(found, "families").items[0].facts.endswith(words)
    assert found.families[0].cost.usd == known


@pytest.mark.parametrize(
    ("history", "words"),
    [
        ([failure(1, rerun(1, outcome="failed")), failure(25)], "No fix has worked yet."),
        ([failure(1, rerun(1, diff=())), failure(25)], "there is no setting to change"),
        ([failure(1, rerun(1)), failure(25, rerun(25, diff=()))], "in its source: machineType"),
        ([failure(-900, rerun(-900)), failure(1), failure(25)], "in its source: machineType"),
        (
            [
                failure(1, rerun(1)),
                waiting(family="f", diff=(LARGER[0].but(before="n1-highmem-8"),)),
            ],
            "a later run failed with it",
        ),
    ],
    ids=["none", "a retry", "a setting before a retry", "before the period", "not enough"],
)
def test_a_familys_cure_is_said_as_it_stands(history, words):
    assert words in shown(report(*history), "families").items[0].text


def test_the_incidents_of_every_earlier_release_are_listed():
    stored = [each for each in map(opened, STORED) if isinstance(each, Incident)]
    history = [each.but(id=f"{n}-1") for n, each in enumerate(stored)]
    now = max(each.since for each in history)
    found = report(*history, hours=(-9000, 9000), now=now)
    assert all(each.total for each in listings(found)[:3])
    assert all(each.failed_runs.usd != 0 for each in found.families)


def test_families_of_two_projects_stay_apart_and_follow_the_filter():
    history = [failure(n, of=resource(project=each)) for each in "ab" for n in (1, 2)]
    assert [each.failures for each in report(*history).families] == [2, 2]
    only = report(*history, selector=Selector(project=("b",)))
    assert [each.project for each in only.families] == ["b"]


def test_a_change_to_one_model_ends_only_that_models_waste():
    first = waste("first", 100, kind="oversized").but(deployed_model="1")
    surveys = {PLACE: survey(first, first.but(name="second", deployed_model="2"), at=at(700))}
    cut = incident(scale(8, 4, 701), cause="oversized", of=first.resource)
    assert [each.name for each in report(cut, surveys=surveys).waste] == ["second"]
    measured_since = {PLACE: survey(first, at=at(710))}
    assert [each.name for each in report(cut, surveys=measured_since).waste] == ["first"]


@pytest.mark.parametrize("hours", [(0, 100), (300, 468), (700, 720)])
def test_the_incidents_that_are_left_out_to_save_memory_change_nothing(hours):
    history = sorted(busy_month(200)[0], key=lambda each: each.opened_at, reverse=True)
    kept, latest, earlier = needed(history, hours)
    same = {"hours": hours, "earlier": earlier}
    assert report(*kept, latest=latest, **same) == report(*history, **same)


def test_earlier_failures_are_counted_and_only_those_that_bear_on_the_cure_are_kept():
    old = [failure(hour, rerun(hour)) for hour in (100, 200, 300)]
    in_vain = failure(450, rerun(450, outcome="failed"), answered_by="local:ada")
    history = [failure(710), in_vain, failure(400), *reversed(old)]
    kept, latest, earlier = needed(history, (700, 720))
    assert kept == [history[0], in_vain, old[-1]]
    (family,) = report(*kept, hours=(700, 720), latest=latest, earlier=earlier).families
    assert (family.failures, family.earlier_failures) == (1, 5)
    assert (family.cure.incident, family.cure.state) == (old[-1].id, "not_enough")


def test_a_report_does_not_hold_on_to_the_incidents_that_it_has_read():
    read = []

    def one_at_a_time():
        for hour in range(700, 600, -1):
            assert sum(each() is not None for each in read) <= 2
            read.append(weakref.ref(made := failure(hour, rerun(hour))))
            yield made

    data = ReportInput(one_at_a_time(), {}, lambda *_: None, "2026-10-13", NOW)
    assert len(build(data, ReportQuery(Period(at(0), at(720)))).fixed) == 100


def test_an_outage_that_the_bot_cannot_fix_comes_before_an_offer_for_a_job():
    down = incident(hour=719, cause="model_load", of=resource("endpoint"), display_name="down")
    assert [each.name for each in report(waiting(), down).needs_person] == ["down", "trainer"]
