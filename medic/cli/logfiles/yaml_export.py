"""Reads a YAML export one entry at a time: gcloud's documents, a list, or a reply's `entries`."""

from collections.abc import Iterable, Iterator

from medic.cli.logfiles.entries import LogGap, Warn
from medic.cli.logfiles.json_export import FIELD, as_entries
from medic.cli.logfiles.lines import MAX_LINE
from medic.model import Json
from medic.model.patterns import Regex

_EXPORT = Regex(rf"(?:---\s*\n|(?:- +)?\w+:\s)(?:.*\n)*?[- ]{{0,8}}{FIELD}:\s|(?:- +)?{FIELD}:\s")
_LIST = Regex(r"(?:---\s*\n)?(?:entries:\s*\n)?( *- )")


def is_yaml(head: str) -> bool:
    return bool(_EXPORT.match(head))


def yaml_items(head: str, lines: Iterable[str], warn: Warn) -> Iterator[list[Json] | str]:
    """Yields lists of entries as JSON, and anything else as text."""
    # PyYAML is slow to import, and every log is checked with `is_yaml`.
    from yaml import YAMLError

    from medic.cli.logfiles.yaml_strings import load_as_strings

    bullet = _LIST.match(head)
    openers = ("---", bullet[1], "entries:", "nextPageToken:") if bullet else ("---",)
    anchors: Json = {}
    for text in _chunks(lines, openers):
        try:
            documents = load_as_strings(text, anchors)
        except YAMLError:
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
