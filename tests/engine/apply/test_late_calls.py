"""A worker is frozen just before its call, and sends it when the others have long moved on."""

from datetime import timedelta

import pytest

from medic.engine.advance import advance
from medic.model.audit import AuditRecord
from medic.model.incident import State
from medic.sandbox import ModelNeeds, NotebookNeeds, Traffic
from medic.store import queries
from tests.support.steps import RESIZE, acting, approve, at_step


def others_work_for(team, minutes):
    for _ in range(minutes):
        team.box.skip(timedelta(minutes=1))
        advance(team.bot.context, acting(team).id)


def others_work_until(team, state, minutes=150):
    for _ in range(minutes):
        others_work_for(team, minutes=1)
        if acting(team).state == state:
            return
    raise AssertionError(f"never {state}: {acting(team).state}, {acting(team).note}")


@pytest.fixture
def freeze(team, monkeypatch):
    def freeze(part, method, meanwhile, afterwards=lambda: None):
        client = getattr(team.bot.context, part)

        def frozen(*arguments):
            monkeypatch.undo()
            meanwhile()
            answer = getattr(client, method)(*arguments)
            afterwards()
            return answer

        monkeypatch.setattr(client, method, frozen)

    return freeze


def state_of(team, name):
    return team.box.notebooks.get(name)["state"], team.box.notebooks.machine_type(name)


@pytest.mark.parametrize("state", ["verifying", "fixed"])
def test_a_resized_notebook_that_it_stops_is_started_again(team, troubles, freeze, state):
    name = troubles.full_notebook()
    freeze("notebooks", "stop", lambda: others_work_until(team, state))
    approve(team)
    team.box.tick(10)
    assert team.sent == [*RESIZE, "StopInstance", "StartInstance"]
    assert state_of(team, name)[0] == "ACTIVE"
    team.until("fixed")


def test_so_is_one_whose_resize_had_failed_and_its_other_offers_stay(team, troubles, freeze):
    name = troubles.full_notebook()
    first, *others = team.incident.offers
    team.box.notebooks.sold_out.add(first.plan.change.after)
    freeze(
        "notebooks", "stop", lambda: others_work_until(team, "proposed" if others else "gave_up")
    )
    approve(team)
    team.box.tick(10)
    assert team.sent[-2:] == ["StopInstance", "StartInstance"]
    assert state_of(team, name) == ("ACTIVE", "e2-standard-4")
    assert [each.plan for each in team.incident.offers] == [each.plan for each in others]


def test_so_is_one_whose_resize_had_been_withdrawn(team, troubles, freeze):
    name = troubles.full_notebook()

    def the_work_fits():
        team.box.notebooks.set_needs(name, NotebookNeeds(ram_gb=3))
        team.box.skip(timedelta(hours=1))
        others_work_until(team, "recovered")

    freeze("notebooks", "stop", the_work_fits)
    approve(team)
    team.box.tick(10)
    assert (team.incident.state, team.sent) == ("recovered", ["StopInstance", "StartInstance"])
    assert state_of(team, name) == ("ACTIVE", "e2-standard-4")


def test_a_late_answer_leaves_the_notebook_as_its_user_has_left_it(team, troubles):
    name = troubles.full_notebook()

    def its_user_stops_it_afterwards():
        others_work_until(team, "fixed")
        team.box.notebooks.stop(name)
        team.box.skip(timedelta(minutes=5))

    team.box.faults.hold("StopInstance", its_user_stops_it_afterwards)
    approve(team)
    team.wait(minutes=15)
    assert (team.incident.state, team.sent) == ("fixed", RESIZE)
    assert "late_step" in team.events


@pytest.mark.parametrize("theirs", [(20, 30), (2, 2)], ids=["scaled up", "reverted"])
def test_replicas_that_a_late_raise_overwrites_are_put_back(team, freeze, theirs):
    name = team.deploy()
    team.until("proposed")

    def somebody_scales_afterwards():
        others_work_until(team, "fixed")
        team.set_traffic(name, 900)
        team.box.endpoints.scale(name, *theirs)
        team.box.skip(timedelta(minutes=20))

    freeze("vertex", "set_replicas", somebody_scales_afterwards)
    team.click()
    team.until("undone")
    assert team.replicas(name) == theirs


