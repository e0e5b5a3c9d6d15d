"""Short job specs, as the API describes them."""

from medic.model import Cause, Confidence, Diagnosis

START = "2026-03-01T10:00:00Z"


def pool(machine="n1-standard-8", *args, image="eu.gcr.io/p/train@sha256:ab", **fields):
    container = {"imageUri": image, "command": ["python", "train.py"], "args": list(args)}
    spec = {"machineType": machine} if isinstance(machine, str) else machine
    return {"machineSpec": spec, "replicaCount": "1", "containerSpec": container, **fields}


def job(*pools, ended="2026-03-01T11:00:00Z", state="FAILED", name="trainer", **spec):
    return {
        "name": "projects/1/locations/us-central1/customJobs/2",
        "displayName": name,
        "state": f"JOB_STATE_{state}",
        "startTime": START,
        "endTime": ended,
        "jobSpec": {"workerPoolSpecs": list(pools) or [pool()], **spec},
    }


def found(cause=Cause.HOST_OOM, *evidence):
    return Diagnosis(cause=cause, confidence=Confidence.HIGH, evidence=evidence)
