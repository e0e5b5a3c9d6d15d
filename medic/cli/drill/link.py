"""What the check of each link has to work with."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from medic.cli.doctor.checks import CheckResult
from medic.cli.doctor.commands import ShellCommand
from medic.cli.drill.explaining import Explainer
from medic.cli.drill.trial import DrillRun
from medic.cli.drill.waiting import POLL, wait_for
from medic.errors import TemporaryError
from medic.model.incident import Incident
from medic.model.signal import Resource

T = TypeVar("T")


class BrokenEarlyError(Exception):
    """A link cannot be seen to hold, because a later one, through which it is seen, is broken."""

    def __init__(self, link: str, result: CheckResult) -> None:
        super().__init__(result.message)
        self.link, self.result = link, result


@dataclass(frozen=True)
class DrillStage:
    trial: DrillRun
    explainer: Explainer
    tell: Callable[..., None]
    """Takes a sentence for the person at the terminal, and any commands that go with it."""
    click_limit: timedelta

    @property
    def job(self) -> Resource:
        assert self.trial.submitted, "the first link submits it"
        return self.trial.submitted

    @property
    def incident(self) -> Incident:
        """As it is now."""
        if incident := self.trial.incident_of(self.job):
            return incident
        raise TemporaryError(f"The store has no incident for job {self.job.id}.")

    def wait(
        self, limit: timedelta, look: Callable[[], T | None], every: timedelta = POLL
    ) -> T | None:
        return wait_for(self.trial.store_ctx.clock, limit, look, every)

    def incident_when(self, limit: timedelta, is_ready: Callable[[Incident], object]) -> Incident:
        """The incident as soon as it is ready, or else as it is when the time is up."""
        ready = self.wait(limit, lambda: each if is_ready(each := self.incident) else None)
        return ready or self.incident

    def medic(self, *words: str) -> ShellCommand:
        return ShellCommand(("medic", *words, *self.trial.install.options))
