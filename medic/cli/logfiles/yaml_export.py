"""Reads a YAML export one entry at a time: gcloud's documents, a list, or a reply's `entries`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from medic.app.nesting import MAX_DEPTH
from medic.cli.logfiles.entries import LogGap, Warn
from medic.cli.logfiles.json_export import FIELD, as_entries
from medic.cli.logfiles.lines import MAX_LINE
from medic.model import Json

_EXPORT = re.compile(
    rf"(?:---\s*\n|(?:- +)?\w+:\s)(?:.*\n)*?[- ]{{0,8}}{FIELD}:\s|(?:- +)?{FIELD}:\s"
)
_LIST = re.compile(r"(?:---\s*\n)?(?:entries:\s*\n)?( *- )")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_ANCHORS = 1000


def is_yaml(head: str) -> bool:
    return bool(_EXPORT.match(head))


def yaml_items(head: str, lines: Iterable[str], warn: Warn) -> Iterator[list[Json] | str]:
    """Yields lists of entries as JSON, and anything else as text."""
    bullet = _LIST.match(head)
    openers = ("---", bullet[1], "entries:", "nextPageToken:") if bullet else ("---",)
    anchors: Json = {}
    for text in _chunks(lines, openers):
        try:
            documents = _load_as_strings(text, anchors)
        except yaml.YAMLError:
            warn(LogGap.CUT_SHORT)
            yield text
            continue
        items = [item for each in documents for item in (each if type(each) is list else [each])]
        if entries := as_entries(items):
            yield entries
        elif text.startswith("nextPageToken:"):
            warn(LogGap.ONE_PAGE)
        elif any(items) and items != [{"entries": ""}]:
            yield text


def _chunks(lines: Iterable[str], openers: tuple[str, ...]) -> Iterator[str]:
    """Yields each entry's text. Each is parsed alone, so a damaged one does not affect the rest."""
    chunk: list[str] = []
    size = 0
    for line in lines:
        if size > MAX_LINE or line.startswith(openers):
            yield "".join(chunk)
            chunk, size = [], 0
        chunk.append(line)
        size += len(line)
    yield "".join(chunk)


def _load_as_strings(text: str, anchors: Json) -> list[Any]:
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
