"""What `tofu test` made of each config, held to the product. `make deploy-check` runs this."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from handlers.slack import WARM_PATH
from handlers.work import HEARTBEAT
from medic.app.config import load_config
from medic.app.own_log import JsonLines
from medic.cli.doctor.module import DESTINATION_SECRET
from medic.cloud.audit_log import LOG_ID
from medic.model.destinations import address_variable
from medic.store.queries import COLLECTION, QUERIES
from tests.deploy.module import ACT_AS, DEPLOY, PERMISSIONS, RUNTIME, SINK, granted, passes
from tests.deploy.test_alerts import assert_understood
from tests.support import payloads

CONFIGS = {
    "everything": "tests/configs/everything.yaml",
    "watch": "tests/configs/watch.yaml",
    "example": "example/medic.yaml",
    "closed": "tests/configs/closed.yaml",
    "team": "tests/configs/team/medic.yaml",
}


class Install:
    def __init__(self, run):
        lines = map(json.loads, Path(os.environ["MEDIC_TOFU_RUNS"]).read_text().splitlines())
        (state,) = (e["test_state"] for e in lines if "test_state" in e and e["@testrun"] == run)
        self.run = run
        self.config = load_config(DEPLOY / CONFIGS[run])
        self.outputs = {name: each["value"] for name, each in state["values"]["outputs"].items()}
        root = state["values"]["root_module"]
        found = (each for part in (root, *root["child_modules"]) for each in part["resources"])
        self.resources = [each for each in found if each["mode"] == "managed"]
        self.functions = self.all("cloudfunctions2_function.this")

    def all(self, address):
        found = (e for e in self.resources if f"{e['type']}.{e['name']}" == f"google_{address}")
        return {each.get("index"): each["values"] for each in found}

    def grants(self, member):
        return {
            f"{each['type'].removeprefix('google_')}.{each['name']}"
            for each in self.resources
            if each["values"].get("member") == member
        }

    def secrets(self, function):
        given = self.functions[function]["service_config"][0]["secret_environment_variables"]
        return {each["key"]: each["secret"] for each in given}

    def member(self, function):
        service = self.functions[function]["service_config"][0]
        return f"serviceAccount:{service['service_account_email']}"


@pytest.fixture(params=CONFIGS)
def install(request):
    return Install(request.param)


def test_it_grants_what_the_bot_makes_of_the_same_config(install):
    roles = defaultdict(set)
    for role in install.all("project_iam_custom_role.worker").values():
        roles[role["project"]].update(role["permissions"])
    own = {"dropped_in": ["cancel"]} if install.run == "team" else {}
    wanted = defaultdict(set)
    for project in install.config.projects:
        wanted[project.id] = granted(install.config, project.id, **own) - {*PERMISSIONS["audit"]}
        if install.all("storage_bucket_iam_member.checkpoints"):
            wanted[project.id] -= {*PERMISSIONS["checkpoints"]}
    wanted[install.config.audit_project].update(PERMISSIONS["audit"])

    assert roles == {project: its - {ACT_AS} for project, its in wanted.items()}
    accounts = {"trainer@acme-ml.iam.gserviceaccount.com"}
    acts_as = any(ACT_AS in its for its in wanted.values())
    assert set(install.all("service_account_iam_member.act_as")) == (accounts if acts_as else set())


def test_iam_is_additive_and_has_no_broad_role(install):
    assert not [e for e in install.resources if e["type"].endswith(("_binding", "_iam_policy"))]
    roles = {each["values"].get("role") or "" for each in install.resources}
    assert {each.removeprefix("roles/") for each in roles if each.startswith("roles/")} <= {
        *("artifactregistry.writer", "logging.logWriter", "storage.objectViewer"),
        *("datastore.user", "pubsub.publisher", "pubsub.subscriber", "run.invoker"),
        *("iam.serviceAccountTokenCreator", "iam.serviceAccountUser"),
        *("logging.viewAccessor", "secretmanager.secretAccessor"),
    }


def test_only_on_work_reaches_beyond_the_bots_own_resources(install):
    targets = install.functions.keys() - {"on_click"}
    assert len(set(map(install.member, targets))) == len(targets)
    publish, store = "pubsub_topic_iam_member.work", "project_iam_member.store"
    for intake in ("on_alert", "on_log"):
        assert install.grants(install.member(intake)) == {publish}
    assert install.grants(install.member("on_work")) > {publish, store, "project_iam_member.worker"}
    if install.config.slack.buttons:
        secret = "secret_manager_secret_iam_member.reader"
        assert install.grants(install.member("on_slack")) == {publish, secret}
    assert not install.grants("allUsers")
    for name, function in install.functions.items():
        is_public = function["service_config"][0]["ingress_settings"] != "ALLOW_INTERNAL_ONLY"
        assert is_public == (name == "on_slack")


def test_clicks_have_a_service_of_their_own_with_the_code_and_account_of_on_work():
    install = Install("everything")
    click, work = (install.functions[name] for name in ("on_click", "on_work"))
    assert click["build_config"][0]["entry_point"] == "on_work"
    for key in ("service_account_email", "environment_variables"):
        assert click["service_config"][0][key] == work["service_config"][0][key]
    assert install.secrets("on_click") == {
        k: install.secrets("on_work")[k] for k in RUNTIME["secrets"]
    }


def test_the_doctor_is_told_which_policies_were_left_out():
    channels = Install("closed").all("monitoring_notification_channel.bot").values()
    assert [[*each["user_labels"]] for each in channels] == [["training_gpu"]] * 2


def test_a_secret_is_only_ever_referred_to_and_only_by_those_that_may_read_it(install):
    assert not [each for each in install.resources if "secret_version" in each["type"]]
    used = set()
    for name, function in install.functions.items():
        service = function["service_config"][0]
        assert not service["environment_variables"].keys() & RUNTIME["secrets"].keys()
        secrets = service["secret_environment_variables"]
        used.update((install.member(name), each["secret"]) for each in secrets)
    grants = (install.all(f"secret_manager_secret_iam_member.{e}") for e in ("reader", "sender"))
    readers = [each for found in grants for each in found.values()]
    assert {(each["member"], each["secret_id"]) for each in readers} == used


def test_only_the_function_that_sends_gets_the_addresses_of_destinations(install):
    addresses = {
        address_variable(name): f"medic-{DESTINATION_SECRET}{name}"
        for name in install.config.destinations
    }
    for name in install.functions:
        given = {k: v for k, v in install.secrets(name).items() if k not in RUNTIME["secrets"]}
        assert given == (addresses if name == "on_work" else {})


def test_messages_can_get_from_their_sources_to_their_functions(install):
    topics, pushes = install.outputs["topics"], install.all("pubsub_subscription.push")
    invokers = install.all("cloud_run_service_iam_member.push")
    for name, push in pushes.items():
        wanted = RUNTIME["subscriptions"][name]
        assert (push["topic"], push["filter"]) == (topics[wanted["topic"]], wanted.get("filter"))
        signer = push["push_config"][0]["oidc_token"][0]["service_account_email"]
        assert invokers[wanted["function"]]["member"] == f"serviceAccount:{signer}"
        assert push["dead_letter_policy"][0]["dead_letter_topic"] == topics["dead-letters"]
    assert install.all("pubsub_subscription_iam_member.dead_letters").keys() == pushes.keys()

    watched = {project.id for project in install.config.projects}
    sinks = install.all("logging_project_sink.trouble").values()
    assert {(e["project"], e["filter"], e["destination"]) for e in sinks} == {
        (project, SINK, f"pubsub.googleapis.com/{topics['logs']}") for project in watched
    }
    channels = install.all("monitoring_notification_channel.bot").values()
    assert {(e["project"], e["labels"]["topic"]) for e in channels} == {
        (project, topics["alerts"]) for project in watched
    }
    for source, topic in (("sink", "logs"), ("monitoring", "alerts")):
        grants = install.all(f"pubsub_topic_iam_member.{source}")
        assert {project: each["topic"] for project, each in grants.items()} == dict.fromkeys(
            watched, topics[topic].rpartition("/")[2]
        )
    (tick,) = install.all("cloud_scheduler_job.tick")[None]["pubsub_target"]
    assert (tick["topic_name"], bool(tick["data"])) == (topics["work"], True)


def test_on_slack_is_kept_ready_and_an_instance_is_paid_for_only_if_asked(install):
    services = {name: each["service_config"][0] for name, each in install.functions.items()}
    paid = [name for name, each in services.items() if each["min_instance_count"]]
    assert paid == ["on_slack"] * (install.run == "everything")
    calls = [each["http_target"][0] for each in install.all("cloud_scheduler_job.warm").values()]
    assert [(each["http_method"], each["uri"]) for each in calls] == [
        ("GET", each["uri"] + WARM_PATH) for name, each in services.items() if name == "on_slack"
    ]


def test_the_builds_bytecode_outlasts_a_reset_of_file_times(install, tmp_path):
    (tmp_path / "main.py").write_text("")
    for function in install.functions.values():
        environ = function["build_config"][0]["environment_variables"]
        subprocess.run(
            [sys.executable, "-m", "compileall", "-fq", tmp_path], env=environ, check=True
        )
        (compiled,) = tmp_path.glob("__pycache__/*.pyc")
        assert compiled.read_bytes()[4] & 1  # PEP 552: it goes by a hash.


def test_the_bot_understands_each_condition(install):
    for policy in install.all("monitoring_alert_policy.trouble").values():
        for condition in (each["condition_threshold"][0] for each in policy["conditions"]):
            query, (aggregation,) = condition["filter"], condition["aggregations"]
            labels = [
                each.removeprefix("resource.label.") for each in aggregation["group_by_fields"]
            ]
            resource, metric = query.split('"')[1:4:2]
            assert_understood(resource, metric, query, labels)
            is_share = "response_code" in query
            assert condition["denominator_aggregations"] == [aggregation] * is_share
            assert bool(condition["denominator_filter"]) == is_share


def test_people_hear_of_a_deaf_bot_by_another_way(install):
    (email,) = install.all("monitoring_notification_channel.email").values()
    policies = install.all("monitoring_alert_policy.backlog")
    policies |= install.all("monitoring_alert_policy.no_tick")
    people = [email["name"], "projects/acme-ml/notificationChannels/7"]
    assert [each["notification_channels"] for each in policies.values()] == [people] * 3
    assert email["name"] not in install.outputs["notification_channels"].values()

    labels = {"service_name": install.functions["on_work"]["name"]}
    line = {"resource": {"type": "cloud_run_revision", "labels": labels}}
    counted = install.all("logging_metric.ticks")[None]["filter"]
    # Google's pages disagree on which of these a JSON line with only a message becomes.
    for text, is_counted in ((HEARTBEAT, True), ("the tick failed", False)):
        for payload in ({"textPayload": text}, {"jsonPayload": {"message": text}}):
            assert passes(line | payload, counted) == is_counted
    (condition,) = policies[None]["conditions"]
    metric = install.all("logging_metric.ticks")[None]["name"]
    query = condition["condition_prometheus_query_language"][0]["query"]
    assert f"logging_googleapis_com:user_{metric}{{" in query


def test_people_hear_by_another_way_when_slack_refuses_the_token(team, caplog):
    install = Install("everything")
    (policy,) = install.all("monitoring_alert_policy.refused_cards").values()
    (tick_policy,) = install.all("monitoring_alert_policy.no_tick").values()
    assert policy["notification_channels"] == tick_policy["notification_channels"]
    wanted = policy["conditions"][0]["condition_matched_log"][0]["filter"]
    labels = {"service_name": install.functions["on_work"]["name"]}
    resource = {"type": "cloud_run_revision", "labels": labels}

    def alerts_after(error):
        caplog.clear()
        team.box.faults.inject("chat.postMessage", error)
        team.publish(payloads.budget(alertThresholdExceeded=len(error) / 100))
        assert caplog.records
        lines = (json.loads(JsonLines().format(each)) for each in caplog.records)
        entries = ({"severity": line.pop("severity"), "jsonPayload": line} for line in lines)
        return any(passes({"resource": resource} | entry, wanted) for entry in entries)

    assert (alerts_after("503"), alerts_after("token_revoked")) == (False, True)


def test_the_audit_bucket_gets_the_audit_log(install):
    sink = install.all("logging_project_sink.audit")[None]
    assert sink["project"] == install.config.audit_project
    assert passes({"logName": f"projects/{sink['project']}/logs/{LOG_ID}"}, sink["filter"])


def test_each_query_has_its_index_and_records_expire(install):
    database = install.all("firestore_database.this")[None]
    settings = install.config.firestore
    assert (database["project"], database["name"]) == (settings.project, settings.database)
    indexes = {
        (each["collection"], *((field["field_path"], field["order"]) for field in each["fields"]))
        for each in install.all("firestore_index.this").values()
    }
    assert indexes == {
        (
            COLLECTION,
            (q.equal, "ASCENDING"),
            (q.order, "DESCENDING" if q.descending else "ASCENDING"),
        )
        for q in QUERIES
        if q.equal
    }
    unindexed = install.all("firestore_field.unindexed")
    assert not unindexed.keys() & {field for q in QUERIES for field in (q.order, q.equal)}
    assert [name for name, each in unindexed.items() if each["ttl_config"]] == ["expires_at"]
