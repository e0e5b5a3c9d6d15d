"""Imports one playbook file and checks its classes. Each error is one line that names the file."""

import functools
import inspect
import re
import sys
import traceback
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from medic.app.documents import FileError
from medic.model.base import digest
from medic.model.config import PlaybookSettings
from medic.model.diagnosis import Cause
from medic.model.evidence import Workload
from medic.model.masking import mask
from medic.model.playbook import Options, Playbook

_SETS: dict[str, tuple[type, str]] = {
    "workloads": (Workload, "frozenset({Workload.TRAINING})"),
    "causes": (Cause, "frozenset({Cause.DISK_FULL})"),
    "permissions": (str, "RERUN_PERMISSIONS"),
}


def playbooks_in(file: Path, *, is_packaged: bool) -> list[type[Playbook[Any]]]:
    try:
        module = import_module(f"playbooks.{file.stem}") if is_packaged else _run(file)
    except (Exception, SystemExit) as error:
        raise _import_error(file, error) from error
    classes = [
        each
        for each in dict.fromkeys(filter(inspect.isclass, vars(module).values()))
        if each.__module__ == module.__name__ and issubclass(each, Playbook)
    ]
    bases = {base for each in classes for base in each.__mro__[1:]}
    found = [each for each in classes if each not in bases or "name" in vars(each)]
    if not found:
        raise FileError(file, "has no subclass of Playbook: add one, or start its name with _")
    for each in found:
        if problem := _declaration_error(each) or _options_error(each):
            raise FileError(file, f"{each.__name__} {problem}")
    return found


def _run(file: Path) -> ModuleType:
    return _module(file, file.read_bytes())


@functools.cache
def _module(file: Path, source: bytes) -> ModuleType:
    """Runs the file under a unique module name, so that a `json.py` hides no other module."""
    module = ModuleType(f"own_playbook_{digest([str(file), source.hex()])[:12]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module  # Pydantic and dataclasses look up annotations there.
    exec(compile(source, file, "exec"), vars(module))
    return module


def _import_error(file: Path, error: BaseException) -> FileError:
    frames = traceback.extract_tb(error.__traceback__)
    line = next((each.lineno for each in reversed(frames) if each.filename == str(file)), None)
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == str(file):
        line, message = error.lineno, error.msg
    return FileError(file, f"{type(error).__name__}: {_in_one_line(message)}", line)


def _in_one_line(message: str) -> str:
    return mask(" ".join(message.split()), 300)


def _declaration_error(playbook: type[Playbook[Any]]) -> str | None:
    name = getattr(playbook, "name", None)
    if not (isinstance(name, str) and re.fullmatch("[a-z][a-z0-9_-]{0,62}", name)):
        return 'needs a `name` in lower case with no spaces, like name = "team_disk"'
    if name in PlaybookSettings.model_fields:
        return f"needs another `name`, as {name} is a key of medic.yaml"
    for attribute, (kind, example) in _SETS.items():
        value = getattr(playbook, attribute, None)
        is_set = isinstance(value, set | frozenset) and all(isinstance(v, kind) for v in value)
        if not (is_set and value):
            return f"needs a set of `{attribute}`, like {attribute} = {example}"
    if inspect.isabstract(playbook):
        return f"needs the method `{min(playbook.__abstractmethods__)}`"
    try:
        inspect.signature(playbook.plans).bind("self", "diagnosis", "evidence")
    except TypeError:
        return "needs its method to be `plans(self, diagnosis, evidence)`"
    return None if isinstance(playbook.rank, int | float) else "needs a number as its `rank`"


def _options_error(playbook: type[Playbook[Any]]) -> str | None:
    model = playbook.options_model
    if not (inspect.isclass(model) and issubclass(model, Options)):
        return "needs a subclass of Options as its `options_model`"
    try:
        # Pydantic builds a model on first use, so importing the file did not test that.
        model.model_rebuild()
    except Exception as error:
        return f"has options, but {model.__name__} cannot be built: {_in_one_line(str(error))}"
    for base in getattr(playbook, "__orig_bases__", ()):
        for declared in filter(inspect.isclass, get_args(base)):
            if issubclass(declared, Options) and not issubclass(model, declared):
                return f"needs `options_model = {declared.__name__}`"
    for name, field in model.model_fields.items():
        if name in PlaybookSettings.model_fields:
            return f"needs another name for its option `{name}`, which every playbook has"
        if field.is_required():
            return f"needs a default for its option `{name}`"
    return None
