"""The permissions of whoever runs the command, which are the bot's on one machine."""

from collections.abc import Iterator, Set

from medic.cli.doctor import module
from medic.cli.doctor.checks import CheckResult, fault, ok, together, warning
from medic.cli.doctor.commands import Raw, ShellCommand
from medic.cli.doctor.grants import bind, effect_of_optional, named, permit, through_role
from medic.cli.doctor.install import Install
from medic.cloud.rest import DeniedError

ACT_AS = "iam.serviceAccounts.actAs"


def permissions(install: Install, project: str) -> CheckResult:
    resource = f"projects/{project}"
    changes = frozenset() if install.is_deployed else install.changes(project)
    extras = frozenset() if install.is_deployed else module.CHECKPOINTS
    wanted = module.READ | changes | extras
    try:
        missing = wanted - install.iam.mine(resource, wanted)
    except DeniedError:
        missing = wanted
    troubles = []
    if reads := missing & module.READ:
        viewers = sorted({_viewer(each) for each in reads})
        commands = [bind(resource, member(install), role) for role in viewers]
        problem = f"You lack {named(reads)}."
        if missing == wanted:
            problem = f"You have no access to {project}, or there is no such project."
        if install.is_deployed:
            troubles.append(warning(f"{problem} Only your own commands need it.", *commands))
        elif effect := effect_of_optional(reads):
            troubles.append(warning(f"{problem} {effect}", *commands))
        else:
            troubles.append(fault(problem, *commands))
    role = [*_own_role(install, project, missing & (changes | extras))]
    if lacked := missing & changes:
        troubles.append(fault(f"The playbooks that may act here need {named(lacked)}.", *role))
    if lacked := missing & extras - changes:
        problem = f"Without {named(lacked)}, here or on a bucket, no checkpoint is seen."
        troubles.append(warning(problem, *role))
    return together(troubles, f"You may read{', and make the fixes' if changes else ' it'}.")


def audit_copy(install: Install) -> CheckResult:
    resource = f"projects/{install.config.audit_project}"
    if install.iam.mine(resource, module.AUDIT) >= module.AUDIT:
        return ok("You may write the copy to Cloud Logging.")
    return warning(
        f"You lack {named(module.AUDIT)}, so the audit trail stays on this machine.",
        bind(resource, member(install), "roles/logging.logWriter"),
    )


def act_as(install: Install, account: str) -> CheckResult:
    resource = f"projects/-/serviceAccounts/{account}"
    if install.iam.mine(resource, {ACT_AS}):
        return ok("You may act as it.")
    return fault(
        f"You lack {ACT_AS} on it, so nothing that runs as it can be fixed.",
        permit(resource, member(install), ACT_AS),
    )


def _viewer(permission: str) -> str:
    service = permission.partition(".")[0]
    return f"roles/{service}.{'serviceUsageViewer' if service == 'serviceusage' else 'viewer'}"


def _own_role(install: Install, project: str, missing: Set[str]) -> Iterator[ShellCommand]:
    """Not one of the module's roles, which it could then not create."""
    if missing:
        yield from through_role(install, member(install), project, "watch", missing)


def member(install: Install) -> str:
    return install.caller or Raw('"user:$(gcloud config get account)"')
