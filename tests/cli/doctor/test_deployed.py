import re
from datetime import timedelta

import pytest
from google.api_core import exceptions

from medic.app.wiring import Bot
from medic.cli.doctor import module
from medic.errors import TemporaryError
from medic.sandbox.admin.series import InstallSeries
from tests.cli.doctor import deployment, shell
from tests.cli.doctor.deployment import DEPLOY, HOME, JOBS, THERE, account

SINK = f"{HOME}/sinks/medic-logs"
TICK = f"{THERE}/jobs/medic-tick"
SECRET = f"{HOME}/secrets/medic-slack-bot-token"
ON_SLACK = f"{THERE}/services/medic-on-slack"
WORKER = account("on_work")
POLICY = f"{HOME}/alertPolicies/training_gpu"
CHANNEL, PEOPLE = (f"{HOME}/notificationChannels/{each}" for each in ("bot", "people"))
METRIC, TICKS = f"{HOME}/metrics/medic_ticks", "logging.googleapis.com/user/medic_ticks"
DEAD = "dead letters medic-dead-letters"
INSTALL = ["deploy/medic.sh install"]
TWO = [{"id": id, "regions": ["us-central1"]} for id in ("acme-ml", "acme-prod")]


def remove(name):
    return lambda box: box.admin.resources.pop(name)


def alter(name, **fields):
    return lambda box: box.admin.resources[name].update(fields)


def unbind(resource, member, role=None):
    return lambda box: box.admin.iam.unbind(resource, member, role)


def unbind_agent(topic, agent):
    return lambda box: box.admin.iam.unbind(f"{HOME}/topics/{topic}", agent(box, "acme-ml"))


def alter_role(id, **fields):
    return lambda box: box.admin.iam.roles[f"{HOME}/roles/{id}"].update(fields)


def disable(api):
    return lambda box: box.admin.projects["acme-ml"].services.remove(api)


BOT = "bot's permissions acme-ml"
MENDED = {
    "vertex off": (disable("aiplatform"), "APIs acme-ml"),
    "pubsub off": (disable("pubsub"), "APIs acme-ml"),
    "no topic": (remove(f"{HOME}/topics/medic-work"), "topic medic-work"),
    "no sink": (remove(SINK), "sink acme-ml"),
    "sink disabled": (alter(SINK, disabled=True), "sink acme-ml"),
    "sink astray": (alter(SINK, destination="storage.googleapis.com/b"), "sink acme-ml"),
    "writer": (unbind_agent("medic-logs", deployment.writer), "sink writer acme-ml"),
    "notifier": (unbind_agent("medic-alerts", deployment.notifier), "alert writer acme-ml"),
    "role unbound": (unbind(HOME, WORKER, f"{HOME}/roles/medic_read"), BOT),
    "role emptied": (alter_role("medic_change", includedPermissions=[]), BOT),
    "role disabled": (alter_role("medic_read", stage="DISABLED"), BOT),
    "role deleted": (alter_role("medic_change", deleted=True), BOT),
    "audit": (unbind(HOME, WORKER, f"{HOME}/roles/medic_audit"), "audit copy acme-ml"),
    "store grant": (
        unbind(HOME, account("on_work"), "roles/datastore.user"),
        "function's account on_work",
    ),
    "publish": (unbind(f"{HOME}/topics/medic-work", WORKER), "function's account on_work"),
    "secret grant": (unbind(SECRET, WORKER), "function's account on_work"),
    "act as": (unbind(f"projects/-/serviceAccounts/{JOBS}", WORKER), f"actAs {JOBS}"),
    "invoker": (
        unbind(f"{THERE}/services/medic-on-alert", account("push")),
        "subscription medic-alerts",
    ),
    "private": (
        alter(ON_SLACK, invokerIamDisabled=False),
        "public access medic-on-slack",
    ),
    "paused": (alter(TICK, state="PAUSED"), "scheduler medic-tick"),
    "no job": (remove(TICK), "scheduler medic-tick"),
    "job failed": (alter(TICK, status={"code": 7}), "scheduler medic-tick"),
    "job stale": (alter(TICK, lastAttemptTime="2026-11-01T00:00:00Z"), "scheduler medic-tick"),
    "no token": (alter(SECRET, latest=None), "Slack token"),
    "wrong token": (alter(SECRET, latest="xoxb-old"), "Slack token"),
}
FOR_THE_MODULE = {
    "function gone": (remove(f"{THERE}/functions/medic-on-log"), "functions acme-ml"),
    "failed": (alter(f"{THERE}/functions/medic-on-work", state="FAILED"), "functions acme-ml"),
    "no push": (remove(f"{HOME}/subscriptions/medic-work"), "subscription medic-work"),
    "detached": (
        alter(f"{HOME}/subscriptions/medic-logs", topic="_deleted-topic_"),
        "subscription medic-logs",
    ),
    "no click service": (remove(f"{THERE}/functions/medic-on-click"), "functions acme-ml"),
    "clicks go to on_work": (
        alter(
            f"{HOME}/subscriptions/medic-clicks",
            pushConfig={
                "pushEndpoint": "https://on_work.example",
                "oidcToken": {"serviceAccountEmail": JOBS},
            },
        ),
        "subscription medic-clicks",
    ),
    "click service's account": (
        lambda box: box.admin.resources[f"{THERE}/functions/medic-on-click"][
            "serviceConfig"
        ].update(serviceAccountEmail=JOBS),
        "functions acme-ml",
    ),
    "no policy": (remove(POLICY), "alert policies acme-ml"),
    "policy disabled": (alter(POLICY, enabled=False), "alert policies acme-ml"),
    "policy invalid": (alter(POLICY, validity={"message": "No metric"}), "alert policies acme-ml"),
    "policy notifies others": (
        alter(POLICY, notificationChannels=[PEOPLE]),
        "alert policies acme-ml",
    ),
    "channel disabled": (alter(CHANNEL, enabled=False), "alert policies acme-ml"),
    "channel astray": (alter(CHANNEL, labels={"topic": "other"}), "alert policies acme-ml"),
    "no alarm": (remove(f"{HOME}/alertPolicies/no tick"), "alerts about the bot"),
    "nobody is told": (alter(PEOPLE, enabled=False), "alerts about the bot"),
    "dead letters lost": (remove(f"{HOME}/subscriptions/medic-dead-letters"), DEAD),
    "no metric": (remove(METRIC), "heartbeat"),
    "metric counts nothing": (
        lambda box: box.admin.series.update({TICKS: InstallSeries(0)}),
        "heartbeat",
    ),
    "metric stopped": (
        lambda box: box.admin.series.update(
            {TICKS: InstallSeries(1, until=box.now - timedelta(minutes=16))}
        ),
        "heartbeat",
    ),
    "no audit sink": (remove(f"{HOME}/sinks/medic-audit"), "audit bucket medic-audit"),
    "nothing there": (lambda box: box.admin.resources.clear(), "functions acme-ml"),
}


