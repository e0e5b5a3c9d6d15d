"""The install that is being checked: what its config requires, and the clients that read it."""

from collections.abc import Sequence
from functools import cached_property

from google.auth.credentials import Credentials

from medic.app.playbook_registry import known_playbooks
from medic.app.wiring import Bot
from medic.cli.doctor import module
from medic.cli.doctor.commands import ME, ShellCommand, gcloud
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
        """`options` are the options with which `medic watch` would run the same bot."""
        self.bot, self.name, self.job_accounts, self.options = bot, name, job_accounts, options
        self.config = config = bot.config
        self.is_deployed = not bot.sqlite_path
        self.home = config.firestore.project or ""
        """The project that a deployed bot runs in."""
        self.watched = list(dict.fromkeys(each.id for each in config.projects))
        self.caller: str = ME
        """The caller as an IAM member. The check of the credentials sets it."""
        self.functions: dict[str, Function] = {}
        """The functions that have been found, by target."""
        self.send_tests: Sequence[str] = ()
        """The destinations that are to get a test message."""
        self.reported_disabled_apis: set[str] = set()

    def require_mock(self, setting: str, given: str | None) -> None:
        """Refuses a config that mocks other services but not this one, which would be real."""
        if not given and any(self.config.endpoints.model_dump().values()):
            raise PermanentError(f"The config names mock services, but {setting} is not set.")

    @cached_property
    def credentials(self) -> Credentials:
        mock_url = self.config.endpoints.admin
        self.require_mock("endpoints.admin", mock_url)
        return credentials(local=bool(mock_url))[0]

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

    def medic(self, *words: str) -> ShellCommand:
        return ShellCommand(("medic", *words, *self.options))

    @property
    def name_option(self) -> list[str]:
        return [f"--name={self.name}"] * (self.name != "medic")

    def warnings_filter(self, function: str) -> str:
        return f'resource.labels.service_name="{self.id(function)}" AND severity>=WARNING'

    def read_warnings(self, function: str) -> ShellCommand:
        return gcloud("logging read", self.warnings_filter(function), project=self.home, limit="20")

    def id(self, suffix: str) -> str:
        return f"{self.name}-{suffix.replace('_', '-')}"

    def path(self, collection: str, suffix: str) -> str:
        return f"projects/{self.home}/{collection}/{self.id(suffix)}"

    def role_id(self, suffix: str) -> str:
        return f"{self.name.replace('-', '_')}_{suffix}"

    def account(self, target: str) -> str:
        """Returns the service account that the function really runs as."""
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
        left_out = () if self.has_buttons else ("clicks", "warm")
        return {name: each for name, each in module.PUSHES.items() if name not in left_out}

    @property
    def has_buttons(self) -> bool:
        return self.is_deployed and self.config.slack.buttons

    def changes(self, project: str) -> frozenset[str]:
        """Returns the permissions, beyond reading, of the playbooks that may act in the project."""
        # A rule that covers only some resources does not count, as the rest need the permission.
        restrictions = [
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
            and not any(rule.governs(name) for rule in restrictions)
        )
        return frozenset().union(*needed) - module.READ
