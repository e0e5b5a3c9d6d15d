"""`medic watch` runs the whole bot in one process, with no topics and no functions."""

from typing import Annotated

import typer

from medic.cli.project_options import AnyConfig, Regions, config_file


def watch(
    project: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Repeat it for more. By default the config's."),
    ] = None,
    region: Regions = None,
    config: AnyConfig = None,
) -> None:
    """Run the bot here, until Ctrl-C. With no config it only says what it would do."""
    from medic.cli.watch.process import run

    run(config_file(config), project or [], region or [])
