"""Adds caveats to a diagnosis when the files are empty, of the wrong kind, or do not match."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain

from medic.cli.logfiles.entries import LogGap, Warn
from medic.cli.logfiles.tables import lacks_messages
from medic.diagnosis.logs.progress import TAIL_ENTRIES, shortened
from medic.diagnosis.logs.silence import has_text, is_from_program, last_frame, unfinished_bar
from medic.diagnosis.logs.workloads import first_entries, guessed_workload
from medic.diagnosis.rules import rules_for
from medic.diagnosis.runs import may_be_false_success
from medic.diagnosis.signals import unknown
from medic.model.diagnosis import Cause, Confidence, Diagnosis
from medic.model.evidence import Evidence, LogLine
from medic.model.kinds import Kind, Workload
from medic.model.masking import mask
from medic.model.patterns import Regex
from medic.model.plan import Plan
from medic.model.run import Phase, Run
from medic.workloads.kinds import kind_of
from medic.workloads.pipelines import BILLING_LABEL

_HEAD_LINES = 30
_EMPTY_REPLY = "The reply holds no time series: check the request's project, filter and interval."
_NO_OWN_SERIES = "The --metrics files have no time series for this resource."
_NO_OUTPUT = (
    "The log has only Vertex AI's own lines, and none of the program's. Check that your command "
    "does not filter by `task_name`, and that the job's service account may write logs."
)
_STOPS_SHORT = (
    "The job may still be running. If it is not, it hung or a signal ended it: SIGTERM (status "
    "143) after a cancellation, a timeout or a preemption, or SIGKILL (137) when RAM ran out.",
    "The job's state and exit status tell which. Give the job with --resource, or use --job.",
)
_SEVERITY_FIELD = Regex(r'"severity": ?"[A-Z]+"|^severity: [A-Z]+$')
_TEXT_FIELD = Regex("payload|message|msg", re.IGNORECASE)
_LISTS = "|".join(kind.facts.collection for kind in Kind if kind.runs)
_NOT_A_LOG = {
    "--metrics": Regex(r"""\W*timeSeries["']?:"""),
    "--resource": Regex(
        rf"""\W*(jobSpec|deployedModels|gceSetup|{_LISTS})["']?: *(\[|\{{|$)"""
        rf"""|\W*"name": "projects/[^/]+/locations/[^/]+/({_LISTS})/[^/]+","""
        r"""|\s*"done": false""",
    ),
}


class SavedLog:
    """Wraps a log, and records its first lines, last entries and job ids as it is read."""

    def __init__(self, read: Callable[[Warn], Iterator[LogLine]]) -> None:
        self.warnings: list[str] = []
        self._lines = read(self.warnings.append)
        self.head: list[str] = []
        self.jobs: set[str] = set()
        self.last = ""
        self.has_text = self.has_output = False
        """Whether it has any words, and whether any of them are not Vertex AI's own."""
        self._tail: deque[LogLine] = deque(maxlen=TAIL_ENTRIES)

    def __iter__(self) -> Iterator[LogLine]:
        for line in self._lines:
            if len(self.head) < _HEAD_LINES and line.text.strip():
                self.head.append(line.text[:200])
            if not self.has_output and has_text(line):
                self.has_text, self.has_output = True, is_from_program(line)
            self.last = line.text or self.last
            if line.job:
                self.jobs.add(line.job)
            self._tail.append(shortened(line))
            yield line

    def workload(self) -> Workload:
        """Guesses from the first entries, which are then read again."""
        start = list(first_entries(self._lines))
        self._lines = chain(start, self._lines)
        return guessed_workload(start)

    def pass_through(self, watch: Callable[[Iterator[LogLine]], Iterator[LogLine]]) -> None:
        """Lets `watch` see each whole entry. Call this before the log is diagnosed."""
        self._lines = watch(self._lines)

    def tail(self) -> list[LogLine]:
        """Reads the rest first, as a diagnosis may have stopped early."""
        deque(self, maxlen=0)
        return list(self._tail)


