"""`medic audit`: lists and exports the audit trail."""

import csv
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer

from medic.cli import times
from medic.cli.audit.search import deciders, find_records
from medic.cli.audit.verify import verify
from medic.cli.connect import open_bot
from medic.cli.incidents import audit_json, audit_table
from medic.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Limit, OnlyIncident, Until
from medic.cli.output import console, csv_cell, print_json
from medic.errors import InputError
from medic.model.audit import AuditRecord
from medic.model.config import Config

_ROWS_AT_ONCE = 200
"""Rich needs all of a table's rows before it prints, so a long trail becomes several tables."""
COLUMNS = (
    *("at", "chain", "sequence", "event", "actor", "decided_by", "resource", "state", "summary"),
    *("plan_digest", "before", "after", "previous", "hash"),
)
_FROM_DETAIL = ("plan_digest", "before", "after")


app = typer.Typer(rich_markup_mode=None, subcommand_metavar="[verify]")
app.command()(verify)


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


@app.callback(invoke_without_command=True)
def audit(
    context: typer.Context,
    *,
    incident: OnlyIncident = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="RFC 3339, a date, or an age like 7d.")
    ] = None,
    until: Until = None,
    resource: Annotated[
        str | None, typer.Option(metavar="NAME", help="A name, an id or a link.")
    ] = None,
    actor: Annotated[
        str | None, typer.Option(metavar="PERSON", help="A Slack id, an email or a `people` alias.")
    ] = None,
    limit: Limit = None,
    form: Annotated[Format | None, typer.Option("--format", help="By default, table.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Print the audit trail, oldest first, or verify it."""
    if context.invoked_subcommand:
        _refuse_options(context)
        return
    if as_json and form not in (None, Format.JSONL):
        raise InputError(f"--json means --format jsonl, so it cannot go with --format {form}")
    bot = open_bot(config, plans=False)
    start = times.bound("--since", since, bot.clock)
    end = times.bound("--until", until, bot.clock, is_end=True)
    if start and end and start > end:
        raise InputError(f"--since {since} is later than --until {until}")

    trail = find_records(bot, incident, (start, end), resource, actor, limit)
    if form is Format.CSV:
        _write_csv(trail)
    elif as_json or form is Format.JSONL:
        for record in trail:
            print_json(audit_json(record))
    else:
        _print_tables(trail, bot.config, ids=incident is None)


def _refuse_options(context: typer.Context) -> None:
    """Without this, `medic audit --config other.yaml verify` would verify the default store."""
    sources = (context.get_parameter_source(name) for name in context.params)
    if any(source and source.name == "COMMANDLINE" for source in sources):
        raise InputError(f"put the options after `{context.invoked_subcommand}`")


def _print_tables(trail: Iterator[AuditRecord], config: Config, *, ids: bool) -> None:
    out, rows = console(), list(islice(trail, _ROWS_AT_ONCE))
    out.print(audit_table(rows, ids=ids, config=config) if rows else "No audit records.")
    while rows := list(islice(trail, _ROWS_AT_ONCE)):
        out.print("", audit_table(rows, ids=ids, config=config))


def _write_csv(trail: Iterable[AuditRecord]) -> None:
    # Every cell is quoted, because some spreadsheets start a new cell at a semicolon.
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for record in trail:
        row = record.model_dump(mode="json") | {"decided_by": " ".join(deciders(record))}
        row |= {name: record.detail.get(name) for name in _FROM_DETAIL}
        writer.writerow(csv_cell(row[name]) for name in COLUMNS)
