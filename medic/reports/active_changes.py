"""When each lasting change was in force, and what it added to the hourly bill meanwhile.

The changes to one deployed model or notebook are a stack, whichever incidents made them. Only what
they come to together counts, so a cut that takes back the bot's own raise saves nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from medic.model import changes
from medic.model.incident import Attempt, Incident, Outcome, State
from medic.model.plan import Plan

LONGEST = timedelta(days=90)
"""After that, nobody can say what would have become of the resource."""
STOPPED_NOTEBOOK = timedelta(days=7)


class ActivePeriod(NamedTuple):
    incident: Incident
    attempt: Attempt
    start: datetime
    end: datetime
    usd_per_hour: float | None
    """Below zero for a saving, and None where there is no price."""


class _Step(NamedTuple):
    incident: Incident
    attempt: Attempt
    at: datetime
    setting: str
    before: object
    after: object
    usd_per_hour: float | None

    @property
    def lapses_at(self) -> datetime:
        is_stop = isinstance(self.attempt.plan.change, changes.StopNotebook)
        return self.at + (STOPPED_NOTEBOOK if is_stop else LONGEST)


def in_place_at(attempt: Attempt) -> datetime | None:
    if attempt.setback or not attempt.was_made:
        return None
    return attempt.ready_at or (attempt.judged_at if attempt.outcome is Outcome.WORKED else None)


def added_by(plan: Plan) -> float | None:
    """Dollars an hour."""
    before, after, change = plan.usd_per_hour_before, plan.usd_per_hour_after, plan.change
    if before is None or after is None:
        return None
    if isinstance(change, changes.SetReplicas) and not change.only_saves:
        # `before` is of the replicas that were running, and those above the floor would have gone.
        return after * (change.after.min - change.before.min) / max(change.after.min, 1)
    return after - before


def active_periods(incidents: Iterable[Incident], now: datetime) -> Iterator[ActivePeriod]:
    for steps in _histories(incidents):
        lifts = [(at, step.setting) for step in steps if (at := _lifted_at(step, steps))]
        moments = {now, *(at for at, _ in lifts)}
        moments |= {at for step in steps for at in (step.at, step.lapses_at)}
        stack: list[_Step] = []
        for start, end in pairwise(sorted(at for at in moments if at <= now)):
            for step in (each for each in steps if each.at == start):
                stack = _reverse(stack, step) if step.attempt.plan.reversal else _push(stack, step)
            lifted = {setting for at, setting in lifts if at == start}
            stack = [each for each in stack if each.setting not in lifted]
            yield from _shares(stack, start, end)


def _histories(incidents: Iterable[Incident]) -> Iterable[list[_Step]]:
    """The steps of each deployed model or notebook, the oldest first."""
    steps = [
        _Step(incident, attempt, at, *setting, added_by(attempt.plan))
        for incident in incidents
        for attempt in incident.attempts
        if (at := in_place_at(attempt)) and (setting := _setting(attempt.plan.change))
    ]
    found, first_ids = defaultdict(list), dict[tuple[str, str], tuple[str, str]]()
    scaled: dict[str, tuple[str, str]] = {}
    for step in sorted(steps, key=lambda each: each.at):
        change, resource = step.attempt.plan.change, str(step.incident.resource)
        key = resource, getattr(change, "deployed_model", "")
        key = first_ids.get(key, key)
        if isinstance(change, changes.SetReplicas):
            if step.attempt.plan.reversal:  # Somebody may have redeployed the model by hand.
                key = first_ids[key] = key if key in found else scaled.get(step.incident.id, key)
            scaled[step.incident.id] = key
        if isinstance(change, changes.Redeploy):
            first_ids[resource, change.replacement] = key
        elif isinstance(change, changes.Undeploy):
            first_ids[resource, change.inverse.deployed_model] = key
        found[key].append(step)
    return found.values()


def _setting(change: changes.Change) -> tuple[str, object, object] | None:
    match change:
        case changes.SetReplicas():
            return "floor", change.before.min, change.after.min
        case changes.Redeploy() | changes.ResizeNotebook():
            return "machine", change.before, change.after
        case changes.Undeploy() | changes.StopNotebook():
            return "power", "on", "off"
        case changes.Deploy() | changes.StartNotebook():
            return "power", "off", "on"
    return None


def _lifted_at(step: _Step, history: Sequence[_Step]) -> datetime | None:
    incident, at = step.incident, step.attempt.lifted_at
    if incident.state is State.SUPERSEDED and step.attempt.number == incident.attempt.number:
        at = at or incident.since
    if at is None:
        return None
    # To one incident, another's change is somebody else's. The stack takes care of those.
    is_ours = any(
        other.incident.id != incident.id and step.at < (other.attempt.sent_at or other.at) <= at
        for other in history
    )
    return None if is_ours else max(at, step.at)


def _push(stack: list[_Step], step: _Step) -> list[_Step]:
    """A step that finds things otherwise than the bot left them shows those changes to be gone."""
    left = [each.after for each in stack if each.setting == step.setting]
    gone = {"power", *[step.setting] * (left[-1:] != [step.before])}
    return [*(each for each in stack if each.setting not in gone), step]


def _reverse(stack: list[_Step], step: _Step) -> list[_Step]:
    """Take steps off until the setting is as this one leaves it, which may be part of the way."""
    others = [each for each in stack if each.setting != step.setting]
    kept, to = [each for each in stack if each.setting == step.setting], step.after
    while kept and kept[-1].after != to:
        top = kept.pop()
        if isinstance(to, int) and isinstance(top.before, int) and isinstance(top.after, int):
            share = (to - top.before) / ((top.after - top.before) or 1)
            if 0 < share < 1:
                rate = top.usd_per_hour and top.usd_per_hour * share
                kept.append(top._replace(after=to, usd_per_hour=rate))
    return [*others, *kept]


def _shares(stack: Sequence[_Step], start: datetime, end: datetime) -> Iterator[ActivePeriod]:
    """What the stack comes to, shared among the steps that pull that way."""
    net = round(sum(each.usd_per_hour or 0 for each in stack), 6)
    pulling = sum(rate for each in stack if (rate := each.usd_per_hour) and rate * net > 0)
    for each in stack:
        rate = each.usd_per_hour
        if start < each.lapses_at and (rate is None or rate * net > 0):
            yield ActivePeriod(
                each.incident, each.attempt, start, end, rate and rate * net / pulling
            )
