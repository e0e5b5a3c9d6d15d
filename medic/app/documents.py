"""Reads JSON and YAML files, in the encodings and forms in which people save them."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from medic.app.decoding import decode
from medic.app.nesting import MAX_DEPTH, TOO_DEEP, check_depth
from medic.errors import InputError
from medic.model.masking import mask

MAX_CONFIG_BYTES = 1024 * 1024
MAX_SAVED_BYTES = 32 * 1024 * 1024
MAX_YAML_BYTES = 1024 * 1024
"""The limit is lower for YAML, because parsing it is a hundred times slower than JSON."""
MAX_ALIASED = 1_000_000
"""The total number of characters that a file's aliases may expand to."""

_MAX_DIGITS = 1000
_QUOTED = re.compile(r"""(alias|tag|handle|anchor) ['"].*""")
"""PyYAML quotes these names in errors. One may be a password that starts with `*` or `!`."""
_GCLOUD_NOTICE = re.compile(r"\A\s*Using endpoint \[.*")
"""gcloud prints this line on stderr, so it is in any output that is copied from a terminal."""
_FOUND_ON_LATER_LINE = ("quoted scalar", "simple key", "parsing a flow")
"""Errors that begin on one line, such as an open quote, but that PyYAML finds on a later line."""
_ADVICE = {
    "'\\t'": "indent with spaces, not tabs",
    "character '@'": "a value cannot start with @: give an id, not a name, or put it in quotes",
    "character '`'": "remove the backticks that Markdown put there",
    "unknown escape": "put a value with a backslash in single quotes",
    "quoted scalar": "a quote is not closed",
    "simple key": "write it as `key: value`, with a space after the colon",
    "expected ',' or": "a bracket is not closed, or a value inside it needs quotes",
    "scanning an alias": "put a value that starts with * in quotes",
    "mapping values are not": "check its indent, and the colon and space on the line above",
    "expected <block end>": "line it up with the keys or dashes above, and check its quotes",
}
_CONVERSION_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""PyYAML raises these if a value does not fit its tag, as in `!!bool x`."""
_BOOL, _TIMESTAMP = "tag:yaml.org,2002:bool", "tag:yaml.org,2002:timestamp"


class FileError(InputError):
    def __init__(self, path: Path, problem: str, line: int | None = None, key: str = "") -> None:
        super().__init__(f"{path}{f', line {line}' if line else ''}: {problem}")
        self.path, self.problem, self.line, self.key = path, problem, line, key


class TooLargeError(FileError):
    """The file was not read, so it may well be valid."""


class _LimitError(yaml.MarkedYAMLError):
    """The YAML is valid, but reading it would take too much time or RAM."""


class Loader(yaml.SafeLoader):
    """A YAML loader for which `off` and timestamps stay text, and a repeated key is an error."""

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._depth = self._written = self._aliased = 0
        self._sizes: dict[str, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Limits the document's depth, the length of its numbers and the size of its aliases.

        An alias is cheap to parse, but code that walks the document visits all that it stands for.
        """
        event = self.peek_event()  # type: ignore[no-untyped-call]
        before = self._written + self._aliased
        is_alias = isinstance(event, yaml.AliasEvent)
        if is_alias and event.anchor in self.anchors:
            # An anchor has no size until it ends, and an alias inside it would expand for ever.
            self._aliased += self._sizes.get(event.anchor, MAX_ALIASED + 1)
        self._written += 1 + len(getattr(event, "value", ""))
        if self._aliased > MAX_ALIASED:
            problem = f"has aliases that expand over the limit of {MAX_ALIASED:,} characters"
            raise _LimitError(problem=problem, problem_mark=event.start_mark)
        if self._depth > MAX_DEPTH:
            raise _LimitError(problem=TOO_DEEP, problem_mark=event.start_mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor and not is_alias:
            self._sizes[event.anchor] = self._written + self._aliased - before
        if node.tag.endswith(":int") and len(node.value) > _MAX_DIGITS:
            problem = f"has a number over the limit of {_MAX_DIGITS:,} digits"
            raise _LimitError(problem=problem, problem_mark=event.start_mark)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"{key.value} is given twice: keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag not in (_BOOL, _TIMESTAMP)]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
Loader.add_implicit_resolver(_BOOL, re.compile("(true|false)$", re.IGNORECASE), list("tTfF"))


def read_text(path: Path, limit: int = MAX_CONFIG_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from error
    if len(data) > limit:
        raise TooLargeError(path, f"is over the limit of {limit >> 20} MB")
    return "".join(decode([data]))


def parse(text: str, path: Path) -> Any:
    """Returns the document: a list if there are several YAML documents, and None if it is empty."""
    text = _GCLOUD_NOTICE.sub("", text)
    try:
        document = json.loads(text)
    except RecursionError as error:
        raise InputError(f"{path}: {TOO_DEEP}") from error
    except ValueError:
        # The YAML parser accepts most text that is almost JSON, and has clearer errors.
        document = _parse_yaml(text, path)
    check_depth(document, f"{path}:")
    return document


def _parse_yaml(text: str, path: Path) -> Any:
    if len(text) > MAX_YAML_BYTES:
        raise TooLargeError(
            path,
            f"is not JSON, and is over the limit of {MAX_YAML_BYTES >> 20} MB for YAML: "
            "save it with --format=json",
        )
    with yaml_errors(text, path):
        documents = [each for each in yaml.load_all(text, Loader) if each is not None]
    return documents if len(documents) > 1 else next(iter(documents), None)


@contextmanager
def yaml_errors(text: str, path: Path) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        if isinstance(error, _LimitError):
            raise FileError(path, str(error.problem), line) from error
        if error.context_mark and any(each in str(error.context) for each in _FOUND_ON_LATER_LINE):
            line = error.context_mark.line + 1
        raise FileError(path, f"not valid YAML or JSON: {mask(_advice(error))}", line) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise FileError(path, "not YAML or JSON: it has a control character", line) from error
    except (yaml.YAMLError, RecursionError, *_CONVERSION_ERRORS) as error:
        raise FileError(path, "not YAML or JSON") from error


def _advice(error: yaml.MarkedYAMLError) -> str:
    message = f"{error.context} {error.problem}"
    known = (advice for sign, advice in _ADVICE.items() if sign in message)
    return next(known, _QUOTED.sub(r"\1: put the value in quotes", error.problem or "bad syntax"))
