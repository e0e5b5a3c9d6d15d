"""Reads payloads in which any field may be missing, empty or of an unexpected type."""

import math
from datetime import UTC, datetime
from typing import Any, Self

from medic.model.base import dig, instant

YEARS = range(2000, 3000)


class Fields:
    """Reads fields by a path of keys joined by dots. A missing or invalid field reads as empty."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def at(self, path: str) -> Self:
        return type(self)(dig(self.value, path))

    def has(self, path: str) -> bool:
        return dig(self.value, path) is not None

    def text(self, path: str) -> str:
        return _text(dig(self.value, path))

    def labels(self, path: str) -> dict[str, str]:
        found = dig(self.value, path)
        pairs = found.items() if isinstance(found, dict) else ()
        return {_text(key): text for key, value in pairs if (text := _text(value))}

    def number(self, path: str) -> float | None:
        try:
            number = float(self.text(path))
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    def time(self, path: str) -> datetime | None:
        """Parses RFC 3339, or seconds since the epoch."""
        text = self.text(path)
        seconds = None if ":" in text else self.number(path)
        try:
            at = instant(text) if seconds is None else datetime.fromtimestamp(seconds, UTC)
        except (ValueError, OverflowError, OSError):
            return None
        return at if at.year in YEARS else None


def _text(value: Any) -> str:
    if isinstance(value, str):
        # JSON can contain half of a surrogate pair, which later code could not encode.
        return value if value.isascii() else value.encode(errors="replace").decode()
    return str(value) if isinstance(value, (int, float)) and not isinstance(value, bool) else ""
