"""The targets as the functions framework loads them. test_imports.py has what each may load."""

import pytest

from tests.support import payloads
from tests.support.targets import call, event


def test_intake_loads_no_playbook_and_so_outlives_a_broken_one(team):
    assert team.bot.context  # `on_work` is running already.
    (team.folder / "playbooks").mkdir()
    (team.folder / "playbooks/broken.py").write_text("raise SystemExit")
    status, modules, _ = call(team.environ, "on_log", *event(payloads.job_entry("Job failed.")))
    team.box.settle()
    assert (status, team.incident.state) == (200, "watching")
    assert [name for name in modules if name.startswith(("playbooks.", "own_playbook"))] == []


@pytest.mark.parametrize(
    ("target", "payload"),
    [("on_alert", payloads.alert()), ("on_log", payloads.job_entry("Job failed."))],
)
def test_intake_works_with_no_store_and_no_secret(team, target, payload):
    (team.folder / "file").touch()
    team.configure(store="sqlite:file/cannot-be-opened.db")
    environ = {name: value for name, value in team.environ.items() if "SLACK" not in name}
    status, modules, _ = call(environ, target, *event(payload))
    assert (status, len(team.box.pubsub.published)) == (200, 1)
    assert [name for name in modules if name.startswith("medic.store")] == []
    team.configure()
    team.box.settle()
    assert len(team.incidents) == 1


def test_a_useless_payload_gets_200_and_a_line_in_the_log(team):
    status, _, log = call(team.environ, "on_log", *event(b"junk"))
    assert status == 200
    assert [line["severity"] for line in log if "not JSON" in line["message"]] == ["WARNING"]


def test_a_temporary_fault_gets_500(team):
    team.box.faults.inject("Publish", error="UNAVAILABLE", times=3)
    assert call(team.environ, "on_alert", *event(payloads.alert()))[0] == 500


def test_on_slack_needs_only_its_secret_and_the_topic(team):
    needed = ("SLACK_SIGNING_SECRET", "MEDIC_WORK_TOPIC", "PUBSUB_EMULATOR_HOST")
    environ = {name: team.environ[name] + "\n" * ("SECRET" in name) for name in needed}
    status, _, _ = call(environ, "on_slack", team.box.slack.sign(b"payload=1"), "payload=1")
    assert (status, len(team.box.pubsub.published)) == (200, 1)
