"""A rerun writes where another job writes, or has written, only if a person was told so."""

from dataclasses import replace

import pytest

from medic.cli.demo.stories import REGION, custom_job
from medic.cloud.clients import Clients
from medic.cloud.inventory import Inventory
from medic.sandbox import Needs, Sandbox
from tests.stories.test_pipelines import COMPILED, start
from tests.support.team import HUNGRY, SWEEP

OUT = "--output_dir=gs://acme-ml-runs/model"
LARGER = {"machineType": "n1-highmem-8"}
LONG = Needs(minutes=600)


def number(name):
    return name.rpartition("/")[2]


@pytest.mark.parametrize(
    "theirs",
    [
        {"args": ["--max_len=1024", OUT]},
        {"args": ["--max_len=2048", OUT], "name": "second-try"},
        {"args": ["--checkpoint-dir", "/gcs/acme-ml-runs/model/steps/"], "name": "other"},
        {"args": [OUT], "name": "clone", "labels": {"medic-incident": "of-last-week"}},
    ],
    ids=["argument", "name", "folder inside", "clone"],
)
def test_a_second_writer_is_started_only_by_a_person_who_was_told(team, theirs):
    team.submit(args=["--max_len=2048", OUT])
    team.until("proposed")
    other = team.submit(LONG, machine=LARGER, **theirs)
    team.click()

    assert team.sent == []
    assert f"job {number(other)} has not ended, and writes to gs://acme-ml-runs" in team.card_text
    team.click()
    assert team.sent == ["CreateCustomJob"]


def test_a_writer_that_is_older_than_the_failed_job_stops_an_automatic_rerun(team):
    team.configure(playbooks={"more_memory": "auto"})
    team.submit(LONG, name="older", args=[OUT])
    team.box.tick(2)
    team.submit(args=[OUT])
    team.box.tick(20)

    assert (team.sent, team.incident.state) == ([], "proposed")
    assert "Two jobs would write to the same place" in team.card_text


@pytest.mark.parametrize("output", [[OUT], ["--bq_table=ml.scores", "--write_disposition=APPEND"]])
def test_an_old_hourly_run_does_not_overwrite_a_newer_ones_output_unasked(team, output):
    team.submit(Needs(minutes=20, troubles=["platform_fault"]), args=["--hour=9", *output])
    team.until("proposed")
    newer = team.submit(Needs(minutes=5), args=["--hour=10", *output])
    team.wait(minutes=50)
    team.click()

    assert team.sent == []
    assert f"of a newer run: job {number(newer)} has written to" in team.card_text


def test_output_that_is_older_than_the_failed_job_holds_nothing_up(team):
    team.submit(Needs(minutes=2), name="yesterday", args=[OUT])
    team.wait(minutes=15)
    team.submit(args=[OUT])
    team.until("proposed")
    team.click()
    assert team.sent == ["CreateCustomJob"]


def sweep(team, *args):
    for n in range(4):
        line = [f"--seed={n}", *(each.format(n) for each in args)]
        team.submit(name=f"sweep-{n}", image=SWEEP, args=line)
    team.box.tick(14)
    listed = len(team.calls("ListCustomJobs"))
    team.click(button=team.choices[0])
    return len(team.calls("ListCustomJobs")) - listed


def test_a_sweep_that_shares_only_what_it_reads_is_sent_at_once(team):
    shared = ["--train_dir=gs://acme-ml-runs/data", "--model_dir=gs://acme-ml-runs/base"]
    lists = sweep(team, *shared, OUT + "-{}")
    assert team.sent == ["CreateCustomJob"] * 4
    assert lists <= 3 * 4 * 2  # A list may start with an empty page.


def test_of_a_sweep_that_shares_its_output_only_one_job_is_rerun(team):
    sweep(team, OUT)
    assert team.sent == ["CreateCustomJob"]
    assert team.states == {"verifying": 1, "proposed": 3}


def test_a_rerun_that_is_not_listed_yet_is_a_writer_too(team):
    team.overlay("inventory", search=lambda *_: [])
    sweep(team, OUT)
    assert team.sent == ["CreateCustomJob"]


