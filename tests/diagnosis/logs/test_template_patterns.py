"""Lines that differ only in their digits share a template, but may still mean different things."""

import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.speed import training_log
from medic.diagnosis.logs import diagnose_log, pattern_filter
from medic.diagnosis.logs.catalogue import built_in
from medic.diagnosis.logs.lines import split
from medic.diagnosis.logs.matcher import Matcher, is_in_any, pattern_error
from medic.diagnosis.logs.pattern_filter import PatternFilter
from medic.diagnosis.logs.template_patterns import for_templates
from medic.diagnosis.logs.tracebacks import Traceback
from medic.model import templates
from medic.model.diagnosis import Cause
from medic.model.evidence import LogLine
from medic.model.kinds import Workload
from medic.model.signatures import SignatureSettings
from medic.model.templates import Template, forget_templates, template_of

EXAMPLES = [
    text for each in built_in().signatures for text in (*each.examples, *each.counter_examples)
]
PIECES = [
    *("0", "1", "7", "a", ".", "|", "(", ")", "(?P<n1>", "{2}", "{1,2}", "{,2}", "{02}", "^", "$"),
    *(r"\d", r"\b", r"\x31", r"\x{37}", r"\061", r"\Q1{2}\E", r"\Q7", r"\\", r"\[", r"\pN"),
    *("[1-9]", "[^0]", "[^1]", "[]1]", r"[\x30-\x34]", "[[:alpha:]7]", "[!-4]"),
]


@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join),
    st.lists(st.text("0127a{},\\[", max_size=5), min_size=5, max_size=20),
)
def test_no_match_of_any_pattern_is_lost_in_a_template(pattern, texts):
    if pattern_error(pattern):
        return
    wider = for_templates(pattern)
    for text in texts:
        matches = is_in_any(pattern, [text])
        in_template = is_in_any(wider or pattern, [template_of(text).text])
        assert in_template >= matches if wider else in_template == matches


def test_a_line_matches_the_same_patterns_as_it_would_with_no_template(monkeypatch):
    monkeypatch.setattr(pattern_filter, "SHORT_LOG_BYTES", 0)
    signatures = [each.but(unless=None) for each in built_in().signatures]
    patterns = [pattern for each in signatures for pattern in each.match]
    matcher, exact, random = Matcher(signatures), PatternFilter(patterns), Random(0)
    for example in EXAMPLES:
        for text in (re.sub("[0-9]", lambda _: random.choice("0139"), example), example):
            found = [each.pattern for each in matcher.candidates(text, template_of(text))]
            assert found == [patterns[at] for at in sorted(exact.matching(text.encode()) or ())]


def test_labels_and_tracebacks_are_read_the_same_from_a_template(monkeypatch):
    def reading():
        forget_templates()
        traceback = Traceback()
        return [
            (
                (line.labels, line.message, line.replica, line.rank, line.indent),
                (line.is_error, line.is_warning, traceback.read(line), traceback.stack.closed()),
            )
            for text in (*EXAMPLES, *training_log.troubled(300))
            for line in split(LogLine(text))
        ]

    from_templates = reading()
    monkeypatch.setattr(templates, "_ZEROS", None)
    assert from_templates == reading()
    forget_templates()


def test_no_function_that_reads_a_template_uses_a_pattern_that_names_a_digit(monkeypatch):
    readers, read = set(), Template.__missing__
    monkeypatch.setattr(Template, "__missing__", lambda *two: readers.add(two[1]) or read(*two))
    forget_templates()
    diagnose_log(map(LogLine, (*EXAMPLES[::9], *training_log.troubled(300))), Workload.TRAINING)
    used = [each.__globals__.get(name) for each in readers for name in each.__code__.co_names]
    patterns = [re.sub(" # .*", "", each.pattern) for each in used if hasattr(each, "pattern")]
    assert len(patterns) > 10
    assert list(filter(for_templates, patterns)) == []


def test_the_digits_in_a_label_are_those_of_its_own_line():
    lines = ["workerpool0-0 [rank1]: done", "workerpool1-3 [rank7]: done"]
    found = [(line.replica, line.rank) for text in lines for line in split(LogLine(text))]
    assert found == [("workerpool0-0", "[rank1]"), ("workerpool1-3", "[rank7]")]


def test_the_noise_of_grpc_is_told_from_an_error_with_a_date():
    lines = [f"E{date} 10:00:00.1 12 a.cc:1] It broke" for date in ("0000", "0105")]
    assert [split(LogLine(text))[0].is_error for text in lines] == [False, True]


def test_only_a_real_colour_code_is_removed():
    lines = ["a #044[Kb", "a #033[Kb"]
    assert [split(LogLine(text))[0].message for text in lines] == ["a #044[Kb", "a b"]


@pytest.mark.parametrize(("last", "cause"), [("41", Cause.DISK_FULL), ("42", Cause.NONE)])
def test_a_teams_pattern_and_its_exception_can_name_digits(last, cause):
    own = {"name": "tape", "cause": "disk_full", "match": r"tape state 4\d", "unless": "42"}
    log = [LogLine(f"tape state {state}") for state in ("10", "42", last)]
    settings = SignatureSettings.model_validate({"add": [own]})
    assert diagnose_log(log, Workload.TRAINING, signatures=settings).cause is cause


@pytest.mark.parametrize(
    ("entry", "messages"),
    [
        ("\r[rank{n}]: 1{n}\r\n1\n", ["1{n}", "1"]),
        ("\x1b[0m\n{n}", ["{n}"]),
        ("{n}/9 [00:01, 2it/s]loss {n}", ["{n}/9 [00:01, 2it/s]", "loss {n}"]),
        ("{n}\n" * 9, ["{n}"] * 9),
    ],
)
def test_each_line_of_an_entry_keeps_its_own_digits(entry, messages):
    for n in (3, 7):
        found = [line.message for line in split(LogLine(entry.format(n=n)))]
        assert found == [each.format(n=n) for each in messages]


def test_the_lines_of_a_long_training_are_searched_only_a_few_times(monkeypatch):
    searched, search = [], PatternFilter._matching_one_by_one
    monkeypatch.setattr(
        PatternFilter,
        "_matching_one_by_one",
        lambda *given: searched.append(given) or search(*given),
    )
    matcher = Matcher(built_in().signatures[:20])
    for step in range(1000, 3000):
        (line,) = split(LogLine(f"step {step} loss {step % 97 / 97:.3f}"))
        matcher.prefilter(line)
    assert len(searched) == 1
