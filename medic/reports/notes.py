"""Says what a report's figures leave out, so that nobody reads missing data as zero."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from datetime import datetime, timedelta

from medic.model.changes.base import LONGEST_COUNTED
from medic.model.cost import SPOT_ASSUMED
from medic.reports.money import CostEntry
from medic.reports.report import Report, SurveyRow
from medic.reports.words import age, counted, dollars, some

STALE = timedelta(days=2)


def notes(
    report: Report,
    on_spot: Container[str | None],
    costs: Sequence[CostEntry],
    undone: Sequence[str],
    kept_from: datetime | None,
) -> Iterator[str]:
    """`on_spot` has the families of the failed runs on Spot. `undone` names the resources whose
    waste is left out, because its fix was taken back.
    """
    if kept_from and report.since < kept_from + LONGEST_COUNTED:
        what = "Every figure but waste" if report.since < kept_from else '"Spent" and "Saved"'
        yield (
            f"{what} may be too low: incidents that ended before {kept_from:%Y-%m-%d} "
            "may have expired (history_days)."
        )
    yield from _of_surveys(report)
    totals = report.totals
    for figure, total, noun in (
        ("Spent", totals.spent, "change"),
        ("Saved", totals.saved, "change"),
        ("Could save", totals.could_save_a_month, "finding"),
    ):
        if total.unpriced:
            yield f'"{figure}" leaves out {counted(total.unpriced, noun)} with no price.'
    if undone:
        where = some(undone, 3)
        yield f'"Could save" leaves out {where}, where the fix was tried, and failed or was undone.'
    if any(e.made.on_spot for e in costs) or any(e.family in on_spot for e in report.families):
        yield SPOT_ASSUMED
    if running := sum(each.made.is_running for each in costs):
        yield (
            f'"Spent" may be too high for {counted(running, "unfinished rerun")}, because time '
            "in the queue is counted until a rerun ends."
        )
    if partly_priced := sum(bool(e.usd and e.made.has_unpriced_tasks) for e in costs):
        yield f'"Spent" leaves out some tasks of {counted(partly_priced, "pipeline rerun")}.'


def _of_surveys(report: Report) -> Iterator[str]:
    surveys, now = report.surveys, report.made_at
    if not any(each.at for each in surveys):
        yield "The bot has not checked for waste yet."
    elif missing := [each for each in surveys if not each.at]:
        yield f"The bot has not checked {_places(missing)} for waste yet."
    if stale := {each: now - each.at for each in surveys if each.at and now - each.at > STALE}:
        oldest = age(max(stale.values()))
        yield f"{_places([*stale])} was last checked up to {oldest} ago. Is the bot running?"
    if truncated := [each for each in surveys if each.omitted]:
        more = counted(sum(each.omitted for each in truncated), "smaller finding")
        usd = sum(each.usd_omitted for each in truncated)
        worth = f", worth an estimated {dollars(usd)} a month" if usd else ""
        yield f'"Could save" leaves out {more} in {_places(truncated)}{worth}.'
    gaps = defaultdict(list)
    for each in surveys:
        for gap in each.gaps:
            gaps[gap].append(each)
    yield from (f"Not read in {_places(where)}: {gap}" for gap, where in gaps.items())


def _places(surveys: Sequence[SurveyRow]) -> str:
    return some([f"{each.project}/{each.region}" for each in surveys], 3)
