"""The functions and their subscriptions, held to the code that they run."""

import json
import re

import pytest

from handlers import work
from medic.engine.advance import DEADLINE_SECONDS
from medic.engine.ledger import LEASE
from medic.engine.queue import Work
from medic.sandbox.filters import Filter, dotted
from tests.deploy.module import DEPLOY, ROOT, RUNTIME

FUNCTIONS, SUBSCRIPTIONS = RUNTIME["functions"], RUNTIME["subscriptions"]
SCOPES = {
    "auth_test": set(),
    "apps_connections_open": set(),  # It takes the app-level token.
    "bots_info": {"users:read"},
    "chat_postMessage": {"chat:write"},
    "chat_update": {"chat:write"},
    "chat_delete": {"chat:write"},
    "conversations_history": {"channels:history", "groups:history"},
    "files_getUploadURLExternal": {"files:write"},
    "files_completeUploadExternal": {"files:write"},
    "usergroups_users_list": {"usergroups:read"},
    "conversations_members": {"channels:read", "groups:read"},
    # Slack grants the second scope only together with the first.
    "users_lookupByEmail": {"users:read", "users:read.email"},
}
"""Of each of Slack's methods, by Slack's reference."""


def takers(attributes):
    return [
        name
        for name, each in SUBSCRIPTIONS.items()
        if each["topic"] == "work"
        and Filter(each["filter"], {".*": str}).accepts(dotted("attributes", attributes))
    ]


def test_each_target_is_deployed_and_those_that_take_events_are_pushed_to():
    targets = dict(
        reversed(found)
        for found in re.findall(
            r"@functions_framework\.(\w+)\ndef (\w+)", (ROOT / "main.py").read_text()
        )
    )
    entry_points = {name: each.get("entry_point", name) for name, each in FUNCTIONS.items()}
    assert targets.keys() == {*entry_points.values()}
    pushed_to = {entry_points[each["function"]] for each in SUBSCRIPTIONS.values()}
    assert pushed_to == {name for name, kind in targets.items() if kind == "cloud_event"}


def test_clicks_have_a_subscription_to_themselves_and_all_else_the_other(team):
    team.bot.queue.enqueue((kind, "a") for kind in Work if kind is not Work.CLICK)
    team.box.slack.command("status", user="U0ONCALL")
    *hints, click = (message.attributes for message in team.box.pubsub.published)
    assert takers(click) == ["clicks"]
    assert SUBSCRIPTIONS["clicks"]["function"] != SUBSCRIPTIONS["work"]["function"]
    assert [takers(each) for each in (*hints, {})] == [["work"]] * len(Work)


def test_the_call_that_keeps_on_slack_running_reaches_on_click_and_on_log(team):
    team.bot.queue.warm_others()
    (message,) = team.box.pubsub.published
    functions = [SUBSCRIPTIONS[name]["function"] for name in takers(message.attributes)]
    assert functions == ["on_click", "on_log"]


@pytest.mark.parametrize("name", SUBSCRIPTIONS)
def test_a_push_is_not_repeated_while_it_runs_nor_given_up_while_it_may_yet_work(name):
    each = SUBSCRIPTIONS[name]
    assert FUNCTIONS[each["function"]]["timeout_seconds"] < each["ack_seconds"] <= 600
    assert 5 <= each["attempts"] <= 100
    least, most = each["backoff_seconds"]
    assert 0 < least < most <= 600
    if name == "work":
        assert most <= LEASE.total_seconds()


def test_a_step_that_starts_at_the_deadline_has_its_whole_lease():
    assert FUNCTIONS["on_work"]["timeout_seconds"] >= DEADLINE_SECONDS + LEASE.total_seconds()


def test_only_a_tick_that_worked_logs_the_heartbeat(team, monkeypatch):
    lines = []
    monkeypatch.setattr(work.logger, "info", lines.append)
    team.box.tick()
    assert lines == [work.HEARTBEAT]

    team.expects_nacks = True
    team.box.faults.inject("Publish", error="UNAVAILABLE", times=3)
    team.box.skip(LEASE * 10)
    team.box.tick()
    assert lines == [work.HEARTBEAT]


def test_the_slack_app_asks_for_just_the_scopes_used():
    methods = re.findall(r"_web\.(\w+)\(", (ROOT / "medic/slack/client.py").read_text())
    used = {"commands"}.union(*(SCOPES[method] for method in methods))
    app = json.loads((DEPLOY / "slack-app.json").read_text())
    assert set(app["oauth_config"]["scopes"]["bot"]) == used
