"""Where a card goes, whom it calls, and how it outlasts Slack's faults."""

from datetime import timedelta

import pytest

from medic.sandbox import Crash, Needs
from tests.support.payloads import job_alert

ROUTES = [{"labels": {"team": "vision"}, "channel": "C0VISION"}]


@pytest.mark.parametrize("alerted", [False, True])
def test_a_card_goes_to_its_teams_channel_and_works_there(team, alerted):
    team.box.slack.add_channel("C0VISION")
    team.configure(rules=ROUTES)
    name = team.submit(name="detector", labels={"team": "vision"})
    if alerted:
        team.publish(job_alert(name))
    team.submit(name="ranker", labels={"team": "search"})
    team.box.tick(15)
    (routed,) = team.box.slack.messages_in("C0VISION")
    assert ("detector" in routed.text, "ranker" in team.card.text) == (True, True)
    team.box.slack.click(routed, routed.buttons[0], user="U0ONCALL")
    team.box.tick(30)
    assert "Fixed" in routed.text


def test_a_card_that_its_channel_refuses_goes_to_the_default_one(team):
    team.configure(rules=ROUTES)
    team.submit(labels={"team": "vision"})
    team.until("proposed")
    assert team.choices


def test_a_lost_post_is_looked_for_in_the_channel_that_it_went_to(team):
    team.box.slack.add_channel("C0VISION")
    team.configure(rules=ROUTES)
    team.box.faults.inject("chat.postMessage", error="500", after=True)
    team.submit(labels={"team": "vision"})
    team.box.tick(20)
    assert len(team.box.slack.messages_in("C0VISION")) == 1


def test_the_fallback_group_is_called_once_when_nobody_answers(team):
    team.configure_slack({"escalate": {"to": "S0FALLBACK", "after_minutes": 20}})
    team.submit()
    team.until("proposed")
    team.box.tick(19)
    assert not team.card.replies
    team.box.tick(90)
    (call,) = team.card.replies
    assert call.text.startswith("<!subteam^S0FALLBACK> nobody has answered")


def test_it_is_not_called_about_what_has_been_decided(team):
    team.configure_slack({"escalate": {"to": "S0FALLBACK", "after_minutes": 5}})
    team.submit()
    team.until("proposed")
    team.click()
    team.box.tick(40)
    assert not team.card.replies


@pytest.mark.parametrize("answered", [False, True])
def test_it_is_called_about_an_endpoint_with_no_fix_unless_somebody_is_on_it(team, answered):
    team.configure_slack({"escalate": {"to": "S0FALLBACK", "after_minutes": 20}})
    team.deploy(per_minute=900, slow_share=0.2)
    team.until("advised")
    if answered:
        team.click("I'm on it", user="U0INTERN")
        assert "Taken on by <@U0INTERN>" in team.card_text
    team.box.tick(25)
    assert any("S0FALLBACK" in each.text for each in team.card.replies) != answered


def test_it_is_called_about_a_failed_fix_whose_next_plan_is_over_a_limit(team):
    escalate = {"escalate": {"to": "S0FALLBACK", "after_minutes": 5}}
    team.configure_slack(escalate, playbooks={"more_memory": "auto"}, limits={"max_ram_gb": 60})
    team.submit(Needs(minutes=10, ram_gb=70))
    team.until("advised")
    team.box.tick(6)
    assert "S0FALLBACK" in team.card.replies[-1].text


def test_it_is_not_called_about_a_bug_in_somebodys_job(team):
    team.configure_slack({"escalate": {"to": "S0FALLBACK", "after_minutes": 5}})
    team.submit(Needs(crash=Crash(["KeyError: 'label'"])))
    team.until("advised")
    team.box.tick(20)
    assert (team.card.replies, team.choices) == ([], [])


def test_a_card_whose_channel_is_archived_moves_to_the_default_one(team):
    team.box.slack.add_channel("C0VISION")
    team.configure(rules=ROUTES)
    team.submit(labels={"team": "vision"})
    team.until("proposed")
    for method in ("chat.update", "chat.postMessage"):
        team.box.faults.inject(method, error="is_archived")
    team.box.tick(16)
    assert team.choices


def test_a_deleted_card_that_awaits_an_answer_comes_back_by_itself(team):
    team.submit()
    team.until("proposed")
    team.box.slack.delete(team.card)
    team.box.tick(16)
    team.click()
    team.until("fixed")


def test_retry_after_holds_every_card_and_not_only_the_one_that_met_it(team):
    team.box.slack.retry_after = 600
    team.box.faults.inject("chat.postMessage", error="429")
    for number in range(3):
        team.submit(name=f"job-{number}")
    while not team.calls("chat.postMessage"):
        team.box.tick()
    asked = team.box.now
    while team.box.now < asked + timedelta(seconds=540):
        team.box.tick()
    assert len(team.calls("chat.postMessage")) == 1
    team.box.tick(2)
    assert len(team.box.slack.messages) == 3


def test_a_long_outage_delays_the_card_and_not_the_fix(team):
    team.configure(playbooks={"more_memory": "auto"})
    team.box.slack.down = True
    team.submit()
    team.until("fixed")
    team.box.tick(60)
    team.box.slack.down = False
    team.box.tick(2)
    assert "✅ Fixed" in team.card_text
