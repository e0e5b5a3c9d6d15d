"""The patrol's settings, and its stored records."""

from datetime import timedelta
from enum import StrEnum

from pydantic import AwareDatetime, Field

from medic.model.base import Model, is_empty
from medic.model.diagnosis import Diagnosis
from medic.model.kinds import Kind
from medic.model.record import Indexed, Record
from medic.model.section import Section
from medic.model.signal import Resource
from medic.model.survey import Running

CALLS_A_MINUTE = 50
"""The most lists that the patrol asks for in one region. The project's quota there is 600."""


class PatrolSettings(Section):
    every_minutes: int = Field(default=10, ge=5, le=24 * 60)
    metrics: bool = True
    """Whether the patrol reads metrics. Without them it still lists failed jobs and what runs."""
    findings_per_day: int = Field(default=10, ge=0, le=50)
    """The most incidents that the patrol opens in a project in 24 hours for non-urgent findings."""
    quiet_days: float = Field(default=7, ge=0, le=365)
    """How long the patrol waits before it repeats a finding that was dismissed or not answered."""

    @property
    def every(self) -> timedelta:
        return timedelta(minutes=self.every_minutes)


class CheckType(StrEnum):
    FAILURES = "failures"
    RECENT = "recent"
    LONG = "long"


class UnfinishedJobs(Model):
    """The unfinished jobs of one kind in one region. An hour is counted from the Unix epoch."""

    at: AwareDatetime
    """When the round that counted them began."""
    by_hour: dict[int, int]
    """How many of them were created in each hour."""
    changed: tuple[int, ...] = ()
    """The hours whose count had changed since the round before."""


class RecentCalls(Model):
    at: AwareDatetime
    """When the latest run that made any of them began."""
    count: int


class PatrolTask(Model):
    """One check of one kind of resource in one region, and its progress."""

    region: str
    look: CheckType
    kind: Kind
    at: AwareDatetime
    """When the task's round began."""
    since: AwareDatetime
    """The time up to which earlier rounds of this task had seen everything."""
    token: str = ""
    tries: int = 0
    """How many times the task has been started since it last made progress."""
    is_restarted: bool = False
    opened: int = 0
    running: tuple[Running, ...] = ()
    gaps: tuple[str, ...] = ()
    unfinished: UnfinishedJobs | None = Field(default=None, exclude_if=is_empty)
    hours_left: tuple[tuple[int, int], ...] = Field(default=(), exclude_if=is_empty)
    """The start and end of each time in which a job that may have failed was created."""

    @property
    def is_done(self) -> bool:
        """Whether a check that has yielded this task has no more to read."""
        return not (self.token or self.hours_left)

    @property
    def key(self) -> str:
        return f"{self.region} {self.look} {self.kind}"

    @property
    def subject(self) -> str:
        return f"{'failed ' * (self.look is CheckType.FAILURES)}{self.kind.noun}s"


class QueuedAdvice(Model):
    """A non-urgent finding that waits in the backlog to become an incident."""

    stage: str
    resource: Resource
    name: str
    diagnosis: Diagnosis
    usd_per_hour: float
    """The money at stake, by which the backlog is ordered. It is zero if the price is unknown."""


class Patrol(Record):
    """The state of one project's patrol, which searches for problems that send no event."""

    kind = "patrol"
    version = 6

    project: str
    seen_to: AwareDatetime
    """When the latest round began."""
    due_at: AwareDatetime | None
    began_at: AwareDatetime | None = None
    todo: tuple[PatrolTask, ...] = ()
    behind: dict[str, AwareDatetime] = Field(default_factory=dict)
    """The time reached by each failure check that is behind `seen_to`, by task key."""
    long_due: dict[str, AwareDatetime] = Field(default_factory=dict)
    """When each long check is next due, by task key. A check that is missing is due now."""
    waiting: tuple[QueuedAdvice, ...] = ()
    raised: tuple[AwareDatetime, ...] = ()
    """When each finding that counts against `findings_per_day` was opened."""
    unfinished: dict[str, UnfinishedJobs] = Field(default_factory=dict, exclude_if=is_empty)
    """What each failure check counted when it was last complete, by task key."""
    calls: dict[str, RecentCalls] = Field(default_factory=dict, exclude_if=is_empty)
    """The calls that count against `CALLS_A_MINUTE`, by region."""

    def indexed(self) -> Indexed:
        return {"due_at": self.due_at}
