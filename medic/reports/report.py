"""The data of a report. Its JSON is public, and every other format is rendered from it.

All text that came from a user has been masked.
"""

from collections.abc import Sequence

from pydantic import AwareDatetime

from medic.model.base import Model
from medic.model.diagnosis import Cause
from medic.model.survey import WasteKind
from medic.reports.estimate import ReportEstimate, estimate
from medic.reports.list_rows import FamilyRow, FixedRow, OpenRow, ResourceRow, ReversedRow
from medic.reports.money import Side


class Fixes(Model):
    incidents: int
    fixed: int
    undone: int
    """The number whose last change was undone or rolled back. They do not count as fixed."""
    median_minutes: float | None
    worst_minutes: float | None


class ReportTotals(Fixes):
    spent: ReportEstimate
    saved: ReportEstimate
    could_save_a_month: ReportEstimate


class Group(ReportTotals):
    name: str | None
    """None for the group of resources that have no such owner, label or project."""


class CauseRow(Fixes):
    cause: Cause


class DiagnosisRow(Model):
    """The incidents for which the bot named a cause. Each is in one of the last three counts."""

    cause: Cause
    calls: int
    marked_wrong: int
    fix_worked: int
    """The number that nobody marked as wrong, and for which a fix for that cause worked."""
    unconfirmed: int
    """The number that nobody marked as wrong, but that nothing shows to be right."""


class PlaybookRow(Model):
    playbook: str
    fixed: int
    not_fixed: int
    inconclusive: int
    under_way: int
    undone: int
    """The number of its attempts that were later undone or rolled back."""
    success_rate: float | None
    """The share of attempts that worked, among those that are known to have worked or failed."""


class TimeBucket(Model):
    since: AwareDatetime
    incidents: int
    fixed: int


class ChangeRow(ResourceRow):
    incident: str
    attempt: int
    playbook: str
    side: Side
    hours: float
    usd: float | None


class WasteRow(ResourceRow):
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
    """The date of the catalogue's prices. Each survey has its own date."""
    paused: bool
    needs_person: tuple[OpenRow, ...]
    """These and `in_progress` are as of `made_at`, whatever the period."""
    in_progress: tuple[OpenRow, ...]
    fixed: tuple[FixedRow, ...]
    reversed: tuple[ReversedRow, ...]
    families: tuple[FamilyRow, ...]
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


def could_save(waste: Sequence[WasteRow], *, saw_all: bool) -> ReportEstimate:
    least = estimate([each.usd_a_month for each in waste], saw_all)
    most = round(sum(each.usd_a_month_at_most or each.usd_a_month or 0 for each in waste), 2)
    return least.but(usd_at_most=most) if least.usd is not None and most > least.usd else least
