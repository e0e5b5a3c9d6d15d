"""Writes the table of audit events into commands.md. `make docs` runs it."""

import re
from pathlib import Path

from medic.model.audit_events import EVENTS
from medic.model.incident import State

PAGE = Path(__file__).with_name("commands.md")


def with_table(page: str) -> str:
    ends = ", ".join(f"`{state}`" for state in State if not state.is_open)
    rows = [f"| `{event}` | {meaning} |" for event, meaning in EVENTS.items()]
    ended = f"| {ends} | The incident ended in [that state](architecture.md#states). |"
    table = "\n".join(["| `event` | What happened |", "|---|---|", *rows, ended])
    return re.sub(r"(?s)(?<=<!-- events -->\n).*(?=<!-- /events -->)", f"\n{table}\n\n", page)


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text("utf-8")), "utf-8")
