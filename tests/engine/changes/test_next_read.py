"""How soon the bot notices what happens to a rerun, and how often it reads the rerun for that."""

import json
from datetime import timedelta

import pytest

from medic.cli.demo.stories import REGION
from medic.model.run import Run
from medic.sandbox import Crash, Needs
from tests.support import payloads

MINUTE = timedelta(minutes=1)
DAILY = {"every_minutes": 1440, "metrics": False}
ENDINGS = {"succeeds": "fixed", "fails": "not_fixed", "is cancelled": "dismissed"}
PROVISIONING = "Waiting for job to be provisioned."


def offer(team, minutes=45, crash=None, **fields):
    needs = Needs(minutes=minutes, ram_gb=41, ram_peak_minute=1, crash=crash, log_every_minutes=60)
    team.submit(needs, **fields)
    team.until("proposed")


def approve(team):
    team.click()
    team.box.calls.clear()
    return str(team.incident.attempt.job)


def noticed_at(team, event):
    for _ in range(200):
        if found := [each.at for each in team.trail if each.event == event]:
            return found[0]
        team.box.tick()
    raise AssertionError(f"no {event} in {team.events}")


def delay(team, ending, sink):
    """Plays a rerun of about 50 minutes, and returns the time from its end until the bot knows."""
    offer(team, 90, Crash()) if ending == "fails" else offer(team)
    if sink == "passes only errors":
        team.box.logs.sink = "errors"
    rerun = approve(team)
    team.box.tick(25)
    if sink == "stops":
        team.box.logs.lose(rerun)
    if ending == "is cancelled":
        team.box.jobs.cancel(rerun)
    return noticed_at(team, ENDINGS[ending]) - Run.of(team.box.jobs.get(rerun)).ended_at


def hear(team, rerun, text, ago=timedelta()):
    entry = payloads.job_entry(text, rerun, timestamp=(team.box.now - ago).isoformat())
    del team.bot.signal_publisher  # Another instance of on_log has not seen the earlier lines.
    team.publish(entry)


def reads(team, minutes):
    team.box.calls.clear()
    team.box.tick(minutes)
    return len(team.calls("GetCustomJob"))


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("sink", "patrol", "minutes"),
    [("works", DAILY, 1), ("passes only errors", DAILY, 5), ("stops", DAILY, 21)],
)
def test_the_end_of_a_rerun_is_noticed(team, ending, sink, patrol, minutes):
    team.configure(patrol=patrol)
    assert delay(team, ending, sink) <= minutes * MINUTE


@pytest.mark.parametrize("ending", ["fails", "is cancelled"])
def test_the_patrol_finds_trouble_if_the_sink_stops_while_the_rerun_runs(team, ending):
    team.configure(patrol={"metrics": False})
    assert delay(team, ending, "stops") <= 11 * MINUTE


def test_a_rerun_of_two_hours_is_read_eight_times(team):
    team.configure(patrol=DAILY)
    offer(team, 120)
    approve(team)
    noticed_at(team, "fixed")
    assert len(team.calls("GetCustomJob")) == 8
    assert team.events[-3:] == ["sending", "sent", "fixed"]


def test_a_healthy_job_opens_nothing_and_is_not_read(team):
    team.submit(Needs(minutes=2))
    assert (reads(team, 9), team.incidents) == (0, [])
    symptoms = [
        json.loads(e.data).get("symptom")
        for e in team.box.pubsub.published
        if e.attributes.get("work") == "signal"
    ]
    assert symptoms == ["provisioning", "succeeded"]


@pytest.mark.parametrize("minutes", [5, 25, 60])
@pytest.mark.parametrize("logs_why", [True, False])
def test_a_rerun_that_stays_in_the_queue_is_reported_on_time(team, minutes, logs_why):
    team.configure(patrol=DAILY, limits={"queued_minutes": minutes})
    offer(team)
    team.box.jobs.stock.run_out(REGION, keeps_pending=True)
    rerun = approve(team)
    if not logs_why:
        team.box.logs.lose(rerun)
    team.box.tick(3)
    assert bool(team.incident.attempt.announced_at) != logs_why
    late = noticed_at(team, "stuck") - team.incident.since - minutes * MINUTE
    assert late <= 5 * MINUTE


@pytest.mark.parametrize("line", [PROVISIONING, "Internal error occurred for the current attempt"])
def test_a_rerun_that_is_started_again_is_polled(team, line):
    offer(team, 120)
    rerun = approve(team)
    team.box.tick(25)
    hear(team, rerun, line)
    assert reads(team, 20) == 4 + 1  # The check of its ceiling reads it too.


def test_a_line_that_arrives_twice_changes_nothing(team):
    offer(team, 120)
    rerun = approve(team)
    team.box.tick(25)
    before = team.incident
    hear(team, rerun, PROVISIONING, ago=team.box.now - before.attempt.announced_at)
    assert team.incident.revision == before.revision


def test_a_first_line_that_arrives_after_the_last_does_not_stop_the_polls(team):
    offer(team, 120)
    team.box.logs.sink = "errors"
    rerun = approve(team)
    team.box.tick(10)
    hear(team, rerun, "Job completed successfully.")
    hear(team, rerun, PROVISIONING, ago=10 * MINUTE)
    assert reads(team, 3) == 3


def test_a_rerun_on_spot_is_polled_because_a_preemption_may_log_nothing(team):
    offer(team, 120, scheduling={"strategy": "SPOT"})
    approve(team)
    team.box.tick(25)
    assert reads(team, 20) == 4 + 1  # The check of its ceiling reads it too.


def test_a_timeout_is_noticed_even_if_the_log_does_not_show_it(team):
    team.configure(patrol=DAILY)
    offer(team, 120, scheduling={"timeout": "1500s"})
    rerun = approve(team)
    team.box.tick(2)
    team.box.logs.lose(rerun)
    assert noticed_at(team, "not_fixed") - Run.of(team.box.jobs.get(rerun)).ended_at <= 5 * MINUTE


def test_a_rerun_that_can_no_longer_be_read_is_reported(team):
    offer(team, 120)
    approve(team)
    team.box.tick(2)
    team.box.permissions = set()
    assert noticed_at(team, "unconfirmed") - team.incident.attempt.sent_at <= 21 * MINUTE
