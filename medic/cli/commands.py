"""The commands by name. Each is imported when it is asked for, so that none waits for the rest."""

from collections import UserDict
from importlib import import_module
from typing import Any

import typer

_MODULES = {
    "scan": "scan.command",
    "watch": "watch.command",
    "init": "init",
    "config": "config",
    "diagnose": "diagnose.command",
    "doctor": "doctor.command",
    "drill": "drill.command",
    "event": "event",
    "incidents": "incidents",
    "show": "incidents",
    "approve": "decide",
    "dismiss": "decide",
    "extend": "decide",
    "undo": "decide",
    "keep": "decide",
    "export": "export.command",
    "status": "status",
    "report": "report.command",
    "pause": "controls",
    "resume": "controls",
    "snooze": "controls",
    "unsnooze": "controls",
    "replay": "replay",
    "audit": "audit.command",
}
"""Where each command is, beside this file. It is the function of the command's name."""


class Commands(UserDict[str, Any]):
    def __init__(self, loaded: dict[str, Any]) -> None:
        super().__init__(dict.fromkeys(_MODULES) | loaded)

    def __getitem__(self, name: str) -> Any:
        if self.data[name] is None:
            self.data[name] = _load(name)
        return self.data[name]


def _load(name: str) -> Any:
    module = import_module(f"medic.cli.{_MODULES[name]}")
    holder = typer.Typer(rich_markup_mode=None)
    if name == "config":
        holder.add_typer(module.app, name=name)
    elif name == "audit":
        from medic.cli.audit.verify import verify

        trail = typer.Typer(rich_markup_mode=None, subcommand_metavar="[verify]")
        trail.callback(invoke_without_command=True)(module.audit)
        trail.command()(verify)
        holder.add_typer(trail, name=name)
    else:
        holder.command()(getattr(module, name))
    return typer.main.get_group(holder).commands[name]
