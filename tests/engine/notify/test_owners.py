"""An owner is found in Slack by their Google address, hears of the card, and gains no rights."""

from datetime import timedelta

import pytest

from medic.cli.demo.stories import REGION, custom_job
from medic.engine.gather.log_quota import reserve
from medic.errors import TemporaryError
from medic.model.diagnosis import Cause
from medic.sandbox import NotebookNeeds
from tests.support.team import HUNGRY

ADA, BOB = "ada@acme.example", "bob@acme.example"
TERRAFORM = "terraform@acme-ml.iam.gserviceaccount.com"


@pytest.fixture(autouse=True)
def directory(team):
    team.box.slack.emails = {ADA: "U0ADA", BOB: "U0BOB"}


def submit(team, by=ADA, name="trainer", **fields):
    job = custom_job(name, {"machineType": "n1-standard-8"}, []) | fields
    return team.box.jobs.submit(REGION, job, HUNGRY, by=by)


def proposed(team, **options):
    submit(team, **options)
    return team.until("proposed")


def searches(team):
    reads = team.calls("ListLogEntries")
    return [each for each in reads if "cloudaudit" in each.filter and not each.page_token]


def test_the_first_post_mentions_whoever_created_the_job(team):
    proposed(team, by="Ada@acme.example")
    assert "<@U0ADA>" in team.calls("chat.postMessage")[0]["text"]
    assert not any("U0ADA" in each for each in team.replies)


@pytest.mark.parametrize(
    ("fields", "owner"),
    [
        ({"creator": ADA}, "U0ADA"),
        ({"creator": ADA, "metadata": {"proxy-user-mail": BOB}}, "U0BOB"),
        ({"creator": TERRAFORM, "metadata": {"proxy-user-mail": BOB}}, "U0BOB"),
        ({"creator": ADA, "metadata": {"proxy-user-mail": TERRAFORM}}, "U0ADA"),
        ({"creator": ADA, "metadata": {"proxy-user-mail": "<!channel>"}}, "U0ADA"),
    ],
)
def test_an_idle_notebook_mentions_its_user_or_else_its_creator(team, fields, owner):
    idle, age = NotebookNeeds(in_use=False), timedelta(days=2)
    name = team.box.notebooks.create(f"{REGION}-a", "lab", needs=idle, age=age, **fields)
    team.find(name, Cause.IDLE)
    team.until("proposed")
    assert team.card.text.endswith(f"lab <@{owner}>")
    told = str(team.box.slack.direct_messages(owner)[0].blocks)
    assert all(each in told for each in ("your notebook", " a month", "|Open the notebook>"))
    assert not searches(team)


def test_being_found_gives_no_right_to_approve_or_dismiss(team):
    team.configure(rules=[{"owner_may_approve_usd": 100}])
    proposed(team)
    assert "<@U0ADA>" in team.card.text
    team.click(user="U0ADA")
    team.click("Dismiss", user="U0ADA")
    assert (team.incident.state, team.sent) == ("proposed", [])


def test_an_owner_in_the_config_is_not_looked_up(team):
    team.configure(rules=[{"name": "trainer", "owner": "U0BOB"}])
    proposed(team)
    assert team.card.text.endswith("trainer <@U0BOB>")
    assert searches(team) == team.calls("users.lookupByEmail") == []


def test_a_creator_whom_people_does_not_list_is_looked_up_with_no_second_search(team):
    team.configure(people={"U0BOB": [BOB]})
    proposed(team)
    assert "<@U0ADA>" in team.card.text
    assert len(searches(team)) == 1


@pytest.mark.parametrize(("by", "look_ups"), [(TERRAFORM, 0), ("left@acme.example", 1), (ADA, 1)])
def test_an_incident_is_looked_up_once_however_often_its_card_changes(team, by, look_ups):
    proposed(team, by=by)
    team.click()
    team.until("fixed")
    assert (len(searches(team)), len(team.calls("users.lookupByEmail"))) == (1, look_ups)
    assert ("<@" in team.card.text) is (by == ADA)


def test_an_app_without_the_scope_still_posts_and_stops_spending_log_reads(team):
    team.box.slack.scopes -= {"users:read.email"}
    proposed(team)
    submit(team, name="other")
    team.box.tick(30)
    assert team.states == {"proposed": 2}
    assert len(team.box.slack.messages) == 2
    assert len(searches(team)) == 1


def test_the_card_does_not_wait_for_a_look_up_and_the_thread_mentions_the_owner_later(team):
    team.box.faults.inject("users.lookupByEmail", "ratelimited")
    submit(team)
    team.until_card()
    assert "U0ADA" not in team.card.text
    team.box.tick(16)
    assert "<@U0ADA> this is about your job." in team.replies
    assert len(searches(team)) == 1


def test_a_slow_search_does_not_hold_up_the_first_post(team):
    def creation(job, created_at, token, seconds):
        if seconds is not None and seconds < 20:
            raise TemporaryError("Deadline exceeded.")
        return log_reader.creation(job, created_at, token)

    log_reader = team.overlay("log_reader", creation=creation)
    submit(team)
    team.until_card()
    assert "U0ADA" not in team.card.text
    team.box.tick()
    assert "<@U0ADA> this is about your job." in team.replies


def test_the_search_waits_while_other_incidents_need_the_log_reads(team):
    team.after_step("shown_early", lambda: reserve(team.bot.context, team.box.project, 15))
    submit(team)
    team.until_card()
    assert not searches(team)
    team.box.tick(16)
    assert "<@U0ADA> this is about your job." in team.replies


def test_a_shared_card_mentions_each_owner(team):
    for by in (ADA, ADA, ADA, ADA, BOB):
        submit(team, by, "sweep")
    team.box.tick(60)
    assert len(team.box.slack.messages) == 1
    assert team.card.text.count("<@U0") == 2
    assert len(team.calls("users.lookupByEmail")) == 2


class TestDirectMessage:
    def test_an_owner_outside_the_channel_gets_one_with_a_link_to_the_card(self, team):
        proposed(team, name="<!channel> trainer")
        team.box.tick(40)
        (message,) = team.box.slack.direct_messages("U0ADA")
        assert "Needs approval" in message.text
        assert "&lt;!channel&gt; trainer" in message.text
        assert f"/p{team.card.ts.replace('.', '')}|Open the card>" in str(message.blocks)
        assert not message.buttons

    def test_an_owner_in_a_large_channel_gets_none(self, team):
        for member in [*(f"U{n}" for n in range(1500)), "U0ADA"]:
            team.box.slack.join(member)
        proposed(team)
        team.box.tick(40)
        assert not team.box.slack.direct_messages("U0ADA")
        assert len(team.calls("conversations.members")) == 2

    def test_a_fix_that_needs_nobody_sends_none(self, team):
        team.configure(playbooks={"more_memory": "auto"})
        submit(team)
        team.until("fixed")
        assert "<@U0ADA>" in team.card.text
        assert not team.box.slack.direct_messages("U0ADA")

    def test_an_app_that_cannot_list_the_channel_sends_none_and_asks_once(self, team):
        team.box.slack.scopes -= {"channels:read"}
        proposed(team)
        team.box.tick(40)
        assert not team.box.slack.direct_messages("U0ADA")
        assert len(team.calls("conversations.members")) == 1

    def test_it_is_sent_later_if_slack_fails(self, team):
        team.box.faults.inject("conversations.members", "internal_error")
        submit(team)
        team.until_card()
        assert not team.box.slack.direct_messages("U0ADA")
        team.box.tick(16)
        assert len(team.box.slack.direct_messages("U0ADA")) == 1
