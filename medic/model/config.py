"""The types for `medic.yaml`. A validator's message says how to fix the value."""

import ipaddress
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from medic.model.base import is_empty
from medic.model.destinations import DestinationLevels
from medic.model.digest import DigestSettings
from medic.model.limits import Limits
from medic.model.machines import CatalogueSettings
from medic.model.names import (
    Approvers,
    ChannelId,
    ModeName,
    ProjectId,
    ProjectNumber,
    Region,
    UserId,
    UserOrGroupId,
    WorkspaceId,
)
from medic.model.opinion import OpinionSettings
from medic.model.patrol import PatrolSettings
from medic.model.playbook import Mode
from medic.model.record import SHORTEST_HISTORY
from medic.model.rules import Profile, Rule
from medic.model.section import LISTED, Section, like
from medic.model.signal import Resource
from medic.model.signatures import SignatureSettings
from medic.model.thresholds import Thresholds

WATCHED_BY_DEFAULT = frozenset({"redeploy", "undeploy", "resize_notebook"})
GIVE_WAY_BY_DEFAULT = frozenset(
    {
        "smaller_eval_batch",
        "eval_accumulation",
        "activation_checkpointing",
        "mixed_precision",
        "fewer_workers",
        "flex_start",
        "last_good_image",
        "longer_wait",
        "other_gpu",
        "other_region",
    }
)
"""Until the config names them, these playbooks do not keep an automatic fix waiting."""
ADDED_LATER = GIVE_WAY_BY_DEFAULT | {"more_workers", "switch_to_bf16", "update_schedule"}
"""The playbooks that a team may not have known when it wrote its config and its own playbooks."""
FIRST_RERUNS = frozenset(
    {
        "bigger_disk",
        "bigger_gpu",
        "defragment",
        "longer_timeout",
        "more_cpu",
        "more_memory",
        "on_demand",
        "retry",
        "smaller_batch",
    }
)
"""A team that has stopped each of these from acting does not want any job to be rerun."""


def is_loopback(address: str) -> bool:
    """Whether a URL or a `host:port` names this machine."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.port is None or "@" in parts.netloc:
            return False
        host = parts.hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _loopback(address: str) -> str:
    if not is_loopback(address):
        raise ValueError(
            f"{address!r} is not a loopback address with a port: an override turns off TLS and "
            "credentials, so use 127.0.0.1, or remove the key to reach the real service"
        )
    return address


def _expand_bare_mode(value: Any) -> Any:
    return value if isinstance(value, dict) else {"mode": value}


def _reject_auto(mode: Mode) -> Mode:
    if mode is Mode.AUTO:
        raise ValueError(
            "auto would also cover playbooks that later releases add: "
            "use approve, and name the automatic ones under `playbooks`"
        )
    return mode


def _reject_watch(mode: Mode) -> Mode:
    if mode is Mode.WATCH:
        raise ValueError("use off, approve or auto")
    return mode


def _reject_shared_aliases(people: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    holders: dict[str, str] = {}
    for member, aliases in people.items():
        for alias in aliases:
            if holders.setdefault(alias.lower(), member) != member:
                raise ValueError(f"{alias} stands for two members: keep it under one")
    return people


People = Annotated[
    dict[UserId, Annotated[tuple[str, ...], LISTED]], AfterValidator(_reject_shared_aliases)
]
StoreName = Annotated[str, like(r"firestore|sqlite:.+", "use firestore or sqlite:PATH")]
SubscriptionName = Annotated[
    str,
    like(
        r"projects/[a-z0-9.:-]+/subscriptions/[A-Za-z][A-Za-z0-9._~+%-]{2,254}",
        "give its full name, like projects/acme-ml/subscriptions/medic-watch",
    ),
]
LoopbackHost = Annotated[
    str, like(r"[^/]+", "give host:port, with no scheme"), AfterValidator(_loopback)
]
LoopbackUrl = Annotated[
    str, like(r"http://.+", "give a URL that starts with http://"), AfterValidator(_loopback)
]


class Project(Section):
    id: ProjectId
    number: ProjectNumber | None = None
    regions: tuple[Region, ...] = Field(min_length=1)
    evidence: Literal["full", "cause_only"] = "full"


class Escalation(Section):
    to: UserOrGroupId
    after_minutes: float = Field(default=30, ge=1, le=24 * 60 * 30)


class SlackSettings(Section):
    channel: ChannelId | None = None
    workspace: tuple[WorkspaceId, ...] = ()
    """The accepted workspaces. By default, the workspace and organisation of the bot's token."""
    approvers: Approvers = ()
    escalate: Escalation | None = None
    snooze_hours: float = Field(default=4, ge=0.25, le=24 * 7)
    buttons: bool = True
    """If this is off, the bot takes no clicks, and cards show commands instead."""


class PlaybookSettings(Section):
    """Beside these stand the options, which only the playbook's own model can check."""

    model_config = ConfigDict(extra="allow")

    mode: ModeName = Mode.APPROVE
    """Read this through `Config.playbook`, which applies the real default."""
    approvers: Approvers | None = None
    """If set, this replaces `slack.approvers` for the playbook."""


class ResumeRule(Section):
    """Programs that pick up their last checkpoint by themselves, with no flag to show it."""

    name: str | None = None
    image: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    checkpoints: Annotated[str, like(r"gs://[^/]+(/.*)?", "give a gs:// folder")] | None = None

    @model_validator(mode="after")
    def _has_selector(self) -> Self:
        if not (self.name or self.image or self.labels):
            raise ValueError("say which jobs resume, by name, image or labels")
        return self


