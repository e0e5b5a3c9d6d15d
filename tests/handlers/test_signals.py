"""What each payload is taken for."""

import copy
import json
import logging
from contextlib import nullcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handlers.payloads.envelope import open_envelope
from handlers.payloads.fields import Fields
from handlers.payloads.logs import read_entry
from handlers.payloads.resources import IgnoredError
from handlers.signals import read_signal, receive
from medic.app.wiring import Bot
from medic.errors import InputError
from medic.model.signal import Signal
from tests.support.payloads import (
    ENDPOINT,
    ENDPOINT_LABELS,
    alert,
    budget,
    entry,
    job_alert,
    job_entry,
    message,
)

HERE = "projects/acme-ml/locations/us-central1"
ANYWHERE = "projects/acme-ml/locations/-"
PIPELINE = "aiplatform.googleapis.com/PipelineJob"
RUN = {"location": "us-central1", "pipeline_job_id": "nightly-7"}
VM = {"instance_id": "9", "project_id": "acme-ml", "zone": "us-central1-a"}
SERIAL = "projects/acme-ml/logs/serialconsole.googleapis.com%2Fserial_port_1_output"
DEPLOY = {
    "methodName": "google.cloud.aiplatform.v1.EndpointService.DeployModel",
    "resourceName": "projects/123456789012/locations/us-central1/endpoints/77",
}
PROMQL = {
    "metric": {"type": "__missing__", "labels": {"endpoint_id": "77", "value": "3.5"}},
    "condition": {
        "conditionPrometheusQueryLanguage": {
            "query": "rate(aiplatform_googleapis_com:prediction_online_error_count[5m]) > 1"
        }
    },
}

SIGNALS = [
    (alert(), f"{HERE}/endpoints/77"),
    (alert(state="OPEN", documentation="text", observed_value=""), f"{HERE}/endpoints/77"),
    (
        alert(labels=ENDPOINT_LABELS | {"resource_container": "projects/123456789012"}),
        f"{HERE}/endpoints/77",
    ),
    (alert("prometheus_target", {}, **PROMQL), f"{ANYWHERE}/endpoints/77"),
    (job_alert("5"), f"{HERE}/customJobs/5"),
    (alert("ml_job", {"job_id": "5"}, metric_type=""), f"{ANYWHERE}/customJobs/5"),
    (
        alert("gce_instance", VM, "", metadata={"user_labels": {"notebooks-product": "workbench"}}),
        f"{HERE}-a/instances/9",
    ),
    (job_entry("Job failed.", severity="INFO"), f"{ANYWHERE}/customJobs/123"),
    (job_entry("Resources are insufficient in region: x."), f"{ANYWHERE}/customJobs/123"),
    (
        job_entry(None, task="workerpool0-0", jsonPayload={"message": "CUDA out of memory."}),
        f"{ANYWHERE}/customJobs/123",
    ),
    (
        entry(ENDPOINT, ENDPOINT_LABELS | {"resource_container": "projects/1"}, "OOMKilled"),
        f"{HERE}/endpoints/77",
    ),
    (
        entry("audited_resource", {}, protoPayload=DEPLOY | {"status": {"code": 9}}),
        f"{HERE}/endpoints/77",
    ),
    (
        entry(PIPELINE, RUN, jsonPayload={"state": "PIPELINE_STATE_FAILED"}),
        f"{HERE}/pipelineJobs/nightly-7",
    ),
    (
        entry("gce_instance", VM, "Out of memory: Killed process 41 (python)", logName=SERIAL),
        f"{HERE}-a/instances/9",
    ),
    (budget(alertThresholdExceeded=0.9), "budgets/ML research"),
]
IGNORED = [
    (alert(state="closed"), "not proof of recovery"),
    (alert() | {"version": "test"}, "test notification"),
    (alert("gce_instance", VM, "compute.googleapis.com/instance/uptime"), "gce_instance"),
    ({"version": "1.1", "incident": {"state": "open", "resource_name": "web"}}, "unnamed"),
    (job_entry("Job is running.", severity="INFO"), "no sign of failure"),
    (job_entry("Job failed.", task="workerpool0-0"), "no sign of failure"),
    (job_entry("Job failed.", job="legacy_name"), "numeric id"),
    (entry(ENDPOINT, ENDPOINT_LABELS, "[INFO] Started", severity="ERROR"), "endpoint's log line"),
    (
        entry(ENDPOINT, ENDPOINT_LABELS, "WARNING If you run out of memory, lower max_num_seqs."),
        "endpoint's log line",
    ),
    (entry(ENDPOINT, ENDPOINT_LABELS, "prompt: is my phone out of memory?"), "endpoint's log line"),
    (entry(PIPELINE, RUN, jsonPayload={"state": "PIPELINE_STATE_RUNNING"}), "pipeline event"),
    (entry("audited_resource", {}, protoPayload=DEPLOY), "did not fail"),
    (entry("cloud_run_revision", {}, "Job failed.", severity="ERROR"), "cloud_run_revision"),
    (budget(forecastThresholdExceeded=1.0), "no threshold"),
    ({"anomalyName": "spend"}, "not an alert"),
]
REJECTED = [
    ([], "not a JSON object"),
    ({"incident": "open"}, "not an object"),
    ({"logName": "x", "textPayload": "Job failed."}, "resource.type"),
    (job_entry("Job failed.", job=""), "names no job id"),
    (alert(labels=ENDPOINT_LABELS | {"endpoint_id": '7" OR x="'}), "not a valid endpoint id"),
    (alert(labels=ENDPOINT_LABELS | {"location": "example.invalid/"}), "not a valid location"),
]