def test_a_sound_install_passes_every_check_and_is_only_read(deployed):
    before = deployed.team.folder.joinpath("firestore.db-wal").read_bytes()
    assert {row["status"] for row in deployed.rows()} == {"ok"}
    assert deployed.team.folder.joinpath("firestore.db-wal").read_bytes() == before
    box = deployed.box
    assert box.changes == box.slack.messages == box.pubsub.published == []


@pytest.mark.parametrize("case", MENDED)
def test_each_fault_is_seen_alone_and_its_commands_mend_it(deployed, case):
    damage, title = MENDED[case]
    damage(deployed.box)
    deployed.mend(deployed.only("fault", title))


@pytest.mark.parametrize("case", FOR_THE_MODULE)
def test_what_only_the_module_can_make_is_left_to_it(deployed, case):
    damage, title = FOR_THE_MODULE[case]
    damage(deployed.box)
    assert deployed.only("fault", title)["commands"] == INSTALL


def test_a_grant_to_all_users_lets_slack_in_as_well(deployed):
    alter(ON_SLACK, invokerIamDisabled=False)(deployed.box)
    deployed.box.admin.iam.bind(ON_SLACK, "allUsers", "roles/run.invoker")
    assert deployed.troubles() == []


def test_a_policy_that_was_left_out_on_purpose_is_not_missed(deployed):
    remove(POLICY)(deployed.box)
    alter(CHANNEL, userLabels={"training_gpu": "left-out"})(deployed.box)
    assert deployed.troubles() == []


def test_dead_letters_are_counted_and_left_for_replay(deployed):
    deployed.box.admin.series[deployment.BACKLOG].value = 3
    row = deployed.only("fault", DEAD)
    assert ": 3." in row["message"]
    assert [each.split()[:2] for each in row["commands"]] == [["medic", "replay"]]


def test_no_count_of_dead_letters_is_not_taken_for_none(deployed):
    deployed.box.admin.series[deployment.BACKLOG].resource["subscription_id"] = "another"
    deployed.only("unchecked", DEAD)


