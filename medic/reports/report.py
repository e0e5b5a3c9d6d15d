"""A report as data. Its JSON is public, and every other form of it is drawn from this.

Whatever text came from a user has been masked.
"""

from typing import Literal

from pydantic import AwareDatetime

from medic.model.base import Model
from medic.model.diagnosis import Cause
from medic.model.survey import WasteKind

Side = Literal["spent", "saved"]


class ReportEstimate(Model):
    usd: float | None
    """Of those that have a price. None if none has, or if there was nothing to go by."""
    count: int
    unpriced: int
    usd_at_most: float | None = None


class Fixes(Model):
    incidents: int
    fixed: int
    median_minutes: float | None
    worst_minutes: float | None


class ReportTotals(Fixes):
    spent: ReportEstimate
    saved: ReportEstimate
    could_save_a_month: ReportEstimate


class Group(ReportTotals):
    name: str | None
    """None for all that has no such owner, label or project."""


class CauseRow(Fixes):
    cause: Cause


class DiagnosisRow(Model):
    """The incidents for which the bot named a cause. Each is in one of the last three counts."""

    cause: Cause
    calls: int
    marked_wrong: int
    fix_worked: int
    """Nobody marked it, and a fix for that cause worked."""
    unconfirmed: int
    """Nobody marked it, and nothing shows that it was right."""


class PlaybookRow(Model):
    playbook: str
    fixed: int
    not_fixed: int
    inconclusive: int
    under_way: int
    success_rate: float | None
    """Of the tries that were found to have worked or failed."""


class TimeBucket(Model):
    since: AwareDatetime
    incidents: int
    fixed: int


class IncidentRow(Model):
    resource: str
    name: str
    project: str
    owner: str | None


class ChangeRow(IncidentRow):
    incident: str
    attempt: int
    playbook: str
    side: Side
    hours: float
    usd: float | None


class WasteRow(IncidentRow):
    kind: WasteKind
    summary: str
    usd_a_month: float | None
    usd_a_month_at_most: float | None


class SurveyRow(Model):
    project: str
    region: str
    at: AwareDatetime | None = None
    """None if there is no survey yet."""
    prices_as_of: str | None = None
    gaps: tuple[str, ...] = ()
    omitted: int = 0
    usd_omitted: float = 0


class Report(Model):
    since: AwareDatetime
    until: AwareDatetime
    made_at: AwareDatetime
    scope: str
    by: str | None
    prices_as_of: str
    """The catalogue's date. Each survey has its own."""
    totals: ReportTotals
    groups: tuple[Group, ...]
    causes: tuple[CauseRow, ...]
    diagnoses: tuple[DiagnosisRow, ...]
    playbooks: tuple[PlaybookRow, ...]
    bucket_days: int
    timeline: tuple[TimeBucket, ...]
    changes: tuple[ChangeRow, ...]
    waste: tuple[WasteRow, ...]
    surveys: tuple[SurveyRow, ...]
    notes: tuple[str, ...]
    """What the figures leave out."""
