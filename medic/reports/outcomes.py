"""Counts the incidents, how many were fixed and how soon, and the results of each playbook."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from statistics import median
from typing import NamedTuple

from medic.model.attempt import Attempt, Outcome
from medic.model.diagnosis import Cause
from medic.model.incident import Incident, State
from medic.model.plan import Reversal
from medic.reports.active_changes import in_place_at
from medic.reports.query import Period
from medic.reports.report import CauseRow, DiagnosisRow, Fixes, PlaybookRow, TimeBucket

_BUCKET_DAYS = (1, 7, 28, 364)
_MOST_BUCKETS = 62


class Result(NamedTuple):
    """What became of one incident."""

    cause: Cause
    opened_at: datetime
    is_fixed: bool
    was_undone: bool
    minutes: float | None
    """How long its fix took, even if that was undone later."""


class Call(NamedTuple):
    """One diagnosis, and what shows whether it was right."""

    cause: Cause
    is_marked_wrong: bool
    has_fix_worked: bool


class Try(NamedTuple):
    playbook: str
    outcome: Outcome | None
    was_undone: bool


def cause_of(incident: Incident) -> Cause | None:
    """Returns the first cause, as a failed fix can lead to another. None means not to count it."""
    if incident.follows:  # The failure and its fix count once, for the run.
        return None
    if incident.attempts:
        return incident.attempts[0].diagnosis.cause
    is_quiet = incident.state is State.WATCHING and not incident.card
    if incident.diagnosis is None or is_quiet or incident.covered_by:
        return None
    return None if incident.diagnosis.cause is Cause.NONE else incident.diagnosis.cause


def tries(incident: Incident) -> list[Attempt]:
    sent = (each for each in incident.attempts if each.sent_at and each.was_made)
    return [each for each in sent if not each.plan.reversal]


def reversals(incident: Incident) -> list[Attempt]:
    return [each for each in incident.attempts if each.plan.reversal and in_place_at(each)]


def was_undone(incident: Incident, attempt: Attempt | None = None) -> bool:
    """Whether this attempt, or else the last one, was undone or rolled back. An expiry is not."""
    made = tries(incident)
    if not (attempt := attempt or next(reversed(made), None)):
        return False
    following = next((each.number for each in made if each.number > attempt.number), math.inf)
    own = (each for each in reversals(incident) if attempt.number < each.number < following)
    is_rolled_back = bool(attempt.setback and attempt.outcome)
    return is_rolled_back or any(each.plan.reversal is not Reversal.EXPIRY for each in own)


def lasting_fix(incident: Incident) -> Attempt | None:
    return None if was_undone(incident) else _fix(incident)


def result_of(incident: Incident, cause: Cause) -> Result:
    fix, is_undone = _fix(incident), was_undone(incident)
    minutes = _minutes_to(incident, fix) if fix else None
    return Result(cause, incident.opened_at, fix is not None and not is_undone, is_undone, minutes)


def call_of(incident: Incident) -> Call | None:
    """An incident counts once, under the cause marked as wrong, or else its first cause."""
    cause = incident.dispute.cause if incident.dispute else cause_of(incident)
    if not (cause and cause.is_judgement):
        return None
    fix = None if incident.dispute else _fix(incident)
    return Call(cause, bool(incident.dispute), fix is not None and fix.diagnosis.cause is cause)


def tries_within(incident: Incident, period: Period) -> Iterator[Try]:
    for each in tries(incident):
        if each.sent_at and period.holds(each.sent_at):
            yield Try(each.plan.playbook, each.outcome, was_undone(incident, each))


def fixes(results: Sequence[Result]) -> Fixes:
    minutes = [each.minutes for each in results if each.minutes is not None]
    return Fixes(
        incidents=len(results),
        fixed=sum(each.is_fixed for each in results),
        undone=sum(each.was_undone for each in results),
        median_minutes=round(median(minutes), 1) if minutes else None,
        worst_minutes=round(max(minutes), 1) if minutes else None,
    )


def by_cause(results: Iterable[Result]) -> tuple[CauseRow, ...]:
    found = defaultdict(list)
    for each in results:
        found[each.cause].append(each)
    rows = (CauseRow(cause=cause, **dict(fixes(some))) for cause, some in found.items())
    return tuple(sorted(rows, key=lambda row: (-row.incidents, row.cause)))


def by_diagnosis(calls: Iterable[Call]) -> tuple[DiagnosisRow, ...]:
    found = defaultdict(list)
    for each in calls:
        found[each.cause].append(each)
    rows = (_diagnosis_row(cause, some) for cause, some in found.items())
    return tuple(sorted(rows, key=lambda row: (-row.marked_wrong, -row.calls, row.cause)))


def by_playbook(made: Iterable[Try]) -> tuple[PlaybookRow, ...]:
    counts: dict[str, Counter[Outcome | None]] = defaultdict(Counter)
    undone = Counter[str]()
    for each in made:
        counts[each.playbook][each.outcome] += 1
        undone[each.playbook] += each.was_undone
    names = sorted(counts, key=lambda name: (-counts[name].total(), name))
    return tuple(_playbook(name, counts[name], undone[name]) for name in names)


def timeline(results: Iterable[Result], period: Period) -> tuple[int, tuple[TimeBucket, ...]]:
    """Returns the number of days in a bucket, and the buckets, which start at midnight UTC."""
    first = period.since.replace(hour=0, minute=0, second=0, microsecond=0)
    span = period.until - first
    days = next((n for n in _BUCKET_DAYS if span.days < n * _MOST_BUCKETS), _BUCKET_DAYS[-1])
    step = timedelta(days=days)
    found: list[list[Result]] = [[] for _ in range(-(-span // step))]
    for each in results:
        found[(each.opened_at - first) // step].append(each)
    return days, tuple(
        TimeBucket(since=first + step * n, incidents=len(some), fixed=fixes(some).fixed)
        for n, some in enumerate(found)
    )


def _fix(incident: Incident) -> Attempt | None:
    """The incident's state is not used, because an undo or an expiry reopens it long after."""
    return next((each for each in tries(incident)[-1:] if each.outcome is Outcome.WORKED), None)


def _minutes_to(incident: Incident, fix: Attempt) -> float | None:
    is_still_fixed = incident.state is State.FIXED and fix.number == incident.attempt.number
    at = fix.judged_at or (incident.since if is_still_fixed else None)
    return None if at is None else max(0, (at - incident.opened_at) / timedelta(minutes=1))


def _diagnosis_row(cause: Cause, calls: Sequence[Call]) -> DiagnosisRow:
    marked = sum(each.is_marked_wrong for each in calls)
    worked = sum(each.has_fix_worked for each in calls)
    return DiagnosisRow(
        cause=cause,
        calls=len(calls),
        marked_wrong=marked,
        fix_worked=worked,
        unconfirmed=len(calls) - marked - worked,
    )


def _playbook(name: str, counts: Counter[Outcome | None], undone: int) -> PlaybookRow:
    worked, failed = counts[Outcome.WORKED], counts[Outcome.FAILED]
    return PlaybookRow(
        playbook=name,
        fixed=worked,
        not_fixed=failed,
        inconclusive=counts[Outcome.UNKNOWN],
        under_way=counts[None],
        undone=undone,
        success_rate=round(worked / (worked + failed), 4) if worked + failed else None,
    )
