"""Finds the resource that a payload's labels name."""

import re
from collections.abc import Mapping
from functools import lru_cache

from medic.model.kinds import Kind
from medic.model.masking import mask
from medic.model.references import checked_resource
from medic.model.signal import Resource

_FUNCTIONS = re.compile(r"cloud_function|cloud_run_[a-z_]{1,30}")
_OWN_LOGS = re.compile(
    r"(?:^|/logs/)(?:medic-audit$|(?:run|cloudfunctions)\.googleapis\.com(?:%2[Ff]|/))"
)


class IgnoredError(Exception):
    """The payload is valid but needs no action. The message says why."""


class OwnLogError(IgnoredError):
    """The payload may come from the bot's own log. Logging that would cause another payload."""


def ignore_own(resource_type: str, log_name: str) -> None:
    """Ignores every function and Cloud Run service, as the bot does not know its deployed names."""
    if _FUNCTIONS.fullmatch(resource_type):
        raise OwnLogError(f"from {resource_type}, where the bot itself runs")
    if _OWN_LOGS.search(log_name):
        raise OwnLogError("from a log that the bot itself writes to")


def resource_of(kind: Kind, project: str, id: str, labels: Mapping[str, str]) -> Resource:
    location = labels.get("location") or labels.get("region") or labels.get("zone")
    return _resource(kind, project, id, location)


@lru_cache(maxsize=1024)
def _resource(kind: Kind, project: str, id: str, location: str | None) -> Resource:
    """A flood of entries names the same few resources."""
    if kind is Kind.JOB and id and not re.fullmatch("[0-9]+", id):
        raise IgnoredError(f"{mask(id, 60)!r} is not the numeric id of a Vertex AI job")
    return checked_resource(kind, project, id, location)
