"""The base class of the code that checks, sends and verifies one kind of change."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from medic.cloud.calls import Operation
from medic.engine.approve.active_changes import record_active, record_late
from medic.engine.changes.late_effects import found_in_place, was_in_place
from medic.engine.changes.steps import Checked, Step
from medic.engine.changes.verdicts import worked
from medic.engine.context import Context
from medic.model.active_change import ActiveChange
from medic.model.attempt import Attempt, LateCall
from medic.model.base import Json
from medic.model.changes import Change
from medic.model.incident import Incident
from medic.model.plan import Plan, Reversal

ACTIONS: dict[type[Change], type["Action"]] = {}


@dataclass
class Action(ABC):
    """A change takes one or more steps. The resource itself shows whether each step is done.

    A subclass names its kind of change with `sends=`, and needs only `steps` and `status_text`. A
    new instance is made each time that a step is checked. It reads the resource once, and again
    after it has read metrics.
    """

    ctx: Context
    incident: Incident
    plan: Plan
    change: Change

    repairs_between_steps: ClassVar[bool] = False
    """Whether `repair` is called while a change is still being sent, and not only afterwards."""

    def __init_subclass__(cls, sends: type[Change] | None = None) -> None:
        if sends:
            ACTIONS[sends] = cls

    # Before the change.

    def check(self) -> Checked:
        """Reads the resource again, and raises `StaleError` if the plan no longer fits it."""
        self.require_unchanged()
        self.require_preconditions()
        self.require_unchanged()  # The resource may have changed while the metrics were read.
        return Checked(self.labels)

    def require_preconditions(self) -> None:  # noqa: B027
        """Runs the part of `check` that reads metrics. It must then drop the cached resource."""

    def require_unchanged(self) -> None:  # noqa: B027
        """Runs the part of `check` that needs no metrics. It also runs just before the call."""

    def reason_to_wait(self) -> str:
        """Returns why the change would do harm right now, or "". It stays approved meanwhile."""
        return ""

    @property
    def labels(self) -> dict[str, str]:
        """The resource's labels, as last read. A job's labels cannot be changed."""
        return self.incident.labels

    @property
    def etag(self) -> str:
        return ""

    # During the change.

    @property
    @abstractmethod
    def steps(self) -> Sequence[Step]: ...

    @property
    def rollback_steps(self) -> Sequence[Step]:
        """The steps that roll back a failure at any step. Those not needed show as done."""
        return ()

    @property
    def fallback_plans(self) -> tuple[Plan, ...]:
        """The plans to offer when a step has failed and no rollback is possible."""
        return ()

    @property
    @abstractmethod
    def status_text(self) -> str:
        """A description of the resource's current state, for the person who has to take over."""

    @property
    def model_to_restore(self) -> Json | None:
        """The model to deploy again if the next call leaves its endpoint with no model."""
        return None

    def end_if_unusable(self, incident: Incident) -> Incident | None:
        """Ends the incident with an alarm, if the steps so far have left the resource unusable."""
        return None

    def operation(self, name: str) -> Operation:
        return self.ctx.vertex.operation(name)

    # After the change.

    def verify(self) -> Incident:
        """The step of a `verifying` incident. A change that was sent is not yet a fix."""
        if ended := self.end_if_unusable(self.incident):
            return ended
        if (ready_at := self.incident.attempt.ready_at) is None:
            # The last step was seen to be done before the incident got here.
            return self.in_place("The change is in place.")
        if self.plan.reversal is Reversal.UNDO:
            return worked(self.ctx, self.incident, self.status_text)
        return self.judge(ready_at)

    def judge(self, ready_at: datetime) -> Incident:
        """Finds out whether the change fixed the problem. Missing data shows nothing either way."""
        return worked(self.ctx, self.incident, self.status_text)

    def in_place(self, note: str) -> Incident:
        """Records that the change has taken effect, and gives it an Undo if it can be undone."""
        ctx, now = self.ctx, self.ctx.clock()
        ready = self.incident.with_attempt(ready_at=now)
        incident, records = record_active(ctx, ready, self.as_active)
        also = records if self.plan.undo else []
        return ctx.ledger.record(incident.but(note=note, due_at=now), "ready", *also)

    def as_active(self, incident: Incident, default: ActiveChange) -> ActiveChange | None:
        """Returns what to keep tracking of the incident's last attempt, if anything."""
        return None if self.plan.reversal else default

    # After a late call: see `apply.late_calls`.

    def report_overwrite(self, call: LateCall) -> Incident | None:
        """Reports that the call may have overwritten somebody's change, if it may have."""
        return None

    def repair(self, attempt: Attempt, call: LateCall) -> Incident | None:
        """Repairs or reports what the call did. By default, a change that was made gets an Undo."""
        is_new = not was_in_place(self.incident, self.change) and self.steps[-1].find()
        return self.add_undo(attempt) if is_new else None

    def add_undo(self, attempt: Attempt) -> Incident:
        note = f"Attempt {attempt.number} has taken effect after all. {self.status_text}"
        recorded = record_late(self.ctx, self.incident, attempt, self.change, self.as_active)
        return found_in_place(self.ctx, *recorded, note)
