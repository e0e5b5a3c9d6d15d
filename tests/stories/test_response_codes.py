"""Monitoring may give `4xx` in place of `429`, and some endpoints may not count their requests."""

from datetime import timedelta

import pytest

from medic.cli.demo.stories import REGION, named
from medic.diagnosis.rules import diagnose
from medic.engine.gather.metrics import measure
from medic.model.diagnosis import Cause
from medic.model.signal import Resource
from medic.sandbox import ModelNeeds, Traffic, bursts
from tests.stories.test_rows import tell

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
SHEDS = ModelNeeds(sheds_load=True)
PEERED = {"network": "projects/123456789012/global/networks/ml"}
DEDICATED = {"dedicated_endpoint_enabled": True}
CONNECTED = {"private_service_connect_config": {"enable_private_service_connect": True}}


@pytest.fixture
def classes(team):
    team.box.metrics.code_classes = True
    return team


def make(team, name, kind):
    message = team.box.endpoints._find(name).message
    message.MergeFrom(type(message)(**kind))


def seen(team, name, cause=None):
    resource = Resource(kind="endpoint", project=team.box.project, id="").sibling(name)
    return diagnose(measure(team.bot.context, resource, team.box.endpoints.get(name), cause))


@pytest.mark.parametrize(
    "name",
    [
        "spike",
        "overload",
        "cold-start",
        "slow-model",
        "serving-oom",
        "serving-gpu-oom",
        "kv-cache",
        "bad-requests",
        "cpu-bound-endpoint",
        "idle-endpoint",
        "oversized-floor",
        "oversized-gpu",
        "floor-expires",
        "rollback",
    ],
)
def test_each_endpoint_story_ends_the_same_with_classes(classes, name):
    assert [claim for claim, holds in tell(classes, named(name)) if not holds] == []


BAD = {"client_error_share": 0.4}
TROUBLES = {
    "queueing": ({}, 900, Traffic(3300), "serving_overload", "probably timeouts"),
    "turning away": ({"needs": SHEDS}, 900, Traffic(3300), "serving_overload", "probably 429s"),
    "hanging": ({}, 500, Traffic(500, slow_share=0.3), "serving_timeout", "probably timeouts"),
    "bad requests": ({}, 900, Traffic(900, **BAD), "bad_request", "would look the same"),
    "bad requests when busy": ({}, 1700, Traffic(1700, **BAD), "unknown", "does not show whether"),
    "bad requests on one core": ({}, 500, Traffic(500, **BAD), "unknown", "does not show whether"),
    "no known load": (
        {"automatic": True, "needs": SHEDS},
        900,
        Traffic(3300),
        "unknown",
        "does not show whether",
    ),
}


@pytest.mark.parametrize(
    ("options", "before", "after", "cause", "words"), TROUBLES.values(), ids=TROUBLES
)
def test_the_other_metrics_tell_troubles_apart_or_the_card_says_that_they_cannot(
    classes, options, before, after, cause, words
):
    endpoints = classes.box.endpoints
    name = endpoints.deploy(
        REGION, "ranker", "n1-standard-4", 2, 2, Traffic(before), alert_on_429=True, **options
    )
    endpoints.set_traffic(name, after)
    is_fixable = cause == "serving_overload"
    assert classes.until("proposed" if is_fixable else "advised").diagnosis.cause == cause
    assert words in classes.card_text
    assert bool(classes.choices) == is_fixable


def test_a_guess_at_429_is_never_acted_on_unasked(classes):
    classes.configure(playbooks={"raise_replicas": "auto"})
    classes.deploy(needs=SHEDS, alert_on_429=True)
    classes.until("proposed")
    classes.box.tick(3)
    assert classes.sent == []


def test_a_raise_that_still_turns_requests_away_has_failed(classes):
    name = classes.deploy(needs=SHEDS, alert_on_429=True)
    classes.until("proposed")
    classes.click()
    classes.set_traffic(name, 9000)
    assert classes.until("proposed").attempt.outcome == "failed"


