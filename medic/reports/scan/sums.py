"""Adds up a scan.

If nothing was found and not everything was read, a total is unknown, not zero.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from medic.model.diagnosis import Cause
from medic.reports.report import ReportEstimate
from medic.reports.scan.scan import Failure, Loss, Saving, ScanCauseRow, ScanProblem
from medic.reports.words import counted

MOST_GAPS = 10
"""The most gaps of single resources that the summary lists. Each resource also keeps its own."""


def loss(failures: Sequence[Failure], *, saw_all: bool = True) -> Loss:
    return Loss(
        **dict(_estimate([each.usd for each in failures], saw_all)),
        hours=round(sum(each.hours for each in failures), 2),
        unpriced_hours=round(sum(each.hours for each in failures if each.usd is None), 2),
    )


def could_save(waste: Sequence[Saving], *, saw_all: bool) -> ReportEstimate:
    least = _estimate([each.usd_a_month for each in waste], saw_all)
    most = round(sum(each.usd_a_month_at_most or each.usd_a_month or 0 for each in waste), 2)
    return least.but(usd_at_most=most) if least.usd is not None and most > least.usd else least


def by_cause(failures: Iterable[Failure]) -> tuple[ScanCauseRow, ...]:
    groups: defaultdict[tuple[Cause, bool], list[Failure]] = defaultdict(list)
    for each in failures:
        groups[each.cause, each.is_cause_in_expired_log].append(each)
    rows = (
        ScanCauseRow(
            cause=cause,
            log_expired=log_expired,
            lost=loss(some),
            verdicts=Counter(each.fixes[0].verdict if each.fixes else "no_fix" for each in some),
        )
        for (cause, log_expired), some in groups.items()
    )
    return tuple(sorted(rows, key=lambda row: (-(row.lost.usd or 0), -row.lost.count, row.cause)))


def common_gaps(problems: Iterable[ScanProblem]) -> list[str]:
    counts = Counter(gap for each in problems for gap in each.gaps)
    return [f"For {counted(n, 'resource')}: {gap}" for gap, n in counts.most_common(MOST_GAPS)]


def _estimate(amounts: Sequence[float | None], saw_all: bool) -> ReportEstimate:
    priced = [each for each in amounts if each is not None]
    usd = round(sum(priced), 2) if priced or (saw_all and not amounts) else None
    return ReportEstimate(usd=usd, count=len(amounts), unpriced=len(amounts) - len(priced))
