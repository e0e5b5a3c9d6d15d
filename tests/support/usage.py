"""Running jobs, notebooks and their metrics, as the REST APIs give them."""

from datetime import UTC, datetime, timedelta
from statistics import fmean

from medic.diagnosis.notebooks import usage as vm
from medic.diagnosis.series import series_of
from medic.diagnosis.training import usage as task
from medic.model import Evidence, Workload
from medic.model.thresholds import Thresholds

NOW = datetime(2026, 12, 1, 12, tzinfo=UTC)
T4 = "NVIDIA_TESLA_T4"
DAY = 24 * 60


def ago(minutes):
    return NOW - timedelta(minutes=minutes)


def series(metric, values, resource, labels, *, period=1, late=0):
    """`values` are one a minute, oldest first, with None for a hole. A number lasts an hour."""
    newest = (list(values) if isinstance(values, list) else [values] * 60)[::-1]
    points = [
        {
            "interval": {"endTime": ago(late + back).isoformat()},
            "value": {"doubleValue": (sum if "count" in metric else fmean)(known)},
        }
        for back in range(0, len(newest), period)
        if (known := [each for each in newest[back : back + period] if each is not None])
    ]
    return {
        "metric": {"type": metric, "labels": labels},
        "resource": {"labels": resource},
        "points": points,
    }


def pool(machine="n1-standard-8", gpu=T4, count=1, args=(), replicas=1):
    gpus = {"acceleratorType": gpu, "acceleratorCount": count} if gpu else {}
    return {
        "machineSpec": {"machineType": machine, **gpus},
        "replicaCount": str(replicas),
        "containerSpec": {"imageUri": "gcr.io/p/train@sha256:ab", "args": list(args)},
    }


def job(*pools, age=180, state="RUNNING", **spec):
    return {
        "name": "projects/123/locations/us-central1/customJobs/55",
        "displayName": "trainer",
        "state": f"JOB_STATE_{state}",
        "startTime": ago(age).isoformat(),
        "jobSpec": {"workerPoolSpecs": list(pools or [pool()]), **spec},
    }


def replica(
    gpu=None, cpu=None, *, vram=None, received=None, sent=None, role="master", id="55", **how
):
    given = {task.ACCELERATOR: gpu, task.CPU: cpu, task.ACCELERATOR_MEMORY: vram}
    labels = {"task_type": role, "task_index": "0"}
    return [
        series(metric, values, {"job_id": id}, labels, **how)
        for metric, values in (given | {task.RECEIVED: received, task.SENT: sent}).items()
        if values is not None
    ]


def notebook(machine="e2-standard-4", gpu=None, count=1, state="ACTIVE", **setup):
    zone = "https://www.googleapis.com/compute/v1/projects/acme/zones/us-central1-a"
    gpus = {"acceleratorConfigs": [{"type": gpu, "coreCount": str(count)}]} if gpu else {}
    return {
        "name": "projects/acme/locations/us-central1-a/instances/lab",
        "state": state,
        "gceSetup": {"machineType": f"{zone}/machineTypes/{machine}", **gpus, **setup},
    }


def machine(cpu=None, memory=None, *, disks=None, gpu=None, id="77", name="lab", **how):
    """The CPU as a fraction, and the agent's metrics from 0 to 100."""
    given = [
        (vm.CPU, cpu, {"instance_name": name}),
        (vm.MEMORY, memory, {"state": "used"}),
        (vm.MEMORY, memory and 99, {"state": "cached"}),
        (vm.GPU, gpu, {"gpu_number": "0"}),
        *((vm.DISK, use, {"device": at, "state": "used"}) for at, use in (disks or {}).items()),
        *((vm.DISK, 99, {"device": at, "state": "free"}) for at in disks or {}),
    ]
    resource = {"instance_id": id, "zone": "us-central1-a"}
    return [
        series(metric, values, resource, labels, **how)
        for metric, values, labels in given
        if values is not None
    ]


def evidence(resource, *metrics, thresholds=None, **more):
    raw = [each for several in metrics for each in several]
    is_vm = "gceSetup" in (resource or {}) or any("zone" in e["resource"]["labels"] for e in raw)
    return Evidence(
        workload=Workload.NOTEBOOK if is_vm else Workload.TRAINING,
        resource=resource,
        metrics=list(map(series_of, raw)),
        thresholds=Thresholds.model_validate(thresholds or {}),
        now=NOW,
        **more,
    )


def said(diagnosis):
    return " ".join((*diagnosis.evidence, *diagnosis.advice))
