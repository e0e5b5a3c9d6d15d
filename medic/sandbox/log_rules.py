"""Validates log entries and fills in their defaults, as Cloud Logging does."""

import re
from copy import deepcopy

from google.api_core.exceptions import InvalidArgument, PermissionDenied
from google.protobuf.json_format import Error, MessageToDict

from medic.sandbox.world import Json, Proto, World

_MOST_BYTES = 256 * 1024
# The monitored resources that are modelled, and the labels that each has beside `project_id`.
_RESOURCES = {
    "global": set(),
    "project": set(),
    "generic_node": {"location", "namespace", "node_id"},
    "generic_task": {"location", "namespace", "job", "task_id"},
    "cloud_function": {"region", "function_name"},
    "cloud_run_revision": {"location", "service_name", "revision_name", "configuration_name"},
    "audited_resource": {"service", "method"},
    "ml_job": {"job_id", "task_name"},
}


def admit(world: World, request: Proto, sent: Proto) -> Json:
    """Returns one entry of `request` as it is stored, with all defaults filled in."""
    entry = deepcopy(sent)
    entry.log_name = _log_name(world, entry.log_name or request.log_name)
    if not entry.HasField("resource"):
        entry.resource.CopyFrom(request.resource)
    _check_resource(entry.resource)
    entry.resource.labels.setdefault("project_id", world.project)
    entry.labels.update({**request.labels, **entry.labels})
    if (size := entry.ByteSize()) > _MOST_BYTES:
        raise InvalidArgument(
            f"Log entry with size {size / 1024:.1f}K exceeds maximum size of 256.0K"
        )
    if not entry.HasField("timestamp"):
        entry.timestamp.FromDatetime(world.now)
    entry.receive_timestamp.FromDatetime(world.now)
    try:
        return MessageToDict(entry)
    except (Error, TypeError, ValueError) as error:
        raise InvalidArgument(f"Log entry cannot be stored: {error}") from None


def only_job(text: str) -> str | None:
    """Returns the job id that a valid filter is clearly limited to, so a read can use an index."""
    text = re.sub(r'("\d+")|"(?:[^"\\]|\\.)*"', lambda quoted: quoted[1] or '""', text)
    while "(" in text:
        text = re.sub(r"\([^()]*\)", "_", text)
    for term in re.split(r"\sAND\s", text):
        if found := re.fullmatch(r'\s*resource\.labels\.job_id\s*=\s*"(\d+)"\s*', term):
            return found[1]
    return None


def _log_name(world: World, name: str) -> str:
    log_id = world.resolve(name, "/logs/*").rpartition("/")[2]
    if not re.fullmatch(r"(?:[A-Za-z0-9_.-]|%2[Ff]){1,511}", log_id):
        raise InvalidArgument(f"Log name contains an illegal character, or is too long: {name}")
    if log_id.startswith("cloudaudit.googleapis.com"):
        raise PermissionDenied("Only Google's services may write to an audit log.")
    return f"projects/{world.project}/logs/{log_id}"


def _check_resource(resource: Proto) -> None:
    if not resource.type:
        raise InvalidArgument("Log entry has no monitored resource.")
    if resource.type not in _RESOURCES:
        raise InvalidArgument(f"Unrecognized resource type {resource.type!r}.")
    if unknown := set(resource.labels) - _RESOURCES[resource.type] - {"project_id"}:
        raise InvalidArgument(f"Unrecognized label {min(unknown)!r} of {resource.type}.")
