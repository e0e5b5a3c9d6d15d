"""The base class and the small functions that all models share."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]
"""A Google resource in its REST form, with camelCase keys and 64-bit integers as strings."""


class Model(BaseModel):
    """An immutable value."""

    # A process uses few of the models that it imports, so each is built on first use.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        """Returns a copy with some fields replaced."""
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {', '.join(sorted(unknown))}")
        return self.model_copy(update=changes)


def is_empty(value: object) -> bool:
    """Used as `exclude_if`, so that a new field of a plan does not change the plan's digest.

    The buttons on existing cards hold that digest.
    """
    return not value


def digest(value: object) -> str:
    """Returns the SHA-256 of a JSON value. The order of its keys does not matter."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def dig(value: object, path: str) -> object:
    """Returns the value at a dotted path like `error.message`, or None if there is none."""
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def instant(value: object) -> datetime:
    """Parses an RFC 3339 time. A time with no zone is taken to be UTC."""
    at = datetime.fromisoformat(str(value))
    return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


def when(at: datetime) -> str:
    """Formats a time for a card, with its day and month."""
    return f"{at:%d %b %H:%M} UTC"
