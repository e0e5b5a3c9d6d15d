"""Loads `medic.yaml`. Each error names the line, the key and the fix."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medic.app.config.checks import playbook_problems, rule_problems
from medic.app.config.source import ConfigProblem, ConfigText
from medic.app.config.type_errors import MissingKey, type_problems
from medic.app.documents import FileError
from medic.app.playbook_registry import files_beside, find_playbooks
from medic.errors import InputError
from medic.model.config import Config

_MAX_ERRORS_SHOWN = 3


@dataclass(frozen=True)
class Review:
    source: ConfigText
    config: Config
    """If there are errors, this has only the sections that are valid."""
    errors: list[FileError]


def load_config(path: Path, *, check_playbooks: bool = True) -> Config:
    found = review(path, check_playbooks=check_playbooks)
    if not found.errors:
        return found.config
    shown, more = found.errors[:_MAX_ERRORS_SHOWN], len(found.errors) - _MAX_ERRORS_SHOWN
    rest = [f"and {more} more, which `medic config check` lists"] if more > 0 else []
    raise InputError("; ".join([*map(str, shown), *rest]))


def review(path: Path, *, check_playbooks: bool = True) -> Review:
    """Collects as many errors as it can. It raises only if the file is not YAML at all."""
    source = ConfigText(path)
    typos, type_errors = source.typos, list(type_problems(Config, source.document))
    # A typing mistake explains why its value is invalid, so only the mistake is reported.
    complaints = [*typos, *(each for each in type_errors if each[0] not in dict(typos))]
    document: dict[str, Any] = source.document if isinstance(source.document, dict) else {}
    invalid = {keys[0] for keys, _ in type_errors if keys}
    valid = {key: document[key] for key in Config.model_fields.keys() & document.keys() - invalid}
    config = Config.model_validate(valid)

    named = [path.parent / Path(each).expanduser() for each in config.playbook_files]
    complaints += _missing_files(named)
    if config.signatures.add or config.signatures.silence:
        from medic.app.config.signature_checks import signature_problems

        complaints += signature_problems(config.signatures)
    files = [*filter(Path.is_file, named), *files_beside(path)]
    own = tuple(dict.fromkeys(str(each.resolve()) for each in files))
    config = config.model_copy(update={"playbook_files": own})

    complaints += rule_problems(document, config)
    broken: list[FileError] = []
    if check_playbooks:
        known, broken = find_playbooks(config)
        all_loaded = not broken and all(map(Path.is_file, named))
        complaints += playbook_problems(document, known, all_loaded=all_loaded)
    # A misspelt key also makes the right key missing. The misspelling is listed first.
    problems = sorted(
        dict.fromkeys(complaints),
        key=lambda each: (isinstance(each[1], MissingKey), source.line(each[0]) or 0),
    )
    return Review(source, config, [*broken, *(source.error_at(*each) for each in problems)])


def _missing_files(files: list[Path]) -> list[ConfigProblem]:
    return [
        (("playbook_files", at), f"names {file}, which is not a file: paths start at this folder")
        for at, file in enumerate(files)
        if not file.is_file()
    ]
