"""Parses entries from a log sink: the bot's own narrow sink, or a team's `severity>=ERROR`."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from handlers.payloads.fields import Fields
from handlers.payloads.resources import IgnoredError, ignore_own, resource_of
from medic.diagnosis.logs import diagnose_log, text_of
from medic.diagnosis.logs.one_entry import has_finding
from medic.errors import InputError
from medic.model.diagnosis import Cause
from medic.model.evidence import LogLine
from medic.model.kinds import Kind
from medic.model.masking import MAX_LINE, mask
from medic.model.signal import EXITED, MEMORY, RESULT, ROUTINE, Resource, Signal, Source
from medic.model.warning_lines import warns_about_result

DEPLOYED_MODEL = re.compile("[0-9]{1,20}")
SYMPTOMS = {
    Kind.JOB: ("", EXITED, RESULT, *ROUTINE),
    Kind.PIPELINE: ("failed",),
    Kind.ENDPOINT: (MEMORY, "deploy"),
    Kind.NOTEBOOK: (MEMORY,),
}
"""The symptoms that a log entry can report. `on_work` refuses any other."""

_SEVERE = {"ERROR", "CRITICAL", "ALERT", "EMERGENCY"}
# `Job failed.` is logged at INFO, so the words decide, not the severity.
# A job that runs out of time is cancelled.
_ENDING = re.compile(r"Job failed|Job cancell?ed|(exited with a non-zero status|Replicas low on)")
_ROUTINE_SYMPTOMS = {f"{line}.": symptom for symptom, line in ROUTINE.items()}
_DELAYED = re.compile(r"Resources are insufficient|exceed quota limits|Internal error occurred")
_KNOWN_PHRASES = re.compile(
    r"Job (?:failed|cancell?ed)\.?|Replicas low on (?:memory|disk)(?:: workerpool\d)?"
    r"|(?:The replica workerpool\d-\d{1,4} )?(?:ran out-of-memory and )?"
    r"exited with a non-zero status of -?\d{1,3}\b(?: ?\(SIG[A-Z]{3,4}\))?\.?"
    r"|Resources are insufficient in region|exceed quota limits|Internal error occurred"
    r"|CUDA out of memory"
)
# These two are for text in lower case. A pattern that ignores case is several times slower.
_OOM = re.compile(r"out.?of.?memory|oom(?<!\woom)|oom[-_](kill|reaper)|memoryerror")
# An LLM server whose KV cache does not fit never says "out of memory".
_KV_CACHE_TOO_SMALL = re.compile(
    r"kv.?cache|cache blocks|not enough memory|less than desired|max-batch-|to serve at least one"
)
_NOT_MEMORY = {
    Kind.ENDPOINT: "an endpoint's log line that is not about running out of memory",
    Kind.NOTEBOOK: "a VM's log entry that is not a notebook running out of memory",
}
_LOG_NAME = re.compile("projects/([^/]+)/logs/")
_VM_NAME = "compute.googleapis.com/resource_name"
_ENDPOINT_NAME = re.compile(r"/locations/(?P<location>[^/]+)/endpoints/(?P<endpoint_id>[^/]+)")

IsRepeat = Callable[[Resource, str, bool, datetime | None], bool]
"""Is given a problem's resource, its symptom, whether it ends the job, and its time."""


class KnownProblemError(Exception):
    """The entry repeats a problem that the bot already knows."""


class _Problem(NamedTuple):
    kind: Kind
    labels: Mapping[str, str]
    text: str
    symptom: str = ""
    terminal: bool = False


