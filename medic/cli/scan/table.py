"""Prints a scan at a terminal, in 80 columns."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from medic.cli.output import console, labelled, table
from medic.cli.report.table import WIDEST
from medic.model.masking import mask
from medic.reports.scan import words as said
from medic.reports.scan.scan import Saving, Scan, ScanProblem
from medic.reports.words import amount, dollars, kind, worth

ROWS_SHOWN = 10
EVIDENCE_LENGTH = 130


def print_scan(scan: Scan) -> None:
    out = console()
    out.width = min(out.width, WIDEST) if out.is_terminal else 80
    for gap, part in enumerate(_parts(scan)):
        out.print(*[""] * bool(gap), part)


def _parts(scan: Scan) -> Iterator[RenderableType]:
    yield labelled(_summary(scan))
    if scan.causes:
        yield _causes(scan)
    failures = [(dollars(each.usd), _problem(each)) for each in scan.failures]
    yield from _listing(("Lost (est.)", "Failure"), failures)
    findings = [(_problem(each),) for each in said.unpriced_findings(scan)]
    yield from _listing(("In trouble now",), findings)
    waste = [(worth(each), _saving(each)) for each in scan.waste]
    yield from _listing(("A month (est.)", "Wasted now"), waste)
    yield labelled(("Notes", each) for each in said.notes(scan))


def _summary(scan: Scan) -> Iterator[tuple[str, str]]:
    lost, could_save = scan.lost, scan.could_save_a_month
    yield "Scanned", said.place(scan)
    yield "Period", said.period(scan)
    yield "Logs", said.reach(scan)
    if lost.count:
        yield "Failures", f"{lost.count:,}: {said.verdicts(said.all_verdicts(scan))}"
        yield "Lost", f"{said.hours(lost.hours)} hours, {amount(lost)} (estimated)"
    else:
        yield "Failures", "Not known." if lost.usd is None else "None."
    yield "Could save", amount(could_save) + " a month (estimated)" * bool(could_save.usd)
    yield from (("Not read", gap) for gap in scan.gaps)


def _causes(scan: Scan) -> Table:
    rows = [
        (
            said.cause(row),
            f"{row.lost.count:,}",
            said.hours(row.lost.hours),
            amount(row.lost),
            said.verdicts(row.verdicts),
        )
        for row in scan.causes
    ]
    result = table(
        ("Cause", "Jobs", "Hours", "Lost (est.)", "Fixes"), rows, wrap=["Cause", "Fixes"]
    )
    for column in result.columns[1:-1]:
        column.justify = "right"
    return result


def _listing(
    headings: Sequence[str], rows: Sequence[Sequence[RenderableType]]
) -> Iterator[RenderableType]:
    result = table(headings, (), wrap=headings[-1:])
    for column in result.columns[:-1]:
        column.justify = "right"
    for row in rows[:ROWS_SHOWN]:
        result.add_row(*row)
    if rows:
        yield result
    if more := len(rows[ROWS_SHOWN:]):
        yield Text(f"And {more:,} more, which --json lists.")


def _problem(found: ScanProblem) -> Text:
    return Text.assemble(
        (found.name, "bold"),
        f" ({said.about(found)}): {said.trouble(found)}\n",
        *((f"{mask(line, EVIDENCE_LENGTH)}\n", "dim") for line in found.evidence[:1]),
        said.remedy(found),
    )


def _saving(saving: Saving) -> Text:
    fix = f"\n{said.fix(saving.fix)}" if saving.fix else ""
    return Text.assemble((saving.name, "bold"), f": {kind(saving)}\n", (saving.summary, "dim"), fix)
