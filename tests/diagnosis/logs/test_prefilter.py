"""A line that is settled by the prefilter must have the same effect as with a full match."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.speed import training_log
from medic.diagnosis.logs import diagnose_log
from medic.diagnosis.logs.catalogue import SignatureCatalogue, built_in, catalogue_for
from medic.diagnosis.logs.lines import split
from medic.diagnosis.logs.matcher import NEEDS_FULL_MATCH
from medic.diagnosis.logs.reader import names_in
from medic.diagnosis.logs.stack import NO_STACK
from medic.diagnosis.logs.tracebacks import Traceback, TracebackPart
from medic.model.evidence import LogLine
from medic.model.kinds import Workload
from medic.model.signatures import SignatureSettings

EXAMPLES = [
    text for each in built_in().signatures for text in (*each.examples, *each.counter_examples)
]
ORDINARY = training_log.troubled(500) + training_log.mixed(500)
LABELS = ["", "", "", "[rank1]: ", "ERROR:root:", "WARNING: ", "workerpool1-0 ", "\x1b[31m", "\r"]
REPLICAS = [None, None, "service", "workerpool0-0", "workerpool1-0"]
OWN = SignatureSettings.model_validate(
    {
        "add": [
            {"name": "slow-read", "cause": "data_missing", "match": r"Read 9\d+ rows"},
            {"name": "labelled", "cause": "disk_full", "match": r"^\[rank1\]: Epoch"},
            {"name": "harmless", "cause": "none", "match": "KeyError", "unless": "label_1"},
        ],
        "silence": ["start-up-probe", "training-step", "sigkill"],
    }
)
PIECES = [
    *("Error", "Exception", "Interrupt", "StopIteration", "error", "errors", "exceptions"),
    *("Invalid", "Bad", "Unsupported", "Failed", "Failure", "NotFound", "Timeout", "Warning"),
    *("File ", "│ ", '"a.py"', "a.py", ", line 1", ":1", " in ", "assert ", " (see above"),
    *("Traceback (most recent call last)", "During handling of the above exception"),
    *("a.", "é.", "A", "x", ":", ": ", " ", "\t", "\f", "\x1c", "\x85", "(", ")", "\ud800"),
]


def jumble(seed):
    random = Random(seed)
    log = []
    for _ in range(12):
        start = random.randrange(len(ORDINARY))
        texts = [random.choice(EXAMPLES), *ORDINARY[start : start + random.choice([0, 1, 3, 20])]]
        label, replica = random.choice(LABELS), random.choice(REPLICAS)
        log += (LogLine(label + line, replica) for text in texts for line in text.split("\n"))
    return log


def reading(log, workload, settings):
    """Every prefix would be too many, but any may be the one in which a slip shows."""
    text = "\n".join(each.text for each in log)
    diagnoses = [diagnose_log(log[:n], workload, signatures=settings) for n in (5, 20, len(log))]
    return names_in(text, catalogue_for(settings), workload), diagnoses


@pytest.mark.parametrize("settings", [None, OWN], ids=["built-in", "own"])
@pytest.mark.parametrize("workload", Workload)
def test_a_log_reads_the_same_with_no_line_settled_by_the_prefilter(
    workload, settings, monkeypatch
):
    logs = [jumble(f"{workload}-{seed}") for seed in range(25)]
    prefiltered = [reading(log, workload, settings) for log in logs]
    monkeypatch.setattr(SignatureCatalogue, "prefilter", lambda *_: lambda _: NEEDS_FULL_MATCH)
    assert prefiltered == [reading(log, workload, settings) for log in logs]


def assert_prefilter_is_sound(text):
    for line in split(LogLine(text)):
        result = built_in().prefilter(Workload.TRAINING)(line)
        suffices, match = result.suffices, result.match
        if suffices:
            traceback = Traceback()
            assert traceback.read(line) is TracebackPart.OTHER
            assert (traceback.is_open, line.opens_warning) == (False, False)
            assert match == next(built_in().matches(line, Workload.TRAINING), None)


@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_the_prefilter_never_suffices_for_a_line_that_opens_something(text):
    assert_prefilter_is_sound(text)


def test_the_prefilter_never_suffices_for_a_part_of_a_traceback():
    for text in (
        *(
            f"{prefix}{piece}{end}"
            for piece in PIECES
            for prefix in ("", "a.", "é.b")
            for end in ("", ":", ".A:")
        ),
        *('File "a.py", line 1', "│ a.py:1 in f", "File a.py:1, in f", "a.py:1: UserWarning:"),
        "a.py:1: UserWarning: it said:",
        *EXAMPLES,
    ):
        assert_prefilter_is_sound(text)


def test_the_prefilter_settles_nearly_all_of_a_healthy_log():
    lines = [line for text in training_log.mixed(2000) for line in split(LogLine(text))]
    doubted = [line for line in lines if not built_in().prefilter(Workload.TRAINING)(line).suffices]
    assert len(doubted) < len(lines) / 50


def test_an_exception_meets_the_signatures_in_their_order():
    places = {each.name: place for place, each in enumerate(built_in().signatures)}
    for line in (line for text in EXAMPLES for line in split(LogLine(text))):
        matches = built_in().matches(line, Workload.TRAINING, NO_STACK)
        found = [places[each.signature.name] for each in matches]
        assert found == sorted(found)
