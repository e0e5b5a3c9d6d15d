"""A scan as data. Its JSON is public, and whatever text came from a user has been masked."""

from typing import Literal

from pydantic import AwareDatetime, SerializerFunctionWrapHandler, field_serializer

from medic.model.base import Json, Model
from medic.model.diagnosis import Cause, Confidence
from medic.model.plan import Difference
from medic.model.signal import Kind
from medic.reports.report import ReportEstimate, WasteRow

Ruling = Literal["automatic", "approval", "watch", "over_limit"]
LogState = Literal["read", "expired", "empty", "unread"]


class Fix(Model):
    playbook: str
    summary: str
    diff: tuple[Difference, ...]
    cost: str
    usd_per_hour_before: float | None
    usd_per_hour_after: float | None
    verdict: Ruling
    reasons: tuple[str, ...]
    """Why it is less than automatic, beside its playbook's mode."""


class Trouble(Model):
    resource: str
    kind: Kind
    region: str
    name: str
    cause: Cause
    confidence: Confidence
    evidence: tuple[str, ...]
    advice: tuple[str, ...]
    gaps: tuple[str, ...]
    fixes: tuple[Fix, ...]
    """Best first."""
    why_no_fix: str | None


class Failure(Trouble):
    state: str
    ended_at: AwareDatetime
    log: LogState
    hours: float
    usd: float | None
    children: int = 0
    """The failed jobs that were part of it."""
    rerun_of: str | None
    """The incident for which the bot made it, by its labels."""

    @property
    def is_past_telling(self) -> bool:
        return self.cause is Cause.UNKNOWN and self.log == "expired"


class Saving(WasteRow):
    cause: Cause | None = None
    """Of the finding that it prices. None for what is only advice."""
    fix: Fix | None = None


class Loss(ReportEstimate):
    hours: float
    unpriced_hours: float


class ScanCauseRow(Model):
    cause: Cause
    log_expired: bool
    """Those that are `unknown` for want of a log have a row of their own."""
    lost: Loss
    verdicts: dict[Ruling | Literal["no_fix"], int]
    """By the best fix of each."""


class Scan(Model):
    project: str
    regions: tuple[str, ...]
    since: AwareDatetime
    until: AwareDatetime
    prices_as_of: str
    logs_reach: AwareDatetime | None
    """The oldest entry of any job's log that was found, from a day before `since`."""
    lost: Loss
    could_save_a_month: ReportEstimate
    causes: tuple[ScanCauseRow, ...]
    failures: tuple[Failure, ...]
    """The costliest first."""
    absorbed: int
    """Failed jobs that were part of something that has not failed."""
    findings: tuple[Trouble, ...]
    """What is wrong with things that are running now."""
    waste: tuple[Saving, ...]
    gaps: tuple[str, ...]

    @field_serializer("lost", "could_save_a_month", mode="wrap")
    def _total(self, total: ReportEstimate, as_usual: SerializerFunctionWrapHandler) -> Json:
        """Where nothing was found and not everything was read, no figure is zero."""
        figures: Json = as_usual(total)
        return figures if total.count or total.usd is not None else dict.fromkeys(figures)
