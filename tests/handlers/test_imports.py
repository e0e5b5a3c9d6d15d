"""What each target may load. The figures of docs/benchmarks.md depend on it.

Each list names all that is allowed beyond a bare function, so that a new import has to be chosen.
"""

import sys
from datetime import timedelta

import pytest

from handlers import signals
from tests.support import payloads
from tests.support.targets import call, event

SIGN_IN = """
    certifi cffi charset_normalizer cryptography google.auth google.oauth2 idna requests urllib3
"""
PUBSUB = """
    google._upb google.api google.api_core google.cloud.location google.iam google.logging
    google.longrunning google.protobuf google.pubsub_v1 google.rpc google.type grpc grpc_status
    opentelemetry packaging proto typing_extensions
"""
PUBLISH = f"""{SIGN_IN} {PUBSUB}
    handlers.gc_tuning medic.app.own_log medic.app.wiring medic.errors medic.sign_in
    medic.cloud.credentials medic.cloud.pubsub medic.cloud.pubsub_message medic.engine.queue
"""
SLACK = f"{PUBLISH} slack_sdk handlers.slack medic.slack.signature"
FIRESTORE = """
    google.cloud._helpers google.cloud.client google.cloud.exceptions google.cloud.firestore
    google.cloud.firestore_v1
"""
INTAKE = f"""{PUBLISH}
    annotated_types pydantic pydantic_core typing_inspection yaml
    handlers medic.app medic.model medic.engine.intake.signal_publisher
    medic.diagnosis.advice medic.diagnosis.logs medic.workloads.allocations
"""
TICK = f"""{INTAKE} {FIRESTORE}
    jinja2 playbooks slack_sdk medic.cloud medic.diagnosis medic.engine medic.reports
    medic.destinations medic.savings medic.slack medic.store medic.workloads
"""
CARD = f"""{TICK}
    re2 ryaml google.cloud.aiplatform_v1beta1
    google.cloud.appengine_logging google.cloud.appengine_logging_v1
    google.cloud.audit google.cloud.logging_v2 google.cloud.monitoring_v3
    google.cloud._http google.cloud.environment_vars google.cloud.version
"""


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    source = tmp_path_factory.mktemp("bare") / "main.py"
    source.write_text("def nothing(request): return ''")
    packages = {name.partition(".")[0] for name in call({}, "nothing", {}, "", source)[1]}
    return packages - {"google"} | {"google.cloud.functions", "google.cloud.functions_v1"}


@pytest.fixture
def deployed(team, firestore_emulator, monkeypatch, request):
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", firestore_emulator)
    project = f"imports-{abs(hash(request.node.name))}"
    team.configure(
        store="firestore", firestore={"project": project}, audit={"project": team.box.project}
    )
    return team


def strays(modules, allowed, bare):
    """A package is allowed on the way to a module in it, but not all that it holds."""
    modules = set(modules) - {"playbooks"}  # Its folder is looked for, and none of its files run.
    roots = [f"{each}." for each in (*allowed.split(), *bare)]
    return sorted(
        name
        for name in modules
        if not (
            name.startswith(("_", "cython")) or name.partition(".")[0] in sys.stdlib_module_names
        )
        and not any(f"{name}.".startswith(root) or root.startswith(f"{name}.") for root in roots)
    )


def test_on_slack_loads_only_what_it_takes_to_publish(team, bare):
    signed = team.box.slack.sign(b"payload=1")
    status, modules, _ = call(team.environ, "on_slack", signed, "payload=1")
    assert (status, len(team.box.pubsub.published)) == (200, 1)
    assert strays(modules, SLACK, bare) == []


def test_warming_leaves_nothing_for_a_click_to_load(team):
    signed = team.box.slack.sign(b"payload=1")
    _, for_a_click, _ = call(team.environ, "on_slack", signed, "payload=1")
    status, warmed, _ = call(team.environ, "on_slack", {}, "", path="/warm")
    assert (status, set(for_a_click) - set(warmed)) == (204, set())


@pytest.mark.parametrize(
    ("target", "payload"),
    [("on_alert", payloads.alert()), ("on_log", payloads.job_entry("Job failed."))],
)
def test_intake_loads_no_store_rule_playbook_or_other_client(deployed, bare, target, payload):
    status, modules, _ = call(deployed.environ, target, *event(payload))
    assert (status, len(deployed.box.pubsub.published)) == (200, 1)
    assert strays(modules, INTAKE, bare) == []


def test_warming_loads_what_every_command_needs(deployed):
    warm = event(b"warm", attributes={"work": "click", "warm": "true"})
    status, modules, _ = call(deployed.environ, "on_work", *warm)
    assert status == 200
    assert {"google.cloud.firestore", "google.pubsub_v1", "slack_sdk"} <= set(modules)
    assert "medic.engine.commands.slash.dispatch" in modules


def test_an_idle_tick_loads_no_client_but_the_stores(deployed, bare):
    status, modules, _ = call(deployed.environ, "on_work", *event(b"tick"))
    assert status == 200
    assert strays(modules, TICK, bare) == []


def test_a_card_takes_vertexs_typed_client_and_not_its_sdk(deployed, bare):
    box = deployed.box
    name = deployed.submit()
    box.skip(timedelta(minutes=30))
    signals.receive(
        deployed.bot, {"message": payloads.message(payloads.job_entry("Job failed.", name))}
    )
    hint = event(box.pubsub.published[-1].data, attributes={"work": "signal"})
    status, modules, _ = call(deployed.environ, "on_work", *hint)
    assert (status, box.slack.messages[0].buttons[0]["action_id"]) == (200, "approve")
    assert strays(modules, CARD, bare) == []
    later = "patrol.rounds", "notify.digest", "commands"
    assert not {f"medic.engine.{each}" for each in later} & set(modules)
