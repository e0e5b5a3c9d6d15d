"""Moves a Workbench instance to another machine type."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from medic.diagnosis.notebooks import health
from medic.diagnosis.notebooks.usage import CPU, MEMORY
from medic.engine.changes.late_effects import report_late, resume_at_step
from medic.engine.changes.notebooks.power import ACTIVE, STARTED, STOPPED, NotebookAction
from medic.engine.changes.steps import (
    ExternalChangeError,
    Receipt,
    Send,
    StaleError,
    Step,
    done_if,
    operation_call,
)
from medic.engine.changes.verdicts import changed_by_others, diagnose_again, inconclusive, worked
from medic.engine.context import LONGEST_POLL, SKEW
from medic.engine.gather.metrics import measure
from medic.errors import PermanentError
from medic.model.attempt import Attempt, LateCall, Outcome
from medic.model.base import instant
from medic.model.changes.notebooks import ResizeNotebook
from medic.model.evidence import Evidence
from medic.model.incident import Incident, State
from medic.workloads.notebooks import machine_type

WORK_WITHIN = timedelta(hours=4)
STOPPED_WITHIN = timedelta(minutes=1)
_MAYBE_LATE_STOP = "If you did not stop it, a delayed call from the bot did: start it again."
_LATE_STOP = "A delayed call from the bot has stopped the notebook."


@dataclass
class ResizeNotebookAction(NotebookAction, sends=ResizeNotebook):
    change: ResizeNotebook

    repairs_between_steps = True

    def require_unchanged(self) -> None:
        self._require(self.change.before)

    def require_preconditions(self) -> None:
        if self.plan.reversal is None and self.state == ACTIVE:
            # Running out of RAM once leaves no trace in the metrics. So the resize is dropped only
            # if they show that the notebook is working with no shortage.
            evidence = self._measure()
            is_well, words = health(evidence, self.incident.signal.at or self.incident.opened_at)
            if is_well:
                why = f"The notebook is in use, and is not short of anything. {words}"
                raise StaleError(State.RECOVERED, why)
            self.read_again()

    @property
    def steps(self) -> Sequence[Step]:
        resize = self._set_machine_step("resize", self.change.before, self.change.after)
        return [self._stop_step, resize, *self._restart_steps("start")]

    @property
    def rollback_steps(self) -> Sequence[Step]:
        restore = self._set_machine_step("restore", self.change.after, self.change.before)
        return [restore, *self._restart_steps("restart")]

    def _restart_steps(self, name: str) -> Sequence[Step]:
        """Returns the step that starts the notebook, unless the bot found it stopped."""
        return [] if "stop" in self.incident.attempt.skipped else [self._start_step(name)]

    def _set_machine_step(self, name: str, old: str, new: str) -> Step:
        def prepare() -> Send | None:
            self._require(old)
            if self.state == ACTIVE:
                # Somebody is working in the notebook, and the bot does not stop it a second time.
                raise ExternalChangeError(STARTED)
            send = operation_call(self.ctx.notebooks.set_machine, self.change.instance, new)
            return send if self.state == STOPPED else None

        def overwrote() -> str:
            move = self.incident.attempt.move
            assert move, "a step is under way"
            try:
                updates = self.ctx.notebooks.updates(self.change.instance, move.since - SKEW)
            except PermanentError:
                return ""
            theirs = " and ".join(sorted(set(map(machine_type, updates)) - {old, new}))
            return theirs and (
                f"Somebody had just set the machine to {theirs}, and the bot's call overwrote that "
                f"with {new}. If they need it, they must set it again."
            )

        def find() -> Receipt | None:
            return done_if(machine_type(self.instance) == new)

        return Step(name, f"Setting its machine to {new}", find, prepare, overwrote=overwrote)

    def _measure(self) -> Evidence:
        return measure(self.ctx, self.incident.resource, self.instance, only=(CPU, MEMORY))

    def _require(self, machine: str) -> None:
        if (found := machine_type(self.instance)) != machine:
            raise ExternalChangeError(f"The notebook has been moved to {found}.")

    def judge(self, ready_at: datetime) -> Incident:
        """A notebook is idle after its restart, so the bot waits for real work in it."""
        ctx, incident = self.ctx, self.incident
        if machine_type(self.instance) != self.change.after:
            return changed_by_others(ctx, incident)
        if incident.attempt.is_disproved_by(incident.signal):
            return diagnose_again(ctx, incident, Outcome.FAILED, "It has run out of memory again.")
        is_well, words = health(self._measure(), ready_at)
        if is_well is False:
            return diagnose_again(ctx, incident, Outcome.FAILED, words)
        if is_well:
            return worked(ctx, incident, words)
        if ctx.clock() - ready_at >= WORK_WITHIN:
            return inconclusive(ctx, incident, words)
        return ctx.ledger.postpone(incident, LONGEST_POLL)

    def repair(self, attempt: Attempt, call: LateCall) -> Incident | None:
        """Starts a notebook that a late call has stopped, and continues a resize that is wanted."""
        ctx, incident = self.ctx, self.incident
        last, updated = incident.attempt, self.instance.get("updateTime")
        ended = self.operation(call.operation).ended if call.operation else None
        # If only the response was late, the notebook has been started and stopped again since.
        is_other_stop = ended and updated and instant(updated) > ended + STOPPED_WITHIN
        is_applying = incident.state is State.APPLYING
        # Every step except the last expects the notebook to be stopped.
        is_expected = is_applying and last.move and last.move.step not in ("start", "restart")
        if self.state != STOPPED or is_other_stop or is_expected:
            return None
        if ended is None:
            # Nothing shows who stopped the notebook, and its user may have stopped it on purpose.
            if is_applying:
                return None
            note = f"{self.status_text} {_MAYBE_LATE_STOP}"
            noted = incident.with_attempt(result=f"{last.result} {note}".strip()).but(note=note)
            return report_late(ctx, noted, note)
        is_wanted = last.outcome in (None, Outcome.WORKED) or incident.state is State.UNCONFIRMED
        machines = (getattr(last.plan.change, side, None) for side in ("before", "after"))
        note = f"{_LATE_STOP} The bot starts it again."
        if is_wanted and not last.setback and machine_type(self.instance) in machines:
            return resume_at_step(ctx, incident, "resize", "", note)
        return resume_at_step(ctx, incident, "restart", _LATE_STOP, note)