@pytest.mark.parametrize(("new", "field"), [(METRIC, "updateTime"), (TICK, "userUpdateTime")])
def test_just_after_an_install_a_heartbeat_with_no_point_is_no_fault(deployed, new, field):
    del deployed.box.admin.series[TICKS]
    alter(new, **{field: deployed.box.now.isoformat()})(deployed.box)
    deployed.only("unchecked", "heartbeat")


def test_a_sink_that_may_drop_entries_is_a_warning(deployed):
    alter(SINK, filter="severity>=ERROR", exclusions=[{"name": "noise"}])(deployed.box)
    deployed.mend(deployed.only("warning", "sink acme-ml"))


def test_a_role_from_before_quota_was_checked_is_a_warning(deployed):
    role = deployed.box.admin.iam.roles[f"{HOME}/roles/medic_read"]
    role["includedPermissions"].remove("serviceusage.quotas.get")
    row = deployed.only("warning", BOT)
    assert "quota was not checked" in row["message"]
    deployed.mend(row)


def test_what_depends_on_a_fault_is_skipped_and_names_it(deployed):
    remove(f"{HOME}/topics/medic-logs")(deployed.box)
    skipped = {
        row["check"]: row["message"] for row in deployed.rows() if row["status"] == "skipped"
    }
    why = 'Skipped, because "topic: medic-logs" has a fault.'
    assert skipped == dict.fromkeys(["subscription", "sink", "sink writer"], why)


def test_whoever_may_read_nothing_is_told_of_no_fault_and_of_nothing_as_ok(deployed):
    deployed.box.permissions = set()
    rows = deployed.rows()
    assert "fault" not in {row["status"] for row in rows}
    passed = {row["check"] for row in rows if row["status"] == "ok"}
    assert passed == {"config", "credentials", "quota project", "store", "last tick"}
    assert any("pubsub.topics.get" in row["message"] for row in rows)


def test_an_outage_is_not_a_fault(deployed):
    deployed.box.faults.inject("cloudscheduler", "503")
    assert "503" in deployed.only("unchecked", "scheduler medic-tick")["message"]


def test_a_grant_under_an_unknown_condition_is_not_judged(deployed):
    role, iam = f"{HOME}/roles/medic_change", deployed.box.admin.iam
    iam.unbind(HOME, WORKER, role)
    iam.bind(HOME, WORKER, role, "request.time < timestamp('2027-01-01T00:00:00Z')")
    assert "request.time" in deployed.only("unchecked", BOT)["message"]


def test_the_account_that_a_function_really_runs_as_is_the_one_judged(deployed):
    runs = deployed.box.admin.resources[f"{THERE}/functions/medic-on-alert"]["serviceConfig"]
    runs["serviceAccountEmail"] = JOBS
    assert JOBS in deployed.only("fault", "function's account on_alert")["message"]


@pytest.mark.parametrize("function", ["on_alert", "on_log", "on_slack"])
@pytest.mark.parametrize("condition", ["", f'resource.name == "{HOME}/databases/medic"'])
def test_no_account_but_on_works_may_write_to_the_store(deployed, function, condition):
    deployed.box.admin.iam.bind(HOME, account(function), "roles/datastore.user", condition)
    row = deployed.only("fault", f"function's account {function}")
    assert "can write to the store" in row["message"]
    assert row["commands"] == INSTALL


def test_each_project_needs_only_what_its_own_modes_do(deployed):
    deployed.box.admin.add_project("acme-prod")
    deployment.watch(deployed.box, "acme-prod", may_change=False)
    deployed.configure(projects=TWO, rules=[{"project": "acme-prod", "mode": "watch"}])
    assert deployed.troubles() == []
    deployed.configure(projects=TWO, rules=[{"name": "prod-*", "mode": "watch"}])
    deployed.mend(deployed.only("fault", "bot's permissions acme-prod"))


def test_a_watch_only_bot_that_may_change_things_is_a_warning(deployed):
    deployed.configure(mode="watch")
    assert deployed.only("warning", BOT)["commands"] == INSTALL


def test_with_no_buttons_nothing_of_on_slack_is_asked_for(deployed):
    box = deployed.box
    for name in [n for n in box.admin.resources if re.search("on-slack|click|signing", n)]:
        del box.admin.resources[name]
    box.slack.scopes -= {"commands", "usergroups:read"}
    deployed.configure(slack={"channel": box.slack.channel, "buttons": False})
    assert deployed.troubles() == []


def test_a_group_that_may_only_exceed_the_limits_needs_the_scope_for_groups(deployed):
    deployed.box.slack.scopes.remove("usergroups:read")
    deployed.only("warning", "Slack scopes")
    deployed.configure(limits={"approvers_above_limit": ["S0LEADS"]})
    assert "needs usergroups:read" in deployed.only("fault", "Slack scopes")["message"]


