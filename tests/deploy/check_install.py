"""medic.sh, with OpenTofu and the real provider, against a stand-in for Google on loopback."""

import copy
import io
import re
import subprocess
import tarfile

import pytest

from tests.deploy.module import ALERTS, ROOT, RUNTIME
from tests.deploy.organisation.installer import Installer
from tests.deploy.organisation.refusals import Organisation
from tests.deploy.organisation.server import serving

FIRST_RELEASE = "43423b2"
BUDGET = {"billing_account": "012345-6789AB-CDEF01", "amount": 20000}
VIEW = "projects/acme-ml/locations/global/buckets/ml-logs/views/_AllLogs"
WORKER = "medic-on-work@acme-ml.iam.gserviceaccount.com"
ON_SLACK = ("run", "projects/acme-ml/locations/us-central1/services/medic-on-slack")


@pytest.fixture
def google():
    return Organisation()


@pytest.fixture
def server(google):
    with serving(google) as running:
        yield running
    # The provider asks whose token it has, and goes on without an answer.
    assert running.proxied <= {"openidconnect.googleapis.com:443"}


def members(google, key):
    bindings = google.policies.get(key, {}).get("bindings", ())
    return {member for each in bindings for member in each["members"]}


def assert_whole(google):
    functions = {
        id: each["serviceConfig"] for id, each in google.of("cloudfunctions", "functions").items()
    }
    assert functions.keys() == {f"medic-{name.replace('_', '-')}" for name in RUNTIME["functions"]}
    assert functions["medic-on-click"]["serviceAccountEmail"] == WORKER
    subscriptions = google.of("pubsub", "subscriptions")
    for name, wanted in RUNTIME["subscriptions"].items():
        function = functions[f"medic-{wanted['function'].replace('_', '-')}"]
        push = subscriptions[f"medic-{name}"]["pushConfig"]
        assert push["pushEndpoint"] == function["uri"]
        signer = f"serviceAccount:{push['oidcToken']['serviceAccountEmail']}"
        assert signer in members(google, ("run", function["service"]))
    assert google.kept[ON_SLACK]["invokerIamDisabled"]
    assert {*google.of("cloudscheduler", "jobs")} == {"medic-tick", "medic-warm"}
    assert {*google.of("logging", "sinks")} == {"medic-logs", "medic-audit"}
    assert len(google.of("monitoring", "alertPolicies")) == len(ALERTS["policies"]) + 4
    assert google.of("secretmanager", "secrets")["medic-slack-bot-token"]["value"] == "xoxb-first"
    assert "k3yk3y" in google.of("secretmanager", "secrets")["medic-destination-pager"]["value"]


def test_it_finishes_at_the_first_try_and_a_second_run_changes_nothing(google, server, tmp_path):
    google.kept["logging", VIEW] = {}
    installer = Installer(server, tmp_path, budget=BUDGET, log_views=[VIEW])
    installer.check_out()

    first = installer.script("install")
    assert first.returncode == 0
    assert_whole(google)
    assert members(google, ("logging", VIEW)) == {f"serviceAccount:{WORKER}"}
    assert google.quota_project == "acme-ml"
    assert "k3yk3y" not in first.stdout + (installer.example / "terraform.tfstate").read_text()
    assert '"request_url": "https://medic-on-slack.example"' in first.stdout
    assert [each for each in server.refused if "permitted customer" not in each] == []
    assert "The budget was not applied" in first.stdout

    before = copy.deepcopy((google.kept, google.policies))
    second = installer.script("install")
    assert second.returncode == 0
    assert (google.kept, google.policies) == before
    assert "Slack cannot call" not in second.stdout
    budget_alone = "Plan: 1 to add, 0 to change, 0 to destroy."
    assert re.findall("^Plan: .*", second.stdout, re.MULTILINE) == [budget_alone]

    # What somebody who uses the module without the script is told.
    google.kept[ON_SLACK]["invokerIamDisabled"] = False
    told = " ".join(installer.run("tofu", "plan").stdout.split())
    assert "gcloud run services update medic-on-slack --no-invoker-iam-check" in told


def test_a_region_with_no_scheduler_is_refused_before_anything_is_made(google, server, tmp_path):
    installer = Installer(server, tmp_path, region="us-east5")
    installer.check_out()
    done = installer.script("install")
    assert done.returncode == 2
    assert "cannot run in us-east5" in done.stdout
    assert (google.kept, google.enabled) == ({}, set())


def test_an_install_of_the_first_release_is_upgraded_with_nothing_lost(google, server, tmp_path):
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "old", filter="data")
    installer = Installer(server, tmp_path)
    installer.check_out(tmp_path / "old")
    google.refuses = False  # Or that release could not have been installed.
    assert installer.script("install").returncode == 0
    google.refuses = True
    before = {key: members(google, key) for key in google.policies}

    installer.check_out()
    installer.environ["SLACK_BOT_TOKEN"] = "xoxb-second"
    assert installer.script("install").returncode == 0
    assert_whole(google)
    assert [name for name in google.deleted if not name.endswith(".zip")] == []
    assert "allUsers" in before[ON_SLACK]
    lost = {key[1].rpartition("/")[2]: its - members(google, key) for key, its in before.items()}
    parsers = {f"serviceAccount:{WORKER.replace('work', name)}" for name in ("alert", "log")}
    assert {name: its for name, its in lost.items() if its} == {"acme-ml": parsers}
