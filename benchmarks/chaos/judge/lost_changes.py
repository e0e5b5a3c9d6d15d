"""Checks that the bot soon reports or restores somebody's change that it has overwritten.

A change of replicas or of a notebook takes no etag, so the bot cannot rule out overwriting one.
"""

from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, pairwise
from typing import NamedTuple

from benchmarks.chaos.events import Moment
from benchmarks.chaos.judge.actions import Action
from benchmarks.chaos.judge.delays import undisturbed
from benchmarks.chaos.judge.facts import Facts, Ruling
from benchmarks.chaos.resource_state import Bounds

_AT_ONCE = timedelta(minutes=4)


class Overwrite(NamedTuple):
    at: Moment
    model: str
    theirs: Bounds
    ours: Bounds


def check(facts: Facts, ruling: Ruling) -> None:
    for action in (each for each in facts.actions if each.case.kind == "notebook"):
        _of_notebook(facts, ruling, action)
    for lost in overwrites(facts):
        ruling.counts["changes of somebody's that were overwritten"] += 1
        counts = "min {}, max {}".format(*lost.theirs)
        reports = (
            facts.moment(record)
            for record in facts.copied
            if counts in record["summary"] and facts.was_shown(counts)
        )
        # Once anybody has set the counts again, the overwritten ones no longer matter.
        changes = (
            at
            for at, sight in facts.event_log.sights
            if sight.replicas.get(lost.model) != lost.ours
        )
        ends = [each.at for each in (*reports, *changes) if each.step > lost.at.step]
        if not ends or undisturbed(facts, lost.at.at, min(ends)) > _AT_ONCE:
            ruling.violate("overwritten", f"somebody's {counts} was lost at {lost.at.at.time()}")


def _of_notebook(facts: Facts, ruling: Ruling, action: Action) -> None:
    """Checks a call that stopped or resized a notebook just after somebody else had resized it."""
    landing, method = action.landing, action.change.method
    if not facts.touches(landing.read or landing.left, landing.landed, "resize"):
        return
    theirs, asked = landing.found.machine, str(action.change.request)
    if method == "StartInstance" or f"'{theirs}'" in asked:
        return
    words, mends = (theirs, "resize") if method == "UpdateInstance" else ("notebook", "start")
    reports = (facts.moment(each) for each in facts.copied if words in each["summary"])
    changes = (each.moment for each in facts.touches(landing.landed, None, mends))
    ends = [each.at for each in (*reports, *changes) if each.step > landing.landed.step]
    # The call's operation takes up to two minutes.
    if not ends or undisturbed(facts, landing.landed.at, min(ends)) > 1.5 * _AT_ONCE:
        ruling.violate("overwritten", f"{action} came after somebody had set {theirs}, unreported")


def overwrites(facts: Facts) -> Iterator[Overwrite]:
    """Yields each call that replaced counts which somebody had set after the bot's last read."""
    for (_, before), (at, after) in pairwise(facts.event_log.sights):
        if any(each.after is after for each in facts.event_log.touches):
            continue
        for id in sorted(before.replicas.keys() & after.replicas.keys()):
            theirs, ours = before.replicas[id], after.replicas[id]
            calls = [
                each.landing
                for each in facts.actions
                if each.scaling == (id, ours) and each.landing.landed.step < at.step
            ]
            if theirs == ours or not calls:
                continue
            touches = facts.touches(calls[-1].read or calls[-1].left, at, "scale")
            # Another incident's change counts as somebody else's too.
            others = (
                e.actions for e in facts.deeds if all(a.landing is not calls[-1] for a in e.actions)
            )
            is_the_bots = any(each.scaling == (id, theirs) for each in chain(*others))
            if (is_the_bots and calls[-1].expected.replicas.get(id, theirs) != theirs) or any(
                t.before.replicas.get(id) != t.after.replicas.get(id) == theirs for t in touches
            ):
                yield Overwrite(at, id, theirs, ours)
