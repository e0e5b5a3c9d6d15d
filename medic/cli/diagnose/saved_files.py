"""Reads and validates saved resources and metrics. Unlike API replies, they may hold anything."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from medic.app.decoding import NOT_UTF8, UNDECODED
from medic.app.documents import MAX_SAVED_BYTES, parse, read_text
from medic.cli.logfiles.json_export import is_entry
from medic.cli.output import print_error
from medic.diagnosis.rules import rules_for
from medic.diagnosis.series import series_of
from medic.diagnosis.training.usage import ACCELERATOR, CPU
from medic.errors import InputError
from medic.model.base import Json, dig
from medic.model.evidence import Series
from medic.model.kinds import Kind, Workload
from medic.model.masking import mask
from medic.model.run import Run
from medic.workloads.endpoints import deployments
from medic.workloads.file_checks import check_size, check_types
from medic.workloads.job_files import as_job
from medic.workloads.kinds import kind_of

_A_RESOURCE = "what `gcloud ... describe` prints for a Vertex AI resource"
_MALFORMED = (AttributeError, KeyError, OverflowError, TypeError, ValueError)
_LIST_METADATA = {"nextPageToken", "unreachable"}


def read_resources(path: Path) -> tuple[list[tuple[Json, Workload]], bool]:
    """Returns the resources in the file, and whether it says that more pages follow."""
    document = _read(path)
    if document is None:
        raise InputError(
            f"{path}: the file is empty: check whether the command that wrote it failed"
        )
    if not (items := _listed(document)):
        raise InputError(
            f"{path}: this is an empty list, so there is nothing to diagnose. "
            "Check the project, the region and the filter of the request"
        )
    if more := isinstance(document, dict) and bool(document.get("nextPageToken")):
        print_error(f"{path}: the list is one page of several: it has a nextPageToken")
    # If this is not a list of resources, the error should name the file, not its first item.
    with _errors_naming(path, _A_RESOURCE):
        _refuse_other_replies(items[0])
    return [
        _resource(each, f"{path}, item {number}" if items[1:] else str(path))
        for number, each in enumerate(items, 1)
    ], more


def _read(path: Path) -> Any:
    document = parse(text := read_text(path, MAX_SAVED_BYTES), path)
    if UNDECODED in text:
        print_error(f"{path}: {NOT_UTF8}")
    return document


def _without_nulls(value: Any) -> Any:
    """In the API's JSON, null means that a field is not set."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _resource(document: Any, place: str) -> tuple[Json, Workload]:
    with _errors_naming(place, _A_RESOURCE):
        if job := as_job(document):
            Run.of(job)
            return job, kind_of(job).workload
        for workload in (each for each in Workload if not each.facts.runs):
            rules, name = rules_for(workload), str(document.get("name"))
            if f"/{workload.facts.collection}/" in name or document.keys() & rules.own_fields:
                check_size(document)
                document = _without_nulls(document)
                check_types(document, rules.saved_types)
                if not re.fullmatch("[A-Z_]*", document.get("state", "")):
                    raise InputError("state must be a word like ACTIVE or STOPPED")
                Run.of(document)
                for model in deployments(document).values():
                    model.vcpus  # noqa: B018 (a wrong type must fail here, where it has a name)
                return document, workload
        raise ValueError


def read_metrics(path: Path) -> tuple[list[Series], bool]:
    """Returns the series, and whether the reply says that more pages follow."""
    document = _read(path)
    more = isinstance(document, dict) and bool(document.get("nextPageToken"))
    with _errors_naming(path, "a reply of Cloud Monitoring's timeSeries.list"):
        if isinstance(document, dict) and document.keys() == {"error"}:
            refusal = str(dig(document, "error.message") or document["error"])
            raise InputError(f"Monitoring refused this request: {mask(refusal, 200)}")
        if isinstance(document, dict) and "timeSeries" not in document:
            _refuse_other_replies(document)
            if (items := _listed(document)) and "/locations/" in str(dig(items[0], "name")):
                raise InputError("this is not a reply of timeSeries.list: give it with --resource")
        if isinstance(document, dict):
            # A reply with no data is `{}`, or has only its unit.
            document = document["timeSeries"] if document.keys() - {"unit", "nextPageToken"} else []
        return [_series(each) for each in document], more


def _series(raw: Json) -> Series:
    metric = mask(str(raw["metric"]["type"]), 200)
    try:
        series = series_of(raw)
    except _MALFORMED as error:
        raise InputError(
            f"a series of {metric} cannot be read: "
            "each point needs an interval.endTime and a number in its value"
        ) from error
    # Percentages would be mistaken for a fully used GPU.
    if metric in (ACCELERATOR, CPU) and any(not 0 <= each.value <= 2 for each in series.points):
        raise InputError(f"{metric} must be between 0 and 1, but has values far outside that range")
    return series


@contextmanager
def _errors_naming(path: Path | str, expected: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except _MALFORMED as error:
        raise InputError(f"{path}: this is not {expected}") from error


def _listed(document: object) -> list[object]:
    """Returns the resources in a reply, which is one resource or a list from the API or gcloud."""
    if isinstance(document, dict):
        keys = document.keys() - _LIST_METADATA
        if not keys:
            return []
        if len(keys) == 1 and keys <= {kind.facts.collection for kind in Kind}:
            document = document[keys.pop()]
    return document if isinstance(document, list) else [document]


def _refuse_other_replies(document: object) -> None:
    if not isinstance(document, dict):
        return
    if is_entry(document) or "entries" in document:
        raise InputError(
            "this is a log: give it with no option, as in `medic diagnose FILE`, "
            "or with --baseline if its run succeeded"
        )
    if "timeSeries" in document or {"metric", "points"} <= document.keys():
        raise InputError("these are metrics: give them with --metrics")
    if "/operations/" in str(document.get("name")):
        raise InputError(_operation(document))
    if document.keys() == {"error"}:
        raise InputError(_refusal(document))


def _operation(operation: Json) -> str:
    # Vertex names an operation under its resource. Workbench names the resource in `target`.
    name = str(operation["name"]).partition("/operations/")[0]
    target = mask(str(dig(operation, "metadata.target") or name), 200)
    this = f"this is an operation on {target}"
    if error := dig(operation, "error.message"):
        return (
            f'{this}, which failed with "{mask(str(error), 200)}". To have that error explained, '
            "give this file with no option, as in `medic diagnose FILE`"
        )
    status = "has finished" if operation.get("done") else "has not finished"
    return (
        f"{this}. It {status} and shows no error, so there is nothing to diagnose in it. "
        "Save what `gcloud ... describe` prints for the resource, and give that with --resource"
    )


def _refusal(reply: Json) -> str:
    code = " ".join(filter(None, (str(dig(reply, f"error.{k}") or "") for k in ("code", "status"))))
    message = mask(str(dig(reply, "error.message") or reply["error"]), 200)
    remedy = (
        "Check the id, the project and the region of the request. The resource may be deleted"
        if "404" in code
        else "Correct the request or your access to the project, and save the reply again"
    )
    return (
        f"this is not a resource, but Google's error reply to the request for it: "
        f'{mask(code, 40)} "{message}" {remedy}'
    )
