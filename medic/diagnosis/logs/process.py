"""Links the lines of one process that belong to the same error."""

import re
from dataclasses import dataclass, field

from medic.diagnosis.logs.excerpts import CHARS_KEPT
from medic.diagnosis.logs.findings import LogFinding
from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.long_messages import Details
from medic.diagnosis.logs.signature import SignatureRole
from medic.diagnosis.logs.tracebacks import Traceback, TracebackPart
from medic.model.diagnosis import Cause

_MESSAGE_LINES = 6
"""The number of lines after an exception that may still be part of its message."""
_MEMORY_REPORT = re.compile(r"\b[KMG]iB\b|PyTorch|\b(?:un)?allocated\b")


@dataclass
class Process:
    traceback: Traceback = field(default_factory=Traceback)
    is_harmless: bool = False
    """Whether an earlier line said that the next or current traceback is harmless."""
    in_warning: bool = False
    """Whether the next line holds the text of a warning."""
    exception: LogFinding | None = None
    linked: bool = False
    """Whether the log says that `exception` led to the next exception."""
    message_lines: int = 0
    """How many more lines may belong to the message of `exception`."""
    memory_report: LogFinding | None = None
    """The out-of-memory error on the line before. Rich wraps its figures over several lines."""
    lacks_frame: LogFinding | None = None
    """The last finding, if it is not an exception. A crash prints its frames after its message."""
    details: Details | None = None
    can_prefilter: bool = True
    """Whether earlier lines cannot affect a next line that is routine or matches nothing."""

    def note_frame(self) -> None:
        self.can_prefilter = False
        if finding := self.lacks_frame:
            stack = self.traceback.stack
            finding.frame = stack.own_frame
            if finding.stack.libraries != stack.libraries:
                finding.stack = finding.stack._replace(libraries=stack.libraries)

    def follow(self, line: SplitLine, part: TracebackPart, finding: LogFinding | None) -> None:
        """Records one more line, and links its finding to the exception that it continues."""
        self._follow(line, part, finding)
        expects_more = (
            self.is_harmless or self.in_warning or self.message_lines > 0 or self.memory_report
        )
        self.can_prefilter = not (expects_more or self.details or self.traceback.is_open)

    def _follow(self, line: SplitLine, part: TracebackPart, finding: LogFinding | None) -> None:
        self.is_harmless = finding is not None and finding.role is SignatureRole.ASIDE
        self.in_warning = line.opens_warning
        in_message = self.message_lines > 0
        self.message_lines = 0 if part is TracebackPart.HEADER else self.message_lines - 1
        report, self.memory_report = self.memory_report, None
        self._follow_details(line, part, finding)
        if finding is None:
            if report and len(report.text) < CHARS_KEPT and _MEMORY_REPORT.search(line.message):
                report.text += " " + line.message[:CHARS_KEPT]
                self.memory_report = report
            return
        if finding.signature.cause is Cause.GPU_OOM and finding.raised:
            self.memory_report = finding
        if (self.linked and finding.raised) or (in_message and self._is_explained_by(finding)):
            finding.continues = self.exception
        if finding.raised:
            # Without a copy, an endless chain of exceptions would all stay in memory.
            self.exception = finding.copy()
            self.exception.continues = None
            self.linked, self.message_lines = False, _MESSAGE_LINES

    def _follow_details(
        self, line: SplitLine, part: TracebackPart, finding: LogFinding | None
    ) -> None:
        has_ended = finding and (finding.signature.ends_attempt or not finding.signature.is_problem)
        if self.details and (has_ended or not self.details.read(line, part)):
            self.details = None
        if finding is None:
            return
        self.lacks_frame = finding if finding.signature.is_problem and not finding.raised else None
        if finding.raised or "status = StatusCode." in finding.text:
            self.details = finding.details = self.details or Details.announced_by(finding.text)

    def _is_explained_by(self, finding: LogFinding) -> bool:
        signature = finding.signature
        if signature.ends_attempt or signature.cause is Cause.UNKNOWN or not self.exception:
            return False
        message_continues = self.exception.is_vague and self.exception.text.rstrip().endswith(":")
        return signature.role is SignatureRole.CAUSE or (message_continues and not finding.raised)
