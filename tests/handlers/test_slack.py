"""`on_slack`, and the second check of its signature in `on_work`."""

import hashlib
import hmac
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import ANY

import pytest
from flask import Request

from handlers.slack import answer
from handlers.work import work
from medic.app.wiring import Bot
from tests.support import payloads
from tests.support.relay import relay


def signed(team, body, age=0, secret=None):
    timestamp = str(int(time.time() - age))
    key = (secret or team.box.slack.signing_secret).encode()
    mac = hmac.new(key, f"v0:{timestamp}:".encode() + body, hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={mac}"}


def post(team, body):
    """The status of the answer, which must come within Slack's three seconds."""
    began = time.monotonic()
    status = team.post_to_on_slack(body, signed(team, body))
    assert time.monotonic() - began < 3
    return status


def warm(team):
    return answer(team.bot, Request.from_values("/warm"))[1]


@pytest.fixture
def click(team):
    """The body of an approver's click, which has not reached the bot."""
    team.submit()
    team.until("proposed")
    bodies = []
    team.box.slack.interactivity = lambda body, headers: bodies.append(body) or 200
    team.click()
    return bodies[0]


def test_a_signed_request_is_published_whole_before_the_answer(team):
    headers = signed(team, b"payload=%7B%7D")
    assert team.post_to_on_slack(b"payload=%7B%7D", headers) == 200
    (published,) = team.box.pubsub.published
    assert published.data == b"payload=%7B%7D"
    assert published.attributes == {
        "work": "click",
        "timestamp": headers["X-Slack-Request-Timestamp"],
        "signature": headers["X-Slack-Signature"],
    }
    team.box.settle()  # It is no click, so `on_work` acknowledges it.


@pytest.mark.parametrize(
    "headers",
    [
        lambda team: {},
        lambda team: signed(team, b"other"),
        lambda team: signed(team, b"body", secret="guess"),
        lambda team: signed(team, b"body", age=310),
        lambda team: signed(team, b"body", age=-310),
        lambda team: signed(team, b"body") | {"X-Slack-Request-Timestamp": "soon"},
        lambda team: signed(team, b"body") | {"X-Slack-Request-Timestamp": "9" * 400},
        lambda team: signed(team, b"body") | {"X-Slack-Request-Timestamp": "²"},
        lambda team: signed(team, b"body") | {"X-Slack-Signature": "v0=é"},
    ],
)
def test_a_bad_or_stale_signature_gets_401(team, headers):
    assert team.post_to_on_slack(b"body", headers(team)) == 401
    assert team.box.pubsub.published == []


def test_a_body_that_is_not_utf_8_gets_401(team):
    assert team.post_to_on_slack(b"\xff", signed(team, b"\xff")) == 401


def test_without_a_secret_every_request_gets_401_and_the_log_says_why(team, caplog):
    team.bot = Bot(team.environ | {"SLACK_SIGNING_SECRET": " "})
    assert team.post_to_on_slack(b"body", signed(team, b"body", secret=" ")) == 401
    assert "SLACK_SIGNING_SECRET is not set" in caplog.text


@pytest.mark.parametrize("copies", [1, 2], ids=["refused", "taken, but its answer was lost"])
def test_a_click_survives_one_503_and_counts_once(team, click, copies):
    team.box.faults.inject("Publish", "UNAVAILABLE", after=copies == 2)
    assert post(team, click) == 200
    assert [each.data for each in team.box.pubsub.published].count(click) == copies
    team.box.settle()
    assert (team.sent, team.box.slack.private) == (["CreateCustomJob"], [])
    assert (team.events.count("approved"), team.events.count("click_refused")) == (1, 0)


def test_a_click_is_refused_in_time_while_pub_sub_refuses_it(team):
    team.box.faults.inject("Publish", "UNAVAILABLE", times=1000)
    assert post(team, b"body") == 503


@pytest.fixture
def network(team):
    with relay(team.box.grpc_address) as network:
        team.bot = Bot(team.environ | {"PUBSUB_EMULATOR_HOST": network.address})
        assert post(team, b"first") == 200
        yield network


def test_a_click_survives_a_connection_that_died_without_notice(team, network):
    network.drop_packets(of_new_connections=False)
    assert post(team, b"second") == 200
    assert [each.data for each in team.box.pubsub.published] == [b"first", b"second"]


def test_a_click_is_refused_in_time_while_pub_sub_is_silent(team, network):
    network.drop_packets(of_new_connections=True)
    assert post(team, b"second") == 503


def test_warming_replaces_a_dead_connection_ahead_of_the_click(team, network):
    network.drop_packets(of_new_connections=False)
    assert (warm(team), network.connections) == (204, 2)
    assert (post(team, b"second"), network.connections) == (200, 2)


def test_warming_calls_pub_sub_once_a_minute_however_often_it_is_asked(team, monkeypatch):
    monkeypatch.setattr("handlers.slack.time", SimpleNamespace(monotonic=lambda: seconds))
    team.box.faults.inject("Publish", "PERMISSION_DENIED")
    seconds = 0
    assert [warm(team), warm(team)] == [503, 503]
    seconds = 60
    assert warm(team) == 204


@pytest.mark.parametrize(
    ("signature", "published_ago", "jobs"),
    [({"age": 3600}, 3600, 2), ({"age": 3600}, 0, 1), ({"secret": "guess"}, 0, 1)],
    ids=["delivered late", "replayed", "forged"],
)
def test_the_right_to_publish_is_not_the_right_to_approve(
    team, click, signature, published_ago, jobs
):
    timestamp, mac = signed(team, click, **signature).values()
    message = payloads.message(
        click,
        attributes={"work": "click", "timestamp": timestamp, "signature": mac},
        publishTime=(datetime.now(UTC) - timedelta(seconds=published_ago)).isoformat(),
    )
    work(team.bot, {"message": message})
    assert len(team.box.jobs.all()) == jobs


@pytest.mark.parametrize(
    ("data", "kind"),
    [(b"x", "novel"), (b"\xff", "incident"), (b"gone-1", "incident"), (b"x", "card")],
)
def test_a_work_message_that_leads_nowhere_is_acknowledged(team, data, kind):
    work(team.bot, {"message": payloads.message(data, attributes={"work": kind})})
    assert team.box.calls == []


@pytest.mark.parametrize(
    ("method", "path", "status"), [("GET", "/warm", 204), ("POST", "/warm", 401), ("GET", "/", 401)]
)
def test_warming_passes_on_nothing_of_the_request(team, method, path, status):
    request = Request.from_values(path, method=method, data=b"payload=%7B%7D")
    assert answer(team.bot, request) == (ANY, status)
    assert ("queue" in vars(team.bot)) == (status == 204)
    assert [each.data for each in team.box.pubsub.published] == [b"warm"] * (status == 204)
