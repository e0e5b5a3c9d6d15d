"""Loads `medic.yaml`. A complaint names the line, the key and the fix."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medic.app.config.references import playbook_complaints, rule_complaints
from medic.app.config.signatures import signature_complaints
from medic.app.config.source import Complaint, ConfigText
from medic.app.config.type_errors import MISSING, shape_complaints
from medic.app.documents import FileError
from medic.app.playbook_registry import files_beside, find_playbooks
from medic.errors import InputError
from medic.model.config import Config

_MAX_NAMED = 3


@dataclass(frozen=True)
class Review:
    source: ConfigText
    config: Config
    """Where there are faults, only the sections that have none."""
    faults: list[FileError]


def load_config(path: Path, *, check_playbooks: bool = True) -> Config:
    found = review(path, check_playbooks=check_playbooks)
    if not found.faults:
        return found.config
    named, more = found.faults[:_MAX_NAMED], len(found.faults) - _MAX_NAMED
    rest = [f"and {more} more, which `medic config check` lists"] if more > 0 else []
    raise InputError("; ".join([*map(str, named), *rest]))


def review(path: Path, *, check_playbooks: bool = True) -> Review:
    """Finds all the faults that it can, and raises only if the file is not YAML at all."""
    source = ConfigText(path)
    slips, shapes = source.slips, list(shape_complaints(Config, source.document))
    # A slip of the keyboard is the reason why the value is then wrong.
    complaints = [*slips, *(each for each in shapes if each[0] not in dict(slips))]
    document: dict[str, Any] = source.document if isinstance(source.document, dict) else {}
    unsound = {keys[0] for keys, _ in shapes if keys}
    sound = {key: document[key] for key in Config.model_fields.keys() & document.keys() - unsound}
    config = Config.model_validate(sound)

    named = [path.parent / Path(each).expanduser() for each in config.playbook_files]
    complaints += [*_absent(named), *signature_complaints(config.signatures)]
    files = [*filter(Path.is_file, named), *files_beside(path)]
    own = tuple(dict.fromkeys(str(each.resolve()) for each in files))
    config = config.model_copy(update={"playbook_files": own})

    complaints += rule_complaints(document, config)
    broken: list[FileError] = []
    if check_playbooks:
        known, broken = find_playbooks(config)
        is_whole = not broken and all(map(Path.is_file, named))
        complaints += playbook_complaints(document, known, is_whole=is_whole)
    # A misspelt key also leaves the right one missing, and the first is the useful news.
    faults = [source.fault(*each) for each in dict.fromkeys(complaints)]
    faults.sort(key=lambda fault: (fault.problem.endswith(MISSING), fault.line or 0))
    return Review(source, config, [*broken, *faults])


def _absent(files: list[Path]) -> list[Complaint]:
    return [
        (("playbook_files", at), f"names {file}, which is no file: paths start at this folder")
        for at, file in enumerate(files)
        if not file.is_file()
    ]
