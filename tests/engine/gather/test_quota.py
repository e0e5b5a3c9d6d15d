"""The sandbox's project has Google's default quotas: no L4 for training, and 8 A100s."""

import json

import pytest

from medic.cli.demo.pipeline import nightly_pipeline
from medic.sandbox import ModelNeeds, Needs, Traffic
from tests.engine.conftest import T4
from tests.support.team import REGION, custom_job

L4 = "custom_model_training_nvidia_l4_gpus"
A100 = "custom_model_training_nvidia_a100_gpus"
CPUS = "custom_model_training_cpus"
TOO_LARGE = Needs(minutes=10, gpu_base_gb=18)


def too_large(team, state="proposed"):
    team.submit(TOO_LARGE, machine=T4)
    return team.until(state)


def raised_to(count):
    return f"Raise the minimum replica count of scorer from 2 to {count}, for 24 h"


def offered(team):
    return [each.plan.summary for each in team.incident.offers]


def gpu_pipeline():
    run = nightly_pipeline()
    executor = run["pipelineSpec"]["deploymentSpec"]["executors"]["exec-train"]
    gpu = {"resourceType": "NVIDIA_TESLA_T4", "resourceCount": "1"}
    executor["container"].setdefault("resources", {})["accelerator"] = gpu
    return run


def cannot_read_quota(team):
    team.box.faults.inject("GetConsumerQuotaMetric", "PERMISSION_DENIED", 500, message="permission")


def test_the_first_offer_fits_and_the_better_one_has_its_quota_and_a_link(team):
    too_large(team)
    assert offered(team) == ["Rerun on 1 x NVIDIA_TESLA_A100 (40 GB per GPU, up from 16)"]
    assert (
        "There is not enough quota for g2-standard-8 with 1 x NVIDIA_L4. "
        f"It needs 1 of {L4}, and the limit in us-central1 is 0. "
        "<https://console.cloud.google.com/iam-admin/quotas?project=acme-ml&amp;"
        f"location=us-central1&amp;metric=aiplatform.googleapis.com%2F{L4}|Ask for more quota>"
    ) in team.card_text
    assert "not checked" not in team.card_text
    team.click()
    assert len(team.until("fixed").attempts) == 1


def test_with_the_quota_the_cheaper_gpu_comes_first(team):
    team.box.quotas.limits[L4] = 1
    too_large(team)
    assert "NVIDIA_L4" in offered(team)[0]
    assert "There is enough quota for 1 such rerun." in team.card_text
    assert "not enough" not in team.card_text


def test_quota_that_other_jobs_use_is_not_counted_on(team):
    team.box.quotas.limits[L4] = 1
    l4 = {"machineType": "g2-standard-8", "acceleratorType": "NVIDIA_L4", "acceleratorCount": 1}
    team.submit(Needs(minutes=600), name="other", machine=l4)
    too_large(team)
    assert "A100" in offered(team)[0]
    assert "the limit in us-central1 is 1, with 1 in use" in team.card_text


def test_the_failed_job_does_not_stand_in_the_way_of_its_own_rerun(team):
    """Monitoring still counts its 8 CPUs when the card is made."""
    team.box.quotas.limits[CPUS] = 16
    team.submit(Needs(minutes=10, ram_gb=60), machine={"machineType": "n1-highmem-8"})
    team.until("proposed")
    assert "n1-highmem-16" in offered(team)[0]


def test_every_pool_counts(team):
    team.box.quotas.limits[L4] = 2
    pool = {"machineSpec": T4, "containerSpec": {"imageUri": "gcr.io/acme-ml/train:1"}}
    pools = [pool | {"replicaCount": 1}, pool | {"replicaCount": 2}]
    team.submit(TOO_LARGE, jobSpec={"workerPoolSpecs": pools})
    team.until("proposed")
    assert "A100" in offered(team)[0]
    assert f"It needs 3 of {L4}" in team.card_text


