"""Many jobs at once must leave most of Vertex AI's requests a minute to the team."""

from datetime import timedelta

import pytest

from medic.engine import vertex_quota
from medic.engine.vertex_quota import BATCH, CALLS_A_MINUTE, VertexQuota
from medic.model.changes.jobs import CancelJob
from medic.model.incident import State
from medic.model.record import VertexUsage

JOBS = 16


@pytest.fixture
def small_share(monkeypatch):
    monkeypatch.setattr(vertex_quota, "CALLS_A_MINUTE", 25)
    monkeypatch.setattr(vertex_quota, "ROUTINE_CALLS_A_MINUTE", 15)


@pytest.fixture
def sweep(team, small_share):
    team.configure(patrol={"every_minutes": 1440}, limits={"usd_per_day": 100_000})
    team.sweep(JOBS)


def vertex_calls(team, act):
    team.box.calls.clear()
    act()
    return sum("Job" in method or "Pipeline" in method for method, _ in team.box.calls)


def minutes_until(team, state):
    """Returns the calls of each minute until every incident is in this state."""
    calls = []
    while team.states != {state: JOBS}:
        calls.append(vertex_calls(team, team.box.tick))
        assert len(calls) < 120, team.states
    return calls


def test_a_sweep_is_diagnosed_and_resubmitted_within_the_share(team, sweep):
    calls = minutes_until(team, "proposed")
    team.box.tick(2)
    calls.append(vertex_calls(team, lambda: team.click(f"Approve all {JOBS}")))
    calls += minutes_until(team, "verifying")
    assert team.sent == ["CreateCustomJob"] * JOBS
    assert max(calls) <= 25 + BATCH  # The last step that starts may need more than a batch.


def test_a_new_failure_does_not_wait_behind_the_reruns_of_a_sweep(team, sweep):
    minutes_until(team, "proposed")
    team.box.tick(2)
    team.click(f"Approve all {JOBS}")
    waiting = next(each for each in team.incidents if each.is_unsent)
    quota, store, now = team.bot.context.vertex_quota, team.bot.store, team.box.now
    assert quota.wait_for(store, now, waiting) is not None
    assert quota.wait_for(store, now, waiting.but(state=State.WATCHING)) is None


def test_all_instances_share_one_minute_and_start_afresh_in_the_next(team):
    team.submit()
    incident, store = team.until("proposed").but(state=State.WATCHING), team.bot.store
    instances = [VertexQuota() for _ in range(10)]

    def calls_in_the_minute_of(now):
        team.box.calls.clear()
        for quota in instances * 30:
            if quota.wait_for(store, now, incident) is None:
                with quota.counting(now, incident):
                    team.bot.context.jobs.get(incident.resource)
        return len(team.box.calls)

    for minutes in 1, 2:
        made = calls_in_the_minute_of(team.box.now + timedelta(minutes=minutes))
        assert CALLS_A_MINUTE - BATCH <= made <= CALLS_A_MINUTE + BATCH


def test_one_failed_job_stores_no_count(team):
    team.submit()
    team.until("proposed")
    assert team.bot.store.get(VertexUsage, team.box.project) is None


def test_a_cancellation_does_not_wait_behind_reruns_but_the_poll_of_a_running_job_does(team):
    team.submit()
    proposed = team.until("proposed")
    team.click()
    rerun = team.incident.with_attempt(sent_at=None).but(state=State.APPLYING)
    plan = rerun.attempt.plan.but(changes=(CancelJob(job=str(rerun.resource)),))
    cancellation = rerun.with_attempt(offer=rerun.attempt.offer.but(plan=plan))
    failed = proposed.but(state=State.WATCHING)
    error_line = failed.signal.but(terminal=False)
    running = failed.but(signal=error_line, woken_at=None, end_seen=False, card=None)
    quota, store, now = VertexQuota(), team.bot.store, team.box.now + timedelta(minutes=1)
    while quota.wait_for(store, now, rerun) is None:
        with quota.counting(now, rerun):
            team.bot.context.jobs.get(rerun.resource)
    waits = [quota.wait_for(store, now, e) is not None for e in (running, cancellation, failed)]
    assert waits == [True, False, False]