@pytest.mark.parametrize(("payload", "resource"), SIGNALS)
def test_a_signal_names_its_resource(payload, resource):
    assert str(read_signal(payload, {}).resource) == resource


@pytest.mark.parametrize(("payload", "reason"), IGNORED)
def test_what_calls_for_nothing_is_ignored(payload, reason):
    with pytest.raises(IgnoredError, match=reason):
        read_signal(payload, {})


@pytest.mark.parametrize(("payload", "reason"), REJECTED)
def test_what_can_never_be_used_is_rejected(payload, reason):
    with pytest.raises(InputError, match=reason):
        read_signal(payload, {})


def test_only_a_link_to_the_console_is_kept():
    console = "https://console.cloud.google.com/monitoring/alerting/alerts/0.abc?project=p"
    assert read_signal(alert(url=console), {}).url == console
    assert read_signal(alert(url="https://console.cloud.google.com.example/x"), {}).url is None


def slots(value):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield value, key
        yield from slots(inner)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=600, deadline=None, derandomize=True)
@given(st.sampled_from([payload for payload, _ in SIGNALS]), st.integers(0), JSON)
def test_no_value_in_any_field_makes_a_payload_crash(payload, position, value):
    payload = copy.deepcopy(payload)
    found = list(slots(payload))
    holder, key = found[position % len(found)]
    holder[key] = value
    try:
        signal = read_signal(payload, {})
    except (IgnoredError, InputError):
        return
    assert Signal.model_validate_json(signal.model_dump_json()).key == signal.key


@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: m,
        lambda m: {"message": m, "subscription": "s"},
        lambda m: {"specversion": "1.0", "data": {"message": m}},
        lambda m: {"specversion": "1.0", "data_base64": message({"message": m})["data"]},
        lambda m: {"context": {"eventId": "1"}, "data": m},
        lambda m: {"ackId": "a", "message": m | {"data": m["data"].translate({43: "-", 47: "_"})}},
    ],
    ids=["bare", "push", "structured", "structured base64", "first generation", "pull"],
)
def test_every_envelope_gives_up_the_same_message(wrap):
    delivery = open_envelope(wrap(message(b"\xfb\xff?>", attributes={"budgetId": "b"})))
    assert (delivery.data, delivery.attributes) == (b"\xfb\xff?>", {"budgetId": "b"})


@pytest.mark.parametrize(
    ("envelope", "reason"),
    [
        (None, "not a Pub/Sub message"),
        ({"message": {"messageId": "1"}}, "empty"),
        ({"message": {"data": "%%%"}}, "not base64"),
        ({"message": message(b"hello")}, "not JSON"),
        ({"message": message(b"\xff\xfe\xfd")}, "not JSON"),
        ({"message": message(b"[" * 100_000)}, "limit of 100 levels"),
        ({"message": message(alert(labels={"project_id": "theirs"}))}, "theirs is not in medic"),
    ],
)
def test_an_unusable_message_is_acknowledged_and_its_reason_logged(team, caplog, envelope, reason):
    with caplog.at_level(logging.INFO):
        receive(team.bot, envelope)
    assert reason in caplog.text
    assert team.incidents == []


@pytest.mark.parametrize("config", ["store: [", json.dumps({"store": "sqlite:x.db"})])
def test_a_broken_config_raises_so_that_the_message_waits(team, config):
    (team.folder / "medic.yaml").write_text(config)
    with pytest.raises(InputError, match=r"medic\.yaml"):
        receive(Bot(team.environ), {"message": message(alert())})


@pytest.mark.parametrize(
    ("line", "is_trouble"),
    [
        ("ValueError: No available memory for the cache blocks.", True),
        ("RuntimeError: Not enough memory to handle 8192 prefill tokens.", True),
        ("INFO Available KV cache memory: 11.20 GiB", False),
    ],
    ids=["vLLM", "TGI", "start-up"],
)
def test_a_kv_cache_that_does_not_fit_is_a_signal(line, is_trouble):
    with nullcontext() if is_trouble else pytest.raises(IgnoredError):
        assert read_entry(Fields(entry(ENDPOINT, ENDPOINT_LABELS, line))).summary == line


def test_a_warming_message_connects_to_pub_sub_and_is_acknowledged_if_that_fails(team, caplog):
    team.box.faults.inject("TestIamPermissions", "PERMISSION_DENIED")
    receive(team.bot, {"message": message(b"warm", attributes={"work": "click", "warm": "true"})})
    team.bot.queue.connect()  # The message has met the one fault.
    assert (caplog.text, team.box.pubsub.published) == ("", [])
