"""Reads a log for the lines that a signature knows, and gives those that matter their context."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from medic.diagnosis.logs.catalogue import SignatureCatalogue
from medic.diagnosis.logs.excerpts import excerpt
from medic.diagnosis.logs.lines import SplitLine, split
from medic.diagnosis.logs.matcher import Match
from medic.diagnosis.logs.replicas import pools_of, replica_named
from medic.diagnosis.logs.signature import Signature, SignatureRole
from medic.diagnosis.logs.tracebacks import NO_STACK, Stack, Traceback, TracebackPart
from medic.model.diagnosis import Cause, Confidence, Stage
from medic.model.evidence import LogLine, Workload
from medic.model.masking import MAX_LENGTH

MAX_REPLICAS = 2000
"""Any more are followed as one, so that memory is bounded whatever the log holds."""
_MESSAGE_LINES = 6
"""How far the message of an exception is taken to run on."""
_KEPT = 5000
"""More of a line than is shown, because a secret must be whole to be recognised."""
_MEMORY_REPORT = re.compile(r"\b[KMG]iB\b|PyTorch|\b(?:un)?allocated\b")


@dataclass(slots=True)
class LogFinding:
    signature: Signature
    text: str
    """The line, or a long one from its deciding words on. Not masked: show `excerpt`."""
    opening: str
    """What comes before `text`. It is never shown, but may name a secret that runs on."""
    replica: str | None
    """The replica that it is about."""
    rank: str | None
    pools: set[int]
    order: int
    chatter: int
    """How many ordinary lines its replica had logged by then."""
    raised: bool = False
    """Whether it was printed as an exception."""
    stack: Stack = NO_STACK
    phase: Stage | None = None
    """What its replica had last said that it was doing."""
    continues: "LogFinding | None" = None
    """The exception whose message, or chain of exceptions, this line is part of."""
    count: int = 1
    steps_since: int = 0
    redrawn: bool = False
    """Whether the last of those steps was a progress bar, which a dying program draws once more."""

    @property
    def excerpt(self) -> str:
        return excerpt(self.text, after=self.opening)

    @property
    def role(self) -> SignatureRole:
        only_mentioned = self.signature.often_harmless and not (self.raised or self.continues)
        return SignatureRole.FOLLOW_ON if only_mentioned else self.signature.role

    @property
    def confidence(self) -> Confidence:
        return self.signature.confidence if self.role is self.signature.role else Confidence.MEDIUM

    @property
    def is_vague(self) -> bool:
        """Whether it is an exception that neither its class nor its words explain."""
        return self.role is SignatureRole.EXCEPTION and self.confidence is not Confidence.HIGH


@dataclass
class _Process:
    traceback: Traceback = field(default_factory=Traceback)
    aside: bool = False
    """Whether the traceback to come, or under way, was introduced as harmless."""
    in_warning: bool = False
    """Whether the next line holds the words of a warning."""
    exception: LogFinding | None = None
    linked: bool = False
    """Whether `exception` is said to have led to the next."""
    message_lines: int = 0
    """How many more lines may belong to the message of `exception`."""
    memory_report: LogFinding | None = None
    """An OOM on the line before. Rich wraps its figures over several lines."""
    is_at_rest: bool = True
    """Whether the lines so far have no bearing on one that is routine or means nothing."""

    def note_rest(self) -> None:
        expects_more = self.aside or self.in_warning or self.message_lines > 0 or self.memory_report
        self.is_at_rest = not (expects_more or self.traceback.is_open)

    def follow(self, line: SplitLine, part: TracebackPart, finding: LogFinding | None) -> None:
        """Note one more line, and tie its finding to the exception that it continues."""
        self.aside = finding is not None and finding.role is SignatureRole.ASIDE
        self.in_warning = line.opens_warning
        in_message = self.message_lines > 0
        self.message_lines = 0 if part is TracebackPart.HEADER else self.message_lines - 1
        report, self.memory_report = self.memory_report, None
        if finding is None:
            if report and len(report.text) < _KEPT and _MEMORY_REPORT.search(line.message):
                report.text += " " + line.message[:_KEPT]
                self.memory_report = report
            return
        if finding.signature.cause is Cause.GPU_OOM and finding.raised:
            self.memory_report = finding
        if (self.linked and finding.raised) or (in_message and self._is_explained_by(finding)):
            finding.continues = self.exception
        if finding.raised:
            # A copy, or each exception of an endless chain would keep the one before it alive.
            self.exception = replace(finding, continues=None)
            self.linked, self.message_lines = False, _MESSAGE_LINES

    def _is_explained_by(self, finding: LogFinding) -> bool:
        signature = finding.signature
        if signature.ends_attempt or signature.cause is Cause.UNKNOWN or not self.exception:
            return False
        promises_more = self.exception.is_vague and self.exception.text.rstrip().endswith(":")
        return signature.role is SignatureRole.CAUSE or (promises_more and not finding.raised)


class LineListener(Protocol):
    def add(self, finding: LogFinding) -> None: ...

    def note(self, match: Match, line: SplitLine) -> None:
        """A line of a routine signature. Most lines of a log are, so no finding is made of one."""


def read_findings(
    log: Iterable[LogLine],
    catalogue: SignatureCatalogue,
    workload: Workload,
    listener: LineListener,
) -> None:
    reader = _Reader(catalogue, workload, listener)
    for entry in log:
        subject = None
        for line in split(entry):
            # Vertex quotes a replica's last words in the entry that reports its exit.
            if finding := reader.read(replace(line, replica=subject) if subject else line):
                subject = finding.replica if finding.signature.ends_attempt else subject
                listener.add(finding)


def names_in(text: str, catalogue: SignatureCatalogue, workload: Workload) -> list[str]:
    """The signature of each line that has one."""
    names = _Names()
    read_findings([LogLine(text)], catalogue, workload, names)
    return names


class _Names(list[str]):
    def add(self, finding: LogFinding) -> None:
        self.append(finding.signature.name)

    def note(self, match: Match, line: SplitLine) -> None:
        self.append(match.signature.name)


class _Reader:
    def __init__(
        self, catalogue: SignatureCatalogue, workload: Workload, listener: LineListener
    ) -> None:
        self._catalogue = catalogue
        self._workload = workload
        self._listener = listener
        self._processes: defaultdict[object, _Process] = defaultdict(_Process)
        self._chatter: defaultdict[str | None, int] = defaultdict(int)
        self._order = 0

    def read(self, line: SplitLine) -> LogFinding | None:
        key = line.replica, line.rank
        if len(self._processes) >= MAX_REPLICAS and key not in self._processes:
            key, line = (None, None), replace(line, replica=None)
        process = self._processes[key]

        # A process at rest has nothing to follow, and one search settles nearly all of its lines.
        if process.is_at_rest:
            suffices, match = self._catalogue.glance(line, self._workload)
            if suffices:
                if match:
                    self._listener.note(match, line)
                else:
                    self._chatter[line.replica] += 1
                return None
        finding = self._read_closely(line, process)
        process.note_rest()
        return finding

    def _read_closely(self, line: SplitLine, process: _Process) -> LogFinding | None:
        part = process.traceback.read(line)
        if part is TracebackPart.LINK:
            process.linked = True
        if part in (TracebackPart.LINK, TracebackPart.BODY):
            return None
        if process.aside and part is TracebackPart.HEADER:
            return None

        stack = process.traceback.stack if part is TracebackPart.EXCEPTION else NO_STACK
        ignored = process.aside if part is TracebackPart.EXCEPTION else process.in_warning
        match = self._match(line, part, stack, ignored and part is not TracebackPart.HEADER)
        finding = self._finding(line, match, part, stack) if match else None
        if finding is None:
            self._chatter[line.replica] += 1
        process.follow(line, part, finding)
        if match and match.signature.is_routine:
            self._listener.note(match, line)
            return None
        return finding

    def _match(
        self, line: SplitLine, part: TracebackPart, stack: Stack, ignored: bool
    ) -> Match | None:
        """An exception that Python `ignored`, or the rest of a warning, counts as a warning."""
        raised = stack if part is TracebackPart.EXCEPTION else None
        for match in self._catalogue.matches(line, self._workload, raised):
            signature = match.signature
            if signature.is_trouble and not signature.in_warnings and (ignored or line.is_warning):
                continue
            return match
        return None

    def _finding(
        self, line: SplitLine, match: Match, part: TracebackPart, stack: Stack
    ) -> LogFinding:
        self._order += 1
        start = len(line.labels) + match.start
        cut = 0 if start < MAX_LENGTH // 2 else start
        text = line.text[cut : cut + _KEPT]
        replica = replica_named(line.message) or line.replica
        return LogFinding(
            signature=match.signature,
            text=text,
            opening=line.text[max(0, cut - _KEPT) : cut],
            replica=replica,
            rank=line.rank,
            pools=pools_of(replica, text) if match.signature.is_trouble else set(),
            order=self._order,
            chatter=self._chatter[replica],
            raised=part is TracebackPart.EXCEPTION,
            stack=stack,
        )
