"""The jobs that a task runs as, as far as the pipeline's spec shows them."""

from typing import NamedTuple

from medic.model import Json, NoFixError
from medic.workloads.machines import Catalogue
from medic.workloads.pipelines.graph import Node
from medic.workloads.pipelines.limits import StepLimits
from medic.workloads.pipelines.placeholders import Resolver
from medic.workloads.pipelines.step_as_job import StepAsJob

_ON_OTHER_MACHINES = ("BatchPredictionJob", "HyperparameterTuningJob", "DeployModel")


class TaskJobs(NamedTuple):
    own: Json
    """The CustomJob that runs the task's container."""
    launched: Json | None
    """The job that the container starts, if any. It is empty if the spec does not show it."""


def task_jobs(node: Node, catalogue: Catalogue, recorded: Json | None = None) -> TaskJobs:
    """`recorded` is the metadata of one execution, which has the values that other tasks gave."""
    resolver = Resolver(node, recorded or {})
    pool = {
        "machineSpec": StepLimits(node, resolver, catalogue).machine_spec(),
        "replicaCount": "1",
    }
    own = {"jobSpec": {"workerPoolSpecs": [pool]}}
    if node.launches != "CustomJob":
        return TaskJobs(own, {} if node.launches in _ON_OTHER_MACHINES else None)
    try:
        return TaskJobs(own, {"jobSpec": StepAsJob(node, resolver, {}).spec})
    except NoFixError:
        return TaskJobs(own, {})
