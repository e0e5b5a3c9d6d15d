"""Finds a command by name. Each is imported only when it is used, to keep start-up fast."""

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
"""The module of each command, under `medic.cli`. The function has the command's name."""


class Commands(UserDict[str, Any]):
    def __init__(self, loaded: dict[str, Any]) -> None:
        super().__init__(dict.fromkeys(_MODULES) | loaded)

    def __getitem__(self, name: str) -> Any:
        if self.data[name] is None:
            self.data[name] = _load(name)
        return self.data[name]


def _load(name: str) -> Any:
    module = import_module(f"medic.cli.{_MODULES[name]}")
    parent = typer.Typer(rich_markup_mode=None)
    if name == "config":
        parent.add_typer(module.app, name=name)
    elif name == "audit":
        from medic.cli.audit.verify import verify

        trail = typer.Typer(rich_markup_mode=None, subcommand_metavar="[verify]")
        trail.callback(invoke_without_command=True)(module.audit)
        trail.command()(verify)
        parent.add_typer(trail, name=name)
    else:
        parent.command()(getattr(module, name))
    return typer.main.get_group(parent).commands[name]