def test_spot_has_a_quota_of_its_own(team):
    team.box.quotas.limits["custom_model_training_preemptible_nvidia_l4_gpus"] = 1
    team.submit(TOO_LARGE, machine=T4, scheduling={"strategy": "SPOT"})
    team.until("proposed")
    assert "NVIDIA_L4" in offered(team)[0]
    team.click()
    team.until("fixed")


def test_a_larger_disk_needs_quota_too(team):
    team.box.quotas.limits["custom_model_training_pd_ssd"] = 450
    team.submit(Needs(minutes=10, disk_gb=150))
    team.until("proposed")
    assert offered(team) == ["Rerun with 300 GB of disk"]


def test_a_rerun_that_takes_no_more_than_the_job_had_reads_no_quota(team):
    team.submit()
    best = team.until("proposed").offers[0].plan
    assert "n1-highmem-8" in best.summary
    assert not any("uota" in note for note in best.remarks)


def test_when_nothing_fits_the_fix_is_offered_once_the_quota_is_raised(team):
    team.box.quotas.limits[A100] = 0
    too_large(team, "advised")
    assert "No fix fits the project's quota." in team.card_text
    assert team.card_text.count("Ask for more") == 2
    assert "Approve" not in team.card_text
    steps = len(team.events)
    team.wait(hours=3)
    assert len(team.events) == steps

    team.box.quotas.limits[L4] = 1
    team.until("proposed", minutes=12)
    team.click()
    team.until("fixed")


def test_a_region_that_has_no_larger_gpu_gets_no_offer(team):
    team.configure(projects=[{"id": team.box.project, "regions": ["europe-west2"]}])
    team.box.jobs.submit("europe-west2", custom_job("trainer", T4, []), TOO_LARGE)
    team.until("advised")
    assert "Google does not offer that in europe-west2" in team.card_text
    assert "Ask for more" not in team.card_text
    assert team.incident.due_at is None


def test_the_wait_for_quota_ends(team):
    team.box.quotas.limits[A100] = 0
    too_large(team, "advised")
    assert "The bot checks it until 02 Dec" in team.incident.note
    team.wait(hours=25)
    assert (team.incident.state, team.incident.due_at) == ("advised", None)
    assert "has stopped checking" in team.card_text


def test_quota_that_cannot_be_read_costs_only_the_check(team):
    cannot_read_quota(team)
    too_large(team)
    assert "NVIDIA_L4" in offered(team)[0]
    assert "Quota was not checked. The account needs serviceusage.quotas.get" in team.card_text


def test_use_that_cannot_be_read_leaves_the_limit(team):
    team.box.metrics.refused.add("serviceruntime.googleapis.com/quota/allocation/usage")
    too_large(team)
    assert "A100" in offered(team)[0]
    assert "its usage could not be read" in team.card_text


def test_what_vertex_refused_is_not_offered_again_to_this_job_or_the_next(team):
    cannot_read_quota(team)
    too_large(team)
    team.click()
    assert team.incident.attempt.outcome == "refused"
    assert "A100" in offered(team)[0]
    assert "NVIDIA_L4" not in " ".join(offered(team))

    team.submit(TOO_LARGE, machine=T4, name="another")
    team.box.tick(20)
    assert ["A100" in each.offers[0].plan.summary for each in team.incidents] == [True, True]


def test_after_a_refusal_the_next_fix_waits_for_a_person(team):
    team.configure(playbooks={"bigger_gpu": {"mode": "auto", "max_price_ratio": 100}})
    cannot_read_quota(team)
    team.submit(TOO_LARGE, machine=T4)
    team.box.tick(30)
    assert [each.outcome for each in team.incident.attempts] == ["refused"]
    assert (team.incident.state, team.sent) == ("proposed", [])


def test_a_change_that_vertex_finds_fault_with_is_not_offered_again(team):
    team.box.quotas.limits[L4] = 1
    too_large(team)
    message = 'Accelerator "NVIDIA_L4" is not supported in this region.'
    team.box.faults.inject("CreateCustomJob", "INVALID_ARGUMENT", message=message)
    team.click()
    assert "A100" in offered(team)[0]
    assert "NVIDIA_L4" not in " ".join(offered(team))


