"""Builds the values to commit if Terraform manages a resource, so that it keeps a change."""

import json

from medic.model.base import Json
from medic.model.changes import (
    Change,
    Deploy,
    Redeploy,
    Replicas,
    ResizeNotebook,
    SetReplicas,
    StartNotebook,
    StopNotebook,
    Undeploy,
)
from medic.workloads.manual.redeploying import moved

_MARKS = {
    "goog-terraform-provisioned": ("true",),
    "managed-by": ("terraform", "opentofu"),
    "managed_by": ("terraform", "opentofu"),
}
_GARDEN = "google_vertex_ai_endpoint_with_model_garden_deployment"
_ELSEWHERE = (
    "# A google_vertex_ai_endpoint holds no deployed models. With one of those,",
    "# make the change in whatever deploys the model.",
)


def is_managed(resource: Json) -> bool:
    labels = resource.get("labels") or {}
    return any(str(labels.get(key)).lower() in values for key, values in _MARKS.items())


def terraform(change: Change, resource: Json) -> tuple[str, ...]:
    """Returns HCL lines if Terraform manages the resource.

    The provider has no resource for jobs.
    """
    if not is_managed(resource):
        return ()
    match change:
        case ResizeNotebook():
            return _notebook(change.instance, {"gce_setup": {"machine_type": change.after}})
        case StopNotebook():
            return _notebook(change.instance, {"desired_state": "STOPPED"})
        case StartNotebook():
            return _notebook(change.instance, {"desired_state": "ACTIVE"})
        case SetReplicas(resources="dedicated"):
            return _deployment(_counts(change.after))
        case SetReplicas():
            return (*_ELSEWHERE, *_lines(_counts(change.after)))
        case Redeploy():
            machine = {
                "machine_type": change.after.get("machineType"),
                "accelerator_type": change.after.get("acceleratorType"),
                "accelerator_count": change.after.get("acceleratorCount"),
            }
            return (*_deployment({"machine_spec": machine}), *_split(moved(change, resource)))
        case Undeploy():
            advice = f"# If it is a {_GARDEN}, remove it, which deletes the endpoint too."
            return (advice, *_ELSEWHERE, *_split(change.split_without))
        case Deploy():
            return (*_ELSEWHERE, *_split(change.split_with))
        case _:
            return ()


def _notebook(instance: str, values: Json) -> tuple[str, ...]:
    name = _literal(instance.rpartition("/")[2])
    return (f"# In the google_workbench_instance whose name is {name}:", *_lines(values))


def _deployment(resources: Json) -> tuple[str, ...]:
    values = {"deploy_config": {"dedicated_resources": resources}}
    warning = "# Read the plan first: Terraform may replace that whole endpoint."
    return (f"# If it is a {_GARDEN}:", *_lines(values), warning, *_ELSEWHERE)


def _counts(replicas: Replicas) -> Json:
    return {"min_replica_count": replicas.min, "max_replica_count": replicas.max}


def _split(shares: dict[str, int]) -> tuple[str, ...]:
    pairs = ", ".join(f"{_literal(id)} = {share}" for id, share in shares.items())
    return (
        "# If google_vertex_ai_endpoint sets the split:",
        f"traffic_split = jsonencode({{{pairs}}})",
    )


def _lines(values: Json) -> list[str]:
    lines = []
    for name, value in values.items():
        if isinstance(value, dict):
            lines += [f"{name} {{", *(f"  {line}" for line in _lines(value)), "}"]
        else:
            lines.append(f"{name} = {_literal(value)}")
    return lines


def _literal(value: object) -> str:
    return json.dumps(value).replace("${", "$${").replace("%{", "%%{")
