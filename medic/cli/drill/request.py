"""The drill's command-line options: which bot to test, where, and with what kind of job."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medic.app.wiring import Bot
from medic.cli.local import own_config
from medic.cli.options import DEFAULT_CONFIG
from medic.cli.project_options import config_file, scoped
from medic.errors import InputError
from medic.model.config import Config
from medic.model.signal import Kind, Resource


@dataclass(frozen=True)
class DrillOptions:
    project: str | None
    region: str | None
    config: Path | None
    name: str
    account: str | None
    label_options: Sequence[str]
    image: str | None
    click_minutes: int

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9-]*", self.name):
            raise InputError(f"--name {self.name!r} is not valid: give the module's `name`")
        if self.account and not re.fullmatch(
            r"[\w.-]+@[\w.-]+\.gserviceaccount\.com", self.account
        ):
            raise InputError(f"--act-as {self.account!r} is not the address of a service account")
        for each in self.label_options:
            if not re.fullmatch(r"(?!medic-)[a-z][a-z0-9_-]{0,62}=[a-z0-9_-]{0,63}", each):
                raise InputError(
                    f"--label {each!r} is not valid: give KEY=VALUE in lower case, like team=ml. "
                    "Keys that start with medic- are the bot's own."
                )

    @property
    def labels(self) -> dict[str, str]:
        return dict(each.split("=") for each in self.label_options)

    @property
    def config_path(self) -> Path | None:
        return config_file(self.config) or (own_config() if own_config().exists() else None)

    @property
    def options(self) -> list[str]:
        """The options that another command needs to find the same bot."""
        return [] if self.config in (None, DEFAULT_CONFIG) else [f"--config={self.config}"]

    def bot_without_store(self) -> Bot:
        """Returns a bot for sending only the queries, which needs no install and no config."""
        path = self.config_path
        bot = Bot({**os.environ, "MEDIC_CONFIG": str(path or DEFAULT_CONFIG)})
        if path is None:
            bot.config = self._scoped(Config.model_validate({"store": "sqlite:medic.db"}))
        return bot

    def place(self, config: Config) -> Resource:
        """Returns the project and the region, in the form of a job with an empty id."""
        project = self._scoped(config).projects[0]
        return Resource(kind=Kind.JOB, project=project.id, location=project.regions[0], id="")

    def _scoped(self, config: Config) -> Config:
        projects, regions = ([each] if each else [] for each in (self.project, self.region))
        return scoped(config, projects, regions)
