"""Checks that the bot soon reports or restores somebody's change that it has overwritten.

A change of replicas or of a notebook takes no etag, so the bot cannot rule out overwriting one.
"""

from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, pairwise
from typing import NamedTuple

from benchmarks.chaos.events import Moment
from benchmarks.chaos.judge.actions import Action
from benchmarks.chaos.judge.delays import unblocked_time
from benchmarks.chaos.judge.facts import Facts, Ruling
from benchmarks.chaos.resource_state import Bounds

_REPORT_WITHIN = timedelta(minutes=4)


class Overwrite(NamedTuple):
    at: Moment
    model: str
    theirs: Bounds
    ours: Bounds


def check(facts: Facts, ruling: Ruling) -> None:
    for action in (each for each in facts.actions if each.case.kind == "notebook"):
        _check_notebook(facts, ruling, action)
    for lost in overwrites(facts):
        ruling.counts["changes of somebody's that were overwritten"] += 1
        counts = "min {}, max {}".format(*lost.theirs)
        reports = (
            facts.moment(record)
            for record in facts.logged
            if counts in record["summary"] and facts.was_shown(counts)
        )
        # Once anybody has set the counts again, the overwritten ones no longer matter.
        changes = (
            at
            for at, snapshot in facts.event_log.snapshots
            if snapshot.replicas.get(lost.model) != lost.ours
        )
        ends = [each.at for each in (*reports, *changes) if each.step > lost.at.step]
        if not ends or unblocked_time(facts, lost.at.at, min(ends)) > _REPORT_WITHIN:
            ruling.violate("overwritten", f"somebody's {counts} was lost at {lost.at.at.time()}")


def _check_notebook(facts: Facts, ruling: Ruling, action: Action) -> None:
    """Checks a call that stopped or resized a notebook just after somebody else had resized it."""
    arrival, method = action.arrival, action.change.method
    if not facts.other_changes(arrival.read or arrival.sent, arrival.arrived, "resize"):
        return
    theirs, asked = arrival.found.machine, str(action.change.request)
    if method == "StartInstance" or f"'{theirs}'" in asked:
        return
    words, fixing_kind = (theirs, "resize") if method == "UpdateInstance" else ("notebook", "start")
    reports = (facts.moment(each) for each in facts.logged if words in each["summary"])
    changes = (each.moment for each in facts.other_changes(arrival.arrived, None, fixing_kind))
    ends = [each.at for each in (*reports, *changes) if each.step > arrival.arrived.step]
    # The call's operation takes up to two minutes.
    if not ends or unblocked_time(facts, arrival.arrived.at, min(ends)) > 1.5 * _REPORT_WITHIN:
        ruling.violate("overwritten", f"{action} came after somebody had set {theirs}, unreported")


def overwrites(facts: Facts) -> Iterator[Overwrite]:
    """Yields each call that replaced counts which somebody had set after the bot's last read."""
    for (_, before), (at, after) in pairwise(facts.event_log.snapshots):
        if any(each.after is after for each in facts.event_log.other_changes):
            continue
        for id in sorted(before.replicas.keys() & after.replicas.keys()):
            theirs, ours = before.replicas[id], after.replicas[id]
            calls = [
                each.arrival
                for each in facts.actions
                if each.scaling == (id, ours) and each.arrival.arrived.step < at.step
            ]
            if theirs == ours or not calls:
                continue
            other_changes = facts.other_changes(calls[-1].read or calls[-1].sent, at, "scale")
            # Another incident's change counts as somebody else's too.
            others = (
                e.actions
                for e in facts.approved_changes
                if all(a.arrival is not calls[-1] for a in e.actions)
            )
            is_the_bots = any(each.scaling == (id, theirs) for each in chain(*others))
            if (is_the_bots and calls[-1].expected.replicas.get(id, theirs) != theirs) or any(
                t.before.replicas.get(id) != t.after.replicas.get(id) == theirs
                for t in other_changes
            ):
                yield Overwrite(at, id, theirs, ours)
