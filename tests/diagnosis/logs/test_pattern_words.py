import random

import pytest
import re2

from medic.diagnosis.logs.pattern_filter import options
from medic.diagnosis.logs.pattern_words import required_words

PARTS = (
    *("abc", "bcab", "A", "b", "c", "]", "{", "}", ":", ".", "^", "$", "|", "|"),
    *("(", "(", ")", ")", "(?:", "(?-i:", "(?P<n>", "(?i)", "?", "*", "+", "{0}", "{1,2}", "{01}"),
    *(r"\b", r"\w", r"\(", r"\|", "\\\\", r"\x61", r"\141", r"\pL", r"\Qa|\E"),
    *("[abc]", "[^abc]", "[]abc]", "[^]abc]", r"[\]abc]", "[(|]", "[[:alpha:]abc]"),
)
TEXTS = ("abc", "bcab", "a", "B", "c", "ab", "]", "{", "|", "(", ":", " ", "\\")


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"CUDA error: \w+ of memory|^Killed$", ["cuda error: ", "killed"]),
        ("no files? left", ["no file"]),
        (r"\b(EACCES|EROFS):", ["eacces", "erofs"]),
        (r"(a much longer text)? step (?P<step>\d+)", [" step "]),
        ("[a long class]+ bad", [" bad"]),
        (r"timeout|\d+ s", []),
        ("{01} left", []),
        ("Speicher läuft über", []),
    ],
)
def test_each_alternative_gives_its_longest_certain_word(pattern, words):
    assert required_words(pattern) == words


def test_a_text_that_matches_a_random_pattern_has_one_of_its_words():
    dice, checked = random.Random(1), 0
    texts = ["".join(dice.choices(TEXTS, k=dice.randint(1, 4))) for _ in range(60)]
    for _ in range(6000):
        pattern = "".join(dice.choices(PARTS, k=dice.randint(2, 7)))
        try:
            search = re2.compile(pattern, options()).search
        except re2.error:
            continue
        if words := required_words(pattern):
            lacking = [text for text in texts if not any(each in text.lower() for each in words)]
            assert not any(map(search, lacking)), (pattern, words)
            checked += 1
    assert checked > 200
