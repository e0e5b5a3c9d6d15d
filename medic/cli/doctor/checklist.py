"""Every check, in order, with those that it depends on."""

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


def examine(install: Install, examiner: CheckRunner) -> None:
    run = examiner.run
    config = run("config", "", partial(basics.settings, install))
    signed_in = run("credentials", "", partial(basics.sign_in, install))
    if config.is_fault:
        return
    quota = run("quota project", "", partial(basics.quota_project, install), [signed_in])
    google = [quota if quota.is_fault else signed_in]
    for project in basics.apis_by_project(install):
        run("APIs", project, partial(basics.apis, install, project, examiner.disabled), google)
    for project in install.watched:
        run("your permissions", project, partial(caller.permissions, install, project), google)
    if install.is_deployed:
        _deployed(install, examiner, google)
        return
    for project in install.watched:
        run("log buckets", project, partial(log_buckets.job_logs, install, project), google)
    run("audit copy", install.config.audit_project, partial(caller.audit_copy, install), google)
    _act_as(install, examiner, google)
    store = run("store", "", partial(records.store, install))
    run("last tick", "", partial(records.last_tick, install), [store])
    _slack(install, examiner, [])


def _deployed(install: Install, examiner: CheckRunner, google: Sequence[Check]) -> None:
    run = examiner.run
    found = run("functions", install.home, partial(functions.deployed, install), google)

    def seen(target: str) -> list[Check]:
        """One function that is broken or missing is no reason not to look at the others."""
        return [] if target in install.functions else [found]

    # Nor is a caller who may not list them. But where there are none, all would be missing.
    there = [found] if found.is_fault and not install.functions else google
    topics = {
        each: run("topic", install.id(each), partial(signals.topic, install, each), there)
        for each in module.TOPICS
    }
    for suffix, push in install.pushes.items():
        look = partial(signals.push, install, suffix)
        run("subscription", install.id(suffix), look, [*seen(push.function), topics[push.topic]])
    if install.has_buttons:
        look = partial(signals.way_in, install)
        run("public access", install.id("on_slack"), look, seen("on_slack"))
    for target in install.targets:
        if module.ENTRY_POINTS[target] != target:
            continue  # It shares an account, which `functions.deployed` checks.
        look = partial(functions.own_grants, install, target)
        run("function's account", target, look, [*seen(target), topics["work"]])
    worker = seen("on_work")
    for project in install.watched:
        run("bot's permissions", project, partial(functions.worker, install, project), worker)
        run("log buckets", project, partial(log_buckets.job_logs, install, project), worker)
        sink = run("sink", project, partial(signals.sink, install, project), [topics["logs"]])
        run("sink writer", project, partial(signals.sink_writer, install, project), [sink])
        look = partial(signals.alert_writer, install, project)
        run("alert writer", project, look, [topics["alerts"]])
        look = partial(alerts.policies, install, project)
        run("alert policies", project, look, [topics["alerts"]])
    run("audit copy", install.config.audit_project, partial(functions.audit_copy, install), worker)
    run("audit bucket", install.id("audit"), partial(log_buckets.audit_bucket, install), there)
    _act_as(install, examiner, worker)
    store = run("store", "", partial(records.store, install), there)
    look = partial(records.scheduler, install)
    clock = run("scheduler", install.id("tick"), look, [*worker, topics["work"]])
    ticking = [store, clock] if clock.is_fault else [store]
    tick = run("last tick", "", partial(records.last_tick, install), ticking)
    run("heartbeat", "", partial(alerts.heartbeat, install), [clock, tick])
    look = partial(alerts.dead_letters, install)
    run("dead letters", install.id("dead-letters"), look, [topics["dead-letters"]])
    run("alerts about the bot", "", partial(alerts.own_policies, install), there)
    _slack(install, examiner, there)


def _act_as(install: Install, examiner: CheckRunner, after: Sequence[Check]) -> None:
    look = functions.act_as if install.is_deployed else caller.act_as
    if not any(install.changes(each) & module.ACTING_AS for each in install.watched):
        return
    for account in install.job_accounts:
        examiner.run("actAs", account, partial(look, install, account), after)
    if not install.job_accounts:
        advice = "A fix takes actAs on the account that its job runs as. Name each with --act-as."
        examiner.run("actAs", "", partial(unchecked, advice), after)


def _slack(install: Install, examiner: CheckRunner, after: Sequence[Check]) -> None:
    app = slack.App(install)
    token = examiner.run("Slack token", "", app.token, after)
    if app.is_off:
        return
    known = [] if app.grant else [token]
    examiner.run("Slack scopes", "", app.scopes, known)
    for channel in slack.channels(install.config):
        examiner.run("Slack channel", channel, partial(app.channel, channel), known)
