"""Chooses which of the months of stored incidents a report needs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from medic.model.incident import Incident
from medic.reports.families import EARLIER, FamilyKey, family_key
from medic.reports.fixes import fix_within
from medic.reports.money import may_affect
from medic.reports.outcomes import cause_of
from medic.reports.query import Period
from medic.reports.unresolved import Subject, is_shown, subject_of, todo_of
from medic.workloads.source.net_change import fix_of, net_change


class History:
    """Both attributes are complete only once `needed` has run to its end."""

    def __init__(self) -> None:
        self.latest: dict[Subject, datetime] = {}
        """When the newest incident about each subject opened, even if it is not needed."""
        self.earlier = Counter[FamilyKey]()
        """For each family that failed in the period, how often it had failed shortly before."""

    def needed(
        self, newest_first: Iterable[Incident], period: Period, now: datetime
    ) -> Iterator[Incident]:
        failing, cures = set[FamilyKey | None](), set[object]()
        before = Period(period.since - EARLIER, period.since)
        for each in newest_first:
            cause, family = cause_of(each), family_key(each)
            if is_shown(each):
                self.latest.setdefault(subject_of(each), each.opened_at)
            if family and period.holds(each.opened_at):
                failing.add(family)
            is_repeat = family in failing and before.holds(each.opened_at)
            if family and is_repeat:
                self.earlier[family] += 1
            # A failure after the latest cure may show that the cure was not enough.
            may_disprove = (family, cause, True) not in cures and _has_settings(each)
            cure = family in failing and fix_of(each) and (family, cause, bool(net_change(each)))
            if (
                period.holds(each.opened_at)
                or (is_repeat and (may_disprove or each.schedule))
                or (cure and cure not in cures)
                or (cause and cause.is_chronic)
                or may_affect(each, period, now)
                or fix_within(each, period)
                or todo_of(each, now)
            ):
                cures.add(cure)
                yield each


def _has_settings(incident: Incident) -> bool:
    return any(each.plan.diff for each in incident.attempts) or bool(incident.offers)
