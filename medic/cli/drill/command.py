"""`medic drill` tests an install against the real services, with one small job."""

from typing import Annotated

import typer

from medic.cli.options import AsJson
from medic.cli.project_options import AnyConfig


def drill(
    *,
    project: Annotated[
        str | None, typer.Option(metavar="ID", help="By default the config's first.")
    ] = None,
    region: Annotated[
        str | None,
        typer.Option("--region", metavar="REGION", help="By default the project's first."),
    ] = None,
    config: AnyConfig = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Only send the queries. Submit no job.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before submitting.")] = False,
    wait: Annotated[
        int, typer.Option(metavar="MINUTES", min=1, max=240, help="How long to wait for the click.")
    ] = 15,
    act_as: Annotated[
        str | None, typer.Option(metavar="EMAIL", help="Run the job as this service account.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A label for the job. Repeat it for more."),
    ] = None,
    image: Annotated[
        str | None, typer.Option(metavar="URI", help="Another image that has bash and coreutils.")
    ] = None,
    name: Annotated[
        str, typer.Option("--name", metavar="PREFIX", help="The Terraform module's `name`.")
    ] = "medic",
    as_json: AsJson = False,
) -> None:
    """Prove the install: send the bot's queries, then have it fix one small job. Costs cents."""
    from medic.cli.drill.process import run
    from medic.cli.drill.request import DrillOptions

    request = DrillOptions(project, region, config, name, act_as, label or [], image, wait)
    raise typer.Exit(run(request, read_only=read_only, yes=yes, as_json=as_json))
