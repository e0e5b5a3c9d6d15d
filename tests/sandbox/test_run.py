from datetime import timedelta
from itertools import groupby

import pytest
from google.logging.type.log_severity_pb2 import ERROR, INFO

from medic.sandbox import Crash, Needs

REGION = "us-central1"
T4 = ("n1-standard-8", "NVIDIA_TESLA_T4")
FLAG = "--per_device_train_batch_size"
FITS_16_ON_A_T4 = Needs(gpu_base_gb=6, gpu_gb_per_sample=0.5, default_batch=32)


@pytest.fixture
def outcome(box, job_api):
    """Runs a job to its end, and returns its error message: empty if it succeeded."""

    def run(job, needs):
        name = box.jobs.submit(REGION, job, needs)
        box.skip(timedelta(hours=1))
        return job_api.get_custom_job(name=name).error.message

    return run


def test_a_job_fails_first_and_gives_its_error_later(box, job_api, spec):
    name = box.jobs.submit(REGION, spec(), Needs(ram_gb=40))
    seen = []
    for _ in range(15):
        job = job_api.get_custom_job(name=name)
        seen.append((job.state.name.removeprefix("JOB_STATE_"), job.error.code))
        box.tick()
    stages = [stage for stage, _ in groupby(seen)]
    assert stages == [("PENDING", 0), ("RUNNING", 0), ("FAILED", 0), ("FAILED", 8)]


def test_job_failed_is_logged_at_info_after_the_cause(outcome, read_logs, spec):
    error = outcome(spec(), Needs(ram_gb=40))
    cause, *_, last = read_logs('resource.labels.task_name="service"')[-4:]
    assert error.startswith("Replicas low on memory: workerpool0.")
    assert (cause.text_payload, cause.severity) == (error, ERROR)
    assert (last.text_payload, last.severity) == ("Job failed.", INFO)


def test_not_all_of_a_machines_ram_is_usable(outcome, spec):
    assert outcome(spec("n1-standard-8"), Needs(ram_gb=29.5))
    assert not outcome(spec("n1-standard-8"), Needs(ram_gb=28))


def test_host_oom_can_read_as_exit_137(outcome, spec):
    assert "status of 137" in outcome(spec(), Needs(ram_gb=40, oom_style="exit_137"))


def test_more_memory_in_the_wrong_pool_does_not_help(outcome, spec):
    job = spec("n1-highmem-8")
    job["jobSpec"]["workerPoolSpecs"] += spec()["jobSpec"]["workerPoolSpecs"]
    assert "workerpool1" in outcome(job, Needs(ram_gb=40, ram_pool=1))


def test_gpu_oom_shows_only_in_the_workers_traceback(outcome, stderr, spec):
    error = outcome(spec(*T4), FITS_16_ON_A_T4)
    assert "status of 1." in error
    assert "memory" not in error
    first, *_, last = stderr()
    assert first == "Traceback (most recent call last):"
    assert "CUDA out of memory. Tried to allocate 682.67 MiB" in last
    assert "total capacity of 14.58 GiB of which 593.92 MiB is free" in last


@pytest.mark.parametrize(
    ("machine", "fits"),
    [
        (("n1-highmem-16", "NVIDIA_TESLA_T4"), False),
        (("n1-standard-8", "NVIDIA_TESLA_T4", 4), False),
        (("n1-standard-8", "NVIDIA_TESLA_V100"), False),
        (("n1-standard-8",), False),
        (("a2-highgpu-1g", "NVIDIA_TESLA_A100"), True),
    ],
)
def test_only_a_larger_gpu_holds_a_larger_batch(outcome, spec, machine, fits):
    assert (not outcome(spec(*machine), FITS_16_ON_A_T4)) == fits


@pytest.mark.parametrize(
    ("words", "fits"),
    [
        ([f"{FLAG}=16"], True),
        ([FLAG, "16"], True),
        (["--per-device-train-batch-size", "16"], True),
        ([f"{FLAG}=16", f"{FLAG}=32"], False),
        (["--batch_size=16"], False),
        ([f"{FLAG}=0"], False),
        ([f"{FLAG}=16.0"], False),
        (["/bin/bash", "-lc", f"cd /app && python train.py {FLAG} \\\n 16; echo done"], True),
        (["bash", "-c", f"python train.py {FLAG}=$BATCH"], True),
        (["bash", "-c", f"# {FLAG}=16\npython train.py"], False),
        (["bash", "-c", "python train.py", "--", f"{FLAG}=16"], False),
        (["bash", "-c", 'python train.py "$@"', "--", f"{FLAG}=16"], True),
    ],
)
def test_the_program_reads_its_batch_size_as_it_really_would(outcome, spec, words, fits):
    container = {"args": words, "env": [{"name": "BATCH", "value": "16"}]}
    assert (not outcome(spec(*T4, container=container), FITS_16_ON_A_T4)) == fits


def test_a_job_can_fill_its_disk(outcome, spec):
    assert outcome(spec(), Needs(disk_gb=150)) == "Replicas low on disk: workerpool0."


def test_a_crash_prints_its_lines_and_exits(outcome, stderr, spec):
    assert "status of 3." in outcome(spec(), Needs(crash=Crash(["KeyError: 'label'"], 3)))
    assert stderr() == ["KeyError: 'label'"]


def test_a_healthy_job_can_log_errors(outcome, stderr, spec):
    assert not outcome(spec(), Needs(noise=["UserWarning: old API"]))
    assert stderr() == ["UserWarning: old API"]


def test_a_stockout_reaches_the_sink_while_the_job_is_pending(box, spec):
    box.jobs.stockout_minutes = 10
    name = box.jobs.submit(REGION, spec())
    box.skip(timedelta(minutes=9))
    assert box.jobs.get(name)["state"] == "JOB_STATE_PENDING"
    assert b"Resources are insufficient in region: us-central1." in box.pubsub.published[1].data
    box.tick(30)
    assert box.jobs.get(name)["state"] == "JOB_STATE_SUCCEEDED"
