"""Lists by name what the bot fixed in a period, and which of its changes have ended since."""

from collections.abc import Container, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from medic.model.attempt import Attempt
from medic.model.changes.jobs import CancelJob
from medic.model.cost import total_usd
from medic.model.incident import BOT, Incident
from medic.reports.active_changes import in_place_at, is_running, replaced_at
from medic.reports.list_rows import Ending, FixedRow, ReversedRow
from medic.reports.outcomes import cause_of, lasting_fix
from medic.reports.query import Period
from medic.reports.rows import Reported, masked, masked_summary

_CANCELLED = "The bot cancelled the job, so it did not finish"


class _Ended(NamedTuple):
    attempt: Attempt
    at: datetime
    how: Ending
    summary: str


def fix_within(incident: Incident, period: Period) -> Attempt | None:
    """An incident that began earlier counts too, or else no weekly digest would name it."""
    fix = lasting_fix(incident) if cause_of(incident) else None
    is_within = fix and (period.holds(incident.opened_at) or period.holds(_when(incident, fix)))
    return fix if is_within else None


def fixed_row(reported: Reported, fix: Attempt) -> FixedRow:
    incident, spent = reported.incident, reported.spent
    ended = [each.how for each in _endings(incident) if each.attempt.number >= fix.number]
    is_cancel = isinstance(fix.plan.change, CancelJob)
    return FixedRow(
        **vars(reported.row),
        at=_when(incident, fix),
        playbook=fix.plan.playbook,
        summary=_CANCELLED if is_cancel else masked_summary(fix.plan.summary),
        diff=masked(reported.diff),
        approved_by=_person(fix),
        usd=None if None in spent else total_usd(spent),
        still_billed=is_running(fix) if fix.job else bool(spent) and not ended,
        ended=ended[-1] if ended else None,
    )


def fixed_list(rows: Iterable[FixedRow], in_schedule: Container[str]) -> tuple[FixedRow, ...]:
    marked = (row.but(in_schedule=True) if row.incident in in_schedule else row for row in rows)
    return tuple(sorted(marked, key=lambda row: (row.at, row.incident), reverse=True))


def _when(incident: Incident, attempt: Attempt) -> datetime:
    return attempt.judged_at or incident.since


def reversed_rows(reported: Reported, period: Period) -> Iterator[ReversedRow]:
    for ended in _endings(reported.incident):
        if period.holds(ended.at) or period.holds(reported.incident.opened_at):
            yield ReversedRow(
                **vars(reported.row),
                at=ended.at,
                how=ended.how,
                summary=masked_summary(ended.summary),
                by=_person(ended.attempt) if ended.how is Ending.UNDO else None,
            )


def reversed_list(rows: Iterable[ReversedRow]) -> tuple[ReversedRow, ...]:
    newest_first = sorted(rows, key=lambda row: (row.at, row.incident), reverse=True)
    # Expiries are routine, and must not push an undo off a short list.
    return tuple(sorted(newest_first, key=lambda row: row.how is Ending.EXPIRY))


def _endings(incident: Incident) -> Iterator[_Ended]:
    made = None
    for each in incident.attempts:
        if not each.plan.reversal:
            made = each if each.was_made else made
            if each.setback and each.outcome:
                why = each.result or each.setback
                yield _Ended(each, _when(incident, each), Ending.ROLLBACK, _summary(each, why))
            elif at := replaced_at(incident, each):
                yield _Ended(each, at, Ending.CHANGED, _summary(each))
        elif made and (at := in_place_at(each)):
            how = Ending(each.plan.reversal)
            yield _Ended(each, at, how, _summary(made, made.result * (how is Ending.ROLLBACK)))


def _summary(made: Attempt, why: str = "") -> str:
    return f"{made.plan.summary.rstrip('.')}. {why}".strip()


def _person(attempt: Attempt) -> str | None:
    return None if attempt.approved_by == BOT else masked_summary(attempt.approved_by)
