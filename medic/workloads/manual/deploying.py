"""Builds the commands that deploy a model again as it was, and that undeploy one."""

from shlex import join

from medic.model.base import Json
from medic.model.changes import Deploy, Undeploy
from medic.model.masking import mask
from medic.workloads.endpoints import deploy_request, writable
from medic.workloads.manual.rest import post

_NAME_LENGTH = 128
# This text has no shell syntax, because `#` does not begin a comment at a zsh prompt.
_RENAMED = "# The display name differs: part of it was unprintable or looked like a secret."


def deploy(change: Deploy) -> tuple[str, ...]:
    comments, body = shown_request(writable(change.model), change.split_to_send)
    return (*comments, post("v1beta1", change.endpoint, "deployModel", body))


def undeploy(change: Undeploy) -> tuple[str, ...]:
    pairs = ",".join(f"{id}={share}" for id, share in change.split_without.items())
    flags = [f"--deployed-model-id={change.deployed_model}"]
    flags += [f"--traffic-split={pairs}"] if pairs else []
    return (join(["gcloud", "ai", "endpoints", "undeploy-model", change.endpoint, *flags]),)


def shown_request(model: Json, split: dict[str, int]) -> tuple[list[str], Json]:
    """Returns comments and the request body. A comment warns if the display name was masked."""
    name = str(model.get("displayName") or "")
    shown = mask(name, _NAME_LENGTH)
    if shown == name:
        return [], deploy_request(model, split)
    return [_RENAMED], deploy_request(model | {"displayName": shown}, split)
