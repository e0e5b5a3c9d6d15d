"""Each button of a card has a command, which takes what the card shows."""

import json
import re
from datetime import timedelta

import pytest
import typer

from medic.cli.root import app
from medic.engine.commands.choices import DONE, PURPOSES
from medic.engine.commands.slash.dispatch import VERBS
from medic.model.playbook import Mode
from medic.slack.answers import render_help
from medic.slack.cli_hints import COMMANDS
from medic.slack.clicks import ButtonAction
from tests.support.history import incident as stored


@pytest.fixture
def proposed(team, deploy):
    deploy()
    team.submit(displayName="Nightly BERT run")
    return team.until("proposed")


@pytest.fixture
def sweep(team, deploy):
    def sweep(**settings):
        deploy(**settings)
        team.sweep(3)
        team.until("proposed")
        team.box.tick(2)

    return sweep


def links_on(team):
    return re.findall(r"<https://[^>]*>", team.card_text)


@pytest.mark.parametrize("action", ButtonAction)
def test_every_button_has_a_command_at_a_terminal_and_in_slack(action):
    name = COMMANDS[action]
    assert name in typer.main.get_command(app).commands
    assert name in VERBS
    assert re.search(rf"`(/medic )?{name}\b", render_help().text)
    assert PURPOSES[action].changes
    assert DONE[action]


def test_a_name_with_spaces_needs_no_quotes(medic, team, proposed):
    assert medic("show", "Nightly", "BERT", "run", "--json").rows[0]["id"] == proposed.id
    for words in ((proposed.id, "2"), (links_on(team)[0], "2"), ("Nightly", "BERT")):
        assert medic("approve", *words, "--yes").code == 2
    assert medic("status", "Nightly").code == 2
    assert "give --for 2h" in medic("snooze", "Nightly", "BERT", "run", "2h").err
    assert medic("snooze", "Nightly", "--for", "1h", "BERT", "run").code == 0
    assert team.incident.is_snoozed(team.box.now)


@pytest.mark.parametrize("how", ["name", "start of id", "card's link", "console link"])
def test_approve_takes_what_the_card_shows_and_says_which_incident(medic, team, proposed, how):
    text = {
        "name": "nightly bert run",
        "start of id": proposed.id[:6],
        "card's link": f"https://a.slack.com/archives/{team.card.channel}/p"
        + team.card.ts.replace(".", ""),
        "console link": links_on(team)[0],
    }[how]
    result = medic("approve", text, "--yes")
    assert (result.code, team.incident.state) == (0, "applying")
    assert proposed.id in result.out
    assert proposed.id in result.err


def test_commands_that_read_take_a_name_and_every_link_of_the_card(medic, team, proposed):
    team.click()
    fixed = team.until("fixed")
    team.box.tick()
    assert len(links_on(team)) == 3
    for text in (*links_on(team), "Nightly BERT run", "Nightly BERT run-medic-1"):
        assert medic("show", text, "--json").rows[0]["id"] == fixed.id
    assert medic("audit", "--resource", "Nightly BE…", "--json").rows
    for command in (["audit"], ["audit", "verify", "--store-only"]):
        by_id = medic(*command, "--incident", fixed.id, "--json")
        assert medic(*command, "--incident", "nightly bert run", "--json")[:2] == by_id[:2]
    assert (
        medic("audit", "--resource", links_on(team)[0], "--json").rows
        == medic("audit", "--incident", fixed.id, "--json").rows
    )


def test_export_takes_a_pasted_link_with_or_without_a_digest(medic, team, proposed):
    digest = proposed.offers[1].digest
    for options in ([], ["--plan", digest]):
        by_id = medic("export", proposed.id, *options)
        for text in (*links_on(team), "nightly bert run", f"`{proposed.resource.id}`."):
            assert medic("export", text, *options)[:2] == by_id[:2], text


def test_diagnose_takes_the_name_or_the_incident_id_on_a_card(medic, team, proposed):
    for text in ("nightly bert run", proposed.id, proposed.resource.id):
        (row,) = medic("diagnose", "--job", text, "--json").rows
        assert row["cause"] == "host_oom"
    result = medic("diagnose", "--job", "nightly")
    assert (result.code, "did you mean Nightly BERT run?" in result.err) == (2, True)


def test_two_that_wait_under_one_name_are_listed_and_neither_is_decided(medic, team, proposed):
    other = team.bot.store.commit(proposed.but(id="0" * 16 + "-1", revision=None, card=None))
    for command in ("approve", "dismiss", "snooze", "wrong"):
        result = medic(command, "Nightly BERT run", "--yes")
        assert result.code == 2
        assert {other.id, proposed.id} <= set(result.err.split())
    assert [each.audit_length for each in team.incidents] == [proposed.audit_length] * 2


def test_last_nights_incident_is_no_obstacle_to_tonights(medic, team, proposed):
    team.bot.store.commit(stored(display_name="Nightly BERT run"))
    assert medic("dismiss", "Nightly BERT run").code == 0
    assert team.latest().state == "dismissed"


