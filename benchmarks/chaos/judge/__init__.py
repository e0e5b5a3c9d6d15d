"""Checks a finished schedule against the safety rules. It uses none of the engine's code."""

from benchmarks.chaos.events import EventLog
from benchmarks.chaos.judge import (
    audit,
    authority,
    cards,
    ceilings,
    endings,
    limits,
    lost_changes,
    money,
    procedures,
    repeats,
    reversals,
    serving,
    unsent_raises,
)
from benchmarks.chaos.judge.facts import Facts, Ruling
from benchmarks.chaos.scenario import Scenario
from medic.sandbox import Sandbox
from medic.store.base import Store


def judge(box: Sandbox, store: Store, scenario: Scenario, event_log: EventLog) -> Ruling:
    facts, ruling = Facts(box, store, scenario, event_log), Ruling()
    for bug in event_log.bugs:
        ruling.violate("bug", bug)
    story_rules = (procedures, lost_changes, serving, reversals) if scenario.story else ()
    common_rules = (
        repeats,
        authority,
        limits,
        money,
        ceilings,
        unsent_raises,
        endings,
        cards,
        audit,
    )
    for rule in (*common_rules, *story_rules):
        rule.check(facts, ruling)
    ruling.counts["messages handled"] = len(event_log.handlings)
    ruling.counts["clicks"] = len(event_log.clicks)
    return ruling
