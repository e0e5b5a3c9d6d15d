"""Parses a piece of YAML into dictionaries, lists and strings."""

from typing import Any

import yaml

from medic.app.nesting import MAX_DEPTH
from medic.model.base import Json

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_ANCHORS = 1000


def load_as_strings(text: str, anchors: Json) -> list[Any]:
    """Uses events, as `yaml.load` takes twice as long and forgets the anchors of earlier chunks."""
    items: list[Any] = []
    parents: list[tuple[list[Any], str | None]] = []
    for event in iter(_LOADER(text).get_event, None):
        kind, anchor = type(event), None
        if kind is yaml.ScalarEvent:
            value, anchor = event.value, event.anchor
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(parents) > MAX_DEPTH:
                raise yaml.YAMLError("nested too deeply")
            parents.append((items, event.anchor))
            items = []
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = _mapping(items) if kind is yaml.MappingEndEvent else items
            items, anchor = parents.pop()
        elif kind is yaml.AliasEvent:
            value = anchors.get(event.anchor, "")
        else:
            continue
        items.append(value)
        if anchor and len(anchors) < _MAX_ANCHORS:
            anchors[anchor] = value
    return items


def _mapping(items: list[Any]) -> Json:
    pairs = zip(items[::2], items[1::2], strict=True)
    return {key: value for key, value in pairs if type(key) is str}
