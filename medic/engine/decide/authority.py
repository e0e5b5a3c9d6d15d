"""Who may decide. Pure: who somebody is has been established before they come here."""

from collections.abc import Iterable
from typing import NamedTuple

from medic.model.config import Config
from medic.model.incident import Incident
from medic.model.plan import Plan
from medic.model.rules import Profile

OWNER_LABEL = "owner"


class Person(NamedTuple):
    actor: str
    """As the audit trail names them: `slack:ID`, `google:EMAIL` or `local:USER`."""
    groups: frozenset[str] = frozenset()
    """The Slack user groups that they are known to be in."""
    guest_refusal: str = ""
    """What they are told if their workspace is not accepted. No list of approvers then counts."""


class Owner(NamedTuple):
    member: str
    proven: bool
    """False where only a label says so, since anybody can write one."""


def may_approve(
    config: Config, person: Person, incident: Incident, plan: Plan, usd: float | None
) -> bool:
    """`usd` is all that the person's one click would approve."""
    if all(_is_among(config, person, _approvers(config, name)) for name in plan.playbooks):
        return True
    allowed = _owners_allowance(config, person, incident, plan)
    return allowed is not None and usd is not None and usd <= allowed


def may_exceed(config: Config, person: Person) -> bool:
    return _is_among(config, person, config.limits.approvers_above_limit)


def may_decline(config: Config, person: Person, incident: Incident, plan: Plan) -> bool:
    """Dismissing and snoozing spend nothing, so the plan's total is no bar."""
    is_trusted = is_on_call(config, person) or may_exceed(config, person)
    return is_trusted or may_approve(config, person, incident, plan, 0)


def is_on_call(config: Config, person: Person) -> bool:
    return _is_among(config, person, config.slack.approvers)


def is_any_approver(config: Config, person: Person) -> bool:
    return any(_is_among(config, person, each) for each in approver_lists(config))


def approver_lists(config: Config) -> list[tuple[str, ...]]:
    of_playbooks = (each.approvers or () for each in config.playbooks.values())
    return [config.slack.approvers, config.limits.approvers_above_limit, *of_playbooks]


def is_same_person(config: Config, actor: str, other: str) -> bool:
    return bool(_names(config, actor) & _names(config, other))


def owner_of(config: Config, incident: Incident) -> Owner | None:
    return owner_by(config, incident.profile, incident.creator)


def owner_by(config: Config, profile: Profile, creator: str | None) -> Owner | None:
    mapped = (rule.owner for rule in config.rules_for(profile) if rule.owner)
    if member := next(mapped, None) or config.member(creator or ""):
        return Owner(member, proven=True)
    member = config.member(profile.labels.get(OWNER_LABEL, ""))
    return Owner(member, proven=False) if member else None


def _approvers(config: Config, playbook: str) -> tuple[str, ...]:
    own = config.playbook(playbook).approvers
    return config.slack.approvers if own is None else own


def _owners_allowance(
    config: Config, person: Person, incident: Incident, plan: Plan
) -> float | None:
    owner = owner_of(config, incident)
    is_owner = owner and owner.proven and _is_among(config, person, [owner.member])
    if not (is_owner and incident.resource.kind.runs):
        return None
    rules = [
        rule
        for rule in config.rules_for(incident.profile)
        if all(map(rule.governs, plan.playbooks))
    ]
    sums = (rule.owner_may_approve_usd for rule in rules)
    return min((each for each in sums if each is not None), default=None)


def _is_among(config: Config, person: Person, approvers: Iterable[str]) -> bool:
    names = _names(config, person.actor) | {group.lower() for group in person.groups}
    return not person.guest_refusal and any(each.lower() in names for each in approvers)


def _names(config: Config, actor: str) -> set[str]:
    """All that `people` knows one person by. A label's value is no account, and is left out."""
    service, _, account = actor.partition(":")
    name = actor if service == "local" else account
    member = account if service == "slack" else config.member(name)
    aliases = (each for each in config.people.get(member or "", ()) if set(each) & {"@", ":"})
    return {each.lower() for each in (name, member, *aliases) if each}
