"""`medic --help` and `medic --version`."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from medic.cli.commands import Commands

STEPS = {
    "Try it, with no credentials": ("demo", "diagnose", "event"),
    "See what it would have done, read-only": ("init", "config", "scan"),
    "Run it": ("watch", "doctor", "drill", "status"),
    "Decide": ("incidents", "show", "approve", "dismiss", "extend", "undo", "keep", "export"),
    "Hold it back": ("pause", "resume", "snooze", "unsnooze"),
    "Look back": ("report", "audit"),
}
EXAMPLES = """\b
Examples:
  medic demo
  medic diagnose job.log --resource job.yaml
  medic init --project acme-ml --region us-central1
  medic scan --project acme-ml --region us-central1 --since 30d

`medic COMMAND --help` gives a command's options.
"""


class GroupedCommands(TyperGroup):
    """Lists the commands in the order in which a team comes to need them."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = Commands(dict(self.commands))

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        placed = {name for names in STEPS.values() for name in names}
        others = [name for name in self.commands if name not in placed]
        width = max(map(len, self.commands))
        for step, names in [*STEPS.items(), ("Other commands", others)]:
            rows = [
                (name.ljust(width), command.get_short_help_str(limit=200))
                for name in names
                if (command := self.commands.get(name)) and not command.hidden
            ]
            if rows:
                with formatter.section(step):
                    formatter.write_dl(rows)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib import metadata

        print(f"medic {metadata.version('vertex-medic')}")
        raise typer.Exit


def options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
