"""Finds the families of jobs that keep failing, what they have cost, and what cures them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from medic.model.attempt import Outcome
from medic.model.diagnosis import Cause
from medic.model.incident import Incident
from medic.model.masking import mask
from medic.model.plan import Difference
from medic.reports.estimate import estimate
from medic.reports.list_rows import Cure, CureState, FamilyRow, IncidentRow
from medic.reports.outcomes import cause_of
from medic.reports.query import Period
from medic.reports.rows import NAME_LENGTH, Reported, masked
from medic.reports.schedules import ScheduleOffers
from medic.workloads.families import family_of_name
from medic.workloads.source.net_change import fix_of

EARLIER = timedelta(days=30)
"""A failure this long before the period makes one in it a repeat, as for a weekly job."""
FamilyKey = tuple[str, str]
_Settings = tuple[tuple[str, str], ...]


def family_key(incident: Incident) -> FamilyKey | None:
    """Returns None unless a run failed. Tuning jobs and TrainingPipelines are grouped by name."""
    cause, resource = cause_of(incident), incident.resource
    if cause is None or not resource.kind.runs or incident.signal.is_about_queue:
        return None
    if cause.is_chronic and cause is not Cause.HUNG:
        return None
    family = incident.family or family_of_name(resource.kind, incident.display_name or "")
    return (resource.project, family) if family else None


class _Failure(NamedTuple):
    incident: str
    opened_at: datetime
    name: str
    causes: tuple[Cause | None, ...]
    """The first cause, and then that of each attempt."""
    usd: float | None
    usd_of_reruns: Sequence[float | None]
    was_rerun_well: bool
    diff: Sequence[Difference]
    """The settings that fixed it."""
    failed_with: tuple[_Settings, _Settings]
    """The settings of its own run, and those of the reruns that failed."""


class Families:
    def __init__(self, period: Period) -> None:
        self._period = period
        self._failures = defaultdict[FamilyKey, list[_Failure]](list)
        self._newest: dict[FamilyKey, IncidentRow] = {}

    def add(self, reported: Reported) -> None:
        incident = reported.incident
        if (key := family_key(incident)) is None:
            return
        newest, at = self._newest.get(key), incident.opened_at
        if self._period.holds(at) and not (newest and newest.opened_at >= at):
            self._newest[key] = reported.row
        fix = fix_of(incident)
        failure = _Failure(
            incident=incident.id,
            opened_at=at,
            name=reported.owned.profile.name,
            causes=(cause_of(incident), *(each.diagnosis.cause for each in incident.attempts)),
            usd=incident.failed_run.usd if incident.failed_run else None,
            usd_of_reruns=reported.spent if self._period.holds(at) else (),
            was_rerun_well=fix is not None and fix.job is not None,
            diff=reported.diff,
            failed_with=_failed_with(incident),
        )
        self._failures[key].append(failure)

    def failing(
        self,
        earlier_failures: Mapping[FamilyKey, int],
        succeeded: Mapping[FamilyKey, datetime],
        schedules: ScheduleOffers,
    ) -> tuple[FamilyRow, ...]:
        """Returns the families that failed in the period and not for the first time.

        The costliest comes first, and those that seem to be cured come last.
        """
        for members in self._failures.values():
            members.sort(key=lambda each: each.opened_at, reverse=True)
        rows, families = [], self._failures.items()
        for key, members in sorted(families, key=lambda e: e[1][0].opened_at, reverse=True):
            failed = [each for each in members if self._period.holds(each.opened_at)]
            earlier = earlier_failures.get(key, 0)
            if failed and len(failed) + earlier > 1:
                row = _row(failed, self._newest[key].but(family=key[1]))
                cure = _cure(row.causes, members, schedules)
                at = succeeded_after(key, members[0].opened_at, succeeded)
                rows.append(row.but(earlier_failures=earlier, cure=cure, succeeded_at=at))
        return tuple(sorted(rows, key=_rank))


def succeeded_after(
    key: FamilyKey | None, failed_at: datetime, succeeded: Mapping[FamilyKey, datetime]
) -> datetime | None:
    """Returns when a run of the family that succeeded was submitted, if after that failure."""
    at = succeeded.get(key) if key else None
    return at if at and at > failed_at else None


def _rank(row: FamilyRow) -> tuple[bool, float, int, str]:
    is_cured = bool(row.succeeded_at or (row.cure and row.cure.state is CureState.APPLIED))
    return is_cured, -(row.cost.usd or 0), -row.failures, row.name


def _row(failed: Sequence[_Failure], newest: IncidentRow) -> FamilyRow:
    runs = [each.usd for each in failed]
    reruns = [usd for each in failed for usd in each.usd_of_reruns]
    first_causes = filter(None, (each.causes[0] for each in failed))
    causes = [cause for cause, _ in Counter(first_causes).most_common()]
    name = _shared_name([each.name for each in failed])
    return FamilyRow(
        **dict(newest.but(name=mask(name, NAME_LENGTH), cause=causes[0])),
        causes=tuple(causes),
        failures=len(failed),
        cost=estimate([*runs, *reruns]),
        failed_runs=estimate(runs),
        reruns=estimate(reruns),
    )


def _shared_name(names: Sequence[str]) -> str:
    """Returns `nightly` for `nightly-0412` and `nightly-0413`, or else the newest name."""
    columns = zip(*(re.split(r"(?=[-_ ./:])", name) for name in names), strict=False)
    shared = takewhile(lambda parts: len(set(parts)) == 1, columns)
    return "".join(parts[0] for parts in shared) or names[0]


def _cure(
    causes: Sequence[Cause], members: Sequence[_Failure], schedules: ScheduleOffers
) -> Cure | None:
    """Prefers a fix that changed a setting, then the commonest cause, and then the newest fix."""
    retried = None
    for cause in causes:
        same = [each for each in members if cause in each.causes]
        for fixed in (each for each in same if each.was_rerun_well):
            cure = Cure(incident=fixed.incident, cause=cause, diff=masked(fixed.diff))
            if fixed.diff:
                return _as_it_stands(cure, fixed, same, schedules)
            retried = retried or cure
    return retried


def _as_it_stands(
    cure: Cure, fixed: _Failure, same: Sequence[_Failure], schedules: ScheduleOffers
) -> Cure:
    cure = cure.but(state=CureState.FOUND, command=f"medic export {fixed.incident} --diff")
    wanted = {(line.field, line.after) for line in fixed.diff}
    later = (each for each in same if each.opened_at > fixed.opened_at)
    if any(wanted.issubset(settings) for each in later for settings in each.failed_with):
        return cure.but(state=CureState.NOT_ENOUGH)
    alike = [each.incident for each in same if each.diff == fixed.diff]
    if offer := next(filter(None, map(schedules.waiting.get, alike)), None):
        return cure.but(state=CureState.OFFERED, offer=offer)
    return cure if schedules.applied.isdisjoint(alike) else cure.but(state=CureState.APPLIED)


def _failed_with(incident: Incident) -> tuple[_Settings, _Settings]:
    first = (each.plan for each in (incident.attempts[:1] or incident.offers[:1]))
    failed = (each.plan for each in incident.attempts if each.outcome is Outcome.FAILED)
    return (
        tuple((line.field, line.before) for plan in first for line in plan.diff),
        tuple((line.field, line.after) for plan in failed for line in plan.diff),
    )
