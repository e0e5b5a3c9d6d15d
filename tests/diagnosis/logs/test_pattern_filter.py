from medic.diagnosis.logs import pattern_filter
from medic.diagnosis.logs.catalogue import built_in
from medic.diagnosis.logs.pattern_filter import SHORT_LOG_BYTES, PatternFilter, compiled

PATTERNS = ["disk is full", r"\d+%", "out of (memory|disk)"]


def test_every_example_matches_the_same_patterns_in_a_short_log_and_a_long_one(monkeypatch):
    monkeypatch.setattr(pattern_filter, "SHORT_LOG_BYTES", 10**9)
    signatures = built_in().signatures
    patterns = [pattern for each in signatures for pattern in each.match]
    short, long = PatternFilter(patterns), PatternFilter(patterns)
    long.compile_all()
    for each in signatures:
        for line in map(str.encode, (*each.examples, *each.counter_examples)):
            assert set(short.matching(line) or ()) == set(long.matching(line) or ()), line


def test_a_short_log_compiles_only_the_patterns_that_it_could_match():
    compiled.cache_clear()
    line = "DI\N{LATIN SMALL LETTER LONG S}\N{KELVIN SIGN} IS FULL"
    assert PatternFilter(PATTERNS).matching(line.encode()) == [0]
    assert compiled.cache_info().currsize == 2


def test_a_long_log_is_left_to_re2s_filter():
    found = PatternFilter(PATTERNS)
    compiled.cache_clear()
    assert found.matching(b"x" * SHORT_LOG_BYTES + b" out of disk") == [2]
    assert found.matching(b"disk is full") == [0]
    assert compiled.cache_info().currsize == 0
