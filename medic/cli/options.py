"""The options that several commands share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from medic.errors import InputError
from medic.model.config import Config, Project

DEFAULT_CONFIG = Path("medic.yaml")
INTERRUPTED = 130
ConfigFile = Annotated[
    Path, typer.Option("--config", metavar="FILE", envvar="MEDIC_CONFIG", help="The bot's config.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, with one object on each line.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Show only this many of the newest.")]
ANY_NAME = "An incident's id, the start of that id, or a name or link from its card."
IncidentId = Annotated[str, typer.Argument(metavar="ID", help=ANY_NAME)]
OnlyIncident = Annotated[
    str | None,
    typer.Option("--incident", metavar="ID", help="An id, name or link, or `controls` for pauses."),
]

Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="The same forms. A date includes that day.")
]
HtmlFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page with charts.")]
ModuleName = Annotated[
    str, typer.Option("--name", metavar="PREFIX", help="The Terraform module's `name`.")
]
Projects = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="May be repeated. By default, the config's."),
]
Regions = Annotated[
    list[str] | None,
    typer.Option("--region", metavar="REGION", help="May be repeated. By default, the config's."),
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


def check_install_options(name: str, accounts: Sequence[str] = ()) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        raise InputError(f"--name {name!r} is invalid: give the module's `name`, like medic")
    for each in accounts:
        if not re.fullmatch(r"[\w.-]+@[\w.-]+\.gserviceaccount\.com", each):
            raise InputError(f"--act-as {each!r} is invalid: give a service account's address")


def config_file(given: Path | None) -> Path | None:
    return given or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None)


def config_or_defaults(path: Path | None) -> Config:
    if path is None:
        return Config.defaults()
    from medic.app.config import load_config

    return load_config(path)


def scoped(config: Config, projects: Sequence[str], regions: Sequence[str]) -> Config:
    """Returns the config limited to these projects and regions. An empty list keeps its own."""
    names = projects or [each.id for each in config.projects]
    if not names:
        raise InputError("no project is set: give --project and --region")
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
        raise InputError(f"no region is set for {name}: give --region, like us-central1")
    settings: dict[str, object] = known.model_dump() if known else {"id": name}
    if known:  # A config may list a project twice.
        same = (each for each in config.projects if each.id == known.id)
        settings["regions"] = tuple(dict.fromkeys(r for each in same for r in each.regions))
        settings["evidence"] = "cause_only" if config.withholds(known.id) else known.evidence
    try:
        return Project.model_validate(settings | ({"regions": regions} if regions else {}))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        option = "--project" if error["loc"][0] == "id" else "--region"
        raise InputError(f"{option} {error['msg'].removeprefix('Value error, ')}") from None
