"""Serves Vertex AI's v1 API from state that is kept as v1beta1.

The two have the same wire format, but v1 has fewer fields. It is not known whether v1 sends the
others as unknown fields, so the sandbox leaves them out.
"""

from typing import Any

from google.api_core.exceptions import InvalidArgument

from medic.sandbox.world import Proto


def request(data: bytes, kind: Any) -> Proto:
    parsed = kind.FromString(_known_to_v1(data, kind).SerializeToString())
    if kind.DESCRIPTOR.name == "DeployModelRequest":  # Logging is on by default only in v1.
        model = parsed.deployed_model
        model.enable_container_logging = not model.disable_container_logging
    return parsed


def check(request: Proto) -> None:
    """Refuses dedicated resources that scale to zero, which only v1beta1 allows."""
    model = getattr(request, "deployed_model", None)
    if model is None or not model.HasField("dedicated_resources"):
        return
    mask = getattr(request, "update_mask", None)
    sets_minimum = mask is None or "dedicated_resources.min_replica_count" in mask.paths
    if sets_minimum and model.dedicated_resources.min_replica_count < 1:
        raise InvalidArgument("min_replica_count must be at least 1.")


def reply(message: Proto) -> bytes:
    if ".v1beta1." in message.DESCRIPTOR.full_name:
        message = _known_to_v1(message.SerializeToString(), type(message))
    return bytes(message.SerializeToString())


def _known_to_v1(data: bytes, kind: Any) -> Proto:
    # This import is late because it takes most of a second, and the bot never calls v1.
    from google.cloud import aiplatform_v1

    message = getattr(aiplatform_v1, kind.DESCRIPTOR.name).pb().FromString(data)
    message.DiscardUnknownFields()
    return message
