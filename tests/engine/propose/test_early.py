"""What becomes of an early card, and of a click on it, when the rest of the evidence arrives."""

from datetime import timedelta

import pytest

from medic.cli.demo.setup import APPROVER
from medic.engine.approve.decisions import Decision, record_decision
from medic.engine.decide.authority import Person
from medic.sandbox import Needs
from medic.slack.clicks import ButtonAction
from tests.engine.conftest import T4
from tests.support.deliveries import connect
from tests.support.early import BUG, log_late, without_ticks

LOW_ON_MEMORY = "Replicas low on memory: workerpool0."
FAULT = Needs(minutes=10, troubles=["gpu_fault"])


def early(team, *needs, **fields):
    name = team.submit(*needs, **fields)
    assert without_ticks(team)
    assert team.incident.early
    return name


def now_killed(team):
    """From now on, only the metrics can tell why the job failed."""
    team.overlay("log_reader", job_log=lambda *_, **__: ([], ""))
    jobs = team.overlay("jobs", get=lambda job: killed(jobs.get(job)))

    def killed(job):
        error = "The replica workerpool0-0 exited with a non-zero status of 9(SIGKILL)."
        return job._replace(json=job.json | {"error": {"message": error}})


def test_an_approval_is_kept_and_sent_only_after_the_final_diagnosis(team):
    early(team)
    shown = team.incident.offers[0]
    team.click()
    assert team.sent == []
    assert "Approved, and waiting" in team.card_text
    assert [each["text"]["text"] for each in team.choices] == ["Cancel the fix"]
    team.box.tick()
    assert team.sent == ["CreateCustomJob"]
    attempt = team.incident.attempt
    assert (attempt.offer.digest, attempt.approved_by) == (shown.digest, f"slack:{APPROVER}")
    assert team.events.index("diagnosed") < team.events.index("approved")
    assert team.replies == []


def test_an_approval_during_the_final_diagnosis_does_not_delay_it(team):
    def job_log(*query):
        if not team.incident.is_approved_early:
            offer, person = team.incident.offers[0].digest, Person(f"slack:{APPROVER}")
            decision = Decision("1", ButtonAction.APPROVE, person, team.incident.id, offer)
            record_decision(team.bot.store_ctx, decision)
        return log_reader.job_log(*query)

    early(team)
    log_reader = team.overlay("log_reader", job_log=job_log)
    team.box.tick()
    assert team.sent == ["CreateCustomJob"]


def test_an_early_approval_can_be_cancelled(team):
    early(team)
    team.click()
    team.click("Cancel the fix")
    team.box.tick(5)
    assert (team.incident.state, team.sent) == ("dismissed", [])


def test_an_automatic_fix_waits_for_the_final_diagnosis(team):
    team.configure(playbooks={"more_memory": "auto"})
    early(team)
    assert "About to apply the fix" in team.card.text
    assert team.sent == []
    team.box.tick()
    assert (team.sent, team.replies) == (["CreateCustomJob"], [])


def test_only_an_approver_can_approve_early(team):
    early(team)
    team.click(user="U0NOBODY")
    assert "not an approver" in team.whisper
    team.box.tick(3)
    assert (team.incident.state, team.sent) == ("proposed", [])


def test_the_first_of_two_approvals_is_kept(team):
    limits = {"two_approvers_above_usd": 0.01}
    team.configure_slack({"approvers": [APPROVER, "U0BOB"]}, limits=limits)
    early(team)
    team.click()
    team.box.tick(2)
    assert team.sent == []
    team.click(user="U0BOB")
    assert team.sent == ["CreateCustomJob"]


def test_a_later_line_corrects_the_cause_and_says_so_once(team):
    log_late(team, early(team, Needs(minutes=10, crash=BUG)), LOW_ON_MEMORY)
    assert team.until("proposed").diagnosis.cause == "host_oom"
    (reply,) = team.replies
    assert reply.startswith("Later evidence has corrected this card. At first it said:")
    assert "Later evidence has corrected this card" in team.card_text
    assert "Out of RAM" in team.card.text


@pytest.mark.parametrize("mode", ["approve", "auto"])
def test_an_approval_never_passes_to_another_plan(team, mode):
    team.configure(playbooks={"more_memory": mode, "retry": mode})
    name = early(team, FAULT, machine=T4)
    stale = team.button()
    team.click()
    log_late(team, name, LOW_ON_MEMORY)
    team.box.tick(5)
    assert (team.incident.diagnosis.cause, team.sent) == ("host_oom", [])
    assert "The earlier approval does not count" in team.replies[0]
    team.click(button=stale)
    assert "no longer on offer" in team.whisper
    team.click()
    assert team.sent == ["CreateCustomJob"]


def test_an_approval_does_not_cover_a_warning_that_came_later(team):
    early(team, args=["--output_dir=gs://acme-runs/out"])
    team.click()
    team.box.storage.put("gs://acme-runs/out/checkpoint-500/trainer_state.json")
    team.box.tick(3)
    assert (team.incident.state, team.sent) == ("proposed", [])
    assert "The earlier approval does not count" in team.replies[0]


