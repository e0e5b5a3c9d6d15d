import json
from datetime import timedelta

import pytest

from medic.sandbox import Needs

T4 = "NVIDIA_TESLA_T4"
GPU, CPU = "accelerator/utilization", "cpu/utilization"


def near(value):
    return pytest.approx(value, abs=0.03)


@pytest.fixture
def watch(box, metric_api):
    """Runs a job for an hour. Gives what reads a metric of it, oldest first."""

    def run(job, **needs):
        start = box.now
        name = box.jobs.submit("us-central1", job, Needs(**{"minutes": 600} | needs))
        box.skip(timedelta(minutes=70))

        def read(metric):
            text = (
                f'metric.type="ml.googleapis.com/training/{metric}" AND '
                f'resource.labels.job_id="{name.rpartition("/")[2]}"'
            )
            interval = {"start_time": start, "end_time": box.now}
            found = metric_api.list_time_series(
                {"name": "projects/acme-ml", "filter": text, "interval": interval}
            )
            values = [point.value for series in found for point in series.points]
            return [each.double_value or each.int64_value for each in reversed(values)]

        return read

    return run


@pytest.mark.parametrize(
    ("machine", "needs", "gpu", "cpu"),
    [
        ("n1-standard-8", {}, 0.93, 0.44),
        ("n1-standard-4", {"vcpus_per_gpu": 16}, 0.23, 0.98),
        ("n1-standard-8", {"vcpus_per_gpu": 16}, 0.46, 0.98),
        ("n1-standard-16", {"vcpus_per_gpu": 12}, 0.93, 0.73),
        ("n1-standard-4", {"io_limit": 0.2}, 0.19, 0.09),
        ("n1-standard-16", {"io_limit": 0.2}, 0.19, 0.09),
        ("n1-standard-8", {"sees_gpu": False}, 0, 0.98),
    ],
)
def test_a_gpu_is_as_busy_as_its_input_allows(watch, spec, machine, needs, gpu, cpu):
    read = watch(spec(machine, T4), **needs)
    assert (read(GPU), read(CPU)) == (near([gpu] * 61), near([cpu] * 61))


@pytest.mark.parametrize(("cores", "cpu"), [(None, 0.44), (1, 0.12), ("all", 0.98)])
def test_a_job_with_no_gpu_has_no_such_series(watch, spec, cores, cpu):
    read = watch(spec(), busy_cores=cores)
    assert (read(GPU), read(CPU)) == ([], near([cpu] * 61))


def test_a_tpu_is_measured_as_a_gpu_is(watch, spec):
    assert watch(spec("ct5lp-hightpu-4t"), io_limit=0.2)(GPU) == near([0.19] * 61)


def test_the_gpu_waits_out_the_warm_up_and_dips_for_each_evaluation(watch, spec):
    read = watch(spec(gpu=T4), warm_up_minutes=10, dip_every_minutes=20, gpu_base_gb=7.3)
    low = [minute for minute, value in enumerate(read(GPU)) if value < 0.1]
    assert low == [*range(10), 27, 28, 29, 47, 48, 49]
    assert read("accelerator/memory/utilization")[9:11] == near([0, 0.5])


def test_a_hang_stills_everything_but_keeps_its_memory(watch, spec, read_logs):
    read = watch(spec(gpu=T4), hangs_at_minute=20, log_every_minutes=5)
    assert (read(GPU)[19], read(GPU)[20:]) == (near(0.93), [0] * 41)
    assert max(read(CPU)[20:]) < 0.02
    assert max(read("network/received_bytes_count")[20:]) < 10_000
    assert read("accelerator/memory/utilization")[-1] > 0.5
    assert len(read_logs('jsonPayload.message:"step"')) == 4


def test_a_hung_job_lasts_until_its_timeout(finish, spec):
    job = finish(spec(), Needs(hangs_at_minute=5))
    assert (job.state, job.minutes) == ("CANCELLED", 7 * 24 * 60)


def test_a_starved_job_is_slower_in_proportion(finish, spec):
    needs = Needs(minutes=20, warm_up_minutes=5, vcpus_per_gpu=16)
    minutes = [finish(spec(f"n1-standard-{n}", T4), needs).minutes for n in (4, 16)]
    assert minutes == [85, 25]


def test_the_policy_alerts_once_on_a_gpu_that_stays_low(box, spec):
    box.jobs.alert_on_low_gpu()
    box.jobs.submit("us-central1", spec(gpu=T4), Needs(minutes=600, warm_up_minutes=20))
    starved = box.jobs.submit("us-central1", spec(gpu=T4), Needs(minutes=600, io_limit=0.2))
    box.skip(timedelta(hours=2))
    alerts = (each for each in box.pubsub.published if each.topic == box.pubsub.alert_topic)
    (alert,) = [json.loads(each.data)["incident"] for each in alerts]
    assert (alert["state"], alert["resource"]["type"]) == ("open", "cloudml_job")
    assert starved.endswith(alert["resource"]["labels"]["job_id"])
    assert float(alert["observed_value"]) == near(0.19)
