"""`medic report`: incidents, fixes and money over a period. It only reads the store."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from medic.cli import times
from medic.cli.connect import open_bot
from medic.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile
from medic.cli.output import print_json, say
from medic.cli.report.csv_export import write_csv
from medic.cli.report.table import print_report
from medic.errors import InputError
from medic.model.config import Config
from medic.model.rules import Selector
from medic.reports.query import Period, ReportQuery
from medic.reports.report import Report

USUAL_LENGTH = timedelta(days=30)
_KEY = r"[^A-Z\s=]+"


def report(
    *,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="RFC 3339, a date, or an age. By default, 30 days."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Likewise. A date includes that day.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="WHAT", help="Group by project, owner or label:KEY.")
    ] = None,
    project: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this.")] = None,
    owner: Annotated[
        list[str] | None,
        typer.Option(metavar="PERSON", help="A Slack id, a `people` alias or an `owner` label."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="K=V", help="The value takes * and ?.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one page, with charts.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Report incidents, fixes, and money spent, saved and still wasted."""
    from medic.engine.notify.report_data import read_report

    if as_json + as_csv + (html is not None) > 1:
        raise InputError("give only one of --json, --csv and --html")
    if by is not None and not re.fullmatch(f"project|owner|label:{_KEY}", by):
        raise InputError(f"--by {by!r} will not do: give project, owner or label:KEY in lower case")
    if not all(owner or ()):
        raise InputError("--owner is empty: give a Slack id, a `people` alias or an `owner` label")
    bot = open_bot(config)
    selector = Selector(project=_projects(bot.config, project or []), labels=_labels(label or []))
    query = ReportQuery(_period(since, until, bot.clock()), by, selector, tuple(owner or ()))

    found = read_report(bot.store_ctx, query)
    if as_json:
        print_json(found.model_dump(mode="json"))
    elif as_csv:
        write_csv(found)
    elif html is not None:
        _write_page(found, html)
    else:
        print_report(found)


def _period(since: str | None, until: str | None, now: datetime) -> Period:
    """Returns the period. It includes its last instant, and ends no later than now."""
    last = min(times.bound("--until", until, lambda: now, is_end=True) or now, now)
    end = last + timedelta.resolution
    start = times.bound("--since", since, lambda: now) or end.replace(microsecond=0) - USUAL_LENGTH
    if start > last:
        what = "in the future" if start > now else f"later than --until {until}"
        raise InputError(f"--since {since} is {what}")
    return Period(start, end)


def _projects(config: Config, given: list[str]) -> tuple[str, ...]:
    """Rejects an unknown project. A typo would look like a project in which nothing happened."""
    if unknown := [each for each in given if not config.project(each)]:
        known = ", ".join(each.id for each in config.projects) or "none"
        raise InputError(f"--project {unknown[0]!r} is not in the config, which has {known}")
    return tuple(each.id for each in config.projects if {each.id, each.number} & {*given})


def _labels(given: list[str]) -> dict[str, tuple[str, ...]]:
    labels: dict[str, tuple[str, ...]] = {}
    for each in given:
        if not re.fullmatch(rf"{_KEY}=[^A-Z\s]*", each):
            raise InputError(f"--label {each!r} will not do: give KEY=VALUE, in lower case")
        key, _, value = each.partition("=")
        labels[key] = (*labels.get(key, ()), value)
    return labels


def _write_page(found: Report, path: Path) -> None:
    from medic.reports.page import render

    try:
        path.write_text(render(found), encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    say(f"Wrote {path}.")
