"""Names in `medic.yaml` that must stand for something.

They are read from the document, so that a fault elsewhere in their section does not hide them.
"""

from collections.abc import Collection, Iterator
from typing import Any

from medic.app.config.source import Complaint
from medic.app.config.type_errors import shape_complaints, suggestion
from medic.app.playbook_registry import Playbooks
from medic.model.config import Config, PlaybookSettings


def playbook_complaints(
    document: dict[str, Any], known: Playbooks, *, is_whole: bool
) -> Iterator[Complaint]:
    """While a file is broken, `known` is not whole, and a strange name may be that file's."""
    section, common = document.get("playbooks"), PlaybookSettings.model_fields
    for name, settings in section.items() if isinstance(section, dict) else ():
        keys = ("playbooks", str(name))
        if name in known and isinstance(settings, dict):
            options = {key: value for key, value in settings.items() if key not in common}
            yield from shape_complaints(known[name].options_model, options, keys, common)
        elif name in common:
            yield keys, "is not a playbook: indent it under the name of one"
        elif name not in known and is_whole:
            yield keys, f"is not a playbook: {suggestion(str(name), known)}"
    if is_whole:
        yield from _strangers(document, "playbooks", known)


def rule_complaints(document: dict[str, Any], config: Config) -> Iterator[Complaint]:
    if config.projects:
        yield from _strangers(document, "project", [each.id for each in config.projects])
        regions = {region for each in config.projects for region in each.regions}
        yield from _strangers(document, "region", regions)


def _strangers(document: dict[str, Any], key: str, known: Collection[str]) -> Iterator[Complaint]:
    for at, rule in enumerate(_items(document.get("rules"))):
        for name in _items(rule.get(key)) if isinstance(rule, dict) else ():
            if isinstance(name, str | int | float) and name not in known:
                yield ("rules", at, key), f"names {name}: {suggestion(str(name), known)}"


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
