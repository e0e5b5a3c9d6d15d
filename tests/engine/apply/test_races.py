"""Interleavings in which a worker sleeps through its lease, or a list lags."""

from dataclasses import replace
from datetime import timedelta

import pytest

from medic.cli.demo.pipeline import nightly_pipeline
from medic.cli.demo.setup import APPROVER
from medic.engine.advance import advance
from medic.engine.approve import controls
from medic.engine.notify.cards import sync_card
from medic.errors import TemporaryError
from medic.model.record import Card
from medic.sandbox import Needs


def freeze_before(team, part, method, meanwhile):
    """Has the next such call reach the wire only after `meanwhile`, in which others work."""

    def late(*args, **kwargs):
        team.bot.context = replace(team.bot.context, **{part: real})
        meanwhile()
        return getattr(real, method)(*args, **kwargs)

    real = team.overlay(part, **{method: late})


def start_pipeline(team, ram_gb):
    run = nightly_pipeline()
    steps = run["pipelineSpec"]["root"]["dag"]["tasks"]
    team.box.pipelines.submit(
        "us-central1", run, dict.fromkeys(steps, Needs(minutes=1, ram_gb=ram_gb))
    )


def test_a_pause_during_the_last_check_holds_the_rerun(team):
    team.submit()
    team.until("proposed")
    # The sandbox answers in another thread, so the worker does not know of this write.
    team.box.faults.hold("GetCustomJob", lambda: controls.pause(team.bot.store_ctx, "local:ana"))
    team.click()
    assert (team.sent, team.events[-2:]) == ([], ["approved", "held"])


def test_a_create_that_lands_after_the_search_was_given_up_is_followed(team):
    team.submit()
    team.until("proposed")
    freeze_before(team, "jobs", "create", lambda: team.until("unconfirmed"))
    team.click()
    assert team.events[-3:] == ["sending", "unconfirmed", "sent"]
    assert "after all" in team.card.replies[-1].text
    assert team.until("fixed").attempt.outcome == "worked"


def test_a_late_create_whose_answer_is_lost_still_counts_against_its_incident(team):
    def give_up_and_lose_the_answer():
        team.until("unconfirmed")
        team.box.faults.inject("CreateCustomJob", error="DEADLINE_EXCEEDED", after=True)

    team.configure(limits={"attempts": 1}, playbooks={"more_memory": "auto"})
    freeze_before(team, "jobs", "create", give_up_and_lose_the_answer)
    team.submit(Needs(minutes=4, ram_gb=60))
    team.box.tick(30)
    assert len(team.box.changes) == 1
    assert [each.state for each in team.incidents] == ["superseded", "gave_up"]


def test_a_late_create_that_goes_on_running_is_found_and_held_to_its_ceiling(team):
    def give_up_and_lose_the_answer():
        team.until("unconfirmed")
        team.box.faults.inject("CreateCustomJob", error="DEADLINE_EXCEEDED", after=True)

    team.configure(playbooks={"more_memory": "auto"})
    freeze_before(team, "jobs", "create", give_up_and_lose_the_answer)
    team.submit(Needs(minutes=200, ram_gb=41, ram_peak_minute=2))
    assert team.until("verifying").watched
    assert team.events[-3:] == ["sending", "unconfirmed", "sent"]


def test_a_step_is_not_taken_for_a_lone_job_while_its_pipeline_is_unlisted(team):
    team.box.pipelines.list_lag = timedelta(minutes=9)
    start_pipeline(team, ram_gb=41)
    team.box.tick(15)
    assert [each.resource.kind for each in team.incidents if each.card] == ["pipeline"]
    assert len(team.box.slack.messages) == 1


def test_a_step_of_a_lost_rerun_is_not_taken_for_the_rerun(team):
    start_pipeline(team, ram_gb=200)
    team.until("proposed", of="pipeline")
    team.box.pipelines.list_lag = timedelta(minutes=9)
    team.box.faults.inject("CreatePipelineJob", error="DEADLINE_EXCEEDED", after=True)
    team.click()
    team.box.tick(15)
    (shown,) = (each for each in team.incidents if each.card)
    assert shown.attempts[0].job.kind == "pipeline"


def test_an_old_drawing_that_lands_on_the_last_one_is_drawn_over(team):
    team.submit()
    team.until("proposed")
    team.click()
    # The drawing that is held up has a reply to send, and so looks at its lease again.
    ctx = team.bot.context
    ctx.ledger.record(team.incident, "stuck", summary="Still queued.", notify=True)
    freeze_before(team, "slack", "update", lambda: team.until("fixed"))
    sync_card(team.bot.context, team.incident.card)
    team.box.tick(3)
    assert "✅ Fixed" in team.card.text


@pytest.fixture
def undrawn(team):
    """An incident whose card is due, and has not been posted yet."""
    team.submit()
    team.box.slack.down = True
    team.until("proposed")
    team.box.slack.down = False
    team.box.skip(timedelta(minutes=1))
    return team


def test_a_late_post_does_not_hide_one_whose_answer_was_lost(undrawn):
    def post_and_lose_the_answer():
        undrawn.box.faults.inject("chat.postMessage", error="504", after=True)
        undrawn.box.tick(2)
        assert len(undrawn.box.slack.messages) == 1

    freeze_before(undrawn, "slack", "post", post_and_lose_the_answer)
    advance(undrawn.bot.context, undrawn.incident.id)
    undrawn.box.tick(3)
    assert len(undrawn.box.slack.messages) == 1
    assert undrawn.bot.store.require(Card, undrawn.incident.card).ts == undrawn.card.ts


def test_a_drawer_that_wakes_to_a_fault_leaves_its_successors_lease_alone(undrawn):
    store, id = undrawn.bot.store, undrawn.incident.card
    lease = undrawn.box.now + timedelta(minutes=5)

    def lose_the_lease():
        undrawn.box.skip(timedelta(minutes=3))
        store.commit(store.require(Card, id).but(not_before=lease, due_at=lease))
        raise TemporaryError("Slack could not be reached")

    freeze_before(undrawn, "slack", "post", lose_the_lease)
    sync_card(undrawn.bot.context, id)
    assert store.require(Card, id).not_before == lease


def test_a_resume_held_up_before_it_is_published_does_not_lift_a_later_pause(team):
    held = []
    team.box.slack.interactivity = lambda body, headers: held.append(body) or 200
    team.box.slack.command("resume", APPROVER)
    team.box.skip(timedelta(minutes=1))
    controls.pause(team.bot.store_ctx, "local:ada")
    team.box.skip(timedelta(minutes=1))
    assert team.post_to_on_slack(held[0], team.box.slack.sign(held[0], seconds_ago=120)) == 200
    team.box.settle()
    assert team.bot.store_ctx.controls().pause


def test_replicas_that_somebody_sets_while_the_bot_reads_the_metrics_are_kept(team):
    name = team.deploy()
    team.until("proposed")
    team.box.faults.hold("ListTimeSeries", lambda: team.box.endpoints.scale(name, 20, 30))
    team.click()

    assert (team.sent, team.incident.state) == ([], "superseded")
    assert "The model's replicas have been set to min 20, max 30" in team.replies[-1]
