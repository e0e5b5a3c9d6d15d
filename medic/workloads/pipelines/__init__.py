"""Vertex AI Pipelines. Playbooks see a failed step as a CustomJob: see `FailedStep`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from medic.workloads.pipelines.launches import launched_job, recorded_job
    from medic.workloads.pipelines.periods import times, with_times_of
    from medic.workloads.pipelines.runs import (
        BILLING_LABEL,
        differing_inputs,
        is_pipeline,
        pipeline_digest,
        pipeline_name,
        submittable,
    )
    from medic.workloads.pipelines.step import FailedStep
    from medic.workloads.pipelines.task_jobs import task_inputs
    from medic.workloads.pipelines.tasks import Task, failed_tasks
else:

    def __getattr__(name: str) -> object:
        """Imports no more than it must, because most callers only ask `is_pipeline`."""
        if name in __all__:
            for each in ("runs", "tasks", "launches", "periods", "task_jobs", "step"):
                if name in (defined := vars(import_module(f"{__name__}.{each}"))):
                    return globals().setdefault(name, defined[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "BILLING_LABEL",
    "FailedStep",
    "Task",
    "differing_inputs",
    "failed_tasks",
    "is_pipeline",
    "launched_job",
    "pipeline_digest",
    "pipeline_name",
    "recorded_job",
    "submittable",
    "task_inputs",
    "times",
    "with_times_of",
]