@pytest.mark.parametrize(("options", "hours"), [([], 4), (["--for", "90m"], 1.5)])
def test_one_incident_is_snoozed_and_no_window_is_made(medic, team, proposed, me, options, hours):
    assert medic("snooze", proposed.id, *options).code == 0
    assert team.incident.snoozed_until == team.box.now + timedelta(hours=hours)
    assert not team.bot.store_ctx.controls().windows
    assert f"Snoozed by {me}" in medic("show", proposed.id).out
    team.wait(hours=hours)
    assert "raised_again" in team.events


def test_a_snooze_can_be_ended_early(medic, team, proposed):
    assert "not snoozed" in medic("unsnooze", proposed.id).err
    medic("snooze", proposed.id)
    team.box.tick()
    assert medic("unsnooze", "Nightly BERT run").code == 0
    team.box.tick(2)
    assert "raised_again" in team.events
    assert "Snoozed" not in team.card_text


@pytest.mark.parametrize(
    "options", [["--for", "31d"], ["--for", "0s"], ["--name", "x"], ["--from", "2026-12-02"]]
)
def test_an_incident_is_not_snoozed_with_the_options_of_a_window(medic, team, proposed, options):
    assert medic("snooze", proposed.id, *options).code == 2
    assert team.incident.snoozed_until is None


def test_only_an_approver_snoozes_and_anybody_marks_a_diagnosis_wrong(medic, team, deploy, me):
    deploy(approvers=["U0ONCALL"])
    team.submit()
    team.until("proposed")
    assert "not an approver" in medic("snooze", "trainer").err
    unasked = medic("wrong", "trainer")
    assert (unasked.code, "cannot undo" in unasked.out, team.incident.dispute) == (2, True, None)
    assert medic("wrong", "trainer", "--yes").code == 0
    team.box.tick()
    assert (team.incident.dispute.by, team.incident.dispute.cause) == (me, "host_oom")
    assert "Marked as a wrong diagnosis" in team.card_text
    assert "already" in medic("wrong", "trainer", "--yes").err


def test_anybody_takes_on_what_needs_a_person(medic, team, deploy, me):
    deploy(approvers=["U0ONCALL"], mode=Mode.WATCH.value)
    team.submit()
    id = team.until("advised").id
    assert f"medic ack {id}" in medic("show", id).out
    assert medic("ack", "trainer").code == 0
    team.box.tick()
    assert (team.incident.answered_by, "Taken on by" in team.card_text) == (me, True)
    assert f"{me} is on it already" in medic("ack", "trainer").err


def test_an_offer_that_has_expired_leaves_the_report_once_it_is_taken_on(medic, team, proposed):
    team.wait(days=2)
    assert team.incident.state == "expired"
    assert medic("report", "--json").rows[0]["needs_person"]
    assert medic("ack", "Nightly BERT run").code == 0
    assert not medic("report", "--json").rows[0]["needs_person"]


def test_the_headline_of_a_shared_card_does_not_decide_only_its_first_job(medic, team, sweep):
    sweep()
    headline = team.card.blocks[0]["text"]["text"]
    refused = medic("dismiss", headline)
    assert (refused.code, "add --all" in refused.err, team.states) == (2, True, {"proposed": 3})
    assert medic("show", headline).code == medic("dismiss", headline, "--all", "--yes").code == 0
    assert team.states == {"dismissed": 3}


def test_all_decides_every_job_on_the_card_after_it_has_listed_them(medic, team, sweep):
    sweep()
    unasked = medic("approve", "sweep-1", "--all")
    assert (unasked.code, team.states) == (2, {"proposed": 3})
    for part in ("sweep-0", "sweep-2", "n1-highmem-8", "up to $9.00"):
        assert part in unasked.out
    link = f"https://a.slack.com/archives/{team.card.channel}/p{team.card.ts.replace('.', '')}"
    assert medic("approve", link, "--yes").code == 2
    assert "for 3 of the 3 jobs" in medic("approve", link, "--all", "--yes").out
    assert team.states == {"applying": 3}


def test_all_needs_two_approvers_when_the_button_would(medic, team, sweep):
    sweep(limits={"two_approvers_above_usd": 5})
    assert "second approver" in medic("approve", "sweep-0", "--all", "--yes").out
    assert team.states == {"proposed": 3}
    team.click("Approve all 3")
    assert "proposed" not in team.states


def test_all_with_a_digest_acts_only_on_the_card_as_it_was_seen(medic, team, sweep):
    sweep()
    seen = json.loads(team.button("Approve all 3")["value"])["offer"]
    assert medic("dismiss", "sweep-2").code == 0
    result = medic("approve", "sweep-0", "--all", "--plan", seen, "--yes")
    assert (result.code, "card has changed" in result.err) == (1, True)
    assert medic("snooze", "sweep-0", "--all", "--yes").code == 0
    assert medic("wrong", "sweep-0", "--all", "--yes").code == 0
    assert medic("dismiss", "sweep-0", "--all", "--yes").code == 0
    assert [bool(each.dispute) for each in team.incidents] == [True] * 3
    assert (team.states, team.bot.store_ctx.controls().windows) == ({"dismissed": 3}, ())
