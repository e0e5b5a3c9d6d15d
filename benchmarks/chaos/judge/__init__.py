"""Holds a finished schedule to the promises. It uses none of the engine's code."""

from benchmarks.chaos.events import Diary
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


def judge(box: Sandbox, store: Store, scenario: Scenario, diary: Diary) -> Ruling:
    facts, ruling = Facts(box, store, scenario, diary), Ruling()
    for bug in diary.bugs:
        ruling.violate("bug", bug)
    of_stories = (procedures, lost_changes, serving, reversals) if scenario.story else ()
    of_all = (repeats, authority, limits, money, ceilings, unsent_raises, endings, cards, audit)
    for promise in (*of_all, *of_stories):
        promise.check(facts, ruling)
    ruling.counts["messages handled"] = len(diary.handlings)
    ruling.counts["clicks"] = len(diary.clicks)
    return ruling
