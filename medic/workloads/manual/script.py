"""The shell commands that make a change.

They name each resource in full: the API gives a project's number, which `--project` may refuse.
"""

from collections.abc import Iterator
from shlex import join
from typing import assert_never

from medic.model.base import Json
from medic.model.changes import (
    CancelJob,
    Change,
    CreateJob,
    Deploy,
    Redeploy,
    ResizeNotebook,
    SetReplicas,
    StartNotebook,
    StopNotebook,
    Undeploy,
)
from medic.workloads.manual.deploying import deploy, undeploy
from medic.workloads.manual.redeploying import redeploy
from medic.workloads.manual.rerunning import rerun
from medic.workloads.manual.rest import post


def commands(change: Change, resource: Json, *, is_scale_down: bool = False) -> tuple[str, ...]:
    """Lines to paste together. `resource` is what is changed, as the API describes it.

    `is_scale_down` says that a redeploy is to a smaller machine.
    """
    match change:
        case Redeploy():
            return redeploy(change, resource, is_scale_down=is_scale_down)
        case Deploy():
            return deploy(change)
        case Undeploy():
            return undeploy(change)
        case SetReplicas():
            return (_mutate(change),)
        case ResizeNotebook():
            return tuple(_resize(change, resource))
        case StopNotebook():
            return (_workbench("stop", change.instance),)
        case StartNotebook():
            return (_workbench("start", change.instance),)
        case CancelJob():
            return (_cancel(change.job),)
        case CreateJob():
            return rerun(change)
        case _:
            assert_never(change)


def _resize(change: ResizeNotebook, instance: Json) -> Iterator[str]:
    # The commands are not joined with `&&`, so that the notebook starts again even if the new
    # machine type is refused.
    is_running = instance.get("state") != "STOPPED"
    if is_running:
        yield _workbench("stop", change.instance)
    yield _workbench("update", change.instance, f"--machine-type={change.after}")
    if is_running:
        yield _workbench("start", change.instance)


def _workbench(*words: str) -> str:
    return join(["gcloud", "workbench", "instances", *words])


def _cancel(job: str) -> str:
    groups = {"customJobs": "custom-jobs", "hyperparameterTuningJobs": "hp-tuning-jobs"}
    if group := groups.get(job.split("/")[4]):
        return join(["gcloud", "ai", group, "cancel", job])
    return post("v1", job, "cancel", {})


def _mutate(change: SetReplicas) -> str:
    # Only the preview API lets dedicated resources scale to zero.
    is_preview = change.resources == "dedicated" and 0 in (change.before.min, change.after.min)
    version = "v1beta1" if is_preview or change.scale_to_zero else "v1"
    return post(version, change.endpoint, "mutateDeployedModel", change.request)
