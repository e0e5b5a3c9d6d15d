import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medic.workloads.cmdline.shell import Word, commands


def split(script):
    return [[word.text for word in command] for command in commands(Word.at((), script))]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("a 1; b && c | d\ne", [["a", "1"], ["b"], ["c"], ["d"], ["e"]]),
        ("a#b # it's c\nd", [["a#b"], ["d"]]),
        ("a \\\n  b\\\nc", [["a", "bc"]]),
        ("a >log 2>&1 b", [["a", "log", "b"]]),
        ("a 2 2>log b2>c", [["a", "2", "log", "b2", "c"]]),
        ('a "$(b ")" c)" ${d:-e f} `g h`', [["a", '$(b ")" c)', "${d:-e f}", "`g h`"]]),
        ("a <<'X' <<-Y b\nit's\nX\n\tc\n\tY\nd", [["a", "b"], ["d"]]),
        ("a <<<b\nc", [["a", "b"], ["c"]]),
    ],
)
def test_a_script_splits_into_commands_and_words(script, expected):
    assert split(script) == expected


PIECES = ["a", "8", " ", "=", "a#", "''", "' \"\\;'", '"; \'"', '"\\"\\a"', "\\ ", "\\\n", "\\'"]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_words_are_those_that_bash_passes(text):
    script = f"printf '%s\\0' first {text}"
    printed = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    assert split(script)[0][2:] == printed.stdout.split("\0")[:-1]


@given(st.text("a '\"\\\n$({})`<#;-", max_size=30))
def test_even_in_a_broken_script_each_character_points_at_its_source(script):
    for command in commands(Word.at((), script)):
        for word in command:
            assert "".join(script[end - 1] for _, end in word.spans) == word.text