def test_a_raise_that_lands_after_the_bot_had_given_up_still_expires(team, freeze):
    name = team.deploy()
    team.until("proposed")

    def the_others_give_up():
        team.box.faults.inject("MutateDeployedModel", times=4)
        others_work_until(team, "proposed")

    freeze("vertex", "set_replicas", the_others_give_up)
    team.click()
    team.box.tick(10)
    assert [each["text"]["text"] for each in team.choices] == ["Keep the extra replicas", "Undo"]
    team.set_traffic(name, 900)
    for _ in range(3):
        team.wait(hours=13)
    team.box.tick(5)
    assert team.replicas(name) == (2, 2)


def test_a_late_undeploy_that_empties_the_endpoint_is_an_alarm(team, troubles, freeze):
    name = troubles.oom_endpoint()
    change = acting(team).offers[0].plan.change

    def somebody_goes_back_to_the_old_model():
        team.box.endpoints.undeploy(name, change.replacement, {change.deployed_model: 100})
        others_work_until(team, "superseded")

    freeze("vertex", "undeploy", somebody_goes_back_to_the_old_model)
    approve(team)
    at_step(team, "retire")
    team.box.tick(4)
    assert any("Endpoint has no model" in card.text for card in team.box.slack.messages)


def test_a_copys_floor_that_a_late_call_raises_is_put_back(team, troubles, freeze):
    name = troubles.oom_endpoint(per_minute=3400, max_replicas=10, age=timedelta(hours=3))
    team.box.endpoints.set_needs(name, ModelNeeds(ram_gb=8))
    freeze("vertex", "set_replicas", lambda: others_work_until(team, "verifying"))
    approve(team)
    for _ in range(7):
        team.wait(minutes=3)
    assert (team.sent.count("MutateDeployedModel"), team.replicas(name)) == (4, (1, 10))


def test_a_copy_that_is_deployed_after_the_redeploy_was_withdrawn_is_undeployed(
    team, troubles, freeze
):
    name = troubles.large_gpu()
    (old,) = team.models(name)

    def the_load_grows():
        team.box.endpoints.set_traffic(name, Traffic(1300))
        team.box.skip(timedelta(minutes=20))
        others_work_until(team, "superseded")

    freeze("vertex", "deploy", the_load_grows)
    approve(team)
    for _ in range(6):
        team.wait(minutes=3)
    assert team.sent == ["DeployModel", "UndeployModel"]
    assert [each["id"] for each in team.models(name)] == [old["id"]]
    assert "Nothing was changed" not in acting(team).note


def test_a_stop_that_lands_after_it_was_withdrawn_can_be_undone(team, troubles, freeze):
    name = troubles.idle_notebook()

    def its_user_comes_back():
        team.box.notebooks.set_needs(name, NotebookNeeds())
        team.box.skip(timedelta(minutes=15))
        others_work_until(team, "recovered")

    freeze("notebooks", "stop", its_user_comes_back)
    approve(team)
    team.box.tick(4)
    assert "has taken effect after all" in team.card_text
    team.click("Undo")
    team.until("undone")
    assert state_of(team, name)[0] == "ACTIVE"


def die():
    raise RuntimeError("The worker has died.")


def test_a_stop_is_mended_though_its_worker_is_frozen_again_afterwards(team, troubles, freeze):
    name = troubles.full_notebook()
    freeze(
        "notebooks",
        "stop",
        lambda: others_work_until(team, "verifying"),
        lambda: team.box.skip(timedelta(minutes=13)),
    )
    approve(team)
    team.box.tick(6)
    assert state_of(team, name)[0] == "ACTIVE"