def read_entry(entry: Fields, is_repeat: IsRepeat | None = None) -> Signal:
    """Calls `is_repeat` before it diagnoses and masks the text, which is most of the work."""
    resource_type, log_name = entry.text("resource.type"), entry.text("logName")
    ignore_own(resource_type, log_name)
    kind, labels, text, symptom, terminal = _problem(entry, resource_type, log_name)
    # `resource_container` may be a number, while the log's name always has the project's id.
    named = _LOG_NAME.match(log_name)
    project = named[1] if named else labels.get("project_id") or labels.get("resource_container")
    id = labels.get(kind.facts.id_label or _VM_NAME) or labels.get("instance_id")
    resource = resource_of(kind, project or "", id or "", labels)
    at = entry.time("timestamp") or entry.time("receiveTimestamp")
    if is_repeat and is_repeat(resource, symptom, terminal, at):
        raise KnownProblemError
    line = _oom_line(text, kind) if symptom == MEMORY else text
    model = entry.text("labels.deployed_model_id")
    signal = Signal(
        resource=resource,
        source=Source.LOG,
        at=at,
        summary="",
        symptom=symptom,
        terminal=terminal,
        deployed_model=model if model and DEPLOYED_MODEL.fullmatch(model) else None,
    )
    if signal.is_routine:
        return signal.but(summary=text.strip())
    if kind.runs:
        # Any other words may be a secret, which the bot cannot know without the job's spec.
        line = fixed[0] if (fixed := _KNOWN_PHRASES.search(text)) else ""
    if symptom == RESULT:
        line = "The job logged a NaN or a SIGTERM."
    return signal.but(summary=mask(line) or f"The {kind} logged a failure.")


def _problem(entry: Fields, resource_type: str, log_name: str) -> _Problem:
    def words() -> str:
        return text_of(entry.value)[:MAX_LINE]

    labels = entry.labels("resource.labels")
    method = entry.text("protoPayload.methodName") if "protoPayload" in entry.value else ""
    if method.endswith("EndpointService.DeployModel"):
        endpoint = _ENDPOINT_NAME.search(entry.text("protoPayload.resourceName"))
        if endpoint and entry.number("protoPayload.status.code"):
            return _Problem(Kind.ENDPOINT, labels | endpoint.groupdict(), words(), "deploy")
        raise IgnoredError("a deployment that did not fail")

    match resource_type:
        case "ml_job":
            text = words()
            if labels.get("task_name", "service") == "service" and (end := _ENDING.search(text)):
                return _Problem(Kind.JOB, labels, text, EXITED if end[1] else "", terminal=True)
            if labels.get("task_name") == "service" and text.strip() in _ROUTINE_SYMPTOMS:
                return _Problem(Kind.JOB, labels, text, _ROUTINE_SYMPTOMS[text.strip()])
            if warns_about_result(text, labels.get("task_name")):
                return _Problem(Kind.JOB, labels, text, RESULT)
            is_severe = entry.text("severity") in _SEVERE
            if is_severe or _DELAYED.search(text) or _OOM.search(text.lower()):
                return _Problem(Kind.JOB, labels, text)
            raise IgnoredError("a job's log line with no sign of failure")
        case "aiplatform.googleapis.com/Endpoint":
            if _mentions_memory(text := words()):
                return _Problem(Kind.ENDPOINT, labels, text, MEMORY)
            raise IgnoredError(_NOT_MEMORY[Kind.ENDPOINT])
        case "aiplatform.googleapis.com/PipelineJob":
            if entry.text("jsonPayload.state") == "PIPELINE_STATE_FAILED":
                return _Problem(Kind.PIPELINE, labels, words(), "failed")
            raise IgnoredError("a pipeline event that is not the failure of its run")
        case "gce_instance":
            if "serialconsole" in log_name and _mentions_memory(text := words()):
                return _Problem(Kind.NOTEBOOK, entry.labels("labels") | labels, text, MEMORY)
            raise IgnoredError(_NOT_MEMORY[Kind.NOTEBOOK])
        case "":
            raise InputError("the log entry has no resource.type")
    raise IgnoredError(_not_watched(resource_type[:MAX_LINE]))


@lru_cache(maxsize=64)
def _not_watched(resource_type: str) -> str:
    return f"a log entry from {mask(resource_type, 80)}, which the bot does not watch"


def _mentions_memory(text: str) -> bool:
    return bool(_OOM.search(lower := text.lower()) or _KV_CACHE_TOO_SMALL.search(lower))


def _oom_line(text: str, kind: Kind) -> str:
    """A mention of memory is not enough, because servers also log warnings and users' text."""
    if has_finding(text, kind.workload):
        found = diagnose_log([LogLine(text)], kind.workload)
        if found.cause in (Cause.GPU_OOM, Cause.HOST_OOM):
            return found.evidence[0]
    raise IgnoredError(_NOT_MEMORY[kind])
