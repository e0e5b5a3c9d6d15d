"""The sink's filter. tests/stories/test_rows.py also tries it on all that the stories log."""

from contextlib import suppress

import pytest
import yaml

from handlers.payloads.resources import IgnoredError
from handlers.signals import read_signal
from medic.model.signal import ROUTINE
from medic.model.warning_lines import FILTER
from tests.deploy.module import ROOT, SINK, passes
from tests.support.payloads import ENDPOINT, ENDPOINT_LABELS, entry, job_entry

SERIAL = "projects/acme-ml/logs/serialconsole.googleapis.com%2Fserial_port_1_output"
KILLED = "[ 812.4] Out of memory: Killed process 2051 (python) total-vm:18234112kB"


def server(text, **fields):
    return entry(ENDPOINT, ENDPOINT_LABELS, jsonPayload={"message": text}, **fields)


def worker(text):
    return job_entry(text, task="workerpool0-0", severity="INFO")


def vm(text, log=SERIAL):
    labels = {"project_id": "acme-ml", "zone": "us-central1-a", "instance_id": "42"}
    return entry("gce_instance", labels, text, logName=log)


def pipeline(state):
    labels = {"location": "us-central1", "pipeline_job_id": "nightly"}
    return entry("aiplatform.googleapis.com/PipelineJob", labels, jsonPayload={"state": state})


def audited(method, severity, **status):
    payload = {
        "methodName": f"google.cloud.aiplatform.v1.EndpointService.{method}",
        "resourceName": "projects/acme-ml/locations/us-central1/endpoints/77",
        "status": status,
    }
    return entry("audited_resource", {}, protoPayload=payload, severity=severity)


NEEDED = {
    "failed": job_entry("Job failed.", severity="INFO"),
    "timed out": job_entry("Job cancelled.", severity="INFO"),
    "exit": job_entry("The replica workerpool0-0 exited with a non-zero status of 1."),
    "memory": job_entry("Replicas low on memory: workerpool0."),
    "disk": job_entry(None, jsonPayload={"message": "Replicas low on disk: workerpool0."}),
    "stockout": job_entry("Resources are insufficient in region: us-central1."),
    "platform": job_entry("Internal error occurred for the current attempt"),
    "nan": worker("{'loss': '0', 'grad_norm': 'nan', 'epoch': '2'}"),
    "nan after a bar": worker(" 50%|█ | 4/8 [00:04<00:04]{'loss': 0.0, 'grad_norm': nan}"),
    "nan in a last bar": worker("Epoch 1: 100%|██| 8/8 [00:08<00:00, train_loss=nan.0]"),
    "nan in Keras": worker("8/8 [======] - 1s 9ms/step - loss: nan"),
    "nan in the weights": worker("WARNING: model weights contain NaN"),
    "nan in JSON": worker('{"step": 8, "loss": NaN}'),
    "sigterm": worker("Epoch 1: 50%|█ | 4/8 [00:04<00:04][rank: 0] Received SIGTERM: 15"),
    "pipeline": pipeline("PIPELINE_STATE_FAILED"),
    "deploy": audited("DeployModel", "ERROR", code=9, message="Model server exited unexpectedly."),
    "torch": server("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.94 GiB."),
    "tensorflow": server("ResourceExhaustedError: OOM when allocating tensor with shape[64,512]"),
    "python": server("MemoryError: Unable to allocate 12.0 GiB for an array with shape (4, 9)"),
    "gunicorn": server("[1] [ERROR] Worker (pid:8) was sent SIGKILL! Perhaps out of memory?"),
    "vllm": server("ValueError: No available memory for the cache blocks. Try increasing it."),
    "notebook": vm(KILLED),
    "older kernel": vm("Out of memory: Kill process 2051 (python) score 912 or sacrifice child"),
}
NOISE = {
    "running": job_entry("Job is running."),
    "a worker's success": worker("Job completed successfully."),
    "stderr": job_entry("Epoch 3/10", task="workerpool0-0", severity="ERROR"),
    "a worker's words": job_entry("Job failed.", task="workerpool0-0", severity="ERROR"),
    "a worker stopped at the end": job_entry("Received SIGTERM", task="workerpool1-0"),
    "a loss": worker("step 4 loss=0.5"),
    "each step of a bar": worker("Epoch 1: 50%|█ | 4/8 [00:04<00:04, train_loss=nan.0]"),
    "each step in Keras": worker("4/8 [==>...] - ETA: 1s - loss: nan"),
    "pipeline": pipeline("PIPELINE_STATE_RUNNING"),
    "deployed": audited("DeployModel", "NOTICE"),
    "undeploy": audited("UndeployModel", "ERROR", code=9),
    "server stderr": server("INFO: Application startup complete.", severity="ERROR"),
    "cache use": server("Avg throughput: 51.2 tokens/s, GPU KV cache usage: 3.1%"),
    "a room": server("POST /predict?room=zoom 200"),
    "boot": vm("[ 0.4] Memory: 16384000K available"),
    "a program on a VM": vm(KILLED, log="projects/acme-ml/logs/syslog"),
    "another service": entry("k8s_container", {}, KILLED, severity="ERROR"),
}


@pytest.mark.parametrize("name", NEEDED)
def test_trouble_passes_and_is_a_signal(name):
    assert passes(NEEDED[name])
    assert read_signal(NEEDED[name], {}).resource.project == "acme-ml"


@pytest.mark.parametrize("symptom", ROUTINE)
def test_the_lines_by_which_a_rerun_is_followed_pass(symptom):
    line = job_entry(f"{ROUTINE[symptom]}.", severity="INFO")
    assert passes(line)
    assert read_signal(line, {}).symptom == symptom


def test_each_wording_that_on_log_takes_for_a_server_out_of_memory_passes():
    taken = []
    for file in (ROOT / "medic/diagnosis/logs/signatures").glob("*.yaml"):
        for signature in yaml.load(file.read_text(), yaml.CSafeLoader):
            if signature.get("cause") in ("gpu_oom", "host_oom"):
                for line in signature["examples"]:
                    with suppress(IgnoredError):
                        read_signal(server(line), {})
                        taken.append(line)
    assert len(taken) > 20
    assert [line for line in taken if not passes(server(line))] == []


def test_a_sigterm_on_another_replica_is_no_signal_from_a_teams_own_sink():
    with pytest.raises(IgnoredError):
        read_signal(job_entry("Received SIGTERM", task="workerpool1-0", severity="INFO"), {})


def test_the_lines_that_warn_about_a_result_are_those_that_medic_watch_asks_for():
    assert FILTER in " ".join(SINK.split())


@pytest.mark.parametrize("name", NOISE)
def test_noise_is_dropped(name):
    assert not passes(NOISE[name])


@pytest.mark.parametrize(
    ("resource", "log"),
    [
        ("cloud_run_revision", "run.googleapis.com%2Fstdout"),
        ("cloud_run_revision", "run.googleapis.com%2Frequests"),
        ("cloud_function", "cloudfunctions.googleapis.com%2Fcloud-functions"),
        ("global", "medic-audit"),
    ],
)
def test_the_bots_own_logs_are_dropped_whatever_they_quote(resource, log):
    own = {"resource": {"type": resource}, "logName": f"projects/acme-ml/logs/{log}"}
    quoted = {"message": str(NEEDED), "state": "PIPELINE_STATE_FAILED"}
    assert not passes(own | {"severity": "ERROR", "jsonPayload": quoted})
