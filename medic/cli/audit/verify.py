"""`medic audit verify`: checks the audit trail against its hashes and its copy."""

import time
from datetime import timedelta
from typing import Annotated

import typer

from medic.cli.audit.search import chain_id
from medic.cli.connect import open_bot, store_name
from medic.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, OnlyIncident
from medic.cli.output import print_error, print_json
from medic.engine.commands.lookup.errors import NoIncidentError
from medic.errors import InputError


def verify(
    *,
    incident: OnlyIncident = None,
    store_only: Annotated[
        bool, typer.Option("--store-only", help="Do not read the copy in Cloud Logging.")
    ] = False,
    retention_days: Annotated[
        int, typer.Option(min=1, max=3650, metavar="N", help="How long Logging keeps the copy.")
    ] = 30,
    history_days: Annotated[
        int | None,
        typer.Option(min=1, max=36_500, metavar="N", help="The old history_days, if shorter."),
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Check that the audit trail is unchanged. Exits with 1 if not, or 2 if it cannot tell."""
    from medic.cli.audit.chains import judge, read_chains
    from medic.engine.audit.verify import VerifiedPeriod

    bot = open_bot(config, plans=False)
    incident = None if incident is None else chain_id(bot.store, incident)
    started = bot.clock()
    # The period never depends on the records' times. A forged time could hide a copy.
    horizon = started - timedelta(days=retention_days)
    found = read_chains(
        bot.store,
        incident,
        read_copy=lambda: () if store_only else bot.audit_log.read(horizon, incident, wait=_wait),
    )
    if not found.chains:
        if found.copy_fault:
            print_error(f"the copy in Cloud Logging could not be read. {found.copy_fault}")
        if incident is not None:
            raise NoIncidentError(incident)
        raise InputError(f"there is no audit trail in {store_name(bot)}, so nothing was verified")
    ended, history = bot.clock(), timedelta(history_days) if history_days else bot.config.history
    period = None if store_only else VerifiedPeriod(horizon, started, ended)
    outcome = judge(found, period, ended - history)
    if as_json:
        print_json(outcome.as_json())
    else:
        outcome.print()
    raise typer.Exit(outcome.exit_status)


def _wait(seconds: int) -> None:
    print_error(f"the project's log reads are used up: waiting {seconds} s")
    time.sleep(seconds)
