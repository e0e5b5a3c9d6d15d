"""The text of `medic.yaml`: what it says, on which line, and the slips that YAML lets through."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from medic.app.documents import FileError, Loader, read_text, yaml_faults
from medic.app.nesting import MAX_DEPTH, TOO_DEEP

Keys = tuple[str | int, ...]
Complaint = tuple[Keys, str]

SPARE = "x-"
"""A top-level key that starts so is only a place to keep anchors."""

_INT, _FLOAT = "tag:yaml.org,2002:int", "tag:yaml.org,2002:float"
_CURLY_QUOTES = tuple("\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb")
_UNSEEN = re.compile("[\u00a0\u2007\u202f\u3000\u200b\u2060\ufeff]")
_CHANNEL_NAME = re.compile(r"channel\s*:\s+#[^\s#]")


class _Loader(Loader):
    """Numbers are decimal. To YAML 1.1, `010` is 8 and `9:00` is 540."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Lets a repeated key by, to be reported along with the other faults."""
        return yaml.SafeLoader.construct_mapping(self, node, deep)


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag not in (_INT, _FLOAT)]
    for first, resolvers in Loader.yaml_implicit_resolvers.items()
}
_Loader.add_implicit_resolver(_INT, re.compile(r"-?(0|[1-9][0-9]*)$"), list("-0123456789"))
_Loader.add_implicit_resolver(_FLOAT, re.compile(r"-?[0-9]*\.[0-9]+$"), list("-.0123456789"))


class ConfigText:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = read_text(path)
        with suppress(ValueError, RecursionError):
            json.loads(text)
            text = text.replace("\t", " ")  # JSON is YAML, but for its tabs.
        self._lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", text)
        nodes = self._compose(text)
        with yaml_faults(text, path):
            self._root = next(iter(nodes), None)
            self._line_of: dict[Keys, int] = {}
            # Before the document is built, as that folds each `<<` into its mapping.
            self.slips = list(self._walk(self._root, ())) if self._root else []
            document = _Loader("").construct_document(self._root) if self._root else None
        if len(nodes) > 1:
            problem = "a second document starts here: remove the `---` above it"
            raise FileError(path, problem, nodes[1].start_mark.line + 1)
        if isinstance(document, dict):
            document = {k: v for k, v in document.items() if not str(k).startswith(SPARE)}
        self.document: Any = {} if document is None else document

    def fault(self, keys: Keys, problem: str) -> FileError:
        key = "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in keys)[1:]
        return FileError(self.path, f"{key or 'the file'} {problem}", self._line(keys), key)

    def _compose(self, text: str) -> list[yaml.Node]:
        try:
            with yaml_faults(text, self.path):
                return [each for each in yaml.compose_all(text, _Loader) if each.value != ""]
        except FileError as fault:
            for number, line in enumerate(self._lines[: fault.line or 0], 1):
                if problem := _unseen(line.partition("#")[0]):
                    raise FileError(self.path, problem, number) from fault
            raise

    def _line(self, keys: Keys) -> int | None:
        """Of the last of `keys` that the file has. A list of one may be written as its item."""
        found: Keys = ()
        for key in keys:
            if (*found, key) in self._line_of:
                found = (*found, key)
            elif key != 0:
                break
        return self._line_of.get(found)

    def _walk(self, node: yaml.Node, at: Keys) -> Iterator[Complaint]:
        """Notes the line of each key on the way."""
        if len(at) >= MAX_DEPTH:
            raise FileError(self.path, TOO_DEEP, node.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            yield from self._walk_mapping(node, at)
        elif isinstance(node, yaml.SequenceNode):
            for position, item in enumerate(node.value):
                self._line_of[(*at, position)] = item.start_mark.line + 1
                yield from self._walk(item, (*at, position))
        else:
            self._line_of.setdefault(at, node.start_mark.line + 1)
            yield from _pasted(node, at)

    def _walk_mapping(self, node: yaml.MappingNode, at: Keys) -> Iterator[Complaint]:
        seen: dict[str, int] = {}
        # What is merged in comes first, so that the mapping's own keys have the last word.
        for key, value in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            if key.value == "<<":
                merged = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for each in reversed(merged):
                    yield from self._walk(each, at)
            elif isinstance(key, yaml.ScalarNode):
                keys, line = (*at, key.value), key.start_mark.line + 1
                self._line_of[keys] = line
                if key.value in seen:
                    yield keys, f"is given twice, first on line {seen[key.value]}: keep one"
                seen.setdefault(key.value, line)
                if value.value == "" and _CHANNEL_NAME.match(
                    self._lines[line - 1], key.start_mark.column
                ):
                    yield keys, "is empty, as # starts a comment: give its id, like C0123ABCD"
                yield from _pasted(key, keys)
                yield from self._walk(value, keys)


def _pasted(node: yaml.Node, at: Keys) -> Iterator[Complaint]:
    """What a word processor or a chat leaves behind. Inside real quotes, it is taken as meant."""
    if isinstance(node, yaml.ScalarNode) and not node.style:
        if node.value.startswith(_CURLY_QUOTES):
            yield at, "is in curly quotes: use straight ones"
        elif problem := _unseen(node.value):
            yield at, problem


def _unseen(text: str) -> str | None:
    found = _UNSEEN.search(text)
    return found and f"has the invisible character U+{ord(found[0]):04X}: type the line again"
