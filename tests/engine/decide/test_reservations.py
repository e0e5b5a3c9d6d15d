"""A reservation holds one shape, so `ANY_RESERVATION` on another falls back to on demand."""

import pytest

from medic.app.playbook_registry import configured_playbooks
from medic.diagnosis.rules import diagnose
from medic.engine.decide.planning import plan
from medic.model import Cause, Evidence, Workload
from medic.model.config import Config
from medic.model.evidence import LogLine
from medic.sandbox import Needs
from tests.engine.conftest import T4
from tests.playbooks.cases import batch_job
from tests.support import serving
from tests.support.specs import found, job, pool

ANY = {"reservationAffinity": {"reservationAffinityType": "ANY_RESERVATION"}}
LEAVES = "leaves its reservation"


def plans(diagnosis, evidence):
    every = plan(configured_playbooks(Config()), diagnosis, evidence, Config())[1]
    return {each.playbook: each for each in reversed(every)}


def gpu_quotas(planned):
    return [need.metric for need in planned.quota if "gpus" in need.metric and need.is_increase]


def test_a_job_that_moves_needs_approval_and_quota_it_did_not_need_before(team):
    team.configure(playbooks={"bigger_gpu": "auto"})
    team.submit(Needs(minutes=10, gpu_base_gb=18), machine=T4 | ANY)
    (offer,) = team.until("proposed").offers
    assert "NVIDIA_TESLA_A100" in offer.plan.summary
    assert "There is not enough quota for g2-standard-8" in team.card_text
    assert LEAVES in team.card_text
    team.box.tick(3)
    assert team.sent == []


@pytest.mark.parametrize("workload", [Workload.TRAINING, Workload.BATCH])
def test_only_the_fix_that_changes_the_shape_leaves_the_reservation(workload):
    source = job(pool(T4 | ANY, "--batch_size=32", "--gradient_accumulation_steps=1"))
    if workload is Workload.BATCH:
        source = batch_job("n1-standard-8", machineSpec=T4 | ANY)
    offered = plans(found(Cause.GPU_OOM), Evidence(workload=workload, resource=source))
    assert LEAVES in " ".join(offered["bigger_gpu"].needs_approval)
    assert gpu_quotas(offered["bigger_gpu"])
    assert LEAVES not in " ".join(offered["smaller_batch"].needs_approval)
    assert gpu_quotas(offered["smaller_batch"]) == []


def test_a_model_that_is_redeployed_leaves_its_reservation():
    model = serving.on("n1-standard-4", "NVIDIA_TESLA_T4")
    model["dedicatedResources"]["machineSpec"] |= ANY
    evidence = serving.evidence([], model, log=[LogLine("MemoryError")])
    redeploy = plans(diagnose(evidence), evidence)["redeploy"]
    assert LEAVES in " ".join(redeploy.needs_approval)
    assert gpu_quotas(redeploy) == ["custom_model_serving_nvidia_t4_gpus"]
