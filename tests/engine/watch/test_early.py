"""Which failures get their card without a tick."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from medic.cli.demo.stories import REGION
from medic.cloud.inventory import LIST_LAG
from medic.engine.approve.controls import open_window
from medic.engine.intake.intake import IncidentOpener
from medic.model.kinds import Kind
from medic.model.rules import Selector
from medic.model.signal import Resource, Signal, Source
from medic.sandbox import Crash, Needs
from tests.engine.conftest import T4
from tests.support import payloads
from tests.support.early import BUG, TRACEBACK, without_ticks
from tests.support.team import HUNGRY

PIPELINE = Path(__file__).parents[2] / "pipelines" / "compiled" / "plain.json"


def start_pipeline(team):
    spec, folder = json.loads(PIPELINE.read_text()), {"gcsOutputDirectory": "gs://acme-runs"}
    run = {"displayName": "plain", "pipelineSpec": spec, "runtimeConfig": folder}
    return team.box.pipelines.submit(REGION, run, {"train": Needs(minutes=6, ram_gb=24)})


@pytest.mark.parametrize(
    ("needs", "headline"),
    [
        (HUNGRY, "Needs approval: Out of RAM"),
        (Needs(minutes=10, gpu_base_gb=20), "Out of GPU memory"),
        (Needs(minutes=10, crash=BUG), "Needs a person"),
    ],
)
def test_a_settled_cause_gets_its_card_with_the_signal_and_no_second_notice(team, needs, headline):
    team.submit(needs, machine=T4)
    assert without_ticks(team)
    early = team.card.text
    assert headline in early
    assert "may still correct this card" in team.card_text
    assert team.incident.state == "watching"
    team.box.tick(2)
    assert (team.card.text, team.replies) == (early, [])
    assert "may still correct" not in team.card_text


@pytest.mark.parametrize(
    "needs",
    [
        Needs(minutes=10, ram_gb=41, oom_style="sigkill"),
        Needs(minutes=10, troubles=["network_fault"]),
        Needs(minutes=10, crash=Crash()),
    ],
    ids=["awaits metrics", "lost a peer", "unknown"],
)
def test_a_cause_that_is_not_settled_waits_for_all_the_evidence(team, needs):
    team.submit(needs)
    assert not without_ticks(team)


def test_vertexs_own_verdict_is_enough_before_the_log_can_be_queried(team):
    team.overlay("log_reader", job_log=lambda *_, **__: ([], ""))
    team.submit()
    assert without_ticks(team)
    assert "Out of RAM" in team.card.text


def test_a_signal_before_the_job_shows_its_failure_gets_the_card_at_the_next_tick(team):
    name = team.submit()
    team.box.logs.lose(name)
    team.publish(payloads.job_entry("Job failed.", name))
    assert team.box.slack.messages == []
    assert team.until_card().diagnosis.cause == "host_oom"


def test_job_failed_counts_right_after_a_replicas_error_which_costs_no_call(team):
    name = team.submit()
    team.box.logs.lose(name)
    while team.box.jobs.get(name)["state"] != "JOB_STATE_FAILED":
        team.box.skip(timedelta(seconds=5))

    def logged(text, seconds_ago):
        at = team.box.now - timedelta(seconds=seconds_ago)
        team.publish(payloads.job_entry(text, name, timestamp=at.isoformat()))

    logged("Replicas low on memory: workerpool0.", seconds_ago=5)
    assert team.calls("GetCustomJob") == []
    logged("Job failed.", seconds_ago=0)
    assert "Out of RAM" in team.card.text


def test_a_pipelines_failure_wakes_the_incident_that_its_step_opened(team):
    name = start_pipeline(team)
    run = Resource(kind=Kind.PIPELINE, project=team.box.project, id="").sibling(name)
    signal = Signal(resource=run, source=Source.LOG, at=team.box.now, summary="", terminal=True)
    IncidentOpener(team.bot.store, team.bot.clock).file(signal)
    assert without_ticks(team)


def test_a_pipeline_gets_one_early_card_and_its_step_none(team):
    start_pipeline(team)
    team.until_card()
    assert team.latest("pipeline").early
    team.click()
    team.until("fixed", of="pipeline")
    assert (team.sent, team.replies) == (["CreatePipelineJob"], [])


def test_a_failed_rerun_shows_the_next_fix_early_and_says_so_once(team):
    team.submit(Needs(minutes=10, ram_gb=70))
    team.until("proposed")
    team.click()
    assert without_ticks(team)
    while not team.incident.early:
        assert without_ticks(team, minutes=2)
    team.until("proposed")
    (reply,) = team.replies
    assert reply.startswith("Attempt 1: The rerun failed. Out of RAM. Proposed:")


def test_a_maintenance_window_holds_the_early_card_too(team):
    open_window(team.bot.store_ctx, "ada", Selector(), timedelta(hours=2))
    team.submit()
    assert not without_ticks(team)


def test_a_fault_in_the_early_read_does_not_delay_the_card(team):
    team.box.faults.inject("ListLogEntries", error="UNAVAILABLE")
    team.submit()
    while not (team.incidents and team.incident.end_seen):
        team.box.tick()
    assert team.box.slack.messages == []
    team.box.tick()
    assert team.incident.state == "proposed"


def test_early_cards_leave_the_log_reads_to_the_jobs_that_have_none(team):
    """The reads of one minute are enough for 15 jobs, if no later failure takes any."""
    team.box.slack.scopes -= {"users:read.email"}
    team.sweep(15)
    team.box.tick()
    later = team.submit(name="later")
    team.until_card()
    team.box.tick()
    assert team.states == {"proposed": 15, "watching": 1}
    assert not next(e for e in team.incidents if later.endswith(e.resource.id)).early
    assert len(team.box.slack.messages) == 1


def test_early_reads_leave_the_spare_reads_for_the_comparison_with_the_last_success(team):
    for needs in Needs(minutes=1), Needs(minutes=10, crash=BUG):
        team.box.skip(timedelta(minutes=10))
        for name in "abc":
            team.submit(needs, name=name, image=f"gcr.io/acme-ml/{name}:1")
    assert without_ticks(team)
    team.configure()  # Another instance has none of the earlier logs.
    team.box.calls.clear()
    team.box.skip(timedelta(seconds=55))
    team.box.pubsub.publish(team.box.pubsub.work_topic, b"tick")
    team.box.settle()
    assert team.states == {"advised": 3}
    good = (e["name"].rpartition("/")[2] for e in team.box.jobs.all() if "error" not in e)
    reads = "".join(each.filter for each in team.calls("ListLogEntries"))
    assert [each in reads for each in good] == [True] * 3


def test_a_parent_that_was_too_new_to_be_listed_is_searched_for_again(team):
    team.submit(Needs(minutes=8, crash=BUG))
    assert without_ticks(team)
    assert team.box.now - team.incident.created_at <= LIST_LAG
    team.wait(minutes=5)
    assert len(team.calls("ListTrainingPipelines")) == 2


def test_a_word_that_may_be_a_secret_is_not_quoted_before_the_end_of_the_log(team):
    secret = "hq7Zk2Lw9xPb4"
    lines = [
        *TRACEBACK,
        f"ModuleNotFoundError: No module named 'x' at {secret}",
        f"api_key={secret}",
    ]

    def job_log(*query, **options):
        entries, token = log_reader.job_log(*query, **options)
        return [e for e in entries if "api_key" not in str(e) and "'service'" not in str(e)], token

    log_reader = team.overlay("log_reader", job_log=job_log)
    team.submit(Needs(minutes=10, crash=Crash(lines)))
    without_ticks(team, minutes=12)
    team.configure()
    team.until("advised")
    assert "ModuleNotFoundError" in team.card_text
    assert secret not in f"{team.card.versions} {team.trail}"