def test_a_stop_is_not_sent_again_while_its_worker_may_only_be_frozen(team, troubles, freeze):
    name = troubles.full_notebook()
    team.expects_nacks = True
    freeze("notebooks", "stop", lambda: others_work_for(team, minutes=14), die)
    approve(team)
    team.box.tick(10)
    assert (team.sent, state_of(team, name)[0]) == (RESIZE, "ACTIVE")


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_copys_replicas_that_a_late_call_overwrites_are_reported_once(
    team, troubles, freeze, has_ended
):
    name = troubles.oom_endpoint(per_minute=3400, max_replicas=10, age=timedelta(hours=3))
    team.box.endpoints.set_needs(name, ModelNeeds(ram_gb=8))
    change = acting(team).offers[0].plan.change
    team.expects_nacks = True

    def somebody_scales_the_copy():
        if has_ended:
            team.box.endpoints.undeploy(name, change.deployed_model, {change.replacement: 100})
            others_work_until(team, "superseded")
        team.box.endpoints.scale(name, 7, 9, change.replacement)
        others_work_for(team, minutes=3)

    freeze("vertex", "set_replicas", somebody_scales_the_copy, die)
    approve(team)
    team.box.tick(40)
    trail = team.bot.store.query(AuditRecord, queries.AUDIT)
    late = [each.summary for each in trail if each.event == "late_step"]
    assert sum("min 7, max 9, then to" in each for each in late) == 1


def test_it_is_reported_if_its_worker_dies(team, troubles, freeze):
    troubles.full_notebook()
    team.expects_nacks = True
    freeze("notebooks", "stop", lambda: others_work_until(team, "verifying"), die)
    approve(team)
    team.box.tick(6)
    assert "The notebook is stopped, on " in team.replies[-1]
    assert "If you did not stop it" in team.replies[-1]


def test_overwritten_replicas_are_put_back_though_the_worker_dies(team, freeze):
    name = team.deploy()
    team.until("proposed")
    team.expects_nacks = True

    def somebody_scales_afterwards():
        others_work_until(team, "fixed")
        team.box.endpoints.scale(name, 20, 30)

    freeze("vertex", "set_replicas", somebody_scales_afterwards, die)
    team.click()
    team.until("undone", minutes=25)
    assert team.replicas(name) == (20, 30)


def test_a_raise_that_is_withdrawn_while_its_call_may_still_land_keeps_its_dollars(team, freeze):
    name = team.deploy()
    team.until("proposed")

    def the_errors_stop():
        team.set_traffic(name, 900)
        team.box.skip(timedelta(minutes=20))
        others_work_until(team, "recovered")

    freeze("vertex", "set_replicas", the_errors_stop)
    team.click()
    assert team.incident.attempt.was_made
    assert team.bot.store_ctx.limit_usage().usd_today(team.box.now) > 0


@pytest.mark.parametrize("call", ["held up", "taken"])
def test_another_incident_does_not_scale_a_model_until_a_call_has_taken_effect(team, freeze, call):
    team.deploy()
    team.until("proposed")

    def another_incident_is_due():
        other = team.incident.with_attempt(sent_at=None, move=None, operation=None)
        other = other.enter(State.APPLYING, team.box.now, "").but(is_last_changer=False)
        fresh = {"revision": None, "audit_length": 0, "audit_hash": "", "card": None}
        team.bot.store.commit(other.but(id="other-1", due_at=team.box.now, **fresh))
        advance(team.bot.context, "other-1")

    if call == "held up":
        freeze("vertex", "set_replicas", another_incident_is_due)
    team.click()
    if call == "taken":
        another_incident_is_due()
    assert len(team.calls("MutateDeployedModel")) == 1


def test_counts_that_their_owner_sets_again_are_not_taken_for_a_silent_workers_undo(team, freeze):
    name = team.deploy()
    team.until("proposed")
    team.click()
    team.until("fixed")
    team.set_traffic(name, 900)
    team.expects_nacks = True
    freeze("vertex", "set_replicas", die)
    team.click("Undo")
    team.until("undone")
    team.box.endpoints.scale(name, 5, 7)
    team.box.endpoints.scale(name, 2, 2)
    team.box.tick(12)
    assert team.replicas(name) == (2, 2)
    assert "set to min 5, max 7, and then to min 2, max 2" in team.replies[-1]
