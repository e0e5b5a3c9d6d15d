"""`medic doctor` checks an install, and prints how to fix each problem."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from medic.app.wiring import Bot
from medic.cli.local import own_config
from medic.cli.options import DEFAULT_CONFIG, AsJson
from medic.cli.project_options import AnyConfig, Projects, Regions, config_file, scoped
from medic.errors import InputError
from medic.model.config import Config


def doctor(
    project: Projects = None,
    region: Regions = None,
    config: AnyConfig = None,
    name: Annotated[
        str, typer.Option("--name", metavar="PREFIX", help="The Terraform module's `name`.")
    ] = "medic",
    act_as: Annotated[
        list[str] | None,
        typer.Option(
            metavar="EMAIL", help="A service account that jobs run as. Repeat it for more."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the install, and print the command that mends each fault. It changes nothing."""
    from medic.cli.doctor import report
    from medic.cli.doctor.checklist import examine
    from medic.cli.doctor.checks import CheckRunner, Status
    from medic.cli.doctor.install import Install

    if not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        raise InputError(f"--name {name!r} will not do: give the module's `name`, like medic")
    for each in act_as or ():
        if not re.fullmatch(r"[\w.-]+@[\w.-]+\.gserviceaccount\.com", each):
            raise InputError(f"--act-as {each!r} will not do: give a service account's address")
    bot, options = _bot(config_file(config), project or [], region or [])
    install = Install(bot, name, act_as or [], options)
    runner = CheckRunner(report.print_row if as_json else report.print_check)
    examine(install, runner)
    if not as_json:
        report.print_total(runner.checks, install.is_deployed)
    if any(each.result.status is Status.FAULT for each in runner.checks):
        raise typer.Exit(1)
    if any(each.result.status is Status.UNCHECKED for each in runner.checks):
        raise typer.Exit(2)


def _bot(
    path: Path | None, projects: Sequence[str], regions: Sequence[str]
) -> tuple[Bot, list[str]]:
    """Returns the bot to check, and the options with which `medic watch` would run it.

    With no config, this is the bot that `medic watch` would run by default.
    """
    bot = Bot({**os.environ, "MEDIC_CONFIG": str(path or own_config())})
    if path is None and (projects or not own_config().exists()):
        bot.config = Config.model_validate({"mode": "watch", "store": "sqlite:medic.db"})
    if projects or regions:
        bot.config = scoped(bot.config, projects, regions)
    options = [] if path in (None, DEFAULT_CONFIG) else [f"--config={path}"]
    if path is None or projects or regions:
        watched = bot.config.projects
        options += [f"--project={each.id}" for each in watched]
        options += dict.fromkeys(f"--region={name}" for each in watched for name in each.regions)
    return bot, options
