"""Takes from each incident in turn what a report says of it.

The incident itself is seldom kept, because it takes ten times as much RAM.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from medic.model.cost import cents
from medic.model.incident import Incident
from medic.model.rules import Profile
from medic.model.signal import Resource
from medic.reports import outcomes
from medic.reports.active_changes import Step, active_periods, steps_of
from medic.reports.families import Families
from medic.reports.fixes import fix_within, fixed_row, reversed_rows
from medic.reports.list_rows import FixedRow, ResourceRow, ReversedRow
from medic.reports.money import CostEntry, entries, job_periods
from medic.reports.query import OwnedResource, ReportQuery
from medic.reports.report import ChangeRow, WasteRow
from medic.reports.rows import Reported, resource_row
from medic.reports.unresolved import Unresolved, todo_of

OwnerOf = Callable[[Profile, str | None], str | None]
"""Returns a resource's owner from its profile and, if known, the account that created it."""


@dataclass
class Rows:
    """What the totals of the whole report, or of one group, are made from."""

    is_surveyed: bool = False
    results: list[outcomes.Result] = field(default_factory=list)
    changes: list[ChangeRow] = field(default_factory=list)
    waste: list[WasteRow] = field(default_factory=list)


class Collector:
    def __init__(
        self,
        query: ReportQuery,
        now: datetime,
        link_to: Callable[[Resource], str | None],
        surveyed: set[str],
    ) -> None:
        self._query, self._now, self._link_to, self._surveyed = query, now, link_to, surveyed
        self._steps: list[Step] = []
        self._changed: dict[str, Resource] = {}
        self.whole, self.groups = Rows(bool(surveyed)), defaultdict[str | None, Rows](Rows)
        self.families = Families(query.period)
        self.families_on_spot: set[str | None] = set()
        self.calls: list[outcomes.Call] = []
        self.tries: list[outcomes.Try] = []
        self.costs: list[CostEntry] = []
        self.fixed: list[FixedRow] = []
        self.reversed: list[ReversedRow] = []
        self.unresolved: list[Unresolved] = []
        self.schedule_offers: list[Incident] = []
        self.of_wasteful: list[Incident] = []
        """The incidents of the resources in which a survey has found waste."""

    def read(
        self, incidents: Iterable[Incident], owner_of: OwnerOf, wasteful: Container[Resource]
    ) -> None:
        owners: dict[str, OwnedResource] = {}
        offers = []
        for each in incidents:
            profile = each.profile
            owners[each.id] = OwnedResource(profile, owner_of(profile, each.creator))
            if each.resource in wasteful:
                self.of_wasteful.append(each)
            if each.follows:
                offers.append(each)
            else:
                self._add(each, owners[each.id])
        # The offer to a Schedule goes with the fix that it follows, whoever created the Schedule.
        owners |= {each.id: owners[each.follows] for each in offers if each.follows in owners}
        for each in offers:
            self._add(each, owners[each.id])
        for entry in entries(active_periods(self._steps, self._now), self._query.period):
            id = entry.made.incident
            self._add_cost(entry, resource_row(self._changed[id], owners[id]), owners[id])

    def rows_for(self, owned: OwnedResource) -> list[Rows]:
        if not self._query.selects(owned):
            return []
        group = self.groups[self._query.group_of(owned)]
        group.is_surveyed |= owned.profile.project in self._surveyed
        return [self.whole, group]

    def _add(self, incident: Incident, owned: OwnedResource) -> None:
        # Even an incident that is not selected may have ended a selected one's change.
        for step in steps_of(incident):
            self._steps.append(step)
            self._changed[incident.id] = incident.resource
        if not self._query.selects(owned):
            return
        period, now = self._query.period, self._now
        reported = Reported(incident, owned, self._link_to, now)
        if period.holds(incident.opened_at):
            self._count(incident, owned)
        for entry in entries(job_periods(incident, now), period):
            self._add_cost(entry, reported.resource_row, owned)
        if fix := fix_within(incident, period):
            self.fixed.append(fixed_row(reported, fix))
        if todo := todo_of(incident, now):
            self.unresolved.append(Unresolved.of(reported, todo))
        if incident.follows:
            self.schedule_offers.append(incident)
        self.tries += outcomes.tries_within(incident, period)
        self.reversed += reversed_rows(reported, period)
        self.families.add(reported)

    def _count(self, incident: Incident, owned: OwnedResource) -> None:
        if call := outcomes.call_of(incident):
            self.calls.append(call)
        if cause := outcomes.cause_of(incident):
            result = outcomes.result_of(incident, cause)
            for rows in self.rows_for(owned):
                rows.results.append(result)
            if incident.failed_run and incident.failed_run.on_spot:
                self.families_on_spot.add(incident.family)

    def _add_cost(self, entry: CostEntry, row: ResourceRow, owned: OwnedResource) -> None:
        if not self._query.selects(owned):
            return
        change = ChangeRow(
            **vars(row),
            incident=entry.made.incident,
            attempt=entry.made.number,
            playbook=entry.made.playbook,
            side=entry.side,
            hours=round(entry.hours, 2),
            usd=cents(entry.usd),
        )
        self.costs.append(entry)
        for rows in self.rows_for(owned):
            rows.changes.append(change)