@pytest.mark.parametrize("evidence", ["full", "cause_only"])
def test_checkpoints_that_appear_before_the_click_are_put_on_the_card_first(team, evidence):
    team.configure(projects=[{"id": team.box.project, "regions": [REGION], "evidence": evidence}])
    saves = replace(HUNGRY, minutes=300, ram_peak_minute=3, checkpoint_every_minutes=30)
    team.submit(saves, args=["--max_len=2048", OUT])
    team.until("proposed")
    assert "there is no checkpoint" in team.card_text
    theirs = team.submit(machine=LARGER, needs=saves, args=["--max_len=1024", OUT])
    team.wait(minutes=100)
    team.box.jobs.cancel(theirs)
    team.box.tick(3)
    team.click()
    team.box.tick(3)

    assert team.sent == []
    assert "there is no checkpoint" not in team.card_text
    assert "could overwrite or delete the checkpoints" in team.card_text
    team.click()
    assert team.sent == ["CreateCustomJob"]


def test_a_pipeline_does_not_overwrite_a_newer_runs_output_unasked(team, tmp_path, monkeypatch):
    spec = (COMPILED / "plain.json").read_text()
    (tmp_path / "plain.json").write_text(spec.replace('"source"', '"output_dir"'))
    monkeypatch.setattr("tests.stories.test_pipelines.COMPILED", tmp_path)
    needs = {"train": Needs(minutes=6, troubles=["platform_fault"])}
    start(team, "plain", needs, output_dir="gs://acme-ml-runs/latest")
    team.until("proposed", of="pipeline")
    start(team, "plain", id="newer", output_dir="gs://acme-ml-runs/latest/eu")
    team.wait(minutes=60)
    team.click()

    assert team.sent == []
    assert "newer has written to gs://acme-ml-runs/latest" in team.card_text


def submit_in_europe(team, name, args):
    team.configure(projects=[{"id": team.box.project, "regions": [REGION, "europe-west4"]}])
    return team.box.jobs.submit("europe-west4", custom_job(name, LARGER, args), LONG)


def test_a_writer_in_another_of_the_projects_regions_is_seen(team):
    team.submit(args=[OUT])
    team.until("proposed")
    other = submit_in_europe(team, "other", [OUT])
    team.click()

    assert team.sent == []
    assert f"job {number(other)} in europe-west4 has not ended, and writes to" in team.card_text


def test_a_resubmission_in_another_region_is_put_to_a_person(team):
    team.submit(args=["--max_len=2048"])
    team.until("proposed")
    other = submit_in_europe(team, "trainer", ["--max_len=2048"])
    team.click()

    assert team.sent == []
    assert f"resubmitted it: {number(other)} in europe-west4 is much like it" in team.card_text
    team.click()
    assert team.sent == ["CreateCustomJob"]


TWO_PROJECTS = [{"id": each, "regions": [REGION]} for each in ("acme-ml", "acme-prod")]


def test_a_writer_in_another_watched_project_is_seen(team):
    team.configure(projects=TWO_PROJECTS)
    team.submit(args=[OUT])
    team.until("proposed")
    with Sandbox("acme-prod", "210987654321") as prod:  # A sandbox is one project.
        other = prod.jobs.submit(REGION, custom_job("other", LARGER, [OUT]), LONG)
        prod.tick(2)
        lists = {
            "acme-ml": team.bot.context.inventory,
            "acme-prod": Inventory(Clients(prod.grpc_address)),
        }
        team.overlay(
            "inventory", search=lambda kind, at, *by: lists[at.project].search(kind, at, *by)
        )
        team.click()

        assert team.sent == []
        assert f"{number(other)} in {REGION} of project acme-prod has not ended" in team.card_text
        team.click()
    assert team.sent == ["CreateCustomJob"]


def test_a_project_that_refuses_the_bot_does_not_stop_a_rerun_in_another(team):
    team.configure(projects=TWO_PROJECTS)
    team.submit(args=[OUT])
    team.until("proposed")
    team.click()
    assert team.sent == ["CreateCustomJob"]
