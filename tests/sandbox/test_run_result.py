from dataclasses import replace

import pytest

from medic.sandbox import Needs

T4 = ("n1-standard-8", "NVIDIA_TESLA_T4")
FRAGMENTED = Needs(gpu_base_gb=6, gpu_gb_per_sample=1, gpu_fragmented_gb=3)
ALLOCATOR = "PYTORCH_CUDA_ALLOC_CONF"


def scheduled(job, **scheduling):
    return job | {"jobSpec": job["jobSpec"] | {"scheduling": scheduling}}


def test_a_job_is_cancelled_silently_at_its_timeout(box, finish, spec, stderr):
    job = finish(scheduled(spec(), timeout="3600s"), Needs(minutes=90))
    assert (job.state, job.minutes, stderr()) == ("CANCELLED", 60, [])
    _provisioning, last = box.pubsub.published
    assert b"Job cancelled." in last.data
    assert finish(scheduled(spec(), timeout="5400s")).state == "SUCCEEDED"


def test_a_week_is_the_default_timeout_and_logs_little(finish, spec, read_logs):
    job = finish(spec(), Needs(minutes=20_000))
    assert (job.state, job.minutes) == ("CANCELLED", 7 * 24 * 60)
    assert len(read_logs(page_size=1000)) < 300


def test_memory_can_run_out_late(finish, spec):
    job = finish(spec(), Needs(minutes=24 * 60, ram_gb=40, ram_peak_minute=19 * 60))
    assert (job.state, job.minutes) == ("FAILED", 19 * 60)


def test_a_larger_machine_only_delays_a_leak(finish, spec):
    small = finish(spec(), Needs(minutes=600, ram_leak_gb_per_hour=10))
    large = finish(spec("n1-highmem-8"))
    assert (small.state, small.minutes) == ("FAILED", 145)
    assert (large.state, large.minutes) == ("FAILED", 270)


def test_a_sigkill_does_not_mention_memory(finish, spec, stderr):
    error = finish(spec(), Needs(ram_gb=40, oom_style="sigkill")).error
    assert "status of 137" in error
    assert "memory" not in error
    assert stderr() == []


def test_one_array_must_fit_beside_the_rest(finish, spec, stderr):
    needs = Needs(ram_gb=20, array_gb=90, oom_style="allocation")
    assert "status of 1." in finish(spec(), needs).error
    assert "Unable to allocate 90.0 GiB for an array" in stderr()[-1]
    assert finish(spec("n1-highmem-16")).state == "FAILED"
    assert finish(spec("n1-highmem-32")).state == "SUCCEEDED"


def test_fragmentation_shows_as_reserved_memory(finish, spec, stderr):
    finish(spec(*T4), FRAGMENTED)
    assert "3.07 GiB is reserved by PyTorch but unallocated" in stderr()[-1]


@pytest.mark.parametrize(
    ("container", "fits"),
    [
        ({"env": [{"name": ALLOCATOR, "value": "a:1,expandable_segments:True"}]}, True),
        ({"env": [{"name": ALLOCATOR, "value": "expandable_segments:true"}]}, False),
        ({"args": [f"{ALLOCATOR}=expandable_segments:True"]}, False),
        ({"command": ["sh", "-c", f"{ALLOCATOR}=expandable_segments:True python t.py"]}, True),
        (
            {
                "env": [{"name": ALLOCATOR, "value": "expandable_segments:True"}],
                "command": ["sh", "-c", f"export {ALLOCATOR}=max_split_size_mb:64; python t.py"],
            },
            False,
        ),
    ],
)
def test_only_expandable_segments_win_fragments_back(box, spec, container, fits):
    assert box.jobs.would_succeed(spec(*T4, container=container), FRAGMENTED) == fits


def test_weights_that_do_not_fit_fail_while_loading(finish, spec, stderr):
    finish(spec(*T4), Needs(gpu_base_gb=20))
    assert any("from_pretrained" in line for line in stderr())


def test_peers_complain_after_the_replica_that_failed(finish, spec, read_logs):
    job = spec("a2-highgpu-1g", "NVIDIA_TESLA_A100")
    job["jobSpec"]["workerPoolSpecs"] += [
        spec(*T4)["jobSpec"]["workerPoolSpecs"][0] | {"replicaCount": 2}
    ]
    finish(job, Needs(gpu_base_gb=10, gpu_gb_per_sample=1))
    errors = [
        (entry.resource.labels["task_name"], word)
        for entry in read_logs('resource.labels.task_name:"workerpool"')
        for word in ("CUDA out of memory", "NCCL error")
        if word in entry.json_payload["message"]
    ]
    assert errors == [
        ("workerpool1-0", "CUDA out of memory"),
        ("workerpool0-0", "NCCL error"),
        ("workerpool1-1", "NCCL error"),
    ]


def test_each_run_meets_the_next_trouble_until_none_is_left(box, finish, spec, stderr):
    first = finish(spec(*T4), Needs(troubles=["platform_fault", "gpu_fault", "stockout"]))
    second, third, fourth = (finish(spec(*T4)) for _ in range(3))
    assert first.error.startswith("Internal error occurred for the current attempt")
    assert second.state == "FAILED"
    assert "uncorrectable ECC" in stderr()[-1]
    assert third.error.startswith("Resources are insufficient")
    never_ran = box.jobs.all()[2]
    assert never_ran["startTime"][:16] == never_ran["createTime"][:16]
    assert fourth.state == "SUCCEEDED"


def test_only_spot_jobs_are_preempted(finish, spec):
    spot = finish(scheduled(spec(), strategy="SPOT"), Needs(preempted_after_minutes=12))
    assert (spot.minutes, spot.error) == (12, "Resources are insufficient in region: us-central1.")
    assert finish(scheduled(spec(), strategy="STANDARD")).state == "SUCCEEDED"


def test_the_truth_is_told_without_running_anything(box, spec):
    needs = Needs(ram_gb=40, troubles=["platform_fault"])
    assert box.jobs.would_succeed(spec("n1-highmem-8"), needs)
    assert not box.jobs.would_succeed(spec("n1-highmem-8"), replace(needs, minutes=20_000))
    assert not box.jobs.would_succeed(spec(), needs)
    assert not box.jobs.would_succeed(spec("n1-highmem-7"), needs)
    assert box.jobs.all() == []


@pytest.mark.parametrize(
    "fields", [{"oom_style": "allocation"}, {"oom_style": "oom"}, {"troubles": "stockout"}]
)
def test_needs_that_make_no_sense_are_refused(fields):
    with pytest.raises(ValueError, match=next(iter(fields))):
        Needs(**fields)
