"""Prints each item of the estimated bill, and the quotas that a growing fleet reaches."""

import argparse
from collections.abc import Iterable, Sequence

from benchmarks.cost import targets
from benchmarks.cost.bill import bill, warm_usd
from benchmarks.cost.quotas import quotas
from benchmarks.cost.sizes import SIZES
from benchmarks.cost.workload import Workload, measure
from benchmarks.speed.figures import print_and_judge

MANY = 100
COUNTS = (
    *("Vertex calls", "log reads", "log writes", "metric queries", "time series"),
    *("Storage calls", "Slack calls", "publishes", "store reads", "store writes"),
    *("requests", "seconds"),
)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    work = measure()
    _print_counts(work)
    usd = _print_bill(work)
    _print_table(
        ("Limit", "Allows", "Used", f"At {MANY} times", "Reached at, times"),
        (
            (each.name, *map(_amount, (each.limit, each.load(1), each.load(MANY), each.multiple)))
            for each in quotas(work)
        ),
    )
    pace = work.pace
    print(
        f"At {MANY} times, a round of the patrol takes {pace.round:.0f} calls and up to "
        f"{pace.round_minutes} minutes. The daily check takes {pace.long_check:,.0f} calls and "
        f"{pace.long_check_minutes} minutes.\n"
    )
    print_and_judge(targets.figures(work, usd))


def _print_counts(work: Workload) -> None:
    columns = {each.story.title: each.usage for each in work.played}
    titles = (
        "An idle tick",
        "A tick",
        "A round",
        "The day's long round",
        "The digest",
        "A healthy job",
    )
    columns |= dict(zip(titles, work.usual, strict=True))
    rows = (
        (name[0].upper() + name[1:], *(_amount(each[name]) for each in columns.values()))
        for name in COUNTS
        if any(each[name] for each in columns.values())
    )
    _print_table(("", *columns), rows)


def _print_bill(work: Workload) -> float:
    usual, many = (list(bill(work.day(times))) for times in (1, MANY))
    totals = [sum(line.usd for line in lines) for lines in (usual, many)]
    rows: list[Sequence[str]] = [
        (one.item, _amount(one.a_day) if one.a_day else "", f"{one.usd:.2f}", f"{other.usd:.2f}")
        for one, other in zip(usual, many, strict=True)
    ]
    rows.append(("**Total**", "", *(f"**{usd:.2f}**" for usd in totals)))
    warm = f"{warm_usd(SIZES['on_slack']):.2f}"
    rows.append(("Apart: one `on_slack` kept warm", "", warm, warm))
    _print_table(("Item", "A day", "USD a month", f"At {MANY} times"), rows)
    return totals[0]


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("|", " | ".join(headings), "|")
    print("|---|" + "--:|" * (len(headings) - 1))
    for row in rows:
        print("|", " | ".join(row), "|")
    print()


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


if __name__ == "__main__":
    main()
