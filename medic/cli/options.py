"""The options shared by the commands that use the store."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[
    Path, typer.Option("--config", metavar="FILE", envvar="MEDIC_CONFIG", help="The bot's config.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one line a record.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Only the newest so many.")]
IncidentId = Annotated[str, typer.Argument(metavar="ID", help="As on the incident's card.")]
OnlyIncident = Annotated[
    str | None,
    typer.Option("--incident", metavar="ID", help="Only this incident's chain, or `controls`."),
]

DEFAULT_CONFIG = Path("medic.yaml")
