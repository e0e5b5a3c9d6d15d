"""Prints the results of the checks, as text or JSON."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from medic.cli.doctor import module
from medic.cli.doctor.checks import Check, Status
from medic.cli.output import console, print_json
from medic.model.masking import mask

WIDTH = 80
_MARGIN = 11
_LONGEST = 4000
_STYLES = {
    Status.OK: "green",
    Status.SKIPPED: "dim",
    Status.WARNING: "yellow",
    Status.UNCHECKED: "yellow",
    Status.FAULT: "bold red",
}


def print_row(check: Check) -> None:
    status, message, commands = check.result
    row = {"check": check.name, "subject": check.subject, "status": status}
    print_json(row | {"message": mask(message, _LONGEST), "commands": [*map(str, commands)]})


def print_check(check: Check) -> None:
    status, message, commands = check.result
    label = Text.assemble((status.ljust(_MARGIN), _STYLES[status]), (check.title, "bold"))
    console().print(label, soft_wrap=True)
    print(_filled(mask(message, _LONGEST), _MARGIN), flush=True)
    if commands:
        print("", *(each.wrapped(WIDTH) for each in commands), "", sep="\n", flush=True)


def print_total(checks: Sequence[Check], is_deployed: bool) -> None:
    counts = Counter(each.result.status for each in checks)
    words = {
        Status.FAULT: "fault" + "s" * (counts[Status.FAULT] != 1),
        Status.WARNING: "warning" + "s" * (counts[Status.WARNING] != 1),
        Status.UNCHECKED: "could not be checked",
        Status.SKIPPED: "skipped",
        Status.OK: "ok",
    }
    parts = (f"{counts[each]} {word}" for each, word in words.items() if counts[each])
    print(f"\n{', '.join(parts)}.")
    commands = {command for each in checks for command in each.result.commands}
    if is_deployed and commands - {module.INSTALL} and counts[Status.FAULT]:
        advice = (
            f"If you have changed the config, run `{module.INSTALL}` first: "
            "the module cannot create what has been made by hand."
        )
        print(_filled(advice, 0))


def _filled(text: str, margin: int) -> str:
    """Wraps the text. It never breaks an address or a name, so that people can copy them."""
    lines = textwrap.wrap(text, WIDTH - margin, break_long_words=False, break_on_hyphens=False)
    return "\n".join(" " * min(margin, WIDTH - len(line)) + line for line in lines)
