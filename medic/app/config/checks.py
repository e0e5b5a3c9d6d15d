"""Checks what the types of `medic.yaml` cannot: the names that it refers to.

The names are read from the raw document, so that another error in their section does not hide them.
"""

from collections.abc import Collection, Iterator
from typing import Any

from medic.app.config.source import ConfigProblem
from medic.app.config.type_errors import suggestion, type_problems
from medic.app.playbook_registry import Playbooks
from medic.model.config import Config, PlaybookSettings
from medic.model.destinations import is_name


def playbook_problems(
    document: dict[str, Any], known: Playbooks, *, all_loaded: bool
) -> Iterator[ConfigProblem]:
    """Unknown names are reported only if `all_loaded`, as they may belong to a broken file."""
    section, common = document.get("playbooks"), PlaybookSettings.model_fields
    for name, settings in section.items() if isinstance(section, dict) else ():
        keys = ("playbooks", str(name))
        if name in known and isinstance(settings, dict):
            options = {key: value for key, value in settings.items() if key not in common}
            yield from type_problems(known[name].options_model, options, keys, common)
        elif name in common:
            yield keys, "is not a playbook: indent it under the name of one"
        elif name not in known and all_loaded:
            yield keys, f"is not a playbook: {suggestion(str(name), known)}"
    if all_loaded:
        yield from _unknown_names(document, "playbooks", known)


def rule_problems(document: dict[str, Any], config: Config) -> Iterator[ConfigProblem]:
    yield from _unknown_destinations(document)
    if config.projects:
        yield from _unknown_names(document, "project", [each.id for each in config.projects])
        regions = {region for each in config.projects for region in each.regions}
        yield from _unknown_names(document, "region", regions)


def _unknown_destinations(document: dict[str, Any]) -> Iterator[ConfigProblem]:
    """Only what has the form of a name is repeated. Anything else may be an address."""
    known = [each for each in _keys(document.get("destinations")) if is_name(each)]
    for at, rule in enumerate(_items(document.get("rules"))):
        for name in _items(rule.get("destinations")) if isinstance(rule, dict) else ():
            if is_name(name) and name not in known:
                fix = suggestion(str(name), known) if known else "add it under `destinations`"
                yield ("rules", at, "destinations"), f"names {name}: {fix}"


def _keys(value: Any) -> list[Any]:
    return list(value) if isinstance(value, dict) else _items(value)


def _unknown_names(
    document: dict[str, Any], key: str, known: Collection[str]
) -> Iterator[ConfigProblem]:
    for at, rule in enumerate(_items(document.get("rules"))):
        for name in _items(rule.get(key)) if isinstance(rule, dict) else ():
            if isinstance(name, str | int | float) and name not in known:
                yield ("rules", at, key), f"names {name}: {suggestion(str(name), known)}"


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