class ResumeSettings(Section):
    long_run_hours: float = Field(default=4, ge=0, allow_inf_nan=False)
    flags: tuple[str, ...] = ()
    rules: tuple[ResumeRule, ...] = ()


class FirestoreSettings(Section):
    project: ProjectId | None = None
    database: str = "(default)"


class AuditSettings(Section):
    project: ProjectId | None = None
    """The project whose Cloud Logging receives the copy of the audit trail."""


class Endpoints(Section):
    google: LoopbackHost | None = None
    storage: LoopbackUrl | None = None
    slack: LoopbackUrl | None = None
    identity: LoopbackUrl | None = None
    admin: LoopbackUrl | None = None
    clock: LoopbackUrl | None = None


class Config(Section):
    mode: Annotated[ModeName, AfterValidator(_reject_auto)] = Mode.APPROVE
    """The mode of each playbook that has no mode of its own."""
    projects: tuple[Project, ...] = ()
    slack: SlackSettings = SlackSettings.defaults()
    playbooks: dict[str, Annotated[PlaybookSettings, BeforeValidator(_expand_bare_mode)]] = Field(
        default_factory=dict
    )
    playbook_files: tuple[str, ...] = ()
    """After loading, this holds full paths, and also the files in `playbooks/` beside the config.
    """
    rules: tuple[Rule, ...] = ()
    destinations: DestinationLevels = Field(default_factory=dict)
    people: People = Field(default_factory=dict)
    limits: Limits = Limits.defaults()
    thresholds: Thresholds = Thresholds.defaults()
    patrol: PatrolSettings = PatrolSettings.defaults()
    digest: DigestSettings = DigestSettings.defaults()
    audit: AuditSettings = AuditSettings.defaults()
    resume: ResumeSettings = ResumeSettings.defaults()
    launcher: Annotated[ModeName, AfterValidator(_reject_watch)] = Mode.APPROVE
    """Whether a rerun may get the launcher: never, only with approval, or also automatically."""
    signatures: SignatureSettings = SignatureSettings.defaults()
    opinion: OpinionSettings = OpinionSettings.defaults()
    catalogue: CatalogueSettings = CatalogueSettings.defaults()
    store: StoreName = "firestore"
    subscription: SubscriptionName | None = Field(default=None, exclude_if=is_empty)
    history_days: int = Field(default=550, ge=SHORTEST_HISTORY.days, le=36_500)
    """The default is enough for a report on one year, which also reads the 180 days before it."""
    firestore: FirestoreSettings = FirestoreSettings.defaults()
    endpoints: Endpoints = Endpoints.defaults()

    @model_validator(mode="before")
    @classmethod
    def _mode_is_never_blank(cls, value: Any) -> Any:
        """Other blank keys get their default. Here that could turn `watch` into `approve`."""
        is_blank = isinstance(value, dict) and value.get("mode", ...) is None
        return value | {"mode": ""} if is_blank else value

    def project(self, id_or_number: str) -> Project | None:
        return next((p for p in self.projects if id_or_number in (p.id, p.number)), None)

    def playbook(self, name: str) -> PlaybookSettings:
        settings = self.playbooks.get(name, PlaybookSettings())
        if "mode" in settings.model_fields_set:
            return settings
        most = Mode.WATCH if name in WATCHED_BY_DEFAULT else Mode.APPROVE
        others = [self.playbook(each).mode for each in self.followed_by(name)]
        mode = Mode.strictest([self.mode, most, Mode.loosest(others)])
        return settings.model_copy(update={"mode": mode})

    def followed_by(self, name: str) -> frozenset[str]:
        """Returns the playbooks whose loosest mode is the most that this one can have."""
        is_named = name in self.playbooks or any(name in rule.playbooks for rule in self.rules)
        return FIRST_RERUNS if name in ADDED_LATER and not is_named else frozenset()

    def rules_for(self, profile: Profile) -> list[Rule]:
        return [rule for rule in self.rules if rule.selects(profile)]

    def channel_for(self, profile: Profile) -> str | None:
        routes = (rule.channel for rule in self.rules_for(profile) if rule.channel)
        return next(routes, self.slack.channel)

    def member(self, alias: str) -> str | None:
        """Returns the Slack member for an account, or for the value of an `owner` label."""
        known = ((member, each) for member, aliases in self.people.items() for each in aliases)
        return next((member for member, each in known if each.lower() == alias.lower()), None)

    def withholds(self, project: str) -> bool:
        """Whether the project's log text and arguments must be neither stored nor shown."""
        return any(each.id == project and each.evidence == "cause_only" for each in self.projects)

    def asks_model(self, project: str) -> bool:
        """Whether the project's logs may be sent to a model for its opinion."""
        return bool(self.opinion.model) and not self.withholds(project)

    @property
    def history(self) -> timedelta:
        """How long ended incidents are kept. The patrol needs them for `quiet_days`."""
        return timedelta(days=max(self.history_days, self.patrol.quiet_days))

    @property
    def audit_project(self) -> str:
        first = (project.id for project in self.projects)
        return self.audit.project or self.firestore.project or next(first, "")

    def regions(self, resource: Resource) -> tuple[str, ...]:
        """Returns the regions that the resource may be in."""
        if resource.location:
            return (resource.location,)
        project = self.project(resource.project)
        return project.regions if project else ()
