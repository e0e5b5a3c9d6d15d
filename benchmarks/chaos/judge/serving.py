"""Checks that an empty endpoint is reported, and that a failing one is not scaled down unasked."""

from datetime import timedelta
from itertools import pairwise

from benchmarks.chaos.events import Moment
from benchmarks.chaos.judge.actions import Action
from benchmarks.chaos.judge.delays import undisturbed
from benchmarks.chaos.judge.facts import Facts, Ruling

MINUTE = timedelta(minutes=1)
VISIBLE_AFTER = 4 * MINUTE
"""A minute's responses are counted at its end, and show two minutes later."""
_FAILING = 0.05
_ALARM_WITHIN = 4 * MINUTE


def check(facts: Facts, ruling: Ruling) -> None:
    _served(facts, ruling)
    for deed in facts.deeds:
        if deed.first.is_cut and deed.is_automatic:
            ruling.counts["cuts made unasked"] += 1
            _calm(facts, ruling, deed.first)


def _served(facts: Facts, ruling: Ruling) -> None:
    for (_, before), (when, sight) in pairwise(facts.event_log.sights):
        if before.split and not sight.split:
            _emptied(facts, ruling, when)
        elif before.split and sight.was_unserved and not before.was_unserved:
            ruling.violate("unserved", f"traffic had no ready replica at {when.at.time()}")


def _emptied(facts: Facts, ruling: Ruling, when: Moment) -> None:
    undeploys = (a for a in facts.actions if a.change.method == "UndeployModel")
    last = next((a for a in reversed([*undeploys]) if a.landing.landed.step < when.step), None)
    deed = next((each for each in facts.deeds if last in each.actions), None)
    if last and deed and deed.kind == "undeploy" and not deed.plan["changes"][0]["split_without"]:
        _was_idle(facts, ruling, last)
    elif last and facts.touches(last.landing.read or last.landing.left, when, "undeploy"):
        _has_alarm(facts, ruling, when)
    else:
        ruling.violate("unserved", f"the endpoint had no model at {when.at.time()}, after {last}")


def _was_idle(facts: Facts, ruling: Ruling, undeploy: Action) -> None:
    """Somebody approved the undeploy of the endpoint's only model."""
    busy = [moment.at for moment, load in facts.event_log.loads if load]
    if busy and busy[0] < undeploy.at - VISIBLE_AFTER:
        ruling.violate("unserved", f"{undeploy} came after the metrics showed requests")
    elif busy and busy[0] <= undeploy.change.at:
        ruling.allow("requests came to an idle model too late to show before it was undeployed")


def _has_alarm(facts: Facts, ruling: Ruling, when: Moment) -> None:
    """Checks the alarm after two undeploys at the same time, which Vertex cannot prevent."""
    alarms = (each for each in facts.records("left_empty") if facts.moment(each).step > when.step)
    alarm = next(alarms, None)
    refilled = (at for at, sight in facts.event_log.sights if at.step > when.step and sight.split)
    until = facts.moment(alarm).at if alarm else next((each.at for each in refilled), facts.box.now)
    if undisturbed(facts, when.at, until) > _ALARM_WITHIN or (not alarm and until == facts.box.now):
        ruling.violate("unserved", f"the endpoint was empty from {when.at.time()}, with no alarm")
    elif alarm:
        ruling.counts["empty endpoints with an alarm"] += 1
        button = "'action_id': 'approve'"
        if not facts.was_shown(alarm["chain"], "has no model", button):
            ruling.violate("unserved", f"no card of {alarm['chain']} had a button to restore it")


def _calm(facts: Facts, ruling: Ruling, cut: Action) -> None:
    assert cut.scaling
    seen = [facts.sight_at(cut.at - VISIBLE_AFTER - back * MINUTE) for back in range(2)]
    if all(each.errors > _FAILING and [*each.split] == [cut.scaling[0]] for each in seen):
        ruling.violate("cut", f"{cut} was made while the metrics showed errors")
    elif cut.landing.found.errors > _FAILING:
        ruling.allow("a cut was made unasked while errors were too new to show in the metrics")
