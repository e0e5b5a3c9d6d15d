"""Checks a deployed bot's functions, and the permissions of their service accounts."""

import re
from collections.abc import Iterator, Set

from medic.cli.doctor import module
from medic.cli.doctor.caller import ACT_AS
from medic.cli.doctor.checks import CheckResult, Status, combine_results, fault, warning
from medic.cli.doctor.grants import (
    bind,
    check_permission,
    effect_of_optional,
    missing_permission_result,
    named,
    through_role,
)
from medic.cli.doctor.install import Install
from medic.errors import NotFoundError

_RECORDS = frozenset(f"datastore.entities.{each}" for each in ("create", "get", "list", "update"))
_WRITES = frozenset(f"datastore.entities.{each}" for each in ("create", "delete", "update"))


def deployed(install: Install) -> CheckResult:
    ids = {install.id(target): target for target in install.targets}
    found = install.installed.functions(install.home, ids)
    install.functions = {ids[id]: function for id, function in found.items()}
    if not found:
        return fault(
            f"No bot named {install.name} is deployed in {install.home}. "
            "If it has another name, give --name. To deploy it:",
            module.INSTALL,
        )
    problems = [fault(f"{id} is missing.", module.INSTALL) for id in ids if id not in found]
    for id, function in found.items():
        if function.state == "DEPLOYING":
            problems.append(warning(f"{id} is being deployed."))
        elif function.state != "ACTIVE":
            problems.append(fault(f"{id} is in the state {function.state}.", module.INSTALL))
        shared_with = install.functions.get(entry_point := module.ENTRY_POINTS[ids[id]])
        if shared_with and shared_with.account != function.account:
            problem = f"{id} does not run as the account of {install.id(entry_point)}."
            problems.append(fault(problem, module.INSTALL))
    return combine_results(problems, f"Active: {', '.join(ids)}.")


def worker(install: Install, project: str) -> CheckResult:
    """Checks what `on_work` may do in a watched project."""
    account, changes = install.account("on_work"), install.changes(project)
    problems = [
        *_missing_in_project(install, project, "read", module.READ),
        *_missing_in_project(install, project, "change", changes),
    ]
    for result in (
        () if problems else _missing_in_project(install, project, "read", module.CHECKPOINTS)
    ):
        advice = " That is right if it is granted them on `checkpoint_buckets`."
        problems.append(result._replace(status=Status.WARNING, message=result.message + advice))
    member = f"serviceAccount:{account}"
    held = install.iam.theirs(member, module.CHANGE, [f"projects/{project}"]).held
    if held and not changes:
        problem = f"No playbook may act here, yet {account} is granted {named(held)}."
        problems.append(warning(f"{problem} This takes back the module's grant:", module.INSTALL))
    may = "read, and make the fixes" if changes else "read, and none of the bot's changes"
    return combine_results(problems, f"The project's policy lets {account} {may}.")


def audit_copy(install: Install) -> CheckResult:
    problems = _missing_in_project(install, install.config.audit_project, "audit", module.AUDIT)
    return combine_results(
        problems, f"The project's policy lets {install.account('on_work')} write it."
    )


def own_grants(install: Install, target: str) -> CheckResult:
    """Checks what a function may do with the bot's own topic, store and secrets."""
    account, home = install.account(target), install.home
    member, work = f"serviceAccount:{account}", install.path("topics", "work")
    problems = [
        *check_permission(
            install, member, "pubsub.topics.publish", work, home, "no work is handed on"
        )
    ]
    uses = ["the work topic"]
    if target == "on_work":
        uses.append("the store")
        problems += _missing_store_access(install, member)
    else:
        problems += _unwanted_store_access(install, member)
    for variable in module.FUNCTIONS[target]:
        if install.has_buttons or variable != "SLACK_SIGNING_SECRET":
            uses.append(install.id(module.SECRETS[variable]))
            problems += _missing_secret_access(install, member, module.SECRETS[variable])
    return combine_results(problems, f"The policies let {account} use {', '.join(uses)}.")


def act_as(install: Install, account: str) -> CheckResult:
    own = install.account("on_work")
    # A default account's address does not give its project's id.
    project = re.fullmatch(r".+@([^.]+)\.iam\.gserviceaccount\.com", account)
    problems = check_permission(
        install,
        f"serviceAccount:{own}",
        ACT_AS,
        f"projects/-/serviceAccounts/{account}",
        project[1] if project else account.partition("@")[0].removesuffix("-compute"),
        "nothing that runs as it can be fixed",
    )
    return combine_results(problems, f"The policies let {own} act as it.")


def _missing_in_project(
    install: Install, project: str, role: str, wanted: Set[str]
) -> Iterator[CheckResult]:
    account = install.account("on_work")
    member = f"serviceAccount:{account}"
    held, doubts = install.iam.theirs(member, wanted, [f"projects/{project}"])
    if missing := wanted - held:
        problem = f"The project's policy does not grant {account} {named(missing)}."
        commands = through_role(install, member, project, role, missing)
        if effect := effect_of_optional(missing):
            yield warning(f"{problem} {effect}", *commands)
        else:
            yield missing_permission_result(problem, doubts, commands)


def _database_condition(install: Install) -> str:
    database = f"projects/{install.home}/databases/{install.config.firestore.database}"
    return f'resource.name == "{database}"'


def _unwanted_store_access(install: Install, member: str) -> Iterator[CheckResult]:
    project, database_only = f"projects/{install.home}", _database_condition(install)
    if install.iam.theirs(member, _WRITES, [project], met=database_only).held:
        yield fault(
            f"{member.partition(':')[2]} can write to the store, so it could approve a change. "
            "The install takes back the grant that an earlier release made. If somebody else "
            f"has given it a role in {install.home}, remove that role.",
            module.INSTALL,
        )


def _missing_store_access(install: Install, member: str) -> Iterator[CheckResult]:
    project, database_only = f"projects/{install.home}", _database_condition(install)
    held, doubts = install.iam.theirs(member, _RECORDS, [project], met=database_only)
    if missing := _RECORDS - held:
        condition = f"title=The bot's database,expression={database_only}"
        yield missing_permission_result(
            f"{member.partition(':')[2]} is not granted {named(missing)} on the store.",
            doubts,
            [bind(project, member, "roles/datastore.user", condition)],
        )


def _missing_secret_access(install: Install, member: str, suffix: str) -> Iterator[CheckResult]:
    access, secret = "secretmanager.versions.access", install.path("secrets", suffix)
    try:
        yield from check_permission(
            install, member, access, secret, install.home, "it cannot start"
        )
    except NotFoundError:
        yield fault(f"The secret {install.id(suffix)} is missing.", module.INSTALL)
