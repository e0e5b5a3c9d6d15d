"""Reads a file of labelled logs, which has one JSON object on each line."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from medic.app.config.type_errors import suggestion
from medic.app.decoding import NOT_UTF8, UNDECODED
from medic.app.documents import MAX_SAVED_BYTES, FileError, read_text
from medic.cli.output import print_error
from medic.errors import InputError
from medic.model.diagnosis import Cause, Frame
from medic.model.kinds import Workload
from medic.model.section import LISTED, Section

MAX_PROBLEMS_SHOWN = 20
_NOT_AN_OBJECT = "this is not a JSON object: put each whole object on one line"


def _one_of(names: type[Cause] | type[Workload]) -> BeforeValidator:
    def known(value: Any) -> Any:
        if (name := str(value).strip().lower()) not in list(names):
            raise ValueError(f"{value!r} is not known: {suggestion(name, names)}")
        return name

    return BeforeValidator(known)


def _usable_path(path: str) -> str:
    if not (path.strip() and path.isprintable()):
        raise ValueError("give a file's path. In JSON, write a backslash twice")
    return path


_CauseName = Annotated[Cause, _one_of(Cause)]
_Path = Annotated[str, AfterValidator(_usable_path)]


class _Part(Section):
    model_config = ConfigDict(extra="ignore")


class Place(_Part):
    file: _Path
    line: int = Field(ge=1)

    def is_at(self, frame: Frame | None) -> bool:
        """A label may leave out the folders that the container put the file in."""
        ending = "/" + self.file.removeprefix("./").lstrip("/")
        return frame is not None and frame.line == self.line and f"/{frame.file}".endswith(ending)


class Label(_Part):
    id: str = ""
    cause: _CauseName
    also: tuple[_CauseName, ...] = ()
    """Other causes that count as right."""
    where: Place | None = None
    lines: Annotated[tuple[str, ...] | None, LISTED] = None
    job_error: str = ""
    file: _Path | None = None
    resource: _Path | None = None
    workload: Annotated[Workload, _one_of(Workload)] | None = None

    @model_validator(mode="after")
    def _has_one_log(self) -> Self:
        has_text = self.lines is not None or bool(self.job_error)
        if self.file and has_text:
            raise ValueError("give either `file`, or `lines` and `job_error`")
        if not (self.file or has_text):
            raise ValueError("there is no log: give its `lines`, or its `file`")
        return self

    @property
    def text(self) -> str:
        """The log, with the job's error as its last line, where Vertex AI logs it."""
        lines = self.lines or ()
        return "\n".join(lines if self.job_error in ("", *lines) else (*lines, self.job_error))

    def accepts(self, cause: Cause) -> bool:
        return cause is self.cause or cause in self.also


def read_labels(path: Path) -> list[Label]:
    """Checks every row first, because a score that leaves out some rows would mislead."""
    text = read_text(path, MAX_SAVED_BYTES)
    if UNDECODED in text:
        print_error(f"{path}: {NOT_UTF8}")
    if text.lstrip().startswith("["):
        raise FileError(path, "is a JSON array: put one object on each line, with jq -c '.[]'")
    labels, problems = [], []
    for number, row in _rows(text):
        try:
            labels.append(_label(row, number, path.parent))
        except InputError as error:
            problems.append(FileError(path, str(error), number))
    for problem in problems[:MAX_PROBLEMS_SHOWN]:
        print_error(problem)
    if problems:
        raise FileError(path, f"nothing was scored. Lines that cannot be used: {len(problems)}")
    if not labels:
        raise FileError(path, 'has no rows: write one like {"cause": "gpu_oom", "file": "a.log"}')
    return labels


def _rows(text: str) -> Iterator[tuple[int, str]]:
    # `splitlines` would also split at characters that JSON allows inside a string.
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        # Files that were joined with `cat` each keep their byte order mark.
        if row := line.lstrip("\ufeff").strip():
            yield number, row


def _label(row: str, number: int, folder: Path) -> Label:
    try:
        document = json.loads(row, strict=False)
    except json.JSONDecodeError as broken:
        raise InputError(f"{_NOT_AN_OBJECT} ({broken.msg}, column {broken.colno})") from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise InputError(_NOT_AN_OBJECT)
    try:
        label = Label.model_validate(document)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = ".".join(part for part in error["loc"] if isinstance(part, str))
        problem = error["msg"].removeprefix("Value error, ")
        problem = {"missing": "this key is missing", "model_type": "give {file, line}"}.get(
            error["type"], problem
        )
        raise InputError(f"{key}: {problem}" if key else problem) from None
    paths = {
        key: (folder / name).absolute()
        for key, name in (("file", label.file), ("resource", label.resource))
        if name
    }
    for key, found in paths.items():
        if not os.path.isfile(found):  # noqa: PTH113 (Path raises an error for a long name)
            raise InputError(f"{key}: there is no file {found}")
    id = label.id or label.file or f"line {number}"
    return label.model_copy(update={"id": id} | {key: str(each) for key, each in paths.items()})
