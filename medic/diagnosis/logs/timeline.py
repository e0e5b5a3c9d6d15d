"""Keeps a log's findings, and drops those that later lines show the program recovered from."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from medic.diagnosis.logs.attempt import TrainingAttempt
from medic.diagnosis.logs.findings import MAX_REPLICAS, LogFinding
from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.losses import NAN_LOSS, Losses
from medic.diagnosis.logs.matcher import Match, step_in
from medic.diagnosis.logs.relations import (
    has_better_figures,
    is_definite,
    is_disproved,
    is_outlived,
    is_replaced,
    reports_other_process,
    was_survived,
)
from medic.diagnosis.logs.replicas import replica_named
from medic.diagnosis.logs.signature import Signature, SignatureRole
from medic.model.diagnosis import Stage
from medic.model.kinds import Workload

_STEPS_KEPT, _LINE_KEPT = 50, 2000
_PROGRESS, _NOISE = SignatureRole.PROGRESS, SignatureRole.NOISE
"""Most lines have one of these roles, and the member of an enum is slow to look up."""

_RAISE = re.compile(r"\braise\b")

_Step = tuple[Match, SplitLine]


@dataclass
class _Replica:
    findings: dict[tuple[str, SignatureRole], LogFinding] = field(default_factory=dict)
    """The first finding for each signature and role."""
    last_step: _Step | None = None
    phase: Stage | None = None


class Timeline:
    def __init__(self, workload: Workload, silenced: Collection[str] = ()) -> None:
        self.ended_well: LogFinding | None = None
        """The line that says that the job succeeded, or was cancelled."""
        self.kept_serving = False
        """Whether a server kept answering requests after its problem began."""
        self.survived: LogFinding | None = None
        """The last cause that the training seemed to recover from."""
        self.last_exception: LogFinding | None = None
        """The last exception of the process that raised first, however the findings are ranked."""
        self.steps_since_exception = 0
        self.last_steps: deque[str] = deque(maxlen=_STEPS_KEPT)
        """The last lines that showed the progress of training, in any attempt."""
        self.is_false_success = False
        """Whether the job succeeded, although the remaining findings spoil its result."""
        self.workload = workload
        self._trains = workload in (Workload.TRAINING, Workload.NOTEBOOK)
        self._reads_losses = self._trains and NAN_LOSS.name not in silenced
        self._attempt = TrainingAttempt()
        self._final: list[LogFinding] | None = None
        """The findings that count, once the whole log has been read."""
        self._order = 0
        self._job = _Replica()
        self._replicas: dict[str | None, _Replica] = {None: self._job}
        self._attempt_end = 0

    def remaining(self) -> Iterator[LogFinding]:
        if self._final is not None:
            return iter(self._final)
        return (each for replica in self._replicas.values() for each in replica.findings.values())

    def add(self, finding: LogFinding) -> None:
        signature, self._order = finding.signature, finding.order
        replica = self._replica_after(signature, finding.replica)
        match signature.role:
            case _ if signature.is_problem:
                self._add_problem(finding, replica)
            case SignatureRole.RESTART:
                self._start_attempt(after=finding.order)
            case SignatureRole.RUNNING:
                self._start_attempt(after=self._attempt_end)
            case SignatureRole.SUCCEEDED | SignatureRole.CANCELLED:
                self.ended_well = finding

    def note(self, match: Match, line: SplitLine) -> None:
        signature = match.signature
        replica = self._replica_after(signature, replica_named(line.message) or line.replica)
        role, attempt = signature.role, self._attempt
        if self._reads_losses and (role is _PROGRESS or signature.shows_loss):
            attempt.losses.read(line, self._order)
        if role is _PROGRESS:
            attempt.steps += 1
            earlier, replica.last_step = replica.last_step, (match, line)
            if (stage := signature.stage) is None:
                self.last_steps.append(line.message[:_LINE_KEPT])
            # Reading a bar's count is slow, and matters only once there is a problem.
            has_findings = replica.findings or self._job.findings or attempt.memory.is_open
            if has_findings or replica.phase is not stage:
                self._progress(match, line, earlier, replica)
        elif role is not _NOISE:
            self._note_event(signature, line, replica)

    def _note_event(self, signature: Signature, line: SplitLine, replica: _Replica) -> None:
        match signature.role:
            case SignatureRole.PHASE:
                replica.phase = signature.stage
            case SignatureRole.RECOVERY:
                self._recover(replica)
                self._attempt.memory.forget()
            case SignatureRole.CAUGHT:
                self._recover(replica)
                self._attempt.memory.said(line, self._order)
            case SignatureRole.FINISHED:
                self._recover(replica)
                self._attempt.finish()
            case SignatureRole.STOPS_RANKS:
                self._attempt.stopping_ranks.add(line.replica)
            case SignatureRole.SERVED:
                self.kept_serving |= bool(replica.findings)

    def close(self, *, failed: bool, succeeded: bool) -> None:
        """Judges what only the end of the log can show. The API says how the job ended."""
        if not self._trains:
            return
        found, steps = sorted(self.remaining(), key=lambda each: each.order), self.last_steps
        ending, nan = self.ended_well, self._attempt.losses.finding
        if ending and ending.role is SignatureRole.SUCCEEDED and not failed:
            if nan and nan.order >= ending.order:
                self.ended_well = None  # That was the success of something else, such as a query.
            elif self.workload is Workload.TRAINING:
                succeeded, found = True, [each for each in found if each.order < ending.order]
        if not succeeded:
            self._final = self._attempt.problems(found, steps, failed=failed)
            return
        self._final = self._attempt.spoiling(found, steps)
        self.last_exception = self.survived = None
        if self._final:
            self.is_false_success, self.ended_well = True, None

    def _recover(self, replica: _Replica) -> None:
        self._drop_survived(
            lambda old: not (old.signature.ends_attempt or old.signature.is_sigterm), [replica]
        )
        self.last_exception = None

    def _replica_after(self, signature: Signature, name: str | None) -> _Replica:
        """Returns the named replica, after dropping the findings that the signature disproves."""
        if (replica := self._replicas.get(name)) is None:
            has_room = len(self._replicas) <= MAX_REPLICAS
            replica = self._replicas.setdefault(name, _Replica()) if has_room else self._job
        if signature.clears:
            self._drop(lambda old: is_disproved(old, by=signature), self._with_job(replica))
            if NAN_LOSS.name in signature.clears:
                self._attempt.losses = Losses()
            last = self.last_exception
            if last and not signature.is_problem and is_disproved(last, by=signature):
                self.last_exception = None
        return replica

    def _add_problem(self, finding: LogFinding, replica: _Replica) -> None:
        signature = finding.signature
        finding.phase = replica.phase or self._job.phase
        if signature.shows_loss and self._trains:
            self._attempt.losses.add(finding)
            if signature.role is SignatureRole.FOLLOW_ON and not finding.raised:
                return
        if signature.is_sigterm and not self._attempt.takes_sigterm(finding):
            return
        if finding.raised and self._is_last_exception(finding):
            self.last_exception, self.steps_since_exception = finding, 0
        if signature.ends_attempt:
            self._attempt_end = finding.order
        # Programs report the success of their own jobs, such as queries, in Vertex AI's words.
        succeeded = self.ended_well and self.ended_well.role is SignatureRole.SUCCEEDED
        if succeeded and (finding.raised or signature.ends_attempt):
            self.ended_well = None
        if signature.excused_by and any(
            old.signature.is_among(signature.excused_by)
            for each in self._with_job(replica)
            for old in each.findings.values()
        ):
            return
        if inner := finding.continues:
            if finding.is_vague and inner.role in (SignatureRole.SYMPTOM, SignatureRole.FOLLOW_ON):
                return  # The exception only wraps the earlier one.
            if is_replaced(inner, to=finding):
                self._explain(inner, finding, replica)
        if finding.role in (SignatureRole.CAUSE, SignatureRole.EXCEPTION):
            self._supersede(finding, replica)
        first = replica.findings.setdefault((signature.name, finding.role), finding)
        if first is not finding:
            first.count += 1
            first.lasts |= finding.lasts
            first.steps_since = 0
            first.pools |= finding.pools
            # The first traceback of a chain may be all inside a library.
            is_placeable = signature.name == "traceback" and not first.frame
            if is_placeable or has_better_figures(finding, than=first):
                finding.order, finding.pools, finding.count = first.order, first.pools, first.count
                replica.findings[signature.name, finding.role] = finding

    @property
    def fatal_exception(self) -> LogFinding | None:
        """The last exception, unless training went on. A failing program may log one more step."""
        return self.last_exception if self.steps_since_exception <= 1 else None

    def _is_last_exception(self, finding: LogFinding) -> bool:
        if (earlier := self.fatal_exception) is None:
            return True
        if reports_other_process(finding):
            return False
        is_same_process = (finding.replica, finding.rank) == (earlier.replica, earlier.rank)
        return is_same_process or reports_other_process(earlier)

    def _explain(self, vague: LogFinding, finding: LogFinding, replica: _Replica) -> None:
        """Replaces a vague exception with the rest of its message, or with the one it led to."""
        # An error in an `except` block that was not raised on purpose is a bug of its own.
        is_raised_again = finding.stack.depth or _RAISE.search(finding.stack.source)
        frames = (vague.frame, finding.frame) if is_raised_again else (finding.frame, vague.frame)
        finding.frame = next(filter(None, frames), None)
        if finding.raised:
            finding.wraps = vague.wraps or vague
            own_frame = finding.stack.own_frame or vague.stack.own_frame
            finding.stack = finding.stack._replace(own_frame=own_frame)
        else:
            finding.stack = vague.stack
        self._drop(lambda old: old.order == vague.order, [replica])

    def _supersede(self, finding: LogFinding, replica: _Replica) -> None:
        """Drops the findings that a new failure explains, and those that its replica survived."""
        if self.workload is Workload.ENDPOINT:
            return
        if is_definite(finding):
            self._drop(lambda old: old.is_vague, [replica])
        self._drop_survived(lambda old: was_survived(old, until=finding), [replica])

    def _progress(
        self, match: Match, line: SplitLine, earlier: _Step | None, replica: _Replica
    ) -> None:
        step = step_in(match, line)
        if step is not None and earlier and step == step_in(*earlier):
            return
        replica.phase = match.signature.stage
        self.steps_since_exception += 1
        rank, affected = line.rank, self._with_job(replica)
        for each in affected:
            for old in each.findings.values():
                if rank is None or old.rank in (None, rank):
                    old.steps_since += 1
                    old.redrawn = step is not None
        self._drop_survived(is_outlived, affected)
        self._attempt.memory.step(line, is_counted_bar=step is not None)

    def _start_attempt(self, *, after: int) -> None:
        self._drop(lambda old: old.order <= after, list(self._replicas.values()))
        self.ended_well = self.survived = None
        if after > self._attempt.after:
            self._attempt = TrainingAttempt(after)
        if self.last_exception and self.last_exception.order <= after:
            self.last_exception = None

    def _drop_survived(
        self, is_over: Callable[[LogFinding], bool], replicas: list[_Replica]
    ) -> None:
        dropped = self._drop(is_over, replicas)
        self._attempt.memory.outlived(dropped)
        for old in dropped:
            if old.role in (SignatureRole.CAUSE, SignatureRole.EXCEPTION):
                self.survived = old

    def _drop(
        self, is_over: Callable[[LogFinding], bool], replicas: list[_Replica]
    ) -> list[LogFinding]:
        return [
            replica.findings.pop(key)
            for replica in replicas
            for key, old in list(replica.findings.items())
            if is_over(old)
        ]

    def _with_job(self, replica: _Replica) -> list[_Replica]:
        """Returns the replica, and the entry that holds the findings about the whole job."""
        return [replica] if replica is self._job else [replica, self._job]
