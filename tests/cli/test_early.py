"""The commands, while an incident's card is an early one."""

import pytest

from medic.slack.card import EARLY
from tests.support.early import without_ticks


@pytest.fixture
def early(team, deploy):
    deploy()
    team.submit()
    assert without_ticks(team)
    return team.incident


def said(result):
    return " ".join(result.out.split())


def test_show_and_status_agree_with_the_card(medic, early):
    shown = said(medic("show", early.id))
    assert "needs approval" in shown
    assert EARLY in shown
    assert [e["incident"] for e in medic("status", "--json").rows[0]["proposed"]] == [early.id]
    assert medic("incidents", "--json").rows[0]["state"] == "watching"
    assert "n1-highmem-8" in medic("export", early.id).out


def test_an_approval_counts_once_and_waits_for_the_final_diagnosis(medic, team, early):
    assert "if the last log lines do not change it" in medic("approve", early.id, "--yes").out
    shown = said(medic("show", early.id))
    assert ("Approved by" in shown, "medic approve" in shown) == (True, False)
    assert medic("status", "--json").rows[0]["proposed"] == []
    assert medic("approve", early.id, "--yes").code == 1
    assert "still goes ahead" in medic("wrong", early.id, "--yes").out
    assert team.sent == []
    team.box.tick(2)
    assert team.sent == ["CreateCustomJob"]


@pytest.mark.parametrize("is_approved", [False, True])
def test_dismiss_leaves_nothing_on_offer(medic, team, early, is_approved):
    if is_approved:
        team.click()
    assert medic("dismiss", early.id).code == 0
    assert "Offer 1" not in said(medic("show", early.id))
    team.box.tick(2)
    assert (team.incident.state, team.sent) == ("dismissed", [])


def test_a_snooze_lasts_beyond_the_final_diagnosis(medic, team, early):
    assert medic("snooze", early.id).code == 0
    team.box.tick(2)
    assert (team.incident.state, team.incident.is_snoozed(team.box.now)) == ("proposed", True)
