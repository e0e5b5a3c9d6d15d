"""The install under examination: what its config calls for, and the ways to look at it."""

from collections.abc import Sequence
from functools import cached_property

from google.auth.credentials import Credentials

from medic.app.playbook_registry import known_playbooks
from medic.app.wiring import Bot
from medic.cli.doctor import module
from medic.cloud.credentials import credentials
from medic.cloud.iam import Iam
from medic.cloud.installed import Function, Installed
from medic.cloud.installed_alerts import InstalledAlerts
from medic.cloud.rest import Rest
from medic.errors import PermanentError
from medic.model.playbook import Mode
from medic.model.rules import Profile

_ACTING = (Mode.APPROVE, Mode.AUTO)


class Install:
    def __init__(
        self, bot: Bot, name: str, job_accounts: Sequence[str], options: Sequence[str]
    ) -> None:
        """`options` are those with which `medic watch` would run the same bot."""
        self.options = options
        self.bot = bot
        self.config = config = bot.config
        self.name = name
        self.job_accounts = job_accounts
        self.is_deployed = not bot.sqlite_path
        self.home = config.firestore.project or ""
        self.watched = list(dict.fromkeys(each.id for each in config.projects))
        self.caller: str | None = None
        """As an IAM member, once the credentials have shown it."""
        self.functions: dict[str, Function] = {}
        """Those that have been found, by target."""

    def require_stand_in(self, setting: str, given: str | None) -> None:
        """A config for stand-ins must lead to no real service, whichever of them it leaves out."""
        if not given and any(self.config.endpoints.model_dump().values()):
            raise PermanentError(f"The config names stand-ins, and {setting} is not set.")

    @cached_property
    def credentials(self) -> Credentials:
        stand_in = self.config.endpoints.admin
        self.require_stand_in("endpoints.admin", stand_in)
        return credentials(local=bool(stand_in))[0]

    @cached_property
    def _rest(self) -> Rest:
        return Rest(self.credentials, self.config.endpoints.admin)

    @cached_property
    def iam(self) -> Iam:
        return Iam(self._rest)

    @cached_property
    def installed(self) -> Installed:
        return Installed(self._rest)

    @cached_property
    def alerts(self) -> InstalledAlerts:
        return InstalledAlerts(self._rest)

    def id(self, suffix: str) -> str:
        return f"{self.name}-{suffix.replace('_', '-')}"

    def path(self, collection: str, suffix: str) -> str:
        return f"projects/{self.home}/{collection}/{self.id(suffix)}"

    def role_id(self, suffix: str) -> str:
        return f"{self.name.replace('-', '_')}_{suffix}"

    def account(self, target: str) -> str:
        """The one that the function really runs as."""
        return self.functions[target].account

    @property
    def targets(self) -> list[str]:
        return [n for n in module.FUNCTIONS if self.has_buttons or n not in module.FOR_BUTTONS]

    @property
    def tick_job(self) -> str:
        region = self.functions["on_work"].region
        return f"projects/{self.home}/locations/{region}/jobs/{self.id('tick')}"

    @property
    def pushes(self) -> dict[str, module.Push]:
        return {n: each for n, each in module.PUSHES.items() if self.has_buttons or n != "clicks"}

    @property
    def has_buttons(self) -> bool:
        return self.is_deployed and self.config.slack.buttons

    def changes(self, project: str) -> frozenset[str]:
        """The permissions, beyond reading, of the playbooks that may act somewhere in it."""
        # A rule for some of a project's resources leaves the rest in need of the permission.
        restraints = [
            rule
            for rule in self.config.rules
            if rule.mode not in (None, *_ACTING)
            and not (rule.region or rule.name or rule.labels)
            and rule.selects(Profile(project=project))
        ]
        needed = (
            playbook.permissions
            for name, playbook in known_playbooks(self.config).items()
            if self.config.playbook(name).mode in _ACTING
            and not any(rule.governs(name) for rule in restraints)
        )
        return frozenset().union(*needed) - module.READ
