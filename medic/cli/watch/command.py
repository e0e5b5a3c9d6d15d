"""`medic watch` runs the whole bot in one process, with no topics and no functions."""

from medic.cli.project_options import AnyConfig, Projects, Regions, config_file


def watch(
    project: Projects = None,
    region: Regions = None,
    config: AnyConfig = None,
) -> None:
    """Run the bot here, until Ctrl-C. With no config it only says what it would do."""
    from medic.cli.watch.process import run

    run(config_file(config), project or [], region or [])
