"""Whichever parser reads a YAML file, its values and its errors are those of PyYAML's own."""

import json
import random
from pathlib import Path

import pytest
import yaml

from medic.app.documents import FileError, parse

PADDING = "\n" + "# A comment.\n" * 1500
PIECES = [
    *"a1 :?#'\"|>[]{},!%\\@-=é\n\r\t\x00\x85\u2028\ufeff",
    *("k: ", "- ", "? ", "\n  ", "|-", "|2", "[]", "&x ", "*x", "!!str ", "<<: ", "\n---\n", "..."),
]


def outcome(text):
    try:
        return parse(text, Path("job.yaml"))
    except FileError as error:
        return str(error)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mode: off\nday: 2026-12-01", {"mode": "off", "day": "2026-12-01"}),
        ("a: &one\n- 1\nb: *one", {"a": [1], "b": [1]}),
        ("a: !", {"a": None}),
        ("a: 1\na: 2", "line 2: not valid YAML or JSON: a is given twice"),
        ("a: " + "[" * 200 + "]" * 200, "line 1: is nested over the limit of 100 levels"),
        ("- " * 100_000 + "a", "line 1: is nested over the limit of 100 levels"),
        ("a: &a\n- *a", "line 2: has aliases that expand over the limit"),
        ("a:\t1", "line 1: not valid YAML or JSON: indent with spaces, not tabs"),
        ("a: 'open", "line 1: not valid YAML or JSON: a quote is not closed"),
        ("a: [--url=http://x/?q=1]", "line 1: not valid YAML or JSON: a bracket is not closed"),
        ("a: |# script\n  ls", "line 1: not valid YAML or JSON: expected chomping"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_the_length_of_a_file_changes_neither_its_values_nor_its_errors(text, expected):
    found = outcome(text)
    assert outcome(text + PADDING) == found
    assert expected in found if isinstance(expected, str) else expected == found


def test_any_text_is_read_as_it_is_without_libyaml(monkeypatch):
    pick = random.Random(1).choices
    texts = [start + "".join(pick(PIECES, k=4)) for start in ("", "k: ", "k:\n- [") * 1000]
    found = [(text, outcome(text)) for text in texts]
    monkeypatch.setattr(yaml, "__with_libyaml__", False)
    assert [(text, outcome(text)) for text in texts] == found


def test_a_compiled_pipeline_does_not_need_the_slower_parser(monkeypatch):
    spec = json.loads((Path(__file__).parents[1] / "pipelines/compiled/container.json").read_text())
    monkeypatch.delattr(yaml.scanner.Scanner, "fetch_more_tokens")
    assert outcome(yaml.safe_dump(spec)) == spec
