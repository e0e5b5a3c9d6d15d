"""Reads entries from Cloud Logging, as REST JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from importlib import import_module
from typing import Any, NamedTuple

from medic.cloud.calls import ONCE, reads, rest_json
from medic.cloud.clients import Clients
from medic.cloud.methods import api_of
from medic.model.base import Json, instant
from medic.model.kinds import Kind
from medic.model.signal import Resource

_AROUND_CREATION = timedelta(minutes=3)


class LogPage(NamedTuple):
    entries: list[Json]
    """The list may be empty although there are more pages."""
    token: str


class LogReader:
    """Each call uses one of the project's 60 log reads a minute.

    Only `search` returns whole entries. The other methods keep the payload, labels and time.
    """

    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def job_log(
        self,
        job: Resource,
        start: datetime,
        end: datetime,
        token: str = "",
        trial: str | None = None,
        size: int = 1000,
        containing: str = "",
        from_start: bool = False,
    ) -> LogPage:
        """Returns one page of a job's log, newest entry first unless it is read `from_start`."""
        wanted = f'resource.type="ml_job" AND resource.labels.job_id={json.dumps(job.id)}'
        wanted += f" AND {_between(start, end)}"
        if trial:
            wanted += f' AND labels."ml.googleapis.com/trial_id"={json.dumps(trial)}'
        if containing:
            wanted += f" AND {_containing([containing])}"
        return self._page(job.project, wanted, token, size, "asc" if from_start else "desc")

    def server_log(
        self, endpoint: Resource, start: datetime, end: datetime, texts: Iterable[str], token: str
    ) -> LogPage:
        """Returns one page of an endpoint's entries that hold one of `texts`, newest first."""
        wanted = (
            'resource.type="aiplatform.googleapis.com/Endpoint"'
            f" AND resource.labels.endpoint_id={json.dumps(endpoint.id)}"
            f" AND {_between(start, end)} AND {_containing(texts)}"
        )
        return self._page(endpoint.project, wanted, token, 1000, "desc")

    def _page(self, project: str, wanted: str, token: str, size: int, order: str) -> LogPage:
        page = list_entries(self._clients, project, wanted, token, size, f"timestamp {order}")
        return LogPage(list(_lines_json(page)), page.next_page_token)

    def last_logged(
        self, job: Resource, start: datetime, end: datetime, token: str = ""
    ) -> tuple[datetime | None, str]:
        """Returns the time of the job's newest entry, if this page has it, and the next token."""
        entries, token = self.job_log(job, start, end, token, size=1)
        return instant(entries[0]["timestamp"]) if entries else None, token

    def search(
        self,
        project: str,
        wanted: str,
        start: datetime,
        end: datetime,
        token: str = "",
        size: int = 1000,
    ) -> LogPage:
        """Returns one page of the entries that match a filter, oldest first."""
        # Until its type is loaded, an audit entry cannot be turned into JSON.
        import_module("google.cloud.audit.audit_log_pb2")
        wanted = f"({wanted}) AND {_between(start, end)}"
        page = list_entries(self._clients, project, wanted, token, size, "timestamp asc")
        return LogPage([_entry_json(entry) for entry in page.entries], page.next_page_token)

    def creation(
        self, job: Resource, created_at: datetime, token: str = "", seconds: float | None = None
    ) -> tuple[str | None, str]:
        """Returns who created the job, if this page of the audit log says, and the next token.

        A job's author can write anything in its labels and its own log. Only Google writes the
        audit log.
        """
        # Pipelines in two regions may share an id.
        if not job.kind.runs or (job.kind is Kind.PIPELINE and not job.location):
            return None, ""
        log = f"projects/{job.project}/logs/cloudaudit.googleapis.com%2Factivity"
        job_id = json.dumps(job.id)
        wanted = (
            f"logName={json.dumps(log)}"
            ' AND protoPayload.serviceName="aiplatform.googleapis.com"'
            f' AND protoPayload.methodName:"{_create_method(job.kind)}"'
            f" AND (protoPayload.response.name:{job_id} OR protoPayload.resourceName:{job_id}"
            f" OR protoPayload.request.pipelineJobId={job_id})"
            f" AND {_between(created_at - _AROUND_CREATION, created_at + _AROUND_CREATION)}"
        )
        page = list_entries(self._clients, job.project, wanted, token, 100, seconds=seconds)
        creators = [
            (abs(entry.timestamp - created_at), call.authentication_info.principal_email)
            for entry in page.entries
            if entry.log_name == log and (call := _audited_call(entry)) and _created(call, job)
        ]
        # The entry nearest in time is used, because a deleted pipeline's id can be used again.
        email = min(creators)[1] if creators else ""
        return email or None, page.next_page_token