@pytest.mark.parametrize(("share", "state"), [(0.02, "fixed"), (0.2, "unconfirmed")])
def test_after_a_raise_only_the_usual_share_of_4xx_counts_as_fixed(classes, share, state):
    endpoints, usual = classes.box.endpoints, {"client_error_share": 0.02}
    name = endpoints.deploy(
        REGION, "ranker", "n1-standard-4", 2, 2, Traffic(900, **usual), needs=SHEDS, age=HOUR
    )
    endpoints.set_traffic(name, Traffic(3300, **usual))
    first = classes.until("proposed").id
    classes.click()
    endpoints.set_traffic(name, Traffic(3300, client_error_share=share))
    classes.box.tick(45)
    incident = classes.bot.store_ctx.incident(first)
    assert incident.state == state
    assert ("may be 429s from an overload" in incident.note) == (state == "unconfirmed")


def test_a_week_with_a_burst_of_4xx_is_not_oversized_and_one_with_a_steady_few_is(classes):
    endpoints, steady = classes.box.endpoints, Traffic(240, client_error_share=0.02)
    name = endpoints.deploy(REGION, "ranker", "n1-standard-8", 8, 8, steady, age=4 * DAY)
    assert seen(classes, name, Cause.OVERSIZED).cause == "oversized"
    endpoints.set_traffic(name, Traffic(240, **BAD))
    classes.box.skip(HOUR)
    endpoints.set_traffic(name, steady)
    classes.box.skip(2 * HOUR)
    assert seen(classes, name, Cause.OVERSIZED).cause == "none"


def test_a_peered_endpoint_is_fixed_by_its_private_metrics(classes):
    name = classes.deploy(needs=SHEDS)
    make(classes, name, PEERED)
    found = classes.until("proposed").diagnosis
    assert (found.cause, found.confidence) == ("serving_overload", "high")
    assert "with status 429" in found.evidence[0]
    classes.click()
    classes.until("fixed")


@pytest.mark.parametrize("kind", [DEDICATED, CONNECTED], ids=["dedicated", "service connect"])
@pytest.mark.parametrize("counts", ["public", "private", "nowhere"])
def test_an_endpoint_is_idle_only_if_it_is_wherever_its_requests_are_counted(team, kind, counts):
    team.box.metrics.dedicated_counts = counts
    traffics = {
        "unused": Traffic(0),
        "light": Traffic(12),
        "once a day": Traffic(bursts(1, every=DAY, lasting=HOUR), holds=HOUR),
    }
    found = {}
    for name, traffic in traffics.items():
        endpoint = team.box.endpoints.deploy(REGION, name, traffic=traffic, age=8 * DAY)
        make(team, endpoint, kind)
        found[name] = seen(team, endpoint, Cause.IDLE)
    assert [name for name, each in found.items() if each.cause == "idle"] == ["unused"]
    assert found["unused"].confidence == "medium"
    assert "may not count every request" in found["unused"].advice[0]


def test_an_alert_on_429_that_a_few_bad_requests_set_off_says_so(classes):
    traffic = Traffic(900, client_error_share=0.07)
    classes.box.endpoints.deploy(REGION, "x", min_replicas=2, traffic=traffic, alert_on_429=True)
    classes.until("advised")
    assert "also counts the callers' own errors" in classes.card_text


@pytest.mark.parametrize(
    ("options", "kind", "drawn"),
    [({"needs": SHEDS}, {}, "Requests with a 4xx or 5xx"), ({"per_minute": 100}, PEERED, "p99")],
    ids=["the class 4xx", "the private latency"],
)
def test_the_chart_shows_the_trouble(classes, options, kind, drawn):
    name = classes.deploy(**options)
    make(classes, name, kind)
    if kind:
        classes.box.endpoints.set_needs(name, ModelNeeds(model_ms=42_000))
    classes.until("advised" if kind else "proposed")
    classes.box.tick(2)
    (image,) = (each for each in classes.card.blocks if each["type"] == "image")
    assert drawn in image["alt_text"]
