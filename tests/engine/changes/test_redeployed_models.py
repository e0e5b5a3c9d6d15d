"""A floor that the bot has raised still expires after the model is redeployed."""

import pytest

from medic.reports.active_changes import active_periods, steps_of
from medic.sandbox import ModelNeeds
from tests.engine.changes.test_preview_settings import cold_model, resources
from tests.support.team import APPROVER


def configure(team, redeploy="approve"):
    limits = {"floor_hours": 5, "cooldown_minutes": 0}
    team.configure(playbooks={"redeploy": redeploy}, limits=limits, patrol={"metrics": False})


def press(team, label="Approve"):
    card = team.box.slack.messages[-1]
    button = next(each for each in card.buttons if each["text"]["text"] == label)
    team.box.slack.click(card, button, user=APPROVER)
    team.box.settle()


def until(team, state):
    """Of the newest incident that has a fix, in steps that are long enough to be quick."""
    for _ in range(40):
        team.wait(minutes=3)
        latest = next((each for each in team.incidents if each.offers or each.attempts), None)
        if latest and latest.state == state:
            return latest
    raise AssertionError([(each.state, each.note) for each in team.incidents])


def raised(team):
    name = team.deploy()
    until(team, "proposed")
    press(team)
    until(team, "fixed")
    return name


def run_out_of_memory(team, name, state="proposed"):
    team.box.endpoints.set_needs(name, ModelNeeds(ram_gb=8, busy_ram_gb=14))
    return until(team, state)


def redeploy(team, name):
    run_out_of_memory(team, name)
    press(team)
    until(team, "fixed")


def let_expire(team, name, per_minute=900):
    team.set_traffic(name, per_minute)
    for _ in range(10):
        team.wait(minutes=55)
    assert not any("Somebody" in each for each in team.replies)


def test_after_the_bots_redeploy(team):
    configure(team)
    name = raised(team)
    redeploy(team, name)
    assert team.replicas(name) == (6, 6)
    let_expire(team, name)

    assert team.replicas(name) == (2, 2)
    assert "highmem" in resources(team, name)["machineSpec"]["machineType"]


def test_after_a_redeploy_by_hand_but_not_while_it_is_under_way(team):
    configure(team, "watch")
    name = raised(team)
    change = run_out_of_memory(team, name, "advised").offers[0].plan.change
    vertex = team.bot.context.vertex
    vertex.deploy(name, change.copy_of(team.models(name)[0]))
    team.wait(minutes=40)
    vertex.set_split(name, {change.replacement: 100, change.deployed_model: 0}, None)
    let_expire(team, name)
    assert "is being redeployed" in " ".join(team.replies)

    vertex.undeploy(name, change.deployed_model)
    let_expire(team, name)
    assert team.replicas(name) == (2, 2)
    steps = [step for each in team.incidents for step in steps_of(each)]
    assert max(each.end for each in active_periods(steps, team.box.now)) < team.box.now


def test_scale_to_zero_comes_back_with_its_settings(team):
    configure(team)
    name, before = cold_model(team)
    team.set_traffic(name, 600)
    redeploy(team, name)
    let_expire(team, name, per_minute=5)

    after = resources(team, name)
    assert after.pop("machineSpec") != before.pop("machineSpec")
    assert after == before


@pytest.mark.parametrize("minutes", [0, 70], ids=["at once", "later"])
def test_a_second_raise_of_the_copy_expires_to_before_the_first(team, minutes):
    configure(team)
    name = raised(team)
    redeploy(team, name)
    team.wait(minutes=minutes)
    team.set_traffic(name, 7000)
    until(team, "proposed")
    press(team)
    until(team, "fixed")
    assert team.replicas(name)[0] > 6
    let_expire(team, name)

    assert team.replicas(name) == (2, 2)
