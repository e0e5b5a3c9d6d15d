"""The job stories, judged by the sandbox's own records."""

import copy

import pytest

from medic.app.playbook_registry import known_playbooks
from medic.cli.demo.stories import crashes, custom_job
from medic.cloud.calls import READ_PERMISSIONS
from medic.sandbox import Crash, Needs


def spec_args(job):
    return job["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["args"]


@pytest.mark.parametrize(
    "needs",
    [
        Needs(ram_gb=41),
        Needs(ram_gb=41, oom_style="exit_137"),
        Needs(crash=Crash((), 137), ram_gb=1),
    ],
    ids=["low on memory", "137 explained", "137 bare"],
)
def test_a_host_oom_gets_one_card_with_the_cause_the_fix_and_its_cost(team, needs):
    name = team.submit(needs)
    incident = team.until("proposed")

    assert incident.diagnosis.cause == "host_oom"
    assert incident.resource.location == "us-central1"
    for shown in (
        "Out of RAM: trainer",
        team.box.jobs.get(name)["error"]["message"],
        f"locations/us-central1/training/{name.split('/')[-1]}?project=acme-ml|Job>",
        "|Logs>",
        "n1-standard-8 → n1-highmem-8",
        "$0.44 → $0.54 an hour",
    ):
        assert shown in team.card_text
    labels = [button["text"]["text"] for button in team.choices]
    assert labels[:3] == ["Approve: about $0.23, at most $3", "Dismiss", "Snooze"]
    assert labels[3].startswith("Approve this instead: about")
    assert len(team.box.jobs.all()) == 1


def test_the_retry_differs_only_in_the_failed_pool_and_the_bots_marks(team):
    job = custom_job("trainer", {"machineType": "n1-standard-8"}, ["--api-key=hunter2"])
    pool = job["jobSpec"]["workerPoolSpecs"][0]
    pool["containerSpec"]["env"] = [{"name": "DB_PASSWORD", "value": "hunter2"}]
    pool["nfsMounts"] = [{"server": "10.0.0.2", "path": "/data", "mountPoint": "data"}]
    job["jobSpec"] |= {
        "workerPoolSpecs": [pool, {}, pool | {"replicaCount": "3"}],
        "serviceAccount": "trainer@acme-ml.iam.gserviceaccount.com",
        "network": "projects/123456789012/global/networks/ml",
        "scheduling": {"timeout": "86400s", "restartJobOnWorkerRestart": True},
    }
    job["encryptionSpec"] = {"kmsKeyName": "projects/p/locations/l/keyRings/r/cryptoKeys/k"}
    team.box.jobs.submit("us-central1", job, Needs(ram_gb=41, ram_pool=2))
    team.until("proposed")
    team.click()
    incident = team.until("fixed")

    source, retry = team.box.jobs.all()
    expected = copy.deepcopy(source)
    expected["jobSpec"]["workerPoolSpecs"][2]["machineSpec"]["machineType"] = "n1-highmem-8"
    assert retry["jobSpec"] == expected["jobSpec"]
    assert retry["encryptionSpec"] == job["encryptionSpec"]
    assert retry["displayName"] == "trainer-medic-1"
    assert retry["labels"] == {"team": "ml", "medic-incident": incident.id, "medic-attempt": "1"}
    assert retry["state"] == "JOB_STATE_SUCCEEDED"
    assert "✅ Fixed" in team.card_text
    assert not team.choices
    assert not any(b"hunter2" in file.read_bytes() for file in team.folder.glob("medic.db*"))
    assert "hunter2" not in str(team.card.versions)


@pytest.mark.parametrize("sink", ["medic", "errors"])
@pytest.mark.parametrize("unruly", [False, True], ids=["in order", "repeated and reordered"])
def test_a_gpu_oom_that_takes_two_retries_is_one_incident_on_one_card(team, sink, unruly):
    team.configure(launcher="off")
    team.box.logs.sink = sink
    team.box.pubsub.repeat = team.box.pubsub.reorder = unruly
    is_healthy = crashes.gpu_oom(team.box)
    for _ in range(2):
        team.until("proposed")
        team.click()
    team.until("fixed")

    assert is_healthy()
    assert [spec_args(job)[1::2] for job in team.box.jobs.all()] == [
        ["32", "2"],
        ["16", "4"],
        ["4", "16"],
    ]
    assert team.box.jobs.all()[2]["displayName"] == "ranker-finetune-medic-2"
    assert [attempt.outcome for attempt in team.incident.attempts] == ["failed", "worked"]
    assert "❌ Attempt 1" in team.card_text
    assert "✅ What fixed it: Rerun with batch size 4" in team.card_text
    (reply,) = team.card.replies
    assert "Attempt 1: The rerun failed" in reply.text
    assert team.box.slack.private == []


def test_every_step_is_audited_in_one_unbroken_chain(team):
    team.submit()
    team.until("proposed")
    team.click()
    team.until("fixed")

    steps = ["diagnosed", "proposed", "approved", "sending", "sent", "fixed"]
    assert team.events == ["seen", "shown_early", *steps]
    records = {record.event: record for record in team.trail}
    assert records["approved"].actor == "slack:U0ONCALL"
    assert records["approved"].detail["offer"] == records["proposed"].detail["offers"][0]
    assert records["sending"].detail["change"]["patch"][0]["value"] == "n1-highmem-8"
    assert team.box.jobs.all()[1]["name"].split("/")[-1] in records["sent"].summary
    hashes = [record.sealed().hash for record in team.trail]
    assert [record.previous for record in team.trail] == ["", *hashes[:-1]]
    assert team.incident.audit_hash == hashes[-1]


@pytest.mark.parametrize(
    ("story", "playbook"),
    [
        (crashes.host_oom, "more_memory"),
        (crashes.gpu_oom, "smaller_batch"),
        (crashes.pipeline_oom, "more_memory"),
        (crashes.traffic_spike, "raise_replicas"),
    ],
)
def test_the_declared_permissions_are_enough(team, story, playbook):
    team.configure(playbooks={playbook: "auto"})
    assert team.bot.context
    team.box.permissions = READ_PERMISSIONS | known_playbooks()[playbook].permissions
    is_healthy = story(team.box)
    team.until("fixed", minutes=200, of="pipeline" if story is crashes.pipeline_oom else None)
    assert is_healthy()
