"""The demo's pipeline, in the form that the KFP compiler writes: extract, train, evaluate."""

from medic.model.base import Json

_LIMITS = {
    "cpuLimit": 8.0,
    "memoryLimit": 32.0,
    "resourceCpuLimit": "8",
    "resourceMemoryLimit": "32G",
}
_STEPS = {"extract": None, "train": "extract", "evaluate": "train"}
"""Maps each step to the step that it follows."""


def nightly_pipeline(name: str = "demand-forecast") -> Json:
    spec = {
        "schemaVersion": "2.1.0",
        "pipelineInfo": {"name": name},
        "root": {"dag": {"tasks": {step: _task(step, after) for step, after in _STEPS.items()}}},
        "components": {f"comp-{step}": {"executorLabel": f"exec-{step}"} for step in _STEPS},
        "deploymentSpec": {"executors": {f"exec-{step}": _executor(step) for step in _STEPS}},
    }
    return {
        "displayName": name,
        "pipelineSpec": spec,
        "runtimeConfig": {"gcsOutputDirectory": "gs://acme-ml-pipelines"},
    }


def _task(name: str, after: str | None) -> Json:
    return {
        "taskInfo": {"name": name},
        "componentRef": {"name": f"comp-{name}"},
        "cachingOptions": {"enableCache": True},
        **({"dependentTasks": [after]} if after else {}),
    }


def _executor(name: str) -> Json:
    container: Json = {
        "image": "us-docker.pkg.dev/acme-ml/training/forecast:3.1",
        "command": ["python", f"{name}.py"],
    }
    return {"container": container | ({"resources": dict(_LIMITS)} if name == "train" else {})}
