"""Reads the text, replica and time of a Cloud Logging entry. No field of the entry is trusted."""

import re
from datetime import datetime

from medic.model.base import Json, dig, instant
from medic.model.evidence import LogLine
from medic.model.patterns import Regex

_MESSAGES = ("message", "msg", "MESSAGE", "log", "text", "event")
_NESTED_MESSAGE = "fields.message"
"""TGI's launcher writes this, with JSON_OUTPUT."""
_ERRORS = (
    "error",
    "error.message",
    "status.message",
    "exc_info",
    "exception",
    "stack_trace",
    "traceback",
)
_ERROR_KEYS = frozenset(path.partition(".")[0] for path in _ERRORS)
_GRPC_CODES = {
    "3": "INVALID_ARGUMENT",
    "4": "DEADLINE_EXCEEDED",
    "5": "NOT_FOUND",
    "7": "PERMISSION_DENIED",
    "8": "RESOURCE_EXHAUSTED",
    "9": "FAILED_PRECONDITION",
    "13": "INTERNAL",
    "14": "UNAVAILABLE",
}
_STAMP = Regex(
    r" ?(?:\[(?:rank\d{1,5}|titan)\]:? ?){0,2}[\[(]?(?:[A-Z]+\]?[\s:|]+\[?)?"
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:[.,]\d+)?(?: ?([+-]\d\d:?\d\d)\b)?"
)
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|[nrt\\])")
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\\": b"\\"}


def line_of(entry: Json) -> LogLine:
    if not isinstance(entry, dict):
        return LogLine("")
    replica, job = writer_of(entry)
    at = _time(entry.get("timestamp")) or _time(entry.get("receiveTimestamp"))
    return LogLine(text_of(entry), replica or None, at, job or None)


def writer_of(entry: Json) -> tuple[str, str]:
    """Returns the replica and the job. Each is empty if the entry does not name it."""
    try:
        labels = entry["resource"]["labels"]
        replica, job = labels.get("task_name"), labels.get("job_id")
    except (KeyError, TypeError, AttributeError):
        replica = job = None
    if not (replica and isinstance(replica, str)):
        replica = _string(entry, "labels.replica_id") if "labels" in entry else ""
    return replica, job if isinstance(job, str) else ""


def text_of(entry: Json) -> str:
    if not isinstance(entry, dict):
        return ""
    message, payload = entry.get("textPayload"), entry.get("jsonPayload")
    if not isinstance(payload, dict):
        payload = {}
    if not (message and isinstance(message, str)):
        for key in _MESSAGES:
            if (message := payload.get(key)) and isinstance(message, str):
                break
        else:
            message = _string(payload, _NESTED_MESSAGE)
    labels = entry.get("labels")
    if labels and isinstance(labels, dict) and labels.get("is_text_escaped") in ("true", True):
        message = _unescape(message)
    message = message.rstrip("\r\n")
    if _ERROR_KEYS.isdisjoint(payload) and "protoPayload" not in entry:
        return message
    return "\n".join(filter(None, (message, _error(entry, payload))))


def _error(entry: Json, payload: Json) -> str:
    errors = [_string(payload, path) for path in _ERRORS]
    errors.append(_string(entry, "protoPayload.status.message"))
    # An access log's error may be a code and nothing else.
    code = _GRPC_CODES.get(str(dig(payload, "error.code")))
    return ": ".join(filter(None, (code, "\n".join(filter(None, errors)))))


def time_of(line: LogLine) -> datetime | None:
    """Returns the entry's time, or else the time at the start of its text (UTC by default)."""
    if line.at is None and (stamp := _STAMP.match(line.text)):
        return _time("".join(stamp.groups("")))
    return line.at


def _string(entry: Json, path: str) -> str:
    value = dig(entry, path)
    return value if isinstance(value, str) else ""


def _unescape(text: str) -> str:
    """Serial consoles escape byte by byte, so one character may be several escapes."""
    raw = _ESCAPE.sub(
        lambda escape: _ESCAPED.get(escape[1]) or bytes([int(escape[1][1:], 16)]),
        text.encode(errors="replace"),
    )
    return raw.decode(errors="replace")


def _time(text: object) -> datetime | None:
    try:
        return instant(text) if isinstance(text, str) else None
    except (ValueError, OverflowError):
        return None
