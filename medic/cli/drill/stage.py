"""The context that the check of each stage receives."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from medic.cli.doctor.checks import CheckResult
from medic.cli.doctor.commands import ShellCommand
from medic.cli.drill.drill_run import DrillRun
from medic.cli.drill.explaining import Explainer
from medic.cli.drill.waiting import POLL, wait_for
from medic.errors import TemporaryError
from medic.model.incident import Incident
from medic.model.signal import Resource

T = TypeVar("T")


class LaterStageFailedError(Exception):
    """A stage cannot be checked, because the later stage that would show its result has failed."""

    def __init__(self, stage: str, result: CheckResult) -> None:
        super().__init__(result.message)
        self.stage, self.result = stage, result


@dataclass(frozen=True)
class DrillStage:
    drill: DrillRun
    explainer: Explainer
    tell: Callable[..., None]
    """Prints a sentence for the person at the terminal, and any commands that go with it."""
    click_limit: timedelta

    @property
    def job(self) -> Resource:
        assert self.drill.submitted, "the first link submits it"
        return self.drill.submitted

    @property
    def incident(self) -> Incident:
        """Reads the job's incident from the store."""
        if incident := self.drill.incident_of(self.job):
            return incident
        raise TemporaryError(f"The store has no incident for job {self.job.id}.")

    def wait(
        self, limit: timedelta, check: Callable[[], T | None], every: timedelta = POLL
    ) -> T | None:
        return wait_for(self.drill.store_ctx.clock, limit, check, every)

    def incident_when(self, limit: timedelta, is_ready: Callable[[Incident], object]) -> Incident:
        """Waits until the incident is ready or the time is up, and returns it in either case."""
        ready = self.wait(limit, lambda: each if is_ready(each := self.incident) else None)
        return ready or self.incident

    def medic(self, *words: str) -> ShellCommand:
        return ShellCommand(("medic", *words, *self.drill.install.options))
