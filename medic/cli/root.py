"""The Typer app that holds every command."""

from pathlib import Path
from typing import Annotated

import typer

from medic.cli import overview
from medic.errors import InputError

app = typer.Typer(
    help="Finds why a Vertex AI job or endpoint broke, posts a fix to Slack, and applies it.",
    cls=overview.GroupedCommands,
    callback=overview.options,
    epilog=overview.EXAMPLES,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A traceback's locals could show a job's secrets.
    pretty_exceptions_enable=False,
)


@app.command()
def demo(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="The stories to play.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the stories.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Play every story.")] = False,
    charts: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the cards' charts here.")
    ] = None,
    web: Annotated[
        bool, typer.Option("--web", help="Show the channel in a browser, with working buttons.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="For --web. By default, any free one."),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="For --web: only print the address.")
    ] = False,
) -> None:
    """Show five incidents, or the stories that you name, in a simulated cloud."""
    from medic.cli.demo import list_stories, play_stories
    from medic.cli.demo.stories import STORIES, named

    if bool(names) + listing + everything > 1:
        raise InputError("give only one of NAME, --list and --all")
    if web and (listing or everything or charts):
        raise InputError("--web does not go with --list, --all or --charts")
    if not web and (port is not None or no_browser):
        raise InputError("--port and --no-browser need --web")
    if web:
        from medic.cli.demo.web import show

        show([named(each) for each in names or ()], port or 0, opens_browser=not no_browser)
    elif listing:
        list_stories()
    elif not play_stories(STORIES if everything else [named(each) for each in names or ()], charts):
        raise typer.Exit(1)
