"""Parses `medic.yaml`, records each key's line, and finds typing mistakes that YAML accepts."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from medic.app.decoding import NOT_UTF8, UNDECODED
from medic.app.documents import FileError, Loader, read_text, yaml_errors
from medic.app.nesting import MAX_DEPTH, TOO_DEEP

Keys = tuple[str | int, ...]
ConfigProblem = tuple[Keys, str]

ANCHOR_PREFIX = "x-"
"""A top-level key with this prefix is ignored. It is a place to keep YAML anchors."""

_INT, _FLOAT = "tag:yaml.org,2002:int", "tag:yaml.org,2002:float"
_CURLY_QUOTES = tuple("\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb")
_INVISIBLE = re.compile("[\u00a0\u2007\u202f\u3000\u200b\u2060\ufeff]")
_CHANNEL_NAME = re.compile(r"channel\s*:\s+#[^\s#]")


class _Loader(Loader):
    """Reads only decimal numbers. YAML 1.1 would read `010` as 8 and `9:00` as 540."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Accepts a repeated key, so that it can be reported together with the other errors."""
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
            text = text.replace("\t", " ")  # JSON is valid YAML, except for its tabs.
        self._lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", text)
        nodes = self._compose(text)
        with yaml_errors(text, path):
            root = next(iter(nodes), None)
            self._line_of: dict[Keys, int] = {}
            # This must run before the document is built, which merges each `<<` into its mapping.
            self.typos = list(self._walk(root, ())) if root else []
            document = _Loader("").construct_document(root) if root else None
        if len(nodes) > 1:
            problem = "a second document starts here: remove the `---` above it"
            raise FileError(path, problem, nodes[1].start_mark.line + 1)
        if isinstance(document, dict):
            document = {k: v for k, v in document.items() if not str(k).startswith(ANCHOR_PREFIX)}
        self.document: Any = {} if document is None else document

    def error_at(self, keys: Keys, problem: str) -> FileError:
        shown = ("URL" if "://" in str(each) else each for each in keys)  # It may be a secret.
        key = "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in shown)[1:]
        return FileError(self.path, f"{key or 'the file'} {problem}", self.line(keys), key)

    def _compose(self, text: str) -> list[yaml.Node]:
        try:
            with yaml_errors(text, self.path):
                return [each for each in yaml.compose_all(text, _Loader) if each.value != ""]
        except FileError as error:
            for number, line in enumerate(self._lines[: error.line or 0], 1):
                if problem := _invisible_character(line.partition("#")[0]):
                    raise FileError(self.path, problem, number) from error
            raise

    def line(self, keys: Keys) -> int | None:
        """Returns the line of the deepest of `keys` that the file has."""
        found: Keys = ()
        for key in keys:
            if (*found, key) in self._line_of:
                found = (*found, key)
            elif key != 0:  # A list of one item may be written as just that item.
                break
        return self._line_of.get(found)

    def _walk(self, node: yaml.Node, at: Keys) -> Iterator[ConfigProblem]:
        """Yields the typing mistakes under `node`, and records the line of each key."""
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
            yield from _paste_errors(node, at)

    def _walk_mapping(self, node: yaml.MappingNode, at: Keys) -> Iterator[ConfigProblem]:
        seen: dict[str, int] = {}
        # Merged keys come first, so that the mapping's own keys override them.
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
                text = self._lines[line - 1]
                if value.value == "" and _CHANNEL_NAME.match(text, key.start_mark.column):
                    yield keys, "is empty, because # starts a comment: give its id, like C0123ABCD"
                yield from _paste_errors(key, keys)
                yield from self._walk(value, keys)


def _paste_errors(node: yaml.Node, at: Keys) -> Iterator[ConfigProblem]:
    """Reports undecoded bytes, and unquoted characters pasted from a word processor or a chat."""
    if UNDECODED in node.value:
        yield at, NOT_UTF8
    elif isinstance(node, yaml.ScalarNode) and not node.style:
        if node.value.startswith(_CURLY_QUOTES):
            yield at, "is in curly quotes: use straight ones"
        elif problem := _invisible_character(node.value):
            yield at, problem


def _invisible_character(text: str) -> str | None:
    found = _INVISIBLE.search(text)
    return found and f"has the invisible character U+{ord(found[0]):04X}: type the line again"