def with_caveats(
    diagnosis: Diagnosis,
    plans: list[Plan],
    evidence: Evidence,
    log: SavedLog | None,
    has_metrics: bool,
) -> tuple[Diagnosis, list[Plan]]:
    """Adds the caveats, and lowers the confidence if they call for it.

    `has_metrics` is true if a metrics file was given, even one with no useful series. The `gaps` of
    the returned diagnosis name everything that could not be read.
    """
    if log and not log.has_text:
        # Even if the job's state shows the cause, a log that cannot be read is an error.
        next(filter(has_text, log), None)
    run = Run.of(job := evidence.resource or {})
    mismatches = [mask(each) for each in _mismatches(evidence, log)]
    unread = (*diagnosis.gaps, *(log_gaps(diagnosis, log) if log else ()))
    is_undecided = diagnosis.cause is Cause.NONE and diagnosis.confidence is not Confidence.HIGH
    if log and is_undecided and log.has_text and not (log.has_output or run.is_waiting):
        unread += (_NO_OUTPUT,)
    if log and is_undecided and not (has_metrics or run.state):
        diagnosis = _with_last_lines(diagnosis, evidence, log)
    if has_metrics and not evidence.metrics:
        unread += (_EMPTY_REPLY if evidence.has_empty_reply else _NO_OWN_SERIES,)
    caveats = [*mismatches, *evidence.doubts, *unread, *_missing_metrics(evidence, log)]
    unproven = diagnosis.cause is Cause.NONE and diagnosis.confidence is not Confidence.HIGH
    if unproven and (has_metrics or not log) and not evidence.doubts:
        seen, unseen = rules_for(evidence.workload).summarize(evidence)
        diagnosis = diagnosis.but(evidence=(*diagnosis.evidence, *seen))
        caveats += unseen
    if unproven and log and log.head and not (diagnosis.evidence or caveats):
        last = mask(log.last.strip(), 200)
        line = f"No line shows a known error. The last line is: {last}"
        diagnosis = diagnosis.but(evidence=(line,))
    if mismatches or evidence.doubts or (caveats and unproven):
        diagnosis = diagnosis.but(confidence=Confidence.LOW)
    if unread and diagnosis.cause is Cause.NONE and not run.is_well:
        diagnosis = diagnosis.but(cause=Cause.UNKNOWN, confidence=Confidence.LOW)
    elif log and not log.has_text and diagnosis.cause is Cause.NONE and may_be_false_success(job):
        diagnosis = diagnosis.but(confidence=Confidence.LOW)
    diagnosis = diagnosis.but(gaps=unread)
    # A job that never started has an empty log, and its error is the whole answer.
    is_answered = diagnosis.confidence is Confidence.HIGH and log and not log.has_text
    notes = (*caveats, *_next_steps(diagnosis, evidence, log))
    advice = (*diagnosis.advice, *notes) if is_answered else (*notes, *diagnosis.advice)
    return (
        diagnosis.but(advice=advice),
        [plan.but(needs_approval=(*mismatches, *plan.needs_approval)) for plan in plans],
    )


def _with_last_lines(found: Diagnosis, evidence: Evidence, log: SavedLog) -> Diagnosis:
    """Without the job's state, a program that was killed looks like one that is still running."""
    if frame := last_frame(log.tail()):
        return unknown("The log stops in the middle of a traceback.", mask(frame, 200)).but(
            advice=("Save the log again, with the lines that follow.",)
        )
    bar = unfinished_bar(log.tail()) if evidence.workload is Workload.TRAINING else None
    if bar is None:
        return found
    line, step, steps = bar
    stops = (
        f"The log stops in the middle of a progress bar, at {step:,} of {steps:,}, with no error."
    )
    shown = (stops, mask(line.strip(), 200))
    return found.but(confidence=Confidence.LOW, evidence=shown, advice=_STOPS_SHORT)


def _mismatches(evidence: Evidence, log: SavedLog | None) -> Iterator[str]:
    name = str((evidence.resource or {}).get("name") or "")
    if kind_of(evidence.resource or {}) in (Kind.PIPELINE, Kind.TRAINING_PIPELINE):
        return  # The log is a child job's, and a saved parent may not name all of its children.
    if name and log and (others := log.jobs - {name.rpartition("/")[2]}):
        yield f"The log is about {min(others)}, but the resource is {name}."


def _next_steps(found: Diagnosis, evidence: Evidence, log: SavedLog | None) -> Iterator[str]:
    job = evidence.resource or {}
    run, name = Run.of(job), mask(str(job.get("name") or ""), 300)
    has_failed = run.phase is Phase.FAILED
    if has_failed and kind_of(job) is Kind.JOB and BILLING_LABEL in (job.get("labels") or {}):
        yield "This job is a step of a pipeline. For a fix, give the pipeline run as --resource."
    is_open = (has_failed and found.confidence is not Confidence.HIGH) or run.may_have_timed_out
    if is_open and name and not log:
        yield f"The log may say more. To read it, run `medic diagnose --job {name}`."


def log_gaps(found: Diagnosis, log: SavedLog) -> Iterator[str]:
    if not log.has_text:
        yield "The log is empty: check the id, the project and --freshness in your command."
    for option, sign in _NOT_A_LOG.items():
        if any(map(sign.match, log.head)):
            yield f"This file does not look like a log: give it with {option}."
    yield from (str(each) for each in log.warnings if isinstance(each, LogGap))
    # Such an export is read as plain text, which may still show the cause.
    if found.cause in (Cause.NONE, Cause.UNKNOWN) and _has_no_messages(log.head):
        yield (
            "This export has no textPayload or jsonPayload.message, so the entries' text may be "
            "missing. Export the log as JSON, with all its fields."
        )


def _has_no_messages(head: list[str]) -> bool:
    has_entries = any(map(_SEVERITY_FIELD.search, head))
    has_words = any(map(_TEXT_FIELD.search, head))
    return any(map(lacks_messages, head)) or (has_entries and not has_words)


def _missing_metrics(evidence: Evidence, log: SavedLog | None) -> Iterator[str]:
    if evidence.workload is not Workload.ENDPOINT:
        return
    from medic.diagnosis.serving import RESPONSES
    from medic.diagnosis.serving.metrics import by_model

    unmeasured = not any(s.metric in RESPONSES for _, own in by_model(evidence) for s in own)
    if unmeasured and (evidence.metrics or not log):
        yield (
            "The --metrics files have no response_count for this endpoint's models, so its "
            "errors are not known."
            if evidence.metrics or evidence.has_empty_reply
            else "An endpoint's description does not show errors or load."
        ) + f" Save {RESPONSES[0]} from Cloud Monitoring, and give it with --metrics."