def test_another_name_is_looked_for_when_it_is_given(deployed):
    deployed.box.admin.resources.clear()
    deployment.install(deployed.box, "ml-bot")
    assert "--name" in deployed.only("fault", "functions acme-ml")["message"]
    assert deployed.troubles("--name", "ml-bot") == []


def test_a_bot_that_is_ticked_and_does_nothing_is_a_fault(deployed):
    deployed.box.skip(timedelta(minutes=16))
    alter(TICK, lastAttemptTime=deployed.box.now.isoformat())(deployed.box)
    row = deployed.only("fault", "last tick")
    deployed.box.tick()
    deployed.mend(row)


def refuse(monkeypatch, error, only=None):
    def rehearse(query):
        if only in (None, query.name):
            raise TemporaryError(f"Firestore: {error}") from error

    monkeypatch.setattr(Bot.store, "rehearse", rehearse)


def test_a_missing_index_gets_the_command_that_makes_it(deployed, monkeypatch):
    refuse(monkeypatch, exceptions.FailedPrecondition("The query requires an index."), "chain")
    (command,) = deployed.only("fault", "store")["commands"]
    shell.apply(deployed.box, [command])
    assert re.findall(r"field-path=(\S+)", command) == [
        *("chain,order=ascending", "sequence,order=ascending")
    ]


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (exceptions.NotFound("The database medic does not exist"), "fault"),
        (exceptions.PermissionDenied("Missing or insufficient permissions."), "unchecked"),
    ],
)
def test_a_missing_database_is_told_from_a_closed_one(deployed, monkeypatch, error, status):
    refuse(monkeypatch, error)
    assert deployed.only(status, "store")["commands"]


def test_every_query_is_tried_on_firestore_itself(clinic, on_firestore):
    deployment.install(clinic.box)
    clinic.configure(starts=False, **on_firestore | {"firestore": {"project": "acme-ml"}})
    rows = {row["check"]: row for row in clinic.rows()}
    assert (rows["store"]["status"], rows["last tick"]["status"]) == ("ok", "fault"), rows["store"]


def test_the_report_fits_80_columns_and_its_commands_paste_as_the_json_does(deployed):
    for case in ("role emptied", "store grant", "no job", "wrong token", "writer", "act as"):
        MENDED[case][0](deployed.box)
    alter(SINK, filter="severity>=ERROR")(deployed.box)
    result = deployed.medic("doctor", "--act-as", JOBS)
    assert result.code == 1
    assert max(map(len, result.out.splitlines())) <= 80
    assert "\n6 faults, 1 warning, 4 skipped, " in result.out
    printed = "\n".join(result.out.split("\n\n")[1:-1:2])
    commands = [command for row in deployed.rows() for command in row["commands"]]
    assert shell.paste(printed) == shell.paste("\n".join(commands))
    assert "xoxb" not in result.out


def test_what_google_says_cannot_break_out_of_a_command(deployed):
    alter(SINK, writerIdentity=(hostile := "serviceAccount:a';echo $(x) \"b"))(deployed.box)
    (words,) = shell.paste(*deployed.only("fault", "sink writer acme-ml")["commands"])
    assert f"--member={hostile}" in words


def test_the_names_that_the_module_spells_in_hcl_are_those_looked_for():
    hcl = "".join(file.read_text() for file in DEPLOY.glob("*.tf"))
    for name in (*module.TOPICS, *module.WATCHING_APIS, *module.OWN_APIS, *module.BUTTON_SCOPES):
        assert f'"{name}"' in hcl
    for spelling in (
        *(f'{title}"' for title in module.OWN_POLICIES),
        *('"${var.name} is deaf: ', '"${var.name}: ${each.value.title}"', '"${var.name}-audit"'),
        '"${local.snake_name}_ticks"',
        *('"${var.name}-logs"', '"${var.name}-tick"', '"${var.name}-${each.key}"'),
        '"${var.name}-${replace(each.key, "_", "-")}"',
        '"${local.snake_name}_${basename(each.key)}"',
        *(
            '/read"',
            '/change"',
            '/audit"',
            'resource.name == \\"projects/${local.project}/databases/',
        ),
    ):
        assert spelling in hcl
    assert (DEPLOY.parent / module.INSTALL.words[0]).exists()


def test_a_bot_that_may_not_ask_its_model_gets_the_command_that_lets_it(deployed):
    deployed.configure(opinion={"model": "gemini-2.5-flash"})
    (row,) = (each for each in deployed.rows() if "endpoints.predict" in each["message"])
    assert row["status"] == "warning"
    deployed.mend(row)
