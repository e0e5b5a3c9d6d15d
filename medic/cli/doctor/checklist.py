"""Lists every check in order, with the checks that it depends on."""

from collections.abc import Sequence
from functools import partial

from medic.cli.doctor import (
    alerts,
    basics,
    caller,
    functions,
    log_buckets,
    module,
    records,
    signals,
    slack,
)
from medic.cli.doctor.checks import Check, CheckRunner, unchecked
from medic.cli.doctor.install import Install


def examine(install: Install, runner: CheckRunner) -> None:
    run = runner.run
    config = run("config", "", partial(basics.settings, install))
    signed_in = run("credentials", "", partial(basics.sign_in, install))
    if config.is_fault:
        return
    quota = run("quota project", "", partial(basics.quota_project, install), [signed_in])
    google = [quota if quota.is_fault else signed_in]
    for project in basics.apis_by_project(install):
        run("APIs", project, partial(basics.apis, install, project, runner.disabled), google)
    for project in install.watched:
        run("your permissions", project, partial(caller.permissions, install, project), google)
    if install.is_deployed:
        _deployed(install, runner, google)
        return
    for project in install.watched:
        run("log buckets", project, partial(log_buckets.job_logs, install, project), google)
    run("audit copy", install.config.audit_project, partial(caller.audit_copy, install), google)
    _act_as(install, runner, google)
    store = run("store", "", partial(records.store, install))
    run("last tick", "", partial(records.last_tick, install), [store])
    _slack(install, runner, [])


def _deployed(install: Install, runner: CheckRunner, google: Sequence[Check]) -> None:
    run = runner.run
    found = run("functions", install.home, partial(functions.deployed, install), google)

    def needs_function(target: str) -> list[Check]:
        """Returns the checks to wait for. A function that was found waits for none."""
        return [] if target in install.functions else [found]

    # The other checks run even if the caller may not list the functions. They are skipped if no
    # function exists, because then they would all fail.
    needs_install = [found] if found.is_fault and not install.functions else google
    topics = {
        each: run("topic", install.id(each), partial(signals.topic, install, each), needs_install)
        for each in module.TOPICS
    }
    for suffix, push in install.pushes.items():
        check = partial(signals.push, install, suffix)
        run(
            "subscription",
            install.id(suffix),
            check,
            [*needs_function(push.function), topics[push.topic]],
        )
    if install.has_buttons:
        check = partial(signals.public_access, install)
        run("public access", install.id("on_slack"), check, needs_function("on_slack"))
    for target in install.targets:
        if module.ENTRY_POINTS[target] != target:
            continue  # It shares an account, which `functions.deployed` checks.
        check = partial(functions.own_grants, install, target)
        run("function's account", target, check, [*needs_function(target), topics["work"]])
    worker = needs_function("on_work")
    for project in install.watched:
        run("bot's permissions", project, partial(functions.worker, install, project), worker)
        run("log buckets", project, partial(log_buckets.job_logs, install, project), worker)
        sink = run("sink", project, partial(signals.sink, install, project), [topics["logs"]])
        run("sink writer", project, partial(signals.sink_writer, install, project), [sink])
        check = partial(signals.alert_writer, install, project)
        run("alert writer", project, check, [topics["alerts"]])
        check = partial(alerts.policies, install, project)
        run("alert policies", project, check, [topics["alerts"]])
    run("audit copy", install.config.audit_project, partial(functions.audit_copy, install), worker)
    run(
        "audit bucket",
        install.id("audit"),
        partial(log_buckets.audit_bucket, install),
        needs_install,
    )
    _act_as(install, runner, worker)
    store = run("store", "", partial(records.store, install), needs_install)
    check = partial(records.scheduler, install)
    clock = run("scheduler", install.id("tick"), check, [*worker, topics["work"]])
    ticking = [store, clock] if clock.is_fault else [store]
    tick = run("last tick", "", partial(records.last_tick, install), ticking)
    run("heartbeat", "", partial(alerts.heartbeat, install), [clock, tick])
    check = partial(alerts.dead_letters, install)
    run("dead letters", install.id("dead-letters"), check, [topics["dead-letters"]])
    run("alerts about the bot", "", partial(alerts.own_policies, install), needs_install)
    _slack(install, runner, needs_install)


def _act_as(install: Install, runner: CheckRunner, after: Sequence[Check]) -> None:
    check = functions.act_as if install.is_deployed else caller.act_as
    if not any(install.changes(each) & module.ACTING_AS for each in install.watched):
        return
    for account in install.job_accounts:
        runner.run("actAs", account, partial(check, install, account), after)
    if not install.job_accounts:
        advice = "A fix takes actAs on the account that its job runs as. Name each with --act-as."
        runner.run("actAs", "", partial(unchecked, advice), after)


def _slack(install: Install, runner: CheckRunner, after: Sequence[Check]) -> None:
    app = slack.App(install)
    token = runner.run("Slack token", "", app.token, after)
    if app.is_off:
        return
    known = [] if app.grant else [token]
    runner.run("Slack scopes", "", app.scopes, known)
    for channel in slack.channels(install.config):
        runner.run("Slack channel", channel, partial(app.channel, channel), known)
