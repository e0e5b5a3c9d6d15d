"""Whatever arrives is a signal, is ignored or is rejected, and names only what it should."""

import copy
import json
import logging
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handlers.payloads.envelope import load_json, open_envelope
from handlers.payloads.resources import IgnoredError
from handlers.signals import read_signal, receive
from medic.errors import InputError
from medic.model.signal import Signal
from medic.slack.links import page_url
from tests.support.payloads import (
    ENDPOINT,
    ENDPOINT_LABELS,
    alert,
    budget,
    entry,
    job_alert,
    job_entry,
)
from tests.support.payloads import message as published

PAYLOADS = st.sampled_from(
    [
        alert(url="https://console.cloud.google.com/monitoring?project=acme-ml"),
        job_alert("5"),
        job_entry("Job failed."),
        entry(ENDPOINT, ENDPOINT_LABELS, "OOMKilled"),
        entry(
            "aiplatform.googleapis.com/PipelineJob",
            {"location": "us-central1", "pipeline_job_id": "nightly-7"},
            jsonPayload={"state": "PIPELINE_STATE_FAILED"},
        ),
        budget(alertThresholdExceeded=0.9),
    ]
)
KEYS = st.sampled_from(
    [
        *("message", "data", "data_base64", "specversion", "attributes", "messageId", "incident"),
        *("resource", "type", "labels", "logName", "textPayload", "budgetAmount"),
    ]
)
HOSTILE = st.sampled_from(
    [
        '" OR x="',
        "/../x",
        "?a=b",
        "#",
        "|x>",
        "<!channel>",
        "\n",
        "\x1b[2J",
        "\u202e",
        "\ud800",
        "٣",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | HOSTILE,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
ENVELOPES = [
    lambda m: m,
    lambda m: {"message": m, "subscription": "s"},
    lambda m: {"specversion": "1.0", "data": {"message": m}},
    lambda m: {"specversion": "1.0", "data_base64": published({"message": m})["data"]},
    lambda m: {"context": {"eventId": "1"}, "data": m},
    lambda m: {"ackId": "a", "message": m | {"data": m["data"].translate({43: "-", 47: "_"})}},
    lambda m: {"message": m | {"data": re.sub("(.{76})", "\\1\n", m["data"].rstrip("="))}},
]
settled = settings(max_examples=200, deadline=None, derandomize=True, database=None)


def slots(value):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield value, key
        yield from slots(inner)


@st.composite
def mutated(draw):
    payload = copy.deepcopy(draw(PAYLOADS))
    for holder, key in draw(st.lists(st.sampled_from(list(slots(payload))), max_size=3)):
        old = holder.pop(key, "")
        if draw(st.integers(0, 4)):
            holder[key] = draw(JSON | HOSTILE.map(f"{old}".__add__))
    return payload


def outcome(envelope):
    try:
        delivery = open_envelope(envelope)
        return read_signal(load_json(delivery.data), delivery.attributes)
    except (IgnoredError, InputError) as reason:
        return f"{type(reason).__name__}: {reason}"


def check(found):
    if not isinstance(found, Signal):
        assert found.isprintable()
        return
    assert Signal.model_validate_json(found.model_dump_json()) == found
    assert f"{found.summary}{found.display_name}{found.symptom}{found.alert}".isprintable()
    assert re.fullmatch(
        r"projects/[a-z0-9.:-]+/locations/[a-z0-9-]+/\w+/[A-Za-z0-9_.-]+|budgets/[\w .-]+",
        str(found.resource),
    )
    assert not set(found.url or "") & set('<>|" \n')
    if url := page_url(found.resource):
        assert parse_qs(urlsplit(url).query) == {"project": [found.resource.project]}


@settled
@given(JSON | (JSON | st.binary()).map(published))
def test_any_json_or_bytes_has_an_outcome(envelope):
    check(outcome(envelope))


@settled
@given(mutated())
def test_a_damaged_payload_has_the_same_outcome_in_every_envelope(payload):
    first, *others = (outcome(wrap(published(payload))) for wrap in ENVELOPES)
    check(first)
    assert all(other == first for other in others)


@settings(settled, max_examples=40)
@given(PAYLOADS, HOSTILE)
def test_no_field_can_reshape_a_name_a_link_or_a_line(source, hostile):
    payload = json.loads(json.dumps(source))
    for holder, key in list(slots(payload)):
        if isinstance(old := holder[key], str):
            holder[key] = old + hostile
            check(outcome(published(payload)))
            holder[key] = old


FAILURE = {"text": "Job failed.", "severity": "ERROR"}


@pytest.mark.parametrize(
    "payload",
    [
        entry("cloud_run_revision", {"service_name": "on-log"}, **FAILURE),
        entry("cloud_run_job", {}, **FAILURE),
        entry("cloud_function", {}, **FAILURE),
        job_entry(**FAILURE, logName="projects/acme-ml/logs/run.googleapis.com%2Fstdout"),
        job_entry(**FAILURE, logName="projects/acme-ml/logs/medic-audit"),
        entry("global", {}, **FAILURE, logName="projects/other/logs/medic-audit"),
        {"logName": "projects/acme-ml/logs/medic-audit", "jsonPayload": alert()},
        alert("cloud_run_revision", condition={"log": {"filter": '"aiplatform.googleapis.com"'}}),
    ],
)
def test_the_bots_own_logs_are_ignored_without_a_word(team, caplog, payload):
    assert outcome(published(payload)).startswith("OwnLogError")
    with caplog.at_level(logging.DEBUG, logger="handlers"):
        receive(team.bot, {"message": published(payload)})
    assert (caplog.messages, team.box.pubsub.published) == ([], [])
