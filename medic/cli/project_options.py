"""`--project`, `--region` and an optional config, for the commands that need nothing deployed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from medic.cli.options import DEFAULT_CONFIG
from medic.errors import InputError
from medic.model.config import Config, Project

Projects = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="Repeat it for more. By default the config's."),
]
Regions = Annotated[
    list[str] | None,
    typer.Option("--region", metavar="REGION", help="Repeat it for more. By default the config's."),
]
AnyConfig = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        envvar="MEDIC_CONFIG",
        help="By default ./medic.yaml, if there is one.",
    ),
]


def config_file(given: Path | None) -> Path | None:
    return given or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None)


def scoped(config: Config, projects: Sequence[str], regions: Sequence[str]) -> Config:
    """Returns the config limited to these projects and regions. An empty list keeps its own."""
    names = projects or [each.id for each in config.projects]
    if not names:
        raise InputError("say where to look: give --project and --region")
    listed = tuple(dict.fromkeys(each.strip() for text in regions for each in text.split(",")))
    chosen = {(each := _project(config, name, listed)).id: each for name in names}
    return config.model_copy(update={"projects": tuple(chosen.values())})


def require_credentials(config: Config) -> None:
    """Fails early if there are no credentials. Otherwise each call would seem to fail by itself."""
    from medic.cloud.credentials import credentials

    credentials(local=bool(config.endpoints.google))


def _project(config: Config, name: str, regions: tuple[str, ...]) -> Project:
    known = config.project(name)
    if not (known or regions):
        raise InputError(f"say where in {name} to look: give --region, like us-central1")
    settings = known.model_dump() if known else {"id": name}
    try:
        return Project.model_validate(settings | ({"regions": regions} if regions else {}))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        option = "--project" if error["loc"][0] == "id" else "--region"
        raise InputError(f"{option} {error['msg'].removeprefix('Value error, ')}") from None
