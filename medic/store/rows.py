"""The stored format: one versioned JSON string, beside the fields that queries can see."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from medic.errors import PermanentError
from medic.model.record import Record

MAX_BYTES = 256 * 1024

Value = str | int | bool | datetime
RecordT = TypeVar("RecordT", bound=Record)


class RecordError(PermanentError):
    """A record cannot be written or read. This is an error of the store, never of a resource."""


@dataclass(frozen=True)
class Row:
    key: str
    body: str
    fields: dict[str, Value]
    revision: str | None


def key_of(kind: type[Record], id: str) -> str:
    return f"{kind.kind}:{id}"


def encode(record: Record) -> Row:
    key = key_of(type(record), record.id)
    body = f'{{"version":{record.version},"record":{record.model_dump_json()}}}'
    if (size := len(body.encode())) > MAX_BYTES:
        raise RecordError(f"{key} is {size} bytes; a record holds at most {MAX_BYTES}")
    fields = {name: value for name, value in record.indexed().items() if value is not None}
    return Row(key, body, fields, record.revision)


def decode(kind: type[RecordT], row: Row) -> RecordT:
    try:
        stored = json.loads(row.body)
        if stored["version"] > kind.version:
            raise RecordError(
                f"{row.key} is in format {stored['version']}, and this release reads up to "
                f"{kind.version}: upgrade Vertex Medic"
            )
        return kind.model_validate({**stored["record"], "revision": row.revision})
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise RecordError(f"{row.key} is damaged: restore it from a backup") from error
