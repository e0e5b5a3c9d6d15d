"""The limit on how deeply a payload or a file may be nested."""

from typing import Any

from medic.errors import InputError

MAX_DEPTH = 100
"""This is protobuf's limit, so nothing that Google sends is deeper."""
TOO_DEEP = f"is nested over the limit of {MAX_DEPTH} levels"

_CONTAINERS = (dict, list, tuple)


def check_depth(document: Any, what: str) -> None:
    level: list[Any] = [document] if isinstance(document, _CONTAINERS) else []
    for _ in range(MAX_DEPTH + 1):
        if not level:
            return
        level = [
            inner
            for each in level
            for inner in (each.values() if isinstance(each, dict) else each)
            if isinstance(inner, _CONTAINERS)
        ]
    raise InputError(f"{what} {TOO_DEEP}")
