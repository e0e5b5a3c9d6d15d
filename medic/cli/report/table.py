"""Prints a report at a terminal, in 80 columns."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from medic.cli.output import labelled, table
from medic.reports import words
from medic.reports.lists import PAUSED, Listing, listings
from medic.reports.report import Fixes, Report
from medic.reports.words import amount, counted, duration

ROWS_SHOWN = 10


def report_sections(report: Report) -> Iterator[RenderableType]:
    yield labelled([("Period", words.period(report.since, report.until)), ("Covers", report.scope)])
    if report.paused:
        yield Text(PAUSED, "bold")
    yield from map(_listing, listings(report, ROWS_SHOWN))
    yield labelled(_summary(report))
    if report.groups:
        yield from _groups(report)
    if report.causes:
        yield _fixes("Cause", [(each.cause, each) for each in report.causes])
    if report.diagnoses:
        rows = [
            (d.cause, d.calls, d.marked_wrong, d.fix_worked, d.unconfirmed)
            for d in report.diagnoses
        ]
        headings = ("Diagnosis", "Incidents", "Marked wrong", "Fix worked", "Unconfirmed")
        yield _figures(headings, rows)
        yield Text(words.UNMARKED, "dim")
    if report.playbooks:
        yield _figures(
            ("Playbook", "Worked", "Failed", "Unknown", "Running", "Undone", "Success"),
            [
                (
                    p.playbook,
                    p.fixed,
                    p.not_fixed,
                    p.inconclusive,
                    p.under_way,
                    p.undone,
                    words.rate(p),
                )
                for p in report.playbooks
            ],
        )
    if report.waste:
        yield _waste(report)
    if (more := len(report.waste) - ROWS_SHOWN) > 0:
        yield Text(f"And {more:,} more, which --json and --csv list.")
    yield labelled([("Prices", words.prices(report)), *(("Notes", each) for each in report.notes)])


def headline(report: Report) -> Text:
    """The figures alone, for when the lists go to a file."""
    return labelled([("Need a person", f"{len(report.needs_person):,}"), *_summary(report)])


def _listing(listing: Listing) -> Group:
    lines: list[RenderableType] = [Text(listing.heading, "bold underline")]
    for item in listing.items:
        row = item.row
        where = ", ".join(filter(None, (row.project, row.owner)))
        name = Text.assemble((row.name, "bold"), item.others, (f" ({where})" * bool(where), "dim"))
        rest = [Text(each) for each in (item.facts, item.text) if each]
        rest += [Text(item.command, "cyan")] if item.command else []
        lines += [
            Padding(name, (0, 2), expand=False),
            Padding(Group(*rest), (0, 0, 0, 4), expand=False),
        ]
    if listing.left_out:
        lines.append(Text(f"  And {listing.left_out:,} more, which --json and --csv list."))
    return Group(*lines, *[Text(f"  {listing.if_empty}")] * (not listing.total))


def _summary(report: Report) -> Iterator[tuple[str, str]]:
    totals, waste = report.totals, report.totals.could_save_a_month
    fixed = f"{totals.incidents:,} ({words.results(totals)})"
    yield "Incidents", fixed if totals.incidents else "None."
    if totals.median_minutes is not None:
        yield "Time to fix", words.time_to_fix(totals)
    for label, money, none in (
        ("Spent", totals.spent, "Nothing."),
        ("Saved", totals.saved, words.NO_SAVINGS),
    ):
        basis = f"{'estimated, ' * bool(money.usd)}by {counted(money.count, 'change')}"
        yield label, f"{amount(money)} ({basis})" if money.count else none
    monthly = " a month (estimated, " if waste.usd else " ("
    yield "Could save", f"{amount(waste)}{monthly}{words.surveyed(report)})"


def _groups(report: Report) -> Iterator[Table]:
    """Yields two tables, because a single one would leave no room for the names."""
    heading = words.grouping(report).capitalize()
    named = [(each.name or "(none)", each) for each in report.groups]
    yield _fixes(heading, named)
    yield _figures(
        (heading, "Spent (est.)", "Saved (est.)", "Could save a month (est.)"),
        [(name, *map(amount, (g.spent, g.saved, g.could_save_a_month))) for name, g in named],
    )


def _fixes(heading: str, named: Sequence[tuple[str, Fixes]]) -> Table:
    rows = [
        (name, row.incidents, row.fixed, duration(row.median_minutes), duration(row.worst_minutes))
        for name, row in named
    ]
    return _figures((heading, "Incidents", "Fixed", "Median time", "Longest"), rows)


def _waste(report: Report) -> Table:
    result = table(("A month (est.)", "Waste"), (), wrap=["Waste"], figures=True)
    for each in report.waste[:ROWS_SHOWN]:
        where = ", ".join(filter(None, (each.project, each.owner)))
        about = Text.assemble((each.name, "bold"), f" ({where}): {words.kind(each)}\n")
        result.add_row(words.worth(each), about.append(each.summary, "dim"))
    return result


def _figures(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Table:
    shown = ([f"{each:,}" if isinstance(each, int) else each for each in row] for row in rows)
    return table(headings, shown, wrap=headings[:1], figures=True)