@reads("logging.logEntries.list")
def list_entries(
    clients: Clients,
    project: str,
    wanted: str,
    token: str,
    size: int,
    order: str = "",
    *,
    seconds: float | None = None,
) -> Any:
    """Returns one page, as the client's message. `seconds` replaces the usual timeout."""
    request = {
        "resource_names": [f"projects/{project}"],
        "filter": wanted,
        "order_by": order,
        "page_size": size,
        "page_token": token,
    }
    options = ONCE | {"timeout": seconds} if seconds else ONCE
    return next(iter(clients.logging().list_log_entries(request, **options).pages))


def _containing(texts: Iterable[str]) -> str:
    fields = "textPayload", "jsonPayload.message"
    terms = (f"{field}:{json.dumps(text)}" for text in texts for field in fields)
    return f"({' OR '.join(terms)})"


def _between(start: datetime, end: datetime) -> str:
    return f'timestamp>="{start.isoformat()}" AND timestamp<="{end.isoformat()}"'


def _create_method(kind: Kind) -> str:
    service, name = api_of(kind)
    return f"{service}Service.Create{name.title().replace('_', '')}"


def _audited_call(entry: Any) -> Any:
    """Unpacks an entry's `protoPayload`, which the client leaves packed."""
    from google.cloud.audit import audit_log_pb2  # type: ignore[import-untyped]

    call = audit_log_pb2.AuditLog()
    return call if type(entry).pb(entry).proto_payload.Unpack(call) else None


def _created(call: Any, job: Resource) -> bool:
    """Returns whether this call created exactly this job. A filter matches only substrings."""
    # The version is v1, v1beta1, or `ui` for the console.
    method = rf"google\.cloud\.aiplatform\.\w+\.{re.escape(_create_method(job.kind))}"
    if call.status.code or not re.fullmatch(method, call.method_name):
        return False
    name = _text(call.response, "name") or call.resource_name
    if f"/{job.kind.facts.collection}/" not in name:
        parent, id = _text(call.request, "parent"), _text(call.request, "pipelineJobId")
        name = f"{parent}/pipelineJobs/{id}"
    # The log is the project's own, so a project number in it is that project's.
    location = re.escape(job.location) if job.location else "[^/]+"
    wanted = (
        rf"projects/(\d+|{re.escape(job.project)})/locations/{location}"
        f"/{job.kind.facts.collection}/{re.escape(job.id)}"
    )
    return bool(re.fullmatch(wanted, name))


def _text(struct: Any, key: str) -> str:
    return str(struct.fields[key].string_value) if key in struct.fields else ""


def _lines_json(page: Any) -> Iterator[Json]:
    """Yields only each entry's payload, labels and time, which halves the time of converting it."""
    from google.protobuf.json_format import Error, MessageToDict

    for number, wire in enumerate(type(page).pb(page).entries):
        entry: Json = {"resource": {"labels": _dict(wire.resource.labels)}}
        entry["labels"] = _dict(wire.labels)
        payload = wire.WhichOneof("payload")
        is_usual = payload != "proto_payload" and wire.HasField("timestamp")
        try:
            entry["timestamp"] = wire.timestamp.ToJsonString()
            if payload == "json_payload":
                entry["jsonPayload"] = MessageToDict(wire.json_payload)
            else:
                entry["textPayload"] = wire.text_payload
        except (Error, ValueError):
            is_usual = False
        yield entry if is_usual else _entry_json(page.entries[number])


def _dict(labels: Any) -> Json:
    return {key: labels[key] for key in labels}


def _entry_json(entry: Any) -> Json:
    """Returns an entry as JSON, or with only its text if the payload holds a value such as NaN."""
    from google.protobuf.json_format import Error

    try:
        return rest_json(entry)
    except (Error, ValueError):
        wire = type(entry).pb(entry)
        fields = wire.json_payload.fields
        wire.text_payload = fields["message"].string_value if "message" in fields else ""
        return rest_json(entry)