@pytest.mark.parametrize("error", ["PERMISSION_DENIED", "RESOURCE_EXHAUSTED"])
def test_a_refusal_of_the_caller_or_of_the_moment_keeps_the_button(team, error):
    before = [each.plan for each in too_large(team).offers]
    team.box.faults.inject("CreateCustomJob", error)
    team.click()
    assert [each.plan for each in team.incident.offers] == before


def test_quota_that_has_gone_since_the_offer_keeps_a_running_job_from_being_cancelled(troubles):
    team = troubles.team
    troubles.starved_job()
    team.box.quotas.limits[CPUS] = 8
    team.wait(minutes=2)
    team.click()
    assert team.sent == []
    assert f"of {CPUS}, and the limit in us-central1 is 8" in team.card_text


def test_a_sweep_that_is_larger_than_the_quota_is_fixed_in_turns(team):
    team.box.quotas.limits |= {A100: 2}
    team.sweep(3, TOO_LARGE, machine=T4)
    team.box.tick(15)
    team.click(button=team.choices[0])
    assert team.states == {"verifying": 2, "gave_up": 1}
    team.box.tick(45)
    assert team.states == {"fixed": 2, "proposed": 1}


def test_a_sweep_reads_each_quota_once_a_minute(team):
    team.sweep(5, TOO_LARGE, machine=T4)
    for _ in range(15):
        team.box.calls.clear()
        team.box.tick()
        read = team.calls("GetConsumerQuotaMetric")
        assert len(read) == len(set(read))
    assert team.states == {"proposed": 5}


def test_a_raise_stops_at_the_quota(team):
    team.box.quotas.limits["custom_model_serving_cpus"] = 16
    name = team.deploy()
    team.until("proposed")
    assert offered(team) == [raised_to(4)]
    assert "not enough quota for 6 replicas. It needs 16 of custom_model_serving" in team.card_text
    team.click()
    team.until("fixed")
    assert team.replicas(name) == (4, 4)


def test_a_raise_that_its_operation_refuses_is_followed_by_a_smaller_one(team):
    team.box.quotas.limits["custom_model_serving_cpus"] = 20
    cannot_read_quota(team)
    team.deploy()
    team.until("proposed")
    team.click()
    team.box.tick(2)
    assert "CustomModelServingCPUsPerProjectPerRegion" in team.incident.attempt.result
    assert offered(team)[0] == raised_to(5)


def test_a_redeploy_needs_quota_for_its_copy(troubles):
    team = troubles.team
    team.box.quotas.limits["custom_model_serving_nvidia_l4_gpus"] = 0
    name = team.box.endpoints.deploy(
        REGION, "tagger", traffic=Traffic(600), accelerator="NVIDIA_TESLA_T4", max_replicas=1
    )
    team.box.endpoints.set_needs(name, ModelNeeds(vram_gib=10, busy_vram_gib=14))
    team.until("proposed")
    assert "NVIDIA_TESLA_A100" in offered(team)[0]
    assert "custom_model_serving_nvidia_l4_gpus" in team.card_text


def test_only_the_gpus_that_a_team_allows_are_offered(team):
    team.box.quotas.is_unlimited = True
    team.configure(catalogue={"allowed_gpus": ["NVIDIA_A100_80GB"]})
    too_large(team)
    assert offered(team) == ["Rerun on 1 x NVIDIA_A100_80GB (80 GB per GPU, up from 16)"]


def test_a_job_keeps_a_gpu_that_is_not_listed_and_is_told_why_it_gets_no_other(team):
    team.configure(catalogue={"allowed_gpus": ["NVIDIA_TESLA_P4"]})
    too_large(team, "advised")
    assert "catalogue.allowed_gpus in medic.yaml does not list NVIDIA_L4." in team.card_text
    team.submit(machine=T4, name="loader")
    assert "n1-highmem-8" in team.until("proposed").offers[0].plan.summary


def test_a_live_diagnosis_checks_quota(team, medic):
    job = too_large(team).resource
    result = medic("diagnose", "--job", str(job), "--config", str(team.bot.config_path), "--json")
    found = json.loads(result.out)
    assert "A100" in found["plans"][0]["summary"]
    assert found["advice"][0].endswith(f"&metric=aiplatform.googleapis.com%2F{L4}")


