"""The patrol's settings, and what it stores."""

from datetime import timedelta
from enum import StrEnum

from pydantic import AwareDatetime, Field

from medic.model.base import Model
from medic.model.diagnosis import Diagnosis
from medic.model.record import Indexed, Record
from medic.model.section import Section
from medic.model.signal import Kind, Resource
from medic.model.survey import Running


class PatrolSettings(Section):
    every_minutes: int = Field(default=10, ge=5, le=24 * 60)
    metrics: bool = True
    """Whether it reads metrics. Without them it still finds failed jobs, and what is running."""
    findings_per_day: int = Field(default=10, ge=0, le=50)
    """The most incidents that it opens in a project in 24 hours, for what is only advice."""
    quiet_days: float = Field(default=7, ge=0, le=365)
    """How long a finding that was dismissed, or left unanswered, is not raised again."""

    @property
    def every(self) -> timedelta:
        return timedelta(minutes=self.every_minutes)


class CheckType(StrEnum):
    FAILURES = "failures"
    RECENT = "recent"
    LONG = "long"


class PatrolTask(Model):
    """One look at one kind of resource in one region, and how far it has got."""

    region: str
    look: CheckType
    kind: Kind
    at: AwareDatetime
    """When its round began."""
    since: AwareDatetime
    """Up to when the same stage had seen everything before."""
    token: str = ""
    """Of the page to go on from."""
    tries: int = 0
    """How often it has been taken up since it last got any further."""
    is_restarted: bool = False
    opened: int = 0
    """How many incidents it has opened."""
    running: tuple[Running, ...] = ()
    gaps: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.region} {self.look} {self.kind}"

    @property
    def subject(self) -> str:
        return f"{'failed ' * (self.look is CheckType.FAILURES)}{self.kind.noun}s"


class QueuedAdvice(Model):
    """Advice that waits for its turn to become an incident."""

    stage: str
    resource: Resource
    name: str
    diagnosis: Diagnosis
    usd_per_hour: float
    """What is at stake, by which turns are given. Zero where there is no price."""


class Patrol(Record):
    """The rounds of one project, in search of trouble that sends no event."""

    kind = "patrol"
    version = 2

    project: str
    seen_to: AwareDatetime
    """When the latest round began."""
    due_at: AwareDatetime | None
    began_at: AwareDatetime | None = None
    todo: tuple[PatrolTask, ...] = ()
    behind: dict[str, AwareDatetime] = Field(default_factory=dict)
    """The lists of failures that have been seen less far than `seen_to`, by their stage's key."""
    long_due: dict[str, AwareDatetime] = Field(default_factory=dict)
    """When each long look is next due. One that is not here is due now."""
    waiting: tuple[QueuedAdvice, ...] = ()
    raised: tuple[AwareDatetime, ...] = ()
    """When each finding that counts against `findings_per_day` was raised."""

    def indexed(self) -> Indexed:
        return {"due_at": self.due_at}
