"""Works out what each of the bot's changes cost or saved within a period."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from medic.model.attempt import Attempt, Outcome
from medic.model.ceiling import CeilingStage
from medic.model.changes.jobs import CancelJob, CreateJob
from medic.model.cost import cents
from medic.model.incident import Incident
from medic.reports.active_changes import (
    ActivePeriod,
    MadeChange,
    active_periods,
    in_place_at,
    is_running,
    steps_of,
)
from medic.reports.query import HOUR, Period

Side = Literal["spent", "saved"]

CANCELLED_JOB = timedelta(hours=8)
"""Cancelling a job counts as a saving for this long.

A hung job may run for days, but somebody might have noticed it by the end of their working day.
"""
_ALL_TIME = Period(datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))
_UNCHARGED_USD = 1
"""The most by which a rerun's real cost can exceed its `usd_reserved`."""
_Span = tuple[datetime, datetime, float | None]
"""A start, an end, and the hourly price between them."""


class CostEntry(NamedTuple):
    made: MadeChange
    side: Side
    hours: float
    usd: float | None
    """In whole cents."""


def entries(active: Iterable[ActivePeriod], period: Period) -> list[CostEntry]:
    """Returns an entry for each attempt that cost or saved money, or that may have."""
    parts = defaultdict(list)
    for each in active:
        is_moment = each.start == each.end and each.usd_per_hour is None
        if period.hours_of(each.start, each.end) or (is_moment and period.holds(each.start)):
            parts[each.made].append(each)
    return [_entry(some, period) for some in parts.values()]


def spent_by(incident: Incident, now: datetime) -> dict[int, float | None]:
    """Returns all that each attempt has added to the bill, by the attempt's number."""
    active = *job_periods(incident, now), *active_periods(steps_of(incident), now)
    return {e.made.number: e.usd for e in entries(active, _ALL_TIME) if e.side == "spent"}


def may_affect(incident: Incident, period: Period, now: datetime) -> bool:
    """Whether an earlier incident's changes can affect the period. Most reruns do not."""
    # The net cost of a lasting change depends on the changes before it.
    is_lasting = any(
        not isinstance(each.plan.change, CreateJob | CancelJob) for each in incident.attempts
    )
    times = [each.sent_at for each in incident.attempts if each.sent_at]
    times += [each.end for each in job_periods(incident, now)]
    return is_lasting or any(at >= period.since for at in times)


def _entry(parts: Sequence[ActivePeriod], period: Period) -> CostEntry:
    made, _, _, rate = parts[0]
    hours = [period.hours_of(each.start, each.end) for each in parts]
    if rate is None:
        return CostEntry(made, "saved" if made.is_to_save else "spent", sum(hours), None)
    usd = sum(abs(each.usd_per_hour or 0) * n for each, n in zip(parts, hours, strict=True))
    return CostEntry(made, "saved" if rate < 0 else "spent", sum(hours), cents(usd))


def job_periods(incident: Incident, now: datetime) -> Iterator[ActivePeriod]:
    for attempt in incident.attempts:
        change = attempt.plan.change
        if isinstance(change, CreateJob):
            for span in _rerun(incident, attempt, now):
                yield ActivePeriod(MadeChange.of(incident, attempt), *span)
        elif isinstance(change, CancelJob) and (start := in_place_at(attempt)):
            end = min(start + CANCELLED_JOB, now)
            # A persistent resource is still billed after its job is cancelled.
            if (rate := attempt.plan.usd_added_an_hour) != 0:
                yield ActivePeriod(MadeChange.of(incident, attempt), start, end, rate)


def _rerun(incident: Incident, attempt: Attempt, now: datetime) -> Iterator[_Span]:
    """A rerun that failed or was cancelled is billed too."""
    start = attempt.sent_at
    if start is None:
        return
    if attempt.job is None:
        # The job may have been created, and may have run for any length of time.
        if attempt.outcome is Outcome.UNKNOWN:
            yield start, start, None
        return
    if cost := attempt.cost:
        began = cost.until - cost.hours * HOUR
        hours = (cost.until - began) / HOUR
        if hours or cost.usd is None:
            yield began, cost.until, cost.usd and cost.usd / hours
    else:
        yield from _estimated(incident, attempt, start, now)


def _estimated(
    incident: Incident, attempt: Attempt, start: datetime, now: datetime
) -> Iterator[_Span]:
    """Prices a rerun that has not ended, or whose cost an earlier release did not store."""
    plan, is_closed = attempt.plan, attempt.watch and attempt.watch.stage is CeilingStage.CLOSED
    following = (each.approved_at for each in incident.attempts if each.number > attempt.number)
    end = now if is_running(attempt) else attempt.judged_at or next(following, incident.since)
    if plan.usd_per_hour_after is None:
        yield start, max(start, end), None
    elif (hours := (end - start) / HOUR) > 0 and not (attempt.overdue and is_running(attempt)):
        # These hours include the time in the queue, which is free. The reserved amount does not.
        most = max(attempt.usd_reserved, plan.usd_priced) + _UNCHARGED_USD
        usd = min(plan.usd_per_hour_after * hours + plan.usd_other_tasks, most)
        usd = attempt.usd_reserved if is_closed and plan.usd_charged else usd
        yield start, end, usd / hours
