"""Builds a report from incidents and surveys."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from medic.model.cost import cents
from medic.model.incident import Incident
from medic.model.masking import mask
from medic.model.rules import Profile
from medic.model.signal import Resource
from medic.model.survey import Survey, Waste
from medic.reports import outcomes
from medic.reports.collecting import Collector, OwnerOf, Rows
from medic.reports.estimate import estimate
from medic.reports.families import FamilyKey
from medic.reports.fixes import fixed_list, reversed_list
from medic.reports.list_rows import ResourceRow
from medic.reports.notes import notes
from medic.reports.query import OwnedResource, ReportQuery
from medic.reports.report import (
    Group,
    Report,
    ReportTotals,
    SurveyRow,
    WasteRow,
    could_save,
)
from medic.reports.rows import NAME_LENGTH, masked_summary, resource_row
from medic.reports.schedules import schedule_offers
from medic.reports.unresolved import Subject, open_rows
from medic.reports.waste import current_waste


@dataclass(frozen=True)
class ReportInput:
    incidents: Iterable[Incident]
    """This includes incidents from before the period whose changes may still have been active.

    It is read once, and before `latest` and `earlier` are.
    """
    surveys: Mapping[tuple[str, str], Survey | None]
    """The survey of each project and region that should have one, or None if it has none yet."""
    owner_of: OwnerOf
    prices_as_of: str
    now: datetime
    kept_from: datetime | None = None
    """Incidents that were closed before this time may have expired from the store."""
    latest: Mapping[Subject, datetime] = field(default_factory=dict)
    """When the newest incident about each subject opened."""
    earlier: Mapping[FamilyKey, int] = field(default_factory=dict)
    """How often each family failed shortly before the period. Most of these are left out."""
    link_to: Callable[[Resource], str | None] = lambda _: None
    is_paused: bool = False


def build(data: ReportInput, query: ReportQuery) -> Report:
    period, now, projects = query.period, data.now, query.selector.project
    surveys = {at: it for at, it in data.surveys.items() if not projects or at[0] in projects}
    made = list(filter(None, surveys.values()))
    surveyed = {each.project for each in made}
    found = Collector(query, now, data.link_to, surveyed)
    found.read(data.incidents, data.owner_of, {w.resource for each in made for w in each.waste})

    creators = {each.resource: each.creator for each in reversed(found.of_wasteful) if each.creator}
    wasted, undone = defaultdict[Resource, list[WasteRow]](list), []
    for waste, was_undone in current_waste(made, found.of_wasteful, now):
        profile = _profile(waste)
        owned = OwnedResource(profile, data.owner_of(profile, creators.get(waste.resource)))
        row = _waste(waste, owned)
        if was_undone:
            undone += [row.name] * query.selects(owned)
            continue
        wasted[waste.resource].append(row)
        for rows in found.rows_for(owned):
            rows.waste.append(row)

    in_full = surveyed - {each.project for each in made if each.waste_omitted}
    whole, succeeded = found.whole, _succeeded(made)
    schedules = schedule_offers(found.schedule_offers)
    waiting = open_rows(found.unresolved, data.latest, succeeded, wasted, in_full, now)
    bucket_days, timeline = outcomes.timeline(whole.results, period)
    report = Report(
        since=period.since.replace(microsecond=0),
        until=period.until.replace(microsecond=0),
        made_at=now,
        scope=query.scope,
        by=query.by,
        prices_as_of=data.prices_as_of,
        paused=data.is_paused,
        needs_person=tuple(each for each in waiting if each.need),
        in_progress=tuple(each for each in waiting if not each.need),
        fixed=fixed_list(found.fixed, schedules.applied),
        reversed=reversed_list(found.reversed),
        families=found.families.failing(data.earlier, succeeded, schedules),
        totals=_totals(whole),
        groups=_groups(found.groups) if query.by else (),
        causes=outcomes.by_cause(whole.results),
        diagnoses=outcomes.by_diagnosis(found.calls),
        playbooks=outcomes.by_playbook(found.tries),
        bucket_days=bucket_days,
        timeline=timeline,
        changes=tuple(sorted(whole.changes, key=lambda row: _rank(row.usd, row))),
        waste=tuple(sorted(whole.waste, key=lambda row: _rank(row.usd_a_month, row))),
        surveys=tuple(_survey(*place, survey) for place, survey in surveys.items()),
        notes=(),
    )
    said = notes(report, found.families_on_spot, found.costs, undone, data.kept_from)
    return report.but(notes=tuple(said))


def _succeeded(surveys: Iterable[Survey]) -> dict[FamilyKey, datetime]:
    """A family may run in several regions, and then its latest success counts."""
    found = ((at, (each.project, key)) for each in surveys for key, at in each.succeeded.items())
    return {key: at for at, key in sorted(found)}


def _totals(rows: Rows) -> ReportTotals:
    return ReportTotals(
        **dict(outcomes.fixes(rows.results)),
        spent=estimate([each.usd for each in rows.changes if each.side == "spent"]),
        saved=estimate([each.usd for each in rows.changes if each.side == "saved"]),
        could_save_a_month=could_save(rows.waste, saw_all=rows.is_surveyed),
    )


def _groups(by_group: Mapping[str | None, Rows]) -> tuple[Group, ...]:
    def rank(group: Group) -> tuple[bool, float, int, str]:
        waste = group.could_save_a_month.usd or 0
        return group.name is None, -waste, -group.incidents, group.name or ""

    groups = (
        Group(name=name and mask(name, NAME_LENGTH), **dict(_totals(rows)))
        for name, rows in by_group.items()
    )
    return tuple(sorted(groups, key=rank))


def _rank(usd: float | None, row: ResourceRow) -> tuple[bool, float, str]:
    return usd is None, -(usd or 0), row.resource


def _profile(waste: Waste) -> Profile:
    where = waste.resource
    name = waste.name or where.id
    return Profile(project=where.project, region=where.location, name=name, labels=waste.labels)


def _waste(waste: Waste, owned: OwnedResource) -> WasteRow:
    return WasteRow(
        **dict(resource_row(waste.resource, owned)),
        kind=waste.kind,
        summary=masked_summary(waste.summary),
        usd_a_month=cents(waste.usd_a_month),
        usd_a_month_at_most=cents(waste.usd_a_month_at_most),
    )


def _survey(project: str, region: str, survey: Survey | None) -> SurveyRow:
    row = SurveyRow(project=project, region=region)
    if survey is None:
        return row
    return row.but(
        at=survey.at,
        prices_as_of=survey.prices_as_of,
        gaps=tuple(map(mask, survey.gaps)),
        omitted=survey.waste_omitted,
        usd_omitted=survey.usd_omitted,
    )
