"""A long YAML file is read with another parser, and must give what a short one does."""

from pathlib import Path

import pytest

from medic.app.documents import FileError, parse

PADDING = "# A comment.\n" * 2000


def outcome(text):
    try:
        return parse(text, Path("job.yaml"))
    except FileError as error:
        return str(error)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mode: off\nday: 2026-12-01\n", {"mode": "off", "day": "2026-12-01"}),
        ("a: &one [1]\nb: *one\n", {"a": [1], "b": [1]}),
        ("a: 1\na: 2\n", "job.yaml, line 2: not valid YAML or JSON: a is given twice: keep one"),
        (
            "a: " + "[" * 200 + "]" * 200 + "\n",
            "job.yaml, line 1: is nested over the limit of 100 levels",
        ),
        ("a:\t1\n", "job.yaml, line 1: not valid YAML or JSON: indent with spaces, not tabs"),
        ("a: 'open\n", "job.yaml, line 1: not valid YAML or JSON: a quote is not closed"),
    ],
)
def test_the_length_of_a_file_changes_neither_its_values_nor_its_errors(text, expected):
    assert outcome(text) == outcome(text + PADDING) == expected
