"""Follows the out-of-memory errors that a program caught, to tell whether it really got over them.

A rank that skips a batch misses a collective operation, so the others wait until NCCL times out.
And a program that skips every batch learns nothing, although its progress bar goes on.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from medic.diagnosis.logs.findings import LogFinding
from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.routine_findings import finding_of
from medic.diagnosis.logs.signature import Signature, SignatureRole
from medic.model.diagnosis import Cause, Confidence
from medic.model.patterns import Regex
from medic.model.program import Clue
from medic.workloads.allocations import failed_allocation_gb

_CAUGHT = Signature(
    name="memory-error-handled",
    role=SignatureRole.CAUSE,
    cause=Cause.GPU_OOM,
    confidence=Confidence.MEDIUM,
    match=("out of memory",),
    advice="The program caught an out-of-memory error, but did not train after it. With several "
    "GPUs, a rank that skips a batch makes the others wait until they time out.",
)
_REPEATS = 3
"""With this many errors in a row, the program is not just meeting a few large batches."""
_REPEATS_IN_A_SUCCESS = 20
"""Each rank of a machine may report the same last batch."""
_LATE_STEPS = 1
"""The other ranks may log one more step, and a bar counts the batch that was skipped."""

_OF_MEMORY = Regex(r"OOM|memory", re.IGNORECASE)
_OF_RAM = Regex(r"\b(?:RAM|host|CPU|MemoryError)\b", re.IGNORECASE)
_SMALLER = Regex(
    r"reduc|halv|smaller|lower|decreas|(?:retry|try)ing\b.{0,80} batch.?(?:size|=)", re.I
)
_OF_CUDA = Regex(r"CUDA|cuDNN|CUBLAS")
_OUT_OF_STEP = Regex(
    r"finished reduction in the prior iteration|gradients are inconsistent between workers"
)


class HandledMemory:
    def __init__(self) -> None:
        self._last: LogFinding | None = None
        self._with_size: LogFinding | None = None
        """The last error that says how much memory was asked for."""
        self._in_a_row = 0
        self._steps_since = 0
        self._has_trained = False
        """Whether a loss was logged after the last error."""

    def said(self, line: SplitLine, order: int) -> None:
        """Takes a line in which the program says that it goes on after running out of memory."""
        # A line that only says "Skipping batch" is about memory if an error came just before it.
        is_about_memory = _OF_MEMORY.search(line.message) or (self._last and not self._steps_since)
        if _OF_RAM.search(line.message) or not is_about_memory:
            return
        self._take(finding_of(_CAUGHT, line, order))
        # A search for a batch size that fits is expected to fail many times.
        self._in_a_row = 0 if _SMALLER.search(line.message) else self._in_a_row + 1

    def outlived(self, errors: Iterable[LogFinding]) -> None:
        """Takes the errors that the current line shows to have been caught, before that line."""
        for each in errors:
            if each.signature.cause is Cause.GPU_OOM:
                self._take(each)
                self._steps_since = max(0, each.steps_since - 1)
                self._in_a_row += each.count if each.steps_since else each.count - 1

    def _take(self, error: LogFinding) -> None:
        self._last, self._steps_since, self._has_trained = error, 0, False
        if failed_allocation_gb([error.text]):
            self._with_size = error

    @property
    def is_open(self) -> bool:
        return self._last is not None

    def step(self, line: SplitLine, *, is_counted_bar: bool) -> None:
        """Only a loss shows that a step was made. Even then, a bar may show an earlier loss."""
        last = self._last
        if last is None or (last.replica and line.replica not in (None, last.replica)):
            return
        if last.rank and line.rank not in (None, last.rank):
            return
        self._steps_since += 1
        if "oss" in line.message and not is_counted_bar:
            self._in_a_row, self._has_trained = 0, True
        if self._steps_since > _LATE_STEPS + (self._in_a_row >= _REPEATS):
            self.forget()

    def finished(self) -> None:
        if self._in_a_row < _REPEATS_IN_A_SUCCESS:
            self.forget()

    def forget(self) -> None:
        self._last = self._with_size = None
        self._in_a_row = 0

    def in_a_success(self) -> list[LogFinding]:
        return (
            self._findings(SignatureRole.CAUSE) if self._in_a_row >= _REPEATS_IN_A_SUCCESS else []
        )

    def unresolved(
        self, others: Sequence[LogFinding], *, failed: bool, logs_steps: bool
    ) -> list[LogFinding]:
        """Returns the last error if it explains the end of the log. `others` are the findings."""
        if (last := self._last) is None:
            return []
        if any(each.signature.cause is Cause.GPU_OOM and each.raised for each in others):
            return []  # The error came back, and its own figures are the ones that count.
        later = [each for each in others if each.order > last.order]
        if self._in_a_row >= _REPEATS or any(_OUT_OF_STEP.search(each.text) for each in later):
            return self._findings(SignatureRole.CAUSE)
        lost_peer = any(each.signature.cause is Cause.DISTRIBUTED_COMM for each in later)
        # If a program never logs a step, it may have trained for hours after the error.
        has_ended = logs_steps and (failed or any(each.signature.ends_attempt for each in later))
        has_stopped = has_ended or any(_OF_CUDA.search(each.text) for each in later)
        if lost_peer or (has_stopped and not self._has_trained):
            return self._findings(SignatureRole.SYMPTOM)
        # A log that ends with the skipped batch may be that of a job that hangs.
        is_last = self._in_a_row and not (self._steps_since or later or failed)
        if is_last and (logs_steps or self._with_size):
            return self._findings(SignatureRole.SYMPTOM, Confidence.LOW)
        return []

    def _findings(
        self, role: SignatureRole, confidence: Confidence = Confidence.MEDIUM
    ) -> list[LogFinding]:
        errors = filter(None, (self._with_size, self._last))
        return [
            replace(
                each,
                signature=_CAUGHT.but(
                    role=role, confidence=confidence, name=f"{_CAUGHT.name}-{at}"
                ),
                stack=each.stack._replace(clues=each.stack.clues | {Clue.SKIPPED_BATCH}),
            )
            for at, each in enumerate(errors)
        ]
