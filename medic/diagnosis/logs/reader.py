"""Finds the lines of a log that match a signature, and adds context to those that matter."""

from collections import defaultdict
from collections.abc import Iterable

from medic.diagnosis.logs.catalogue import SignatureCatalogue
from medic.diagnosis.logs.excerpts import CHARS_KEPT
from medic.diagnosis.logs.findings import MAX_REPLICAS, LineListener, LogFinding
from medic.diagnosis.logs.frames import script_line
from medic.diagnosis.logs.hints import by_its_words
from medic.diagnosis.logs.lines import SplitLine, split
from medic.diagnosis.logs.matcher import NEEDS_FULL_MATCH, Match
from medic.diagnosis.logs.process import Process
from medic.diagnosis.logs.replicas import pools_of, replica_named
from medic.diagnosis.logs.stack import NO_STACK, Stack
from medic.diagnosis.logs.template_patterns import is_in
from medic.diagnosis.logs.tracebacks import TracebackPart
from medic.model.evidence import LogLine
from medic.model.kinds import Workload
from medic.model.masking import MAX_LENGTH


def read_findings(
    log: Iterable[LogLine],
    catalogue: SignatureCatalogue,
    workload: Workload,
    listener: LineListener,
    ordinary_lines: defaultdict[str | None, int] | None = None,
) -> None:
    """Counts each replica's ordinary lines in `ordinary_lines`, for a listener that needs them."""
    reader = _Reader(catalogue, workload, listener)
    if ordinary_lines is not None:
        reader.ordinary_lines = ordinary_lines
    reader.read(log)


def names_in(text: str, catalogue: SignatureCatalogue, workload: Workload) -> list[str]:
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
        self._prefilter = catalogue.prefilter(workload)
        self._processes: defaultdict[object, Process] = defaultdict(Process)
        self.ordinary_lines: defaultdict[str | None, int] = defaultdict(int)
        self._order = 0

    def read(self, log: Iterable[LogLine]) -> None:
        for entry in log:
            exited_replica = None
            for line in split(entry):
                # Vertex quotes a replica's last lines in the entry that reports its exit.
                if exited_replica:
                    line.replica = exited_replica
                process = self._processes.get((line.replica, line.rank)) or self._new_process(line)
                # Unless a traceback or a message is in progress, this handles nearly all lines.
                result = self._prefilter(line) if process.can_prefilter else NEEDS_FULL_MATCH
                if match := result.match:
                    self._listener.note(match, line)
                elif result.suffices:
                    self.ordinary_lines[line.replica] += 1
                elif finding := self._read_in_full(line, process):
                    if finding.signature.ends_attempt:
                        exited_replica = finding.replica
                    self._listener.add(finding)

    def _new_process(self, line: SplitLine) -> Process:
        if len(self._processes) < MAX_REPLICAS:
            return self._processes[line.replica, line.rank]
        line.replica = None
        return self._processes[None, None]

    def _read_in_full(self, line: SplitLine, process: Process) -> LogFinding | None:
        part = process.traceback.read(line)
        if part is TracebackPart.BODY:
            process.note_frame()
            return None
        if part is TracebackPart.LINK:
            process.linked = True
            return None
        if process.is_harmless and part is TracebackPart.HEADER:
            return None

        raised = process.traceback.stack.closed() if part is TracebackPart.EXCEPTION else None
        ignored = process.in_warning if raised is None else process.is_harmless
        # An exception that Python ignored counts as a warning, and so does the rest of a warning.
        match = self._match(line, raised, ignored and part is not TracebackPart.HEADER)
        finding = self._finding(line, match, raised) if match else None
        if finding is None:
            self.ordinary_lines[line.replica] += 1
        process.follow(line, part, finding)
        if match and match.signature.is_routine:
            self._listener.note(match, line)
            return None
        return finding

    def _match(self, line: SplitLine, raised: Stack | None, ignored: bool) -> Match | None:
        for match in self._catalogue.matches(line, self._workload, raised):
            signature = match.signature
            if signature.is_problem and not signature.in_warnings and (ignored or line.is_warning):
                continue
            if signature.is_hint:
                return by_its_words(match, self._catalogue.matches(line, self._workload, NO_STACK))
            return match
        return None

    def _finding(self, line: SplitLine, match: Match, raised: Stack | None) -> LogFinding:
        self._order += 1
        signature, message = match.signature, line.message
        offset = _shown_from(line.text, len(line.labels_template.text) + match.start)
        text = line.text[offset : offset + CHARS_KEPT]
        opening = line.text[max(0, offset - CHARS_KEPT) : offset] if offset else ""
        replica = replica_named(message) or line.replica
        pools = pools_of(replica, text) if signature.is_problem else set()
        # Keywords would make this call twice as slow.
        finding = LogFinding(
            signature,
            text,
            opening,
            replica,
            line.rank,
            pools,
            self._order,
            self.ordinary_lines[replica],
        )
        if raised:
            finding.raised, finding.stack, finding.frame = True, raised, raised.own_frame
        else:
            finding.frame = script_line(message)
        if signature.transient and (lasting := signature.transient.unless):
            finding.lasts = is_in(lasting, message, line.template)
        return finding


def _shown_from(text: str, match: int) -> int:
    """A long line is shown from a few words before its match."""
    return 0 if match < MAX_LENGTH // 2 else text.find(" ", match - 60, match) + 1 or match
