"""Checks an account's permissions, and builds the commands that grant the missing ones."""

from collections.abc import Iterable, Iterator, Set

from medic.cli.doctor import module
from medic.cli.doctor.checks import CheckResult, fault, unchecked
from medic.cli.doctor.commands import ShellCommand, gcloud
from medic.cli.doctor.install import Install
from medic.errors import PermanentError

_ROLES = {
    "iam.serviceAccounts.actAs": "roles/iam.serviceAccountUser",
    "pubsub.topics.publish": "roles/pubsub.publisher",
    "run.routes.invoke": "roles/run.invoker",
    "secretmanager.versions.access": "roles/secretmanager.secretAccessor",
}
_GROUPS = {
    "projects": "projects",
    "secrets": "secrets",
    "serviceAccounts": "iam service-accounts",
    "services": "run services",
    "topics": "pubsub topics",
}
_NAMED_AT_MOST = 4


def named(permissions: Iterable[str]) -> str:
    names = sorted(permissions)
    more = len(names) - _NAMED_AT_MOST
    return ", ".join(names[:_NAMED_AT_MOST]) + (f" and {more} more" if more > 0 else "")


def effect_of_optional(missing: Set[str]) -> str:
    """Says what the bot loses without these permissions. It is empty if one is required."""
    if not missing <= module.OPTIONAL_READS.keys():
        return ""
    return " ".join(sorted({module.OPTIONAL_READS[each] for each in missing}))


def check_permission(
    install: Install, member: str, permission: str, resource: str, project: str, effect: str
) -> Iterator[CheckResult]:
    """Yields a problem unless the policy of the resource or its project grants the permission."""
    held, doubts = install.iam.theirs(member, {permission}, [resource, f"projects/{project}"])
    if not held:
        who, what = member.rpartition(":")[2], resource.rpartition("/")[2]
        problem = f"{who} is not granted {permission} on {what}, so {effect}."
        yield missing_permission_result(problem, doubts, [permit(resource, member, permission)])


def missing_permission_result(
    problem: str, doubts: Iterable[str], commands: Iterable[ShellCommand]
) -> CheckResult:
    if reasons := " ".join(doubts):
        return unchecked(f"{reasons} Unless that gives it: {problem}", *commands)
    return fault(problem, *commands)


def permit(resource: str, member: str, permission: str) -> ShellCommand:
    return bind(resource, member, _ROLES[permission])


def bind(resource: str, member: str, role: str, condition: str = "None") -> ShellCommand:
    parts = resource.split("/")
    kind, id = parts[-2:]
    return gcloud(
        f"{_GROUPS[kind]} add-iam-policy-binding",
        id,
        project=kind not in ("projects", "serviceAccounts") and parts[1],
        region=kind == "services" and parts[3],
        member=member,
        role=role,
        # Without the flag, gcloud asks a question wherever a policy has a condition.
        condition=kind == "projects" and condition,
    )


def through_role(
    install: Install, member: str, project: str, suffix: str, permissions: Set[str]
) -> Iterator[ShellCommand]:
    """Yields commands that add the permissions to a custom role, and grant it to the member."""
    id = install.role_id(suffix)
    name = f"projects/{project}/roles/{id}"
    listed = ",".join(sorted(permissions))
    create = gcloud("iam roles create", id, project=project, stage="GA", permissions=listed)
    try:
        role = install.iam.role(name)
    except PermanentError:
        add = gcloud("iam roles update", id, project=project, add_permissions=listed)
        yield create.joined("||", add)
    else:
        if role is None:
            yield create
        else:
            absent = ",".join(sorted(permissions - role.permissions))
            if role.is_deleted:
                yield gcloud("iam roles undelete", id, project=project)
            if absent or role.is_disabled:
                changes = {"add_permissions": absent or False, "stage": role.is_disabled and "GA"}
                yield gcloud("iam roles update", id, project=project, **changes)
    if not _is_bound(install, member, project, name):
        yield bind(f"projects/{project}", member, name)


def _is_bound(install: Install, member: str, project: str, role: str) -> bool:
    try:
        policy = install.iam.policy(f"projects/{project}")
    except PermanentError:
        return False
    return any(
        each.role == role and member in each.members and not each.condition for each in policy
    )
