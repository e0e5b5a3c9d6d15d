"""Stopping, starting and resizing a Workbench instance."""

from collections.abc import Sequence
from dataclasses import dataclass

from medic.cloud.calls import Operation
from medic.diagnosis.notebooks import health
from medic.engine.changes.action import (
    Checked,
    ExternalChangeError,
    Procedure,
    Send,
    StaleError,
    Step,
    done_if,
    started,
)
from medic.engine.changes.preconditions import require_cause
from medic.engine.context import SKEW
from medic.engine.gather.metrics import measure, metric_queries_for
from medic.engine.once import forget, read_once
from medic.errors import PermanentError
from medic.model.base import Json, instant
from medic.model.changes import ResizeNotebook, StartNotebook, StopNotebook
from medic.model.incident import State
from medic.workloads.notebooks import machine_type

ACTIVE, STOPPED = "ACTIVE", "STOPPED"


@dataclass
class _NotebookAction(Procedure):
    change: ResizeNotebook | StartNotebook | StopNotebook

    @read_once
    def instance(self) -> Json:
        return self.ctx.notebooks.instance(self.change.instance)

    @property
    def state(self) -> str:
        return str(self.instance.get("state", "in no known state"))

    @property
    def status_text(self) -> str:
        return f"The notebook is {self.state.lower()}, on {machine_type(self.instance)}."

    def check(self) -> Checked:
        self.require_unchanged()
        self.require_preconditions()
        self.require_unchanged()
        return Checked(self.labels)

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.instance.get("labels", {}))

    def require_preconditions(self) -> None:
        """The part of `check` that reads metrics. It ends with `read_again`."""

    def read_again(self) -> None:
        """Metrics take seconds to read, and no call on a notebook takes an etag."""
        forget(self, "instance")

    def operation(self, name: str) -> Operation:
        return self.ctx.notebooks.operation(name)

    @property
    def _stopping(self) -> Step:
        def prepare() -> Send | None:
            move, updated = self.incident.attempt.move, self.instance.get("updateTime")
            if self.state != ACTIVE:
                return None
            if move and move.sent_at and updated and instant(updated) >= move.sent_at:
                raise ExternalChangeError("started or changed the notebook since the stop was sent")
            return started(self.ctx.notebooks.stop, self.change.instance)

        return Step(
            "stop",
            "Stopping the notebook",
            lambda: done_if(self.state == STOPPED),
            prepare,
            is_under_way=lambda: self.state == "STOPPING",
            is_followed_if_late=True,
            # Nothing on a stopped notebook shows whether its user or a late call has stopped it.
            waits_for_silent_worker=True,
        )

    def _starting(self, name: str = "start") -> Step:
        start = started(self.ctx.notebooks.start, self.change.instance)
        return Step(
            name,
            "Starting the notebook",
            lambda: done_if(self.state == ACTIVE),
            lambda: start if self.state == STOPPED else None,
            is_under_way=lambda: self.state not in (ACTIVE, STOPPED),
        )


@dataclass
class StopNotebookAction(_NotebookAction):
    change: StopNotebook

    def require_unchanged(self) -> None:
        if self.state not in (ACTIVE, "STOPPING"):
            raise ExternalChangeError("stopped the notebook, or it has shut itself down")

    def require_preconditions(self) -> None:
        require_cause(self.ctx, self.incident, self.instance)
        self.read_again()

    @property
    def steps(self) -> Sequence[Step]:
        return [self._stopping]


@dataclass
class StartNotebookAction(_NotebookAction):
    change: StartNotebook

    def require_unchanged(self) -> None:
        if self.state != STOPPED:
            raise ExternalChangeError("started the notebook")

    @property
    def steps(self) -> Sequence[Step]:
        return [self._starting()]


@dataclass
class ResizeNotebookAction(_NotebookAction):
    change: ResizeNotebook

    def require_unchanged(self) -> None:
        self._require(self.change.before)

    def require_preconditions(self) -> None:
        if self.plan.reversal is None and self.state == ACTIVE:
            # Memory that ran out once leaves no trace, so it takes good health to withdraw this.
            resource = self.incident.resource
            evidence = measure(
                self.ctx, resource, self.instance, metric_queries_for(self.ctx, resource, None)
            )
            is_well, words = health(evidence, self.incident.signal.at or self.incident.opened_at)
            if is_well:
                raise StaleError(State.RECOVERED, f"It is at work with no shortage. {words}")
            self.read_again()

    @property
    def steps(self) -> Sequence[Step]:
        change = self.change
        resizing = self._setting("resize", change.before, change.after)
        return [self._stopping, resizing, *self._restarting("start")]

    @property
    def rollback_steps(self) -> Sequence[Step]:
        change = self.change
        return [self._setting("restore", change.after, change.before), *self._restarting("restart")]

    def _restarting(self, name: str) -> Sequence[Step]:
        """One that was found stopped is left so."""
        return [] if "stop" in self.incident.attempt.skipped else [self._starting(name)]

    def _setting(self, name: str, old: str, new: str) -> Step:
        def prepare() -> Send | None:
            self._require(old)
            if self.state == ACTIVE:  # Somebody is at work in it, and it is not stopped twice.
                raise ExternalChangeError("started the notebook")
            send = started(self.ctx.notebooks.set_machine, self.change.instance, new)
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

        doing = f"Setting its machine to {new}"
        return Step(
            name,
            doing,
            lambda: done_if(machine_type(self.instance) == new),
            prepare,
            overwrote=overwrote,
        )

    def _require(self, machine: str) -> None:
        if (found := machine_type(self.instance)) != machine:
            raise ExternalChangeError(f"moved the notebook to {found}")
