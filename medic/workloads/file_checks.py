"""Validates a user's file, which unlike an API response may hold anything."""

import re
from datetime import datetime, timedelta

from medic.errors import InputError
from medic.model.base import Json, instant
from medic.model.masking import mask

_MAX_DEPTH = 64
_NAME_LENGTH = 200
MAX_VALUES = 500_000
MAX_CHARACTERS = 1_000_000
_HISTORY = ("jobDetail", "trials")
"""The fields that record what happened in a run, as opposed to its spec."""

PROGRESS = dict.fromkeys(("createTime", "startTime", "endTime", "updateTime"), datetime) | {
    "name": str,
    "displayName": str,
    "state": str,
    "error": {"message": str},
}
"""The fields that every kind of job has."""


def check_size(resource: Json) -> None:
    """Rejects a huge resource. Planning needs a few hundred bytes per command line character."""
    values = characters = 0
    waiting: list[tuple[object, int, bool]] = [(resource, 0, False)]
    while waiting:
        value, depth, is_history = waiting.pop()
        values += len(value) if isinstance(value, dict | list) else 0
        if depth > _MAX_DEPTH or values > MAX_VALUES:
            raise InputError(
                f"it is too large or too deeply nested to be one of Vertex AI's: the limits are "
                f"{MAX_VALUES:,} values and {_MAX_DEPTH} levels"
            )
        if isinstance(value, dict):
            waiting += [(v, depth + 1, is_history or k in _HISTORY) for k, v in value.items()]
        elif isinstance(value, list):
            waiting += [(item, depth + 1, is_history) for item in value]
        elif isinstance(value, str) and not is_history:
            characters += len(value)
    if characters > MAX_CHARACTERS:
        raise InputError(f"its spec is over the limit of {MAX_CHARACTERS:,} characters")


def check_json(document: Json) -> None:
    """Rejects what YAML allows but JSON does not: dates, non-string keys and recursive aliases."""
    check_size(document)
    _check_json(document, "")


def _check_json(value: object, field: str) -> None:
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise _wrong(field, "a mapping whose keys are strings")
        for key, item in value.items():
            _check_json(item, f"{field}.{key[:_NAME_LENGTH]}")
    elif isinstance(value, list):
        for at, item in enumerate(value):
            _check_json(item, f"{field}[{at}]")
    elif not isinstance(value, str | int | float | None):
        raise _wrong(field, "a JSON value; put it in quotes")


def check_types(value: object, expected: object, field: str = "") -> None:
    """`expected` mirrors the value, with types for leaves, and "*" for every key of a mapping.

    `int` is a count, which the API may write as a string.
    """
    if isinstance(expected, dict):
        if not isinstance(value, dict):
            raise _wrong(field, "a mapping")
        for key, item in value.items():
            if "*" in expected or (key in expected and item is not None):
                check_types(item, expected.get(key, expected.get("*")), f"{field}.{key}")
    elif isinstance(expected, list):
        if not isinstance(value, list):
            raise _wrong(field, "a list")
        for at, item in enumerate(value):
            check_types(item, expected[0], f"{field}[{at}]")
    elif expected is int:
        if not re.fullmatch(r"[0-9]{1,18}", str(value)):
            raise _wrong(field, "a whole number")
    elif expected is bool:
        if not isinstance(value, bool):
            raise _wrong(field, "true or false")
    elif not isinstance(value, str):
        number = isinstance(value, int | float) and expected is str
        raise _wrong(field, "a string; put it in quotes" if number else "a string")
    elif expected is timedelta:
        if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,9})?s", value):
            raise _wrong(field, "a number of seconds, like 3600s")
    elif expected is datetime:
        try:
            instant(value)
        except ValueError:
            raise _wrong(field, "a time like 2026-01-31T09:00:00Z") from None


def _wrong(field: str, kind: str) -> InputError:
    return InputError(f"{mask(field.removeprefix('.'), _NAME_LENGTH) or 'the job'} must be {kind}")
