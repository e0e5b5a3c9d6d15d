"""Saves a scan's results so far, in a file that stays usable if the process is killed."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from medic.model.base import Json, Model, digest

VERSION = 1

ModelT = TypeVar("ModelT", bound=Model)

logger = logging.getLogger(__name__)


class Cache:
    """Stores one value on each line.

    A line that is incomplete, damaged or of another version is skipped.
    """

    def __init__(self, path: Path) -> None:
        self._path: Path | None = path
        self._values = dict(_read(path))

    def recall(self, key: str, kind: type[ModelT]) -> ModelT | None:
        with suppress(KeyError, ValidationError):
            return kind.model_validate(self._values[key])
        return None

    def keep(self, key: str, value: Model) -> None:
        self._values[key] = value.model_dump(mode="json")
        self._write([key], os.O_APPEND)

    def forget(self, is_stale: Callable[[str], bool]) -> None:
        self._values = {key: each for key, each in self._values.items() if not is_stale(key)}
        self._write(list(self._values), os.O_TRUNC)

    def _write(self, keys: list[str], flags: int) -> None:
        if self._path is None:
            return
        lines = ([VERSION, key, self._values[key]] for key in keys)
        # Each line starts with the line break, because a killed scan may leave its last line
        # unfinished.
        text = "".join(f"\n{json.dumps([*line, digest(line)[:16]])}" for line in lines)
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with os.fdopen(
                os.open(self._path, os.O_WRONLY | os.O_CREAT | flags, 0o600), "wb"
            ) as file:
                file.write(text.encode())
        except OSError as error:
            logger.error("This scan cannot be resumed: %s: %s.", self._path, error.strerror)
            self._path = None


def _read(path: Path) -> Iterator[tuple[str, Json]]:
    with suppress(OSError):
        for text in path.read_bytes().splitlines():
            with suppress(ValueError, TypeError, RecursionError):
                version, key, value, check = json.loads(text)
                if version == VERSION and check == digest([version, key, value])[:16]:
                    yield key, value
