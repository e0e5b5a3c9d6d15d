"""Checks that an empty endpoint is reported, and that a failing one is not scaled down unasked."""

from datetime import timedelta
from itertools import pairwise

from benchmarks.chaos.events import Moment
from benchmarks.chaos.judge.actions import Action
from benchmarks.chaos.judge.delays import unblocked_time
from benchmarks.chaos.judge.facts import Facts, Ruling

MINUTE = timedelta(minutes=1)
VISIBLE_AFTER = 4 * MINUTE
"""A minute's responses are counted at its end, and show two minutes later."""
_FAILING = 0.05
_ALARM_WITHIN = 4 * MINUTE


def check(facts: Facts, ruling: Ruling) -> None:
    _check_always_served(facts, ruling)
    for approved in facts.approved_changes:
        if approved.first.is_scale_down and approved.is_automatic:
            ruling.counts["cuts made unasked"] += 1
            _check_no_errors(facts, ruling, approved.first)


def _check_always_served(facts: Facts, ruling: Ruling) -> None:
    for (_, before), (when, snapshot) in pairwise(facts.event_log.snapshots):
        if before.split and not snapshot.split:
            _check_emptied(facts, ruling, when)
        elif before.split and snapshot.was_unserved and not before.was_unserved:
            ruling.violate("unserved", f"traffic had no ready replica at {when.at.time()}")


def _check_emptied(facts: Facts, ruling: Ruling, when: Moment) -> None:
    undeploys = (a for a in facts.actions if a.change.method == "UndeployModel")
    last = next((a for a in reversed([*undeploys]) if a.arrival.arrived.step < when.step), None)
    approved = next((each for each in facts.approved_changes if last in each.actions), None)
    if (
        last
        and approved
        and approved.kind == "undeploy"
        and not approved.plan["changes"][0]["split_without"]
    ):
        _check_was_idle(facts, ruling, last)
    elif last and facts.other_changes(last.arrival.read or last.arrival.sent, when, "undeploy"):
        _check_alarm(facts, ruling, when)
    else:
        ruling.violate("unserved", f"the endpoint had no model at {when.at.time()}, after {last}")


def _check_was_idle(facts: Facts, ruling: Ruling, undeploy: Action) -> None:
    """Somebody approved the undeploy of the endpoint's only model."""
    busy = [moment.at for moment, load in facts.event_log.loads if load]
    if busy and busy[0] < undeploy.at - VISIBLE_AFTER:
        ruling.violate("unserved", f"{undeploy} came after the metrics showed requests")
    elif busy and busy[0] <= undeploy.change.at:
        ruling.allow("requests came to an idle model too late to show before it was undeployed")


def _check_alarm(facts: Facts, ruling: Ruling, when: Moment) -> None:
    """Checks the alarm after two undeploys at the same time, which Vertex cannot prevent."""
    alarms = (each for each in facts.records("left_empty") if facts.moment(each).step > when.step)
    alarm = next(alarms, None)
    refilled = (
        at for at, snapshot in facts.event_log.snapshots if at.step > when.step and snapshot.split
    )
    until = facts.moment(alarm).at if alarm else next((each.at for each in refilled), facts.box.now)
    if unblocked_time(facts, when.at, until) > _ALARM_WITHIN or (
        not alarm and until == facts.box.now
    ):
        ruling.violate("unserved", f"the endpoint was empty from {when.at.time()}, with no alarm")
    elif alarm:
        ruling.counts["empty endpoints with an alarm"] += 1
        button = "'action_id': 'approve'"
        if not facts.was_shown(alarm["chain"], "has no model", button):
            ruling.violate("unserved", f"no card of {alarm['chain']} had a button to restore it")


def _check_no_errors(facts: Facts, ruling: Ruling, scale_down: Action) -> None:
    assert scale_down.scaling
    seen = [facts.snapshot_at(scale_down.at - VISIBLE_AFTER - back * MINUTE) for back in range(2)]
    if all(each.errors > _FAILING and [*each.split] == [scale_down.scaling[0]] for each in seen):
        ruling.violate("cut", f"{scale_down} was made while the metrics showed errors")
    elif scale_down.arrival.found.errors > _FAILING:
        ruling.allow("a cut was made unasked while errors were too new to show in the metrics")