def test_the_copy_of_a_job_that_the_bot_has_cancelled_stays_on_offer_when_it_is_refused(troubles):
    team = troubles.team
    troubles.starved_job()
    team.click()
    team.box.quotas.limits[CPUS] = 8
    team.box.tick(12)
    assert (team.sent, team.states["proposed"]) == (["CancelCustomJob"], 1)
    team.box.quotas.limits.clear()
    team.click()
    assert team.sent == ["CancelCustomJob", "CreateCustomJob"]


def test_a_pipeline_whose_step_is_refused_gets_another_fix(team):
    cannot_read_quota(team)
    team.box.quotas.limits[L4] = 0
    team.box.pipelines.submit(REGION, gpu_pipeline(), {"train": TOO_LARGE})
    first = team.until("proposed", of="pipeline").offers[0].plan
    team.click()
    team.box.tick(15)
    incident = team.latest("pipeline")
    assert (incident.state, incident.attempt.outcome) == ("proposed", "refused")
    assert incident.diagnosis.cause == "gpu_oom"
    assert incident.offers[0].plan.change != first.change
    team.click()
    team.until("fixed", of="pipeline")


def test_an_endpoint_is_offered_its_raise_once_the_quota_is_raised(team):
    team.box.quotas.limits["custom_model_serving_cpus"] = 8
    team.deploy()
    team.until("advised")
    team.box.quotas.limits.clear()
    team.until("proposed", minutes=12)
    assert offered(team)[0] == raised_to(6)


def test_an_endpoint_that_has_recovered_meanwhile_is_offered_nothing(team):
    team.box.quotas.limits["custom_model_serving_cpus"] = 8
    name = team.deploy()
    team.until("advised")
    team.set_traffic(name, 900)
    team.box.tick(20)
    team.box.quotas.limits.clear()
    team.until("recovered", minutes=12)


def test_a_raised_limit_ends_the_wait_though_use_cannot_be_read(team):
    team.box.metrics.refused.add("serviceruntime.googleapis.com/quota/allocation/usage")
    team.box.quotas.limits[A100] = 0
    too_large(team, "advised")
    team.box.quotas.limits[L4] = 4
    team.until("proposed", minutes=12)


def test_a_job_that_has_opted_out_is_promised_nothing(team):
    team.box.quotas.limits[A100] = 0
    team.submit(TOO_LARGE, machine=T4, labels={"medic": "off"})
    assert team.until("advised").due_at is None
    assert "quota" not in team.card_text


def test_dismiss_ends_the_wait(team):
    team.box.quotas.limits[A100] = 0
    too_large(team, "advised")
    team.click("Dismiss", user="U0STRANGER")
    assert team.incident.state == "advised"
    team.click("Dismiss")
    team.box.quotas.limits[L4] = 1
    team.box.tick(15)
    assert team.incident.state == "dismissed"


def test_the_cheaper_fix_takes_the_lead_once_its_quota_has_come(team):
    too_large(team)
    team.box.quotas.limits[L4] = 1
    team.box.tick(32)
    assert "NVIDIA_L4" in offered(team)[0]
    assert "not enough" not in team.card_text


def test_a_fault_that_is_not_the_machines_does_not_lead_through_every_machine(team):
    team.submit()
    team.until("proposed")
    team.box.faults.inject("CreateCustomJob", "INVALID_ARGUMENT", 9, message="No such image.")
    team.click()
    team.click()
    assert team.incident.state == "gave_up"


def test_a_quota_that_the_bot_did_not_expect_is_named_with_its_link(team):
    too_large(team)
    message = "The following quota metrics exceed quota limits: aiplatform.googleapis.com/a2_cpus"
    team.box.faults.inject("CreateCustomJob", "RESOURCE_EXHAUSTED", message=message)
    team.click()
    assert "aiplatform.googleapis.com%2Fa2_cpus|Ask for more quota" in team.card_text
