"""Tuning trials and a TrainingPipeline's job look like any other, and must not be rerun alone."""

import pytest

from medic.cli.demo.stories import custom_job
from medic.sandbox import Crash, Needs
from tests.support import payloads

SPEC = custom_job("ranker", {"machineType": "n1-standard-8"}, [])["jobSpec"]
HUNGRY = Needs(minutes=6, ram_gb=41)


@pytest.fixture(autouse=True)
def _eager(team):
    team.configure(playbooks={"more_memory": "auto"})
    yield
    assert team.calls("CreateCustomJob") == []


def tune(team, needs, **fields):
    job = {
        "displayName": "sweep",
        "maxTrialCount": 3,
        "parallelTrialCount": 3,
        "studySpec": {"metrics": [{"metricId": "loss", "goal": "MINIMIZE"}]},
        "trialJobSpec": SPEC,
    }
    return team.box.tuning.submit("us-central1", job | fields, needs)


def test_failed_trials_are_diagnosed_on_the_tuning_jobs_card_from_their_own_lines(team):
    noisy = Needs(minutes=6, noise=["ModuleNotFoundError: No module named 'apex'"])
    tune(team, {1: noisy, 2: Needs(minutes=6, crash=Crash(["KeyError: 'lr'"]))})
    diagnosis = team.until("advised", of="tuning").diagnosis
    assert (diagnosis.cause, diagnosis.task) == ("user_code", "trial 2")
    assert "1 of 3 trials failed" in team.card_text


def test_a_tuning_job_whose_trials_all_failed_is_told_what_to_change(team):
    tune(team, dict.fromkeys([1, 2, 3], HUNGRY))
    assert team.until("advised", of="tuning").diagnosis.cause == "host_oom"
    assert "trialJobSpec" in team.card_text


def test_a_trial_that_gives_no_reason_is_explained_by_its_own_job(team):
    team.box.tuning.explains_trials = False
    tune(team, dict.fromkeys([1, 2, 3], Needs(minutes=6, crash=Crash(["KeyError: 'lr'"]))))

    assert "KeyError: 'lr'" in team.until("advised", of="tuning").diagnosis.evidence


def test_a_signal_about_a_trials_own_job_leads_to_the_tuning_job(team):
    team.box.logs.sink = "errors"
    name = tune(team, {1: HUNGRY})
    team.box.tick(2)
    team.publish(
        payloads.job_entry("Job failed.", team.box.tuning.get(name)["trials"][0]["customJob"])
    )
    team.until("advised", of="tuning")
    assert team.latest("job").state == "superseded"
    assert len(team.box.slack.messages) == 1


def train(team):
    pipeline = {
        "displayName": "ranker",
        "trainingTaskDefinition": "gs://google-cloud-aiplatform/schema/custom_task_1.0.0.yaml",
        "trainingTaskInputs": SPEC,
    }
    return team.box.training_pipelines.submit("us-central1", pipeline, HUNGRY)


def test_a_training_pipelines_job_is_diagnosed_under_it(team):
    train(team)
    assert team.until("advised", of="training_pipeline").diagnosis.cause == "host_oom"
    assert "would not upload the model" in team.card_text


def test_a_training_pipeline_gets_the_early_card_and_its_job_none(team):
    train(team)
    team.until_card()
    assert team.latest("training_pipeline").early
    assert (team.latest("job").state, team.latest("job").card) == ("superseded", None)


def test_if_parents_cannot_be_looked_for_no_rerun_is_automatic(team):
    team.box.faults.inject("ListTrainingPipelines", error="PERMISSION_DENIED", times=2)
    train(team)
    team.until("proposed")
    assert "aiplatform.trainingPipelines.list" in team.card_text
