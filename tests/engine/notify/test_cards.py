"""Slack's faults delay a card, and nothing else."""

from datetime import timedelta

import pytest

from medic.engine.notify.cards import sync_card
from medic.errors import TemporaryError
from medic.model.incident import State
from medic.model.record import Card
from tests.support.team import choices


@pytest.mark.parametrize("error", ["500", "429", "internal_error", "not_in_channel"])
def test_the_card_catches_up_after_slack_refuses_it(team, error):
    team.box.faults.inject("chat.postMessage", error=error, times=2)
    team.submit()
    team.until("proposed")
    assert team.box.slack.messages == []
    team.box.tick(21)
    assert team.choices


def test_a_card_is_not_rendered_from_an_outdated_copy_of_its_incident(team):
    team.submit()
    outdated, ctx = team.until("proposed"), team.bot.context
    ctx.end(outdated, State.DISMISSED, "Nobody needs this job.")
    sync_card(ctx, outdated.card, outdated)
    assert "Nobody needs this job." in team.card_text


def test_an_automatic_fix_does_not_wait_for_slack(team):
    team.configure(playbooks={"more_memory": "auto"})
    team.box.faults.inject("chat.postMessage", error="500", times=30)
    team.submit()
    team.until("fixed")
    assert team.box.slack.messages == []
    team.box.tick(30)
    assert "✅ Fixed" in team.card_text


def test_a_post_whose_answer_was_lost_leaves_one_card(team):
    team.box.faults.inject("chat.postMessage", error="500", after=True)
    team.submit()
    team.until("proposed")
    team.box.tick(2)
    team.click()
    team.until("fixed")
    assert "✅ Fixed" in team.card_text


def test_a_deleted_card_is_posted_again(team):
    team.submit()
    team.until("proposed")
    team.click()
    team.box.slack.delete(team.card)
    team.until("fixed")
    assert "✅ Fixed" in team.card_text


def test_a_thread_reply_survives_a_fault_and_is_sent_once(team):
    team.deploy()
    team.until("watching")
    team.box.faults.inject("chat.postMessage", error="500")
    team.until("proposed")
    assert team.card.replies == []
    team.box.tick(3)
    assert len(team.card.replies) == 1


def test_waiting_redraws_nothing(team):
    team.submit()
    team.until("proposed")
    team.click()
    drawn = len(team.card.versions)
    team.box.tick(8)
    assert (team.incident.state, len(team.card.versions)) == ("verifying", drawn)


def test_a_card_that_can_no_longer_be_edited_is_posted_again(team):
    team.submit()
    team.until("proposed")
    team.box.faults.inject("chat.update", error="edit_window_closed")
    team.click()
    team.until("fixed")
    assert "✅ Fixed" in team.box.slack.messages[1].text


def test_slack_is_left_alone_for_as_long_as_it_asks(team):
    posts = []

    def post(*_):
        posts.append(team.box.now)
        raise TemporaryError("ratelimited", retry_after=300)

    team.overlay("slack", post=post)
    team.submit()
    team.until("proposed")
    team.box.tick(5)
    assert [(at - posts[0]).seconds for at in posts] == [0, 300]


def test_a_change_made_while_the_card_is_being_drawn_is_drawn_after_it(team):
    def update(*edit):
        if team.incident.state == "proposed":
            team.click("Dismiss")
        slack.update(*edit)

    team.submit()
    team.until("proposed")
    slack = team.overlay("slack", update=update)
    team.click(user="U0INTERN")
    assert "Dismissed" in team.card.text


def test_a_second_drawer_waits_for_the_first(team):
    def post(channel, card, drawing):
        sync_card(team.bot.context, card)
        return slack.post(channel, card, drawing)

    slack = team.overlay("slack", post=post)
    team.submit()
    team.until("proposed")
    assert len(team.box.slack.messages) == 1


class Died(BaseException):
    """Nothing of the bot's catches it."""


@pytest.mark.parametrize("call", ["post", "update"])
def test_the_card_is_repaired_after_a_frozen_worker_has_sent_late_and_died(team, monkeypatch, call):
    team.submit()
    team.until("proposed")
    if call == "post":
        team.box.slack.delete(team.card)
    slack = team.bot.context.slack

    def frozen(*arguments):
        monkeypatch.undo()
        team.box.tick(3)
        team.click("Dismiss")
        team.box.tick(9)
        getattr(slack, call)(*arguments)
        raise Died

    monkeypatch.setattr(slack, call, frozen)
    team.box.skip(timedelta(minutes=15))
    with pytest.raises(Died):
        sync_card(team.bot.context, team.incident.card)
    assert any(choices(each) for each in team.box.slack.messages)
    team.box.tick(6)
    assert "Dismissed" in team.card.text
    assert team.bot.store.require(Card, team.incident.card).due_at is None
