"""The parts that a report's rows share. Text that came from a user is masked here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache

from medic.model.incident import Incident, State
from medic.model.masking import mask
from medic.model.plan import Difference
from medic.model.signal import Resource
from medic.reports.list_rows import IncidentRow, ResourceRow
from medic.reports.money import spent_by
from medic.reports.query import OwnedResource
from medic.workloads.source.net_change import net_change

NAME_LENGTH = 128
SUMMARY_LENGTH = 1000

_mask = lru_cache(maxsize=1024)(mask)
"""Masking is slow, and the names and settings of a family's jobs repeat."""


def masked_summary(text: str) -> str:
    return _mask(text, SUMMARY_LENGTH)


def resource_row(resource: Resource, owned: OwnedResource) -> ResourceRow:
    return ResourceRow(
        resource=mask(str(resource)),
        name=_mask(owned.profile.name, NAME_LENGTH),
        project=resource.project,
        owner=owned.owner and _mask(owned.owner, NAME_LENGTH),
    )


@dataclass
class Reported:
    """An incident, and what several parts of the report say of it."""

    incident: Incident
    owned: OwnedResource
    link_to: Callable[[Resource], str | None]
    now: datetime

    @cached_property
    def row(self) -> IncidentRow:
        incident = self.incident
        # A rerun may have failed in a new way, and that is the problem until it is fixed.
        is_over = incident.attempts and incident.state in (State.FIXED, State.UNDONE)
        found = incident.attempts[0].diagnosis if is_over else incident.diagnosis
        row, resource = self.resource_row, incident.resource
        return IncidentRow(
            **vars(row),
            incident=incident.id,
            cause=found.cause if found else None,
            family=incident.family,
            opened_at=incident.opened_at,
            link=self.link_to(resource) if row.resource == str(resource) else None,
        )

    @cached_property
    def resource_row(self) -> ResourceRow:
        return resource_row(self.incident.resource, self.owned)

    @cached_property
    def spent(self) -> list[float | None]:
        return list(spent_by(self.incident, self.now).values())

    @cached_property
    def diff(self) -> list[Difference]:
        return net_change(self.incident)


def masked(diff: Iterable[Difference]) -> tuple[Difference, ...]:
    return tuple(map(_masked_line, diff))


@lru_cache(maxsize=1024)
def _masked_line(line: Difference) -> Difference:
    return Difference(**{key: masked_summary(text) for key, text in line})
