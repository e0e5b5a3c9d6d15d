"""Finds the playbooks, and gives each its options."""

import functools
from pathlib import Path
from typing import Any

import playbooks
from medic.app.documents import FileError
from medic.app.playbook_files import playbooks_in
from medic.errors import InputError
from medic.model.config import Config
from medic.model.playbook import Mode, Playbook

Playbooks = dict[str, type[Playbook[Any]]]

_PACKAGE = Path(playbooks.__file__).resolve().parent


def known_playbooks(config: Config | None = None) -> Playbooks:
    """Returns the built-in playbooks. With a config, it adds the team's own."""
    found, errors = find_playbooks(config)
    if errors:
        raise InputError("; ".join(map(str, errors)))
    return found


def configured_playbooks(config: Config) -> list[Playbook[Any]]:
    """Returns an instance of each playbook that is not off."""
    return [
        playbook(playbook.options_model.model_validate(settings.model_extra))
        for name, playbook in known_playbooks(config).items()
        if (settings := config.playbook(name)).mode is not Mode.OFF
    ]


def playbook_modes(config: Config) -> dict[str, Mode]:
    return {name: config.playbook(name).mode for name in sorted(known_playbooks(config))}


def find_playbooks(config: Config | None) -> tuple[Playbooks, list[FileError]]:
    found: Playbooks = {}
    defined_in: dict[str, Path] = {}
    errors = []
    for file in dict.fromkeys([*_packaged(), *map(Path, config.playbook_files if config else ())]):
        try:
            for playbook in playbooks_in(file, is_packaged=file.parent == _PACKAGE):
                if (name := playbook.name) in found:
                    raise FileError(
                        file, f"{defined_in[name]} also has a playbook {name}: rename one"
                    )
                found[name], defined_in[name] = playbook, file
        except FileError as error:
            errors.append(error)
    return found, errors


def files_beside(config_path: Path) -> list[Path]:
    folder = config_path.parent / "playbooks"
    # If the config is in a checkout of this project, skip the copies of the built-in playbooks.
    is_checkout = (config_path.parent / "medic/model/playbook.py").is_file()
    copies = {file.name for file in _packaged()} if is_checkout else set()
    return [file for file in _files_in(folder) if file.name not in copies]


@functools.cache
def _packaged() -> list[Path]:
    return _files_in(_PACKAGE)


def _files_in(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.glob("*.py"))
        if not (file.name.startswith(("_", ".", "test_", "conftest")) or file.match("*_test.py"))
    ]
