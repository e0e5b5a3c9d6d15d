"""Checks that the playbooks, projects and regions named in `medic.yaml` exist.

The names are read from the raw document, so that another error in their section does not hide them.
"""

from collections.abc import Collection, Iterator
from typing import Any

from medic.app.config.source import ConfigProblem
from medic.app.config.type_errors import suggestion, type_problems
from medic.app.playbook_registry import Playbooks
from medic.model.config import Config, PlaybookSettings


def playbook_problems(
    document: dict[str, Any], known: Playbooks, *, is_whole: bool
) -> Iterator[ConfigProblem]:
    """Checks the playbook names and their options.

    `is_whole` is false when a playbook file failed to load. Unknown names are then not reported,
    because they may belong to that file.
    """
    section, common = document.get("playbooks"), PlaybookSettings.model_fields
    for name, settings in section.items() if isinstance(section, dict) else ():
        keys = ("playbooks", str(name))
        if name in known and isinstance(settings, dict):
            options = {key: value for key, value in settings.items() if key not in common}
            yield from type_problems(known[name].options_model, options, keys, common)
        elif name in common:
            yield keys, "is not a playbook: indent it under the name of one"
        elif name not in known and is_whole:
            yield keys, f"is not a playbook: {suggestion(str(name), known)}"
    if is_whole:
        yield from _unknown_names(document, "playbooks", known)


def rule_problems(document: dict[str, Any], config: Config) -> Iterator[ConfigProblem]:
    if config.projects:
        yield from _unknown_names(document, "project", [each.id for each in config.projects])
        regions = {region for each in config.projects for region in each.regions}
        yield from _unknown_names(document, "region", regions)


def _unknown_names(
    document: dict[str, Any], key: str, known: Collection[str]
) -> Iterator[ConfigProblem]:
    for at, rule in enumerate(_items(document.get("rules"))):
        for name in _items(rule.get(key)) if isinstance(rule, dict) else ():
            if isinstance(name, str | int | float) and name not in known:
                yield ("rules", at, key), f"names {name}: {suggestion(str(name), known)}"


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