@pytest.mark.parametrize("is_corrected", [False, True])
def test_a_dismissal_stands_unless_the_card_was_wrong(team, is_corrected):
    name = early(team, FAULT, machine=T4)
    team.click("Dismiss")
    assert ("Dismissed" in team.card.text, team.choices) == (True, [])
    log_late(team, name, *[LOW_ON_MEMORY] * is_corrected)
    team.box.tick(3)
    assert team.incident.state == ("proposed" if is_corrected else "dismissed")
    assert ["open again" in each for each in team.replies] == [True] * is_corrected


def test_a_snooze_holds_the_final_offers(team):
    early(team)
    team.click("Snooze")
    team.box.tick(3)
    assert (team.incident.state, team.replies) == ("proposed", [])
    assert "Snoozed" in team.card.text


def test_a_correction_that_needs_metrics_withdraws_the_offers(team):
    early(team, Needs(minutes=10, troubles=["platform_fault"]))
    team.click()
    now_killed(team)
    team.box.tick()
    assert (team.incident.state, team.choices, team.sent) == ("watching", [], [])
    assert "does not count, and nothing was sent. Waiting for memory metrics" in team.replies[0]


def test_approve_all_covers_the_jobs_that_the_early_card_showed(team):
    team.sweep(2)
    assert without_ticks(team)
    team.click("Approve all 2")
    assert team.sent == []
    assert [each["text"]["text"] for each in team.choices] == ["Cancel the waiting fixes (2)"]
    team.box.tick()
    assert team.sent == ["CreateCustomJob"] * 2


def test_nobody_is_paged_for_an_early_card(team, servers):
    connect(team, pager=(pager := servers.pagerduty()))
    early(team)
    assert not team.incident.deliveries
    team.click()
    team.until("fixed")
    assert pager.received == []


def test_nobody_gets_a_direct_message_about_a_cause_that_may_be_corrected(team):
    team.configure(people={"U0ADA": ["ada"]})
    log_late(team, early(team, FAULT, machine=T4, labels={"owner": "ada"}), LOW_ON_MEMORY)
    team.box.tick(2)
    (message,) = team.box.slack.direct_messages("U0ADA")
    assert "Out of RAM" in message.text


@pytest.mark.parametrize(("label", "event"), [("Approve", "approved"), ("Dismiss", "dismissed")])
def test_the_audit_trail_has_the_offers_before_a_decision_on_them(team, label, event):
    early(team)
    team.click(label)
    team.box.tick()
    assert team.events[2:6] == ["decided_early", "diagnosed", "proposed", event]
    assert team.trail[4].detail["offers"]


def test_an_approval_outlasts_a_change_in_the_small_print(team):
    team.box.skip(timedelta(seconds=25))  # The last line of progress cannot be read early.
    team.submit(Needs(minutes=10, disk_gb=400))
    team.box.skip(timedelta(seconds=35))
    shown = team.until_card().offers[0]
    team.click()
    team.box.tick()
    assert "step 500" in shown.plan.hours_basis
    assert team.incident.diagnosis.stopped_at == "step 600"
    assert (team.sent, team.incident.attempt.offer.plan) == (["CreateCustomJob"], shown.plan)


def test_an_automatic_fix_that_comes_first_stays_dismissed(team):
    team.configure(playbooks={"more_memory": "auto"})
    early(team, args=["--dataloader_num_workers=16"])
    assert "About to apply the fix" in team.card.text
    team.click("Dismiss")
    team.box.tick(2)
    assert (team.incident.state, team.replies) == ("dismissed", [])


def test_a_dismissal_is_not_overruled_after_a_wait_for_metrics(team):
    team.configure(playbooks={"more_memory": "auto"})
    name = early(team, Needs(minutes=10, troubles=["platform_fault"]))
    team.click("Dismiss")
    now_killed(team)
    team.box.tick()
    team.configure(playbooks={"more_memory": "auto"})
    log_late(team, name, LOW_ON_MEMORY)
    team.box.tick(8)
    assert (team.incident.diagnosis.cause, team.sent) == ("host_oom", [])
    assert "It had been dismissed, and is open again" in team.replies[0]


def test_a_wrong_diagnosis_stops_the_automatic_fix_and_is_no_correction(team):
    team.configure(playbooks={"more_memory": "auto"})
    early(team)
    team.click("Wrong diagnosis")
    assert "Needs approval" in team.card.text
    team.box.tick(2)
    assert (team.incident.state, team.sent) == ("proposed", [])
    assert "Later evidence" not in team.card_text + "".join(team.replies)


def test_approve_all_stops_at_the_daily_limit(team):
    team.sweep(2)
    assert without_ticks(team)
    team.configure(limits={"usd_per_day": 1.5 * team.incidents[0].offers[0].plan.usd_charged})
    team.click("Approve all 2")
    assert sum(each.is_approved_early for each in team.incidents) == 1
    assert "It was refused for 1" in team.whisper
