"""Works out when each lasting change was active, and what it added to the hourly bill.

The changes to one deployed model or notebook form a stack, whichever incidents made them. Only
their net effect counts, so a scale-down that undoes the bot's own scale-up saves nothing.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple, Self

from medic.model.attempt import Attempt, Outcome
from medic.model.ceiling import CeilingStage
from medic.model.changes.endpoints import SetReplicas
from medic.model.incident import Incident, State


class MadeChange(NamedTuple):
    """What the figures and their notes need of one attempt."""

    incident: str
    number: int
    playbook: str
    is_to_save: bool
    on_spot: bool
    is_running: bool
    has_unpriced_tasks: bool

    @classmethod
    def of(cls, incident: Incident, attempt: Attempt) -> Self:
        plan = attempt.plan
        return cls(
            incident=incident.id,
            number=attempt.number,
            playbook=plan.playbook,
            is_to_save=plan.change.only_saves or attempt.diagnosis.cause.is_waste,
            on_spot=plan.on_spot or bool(attempt.cost and attempt.cost.on_spot),
            is_running=is_running(attempt),
            has_unpriced_tasks=plan.has_unpriced_tasks,
        )


class ActivePeriod(NamedTuple):
    made: MadeChange
    start: datetime
    end: datetime
    usd_per_hour: float | None
    """The added cost. It is negative for a saving, and None if there is no price."""


class Step(NamedTuple):
    """One change of a setting that stays changed."""

    made: MadeChange
    resource: str
    model_id: str
    next_model_id: str
    is_scaling: bool
    is_reversal: bool
    sent_at: datetime
    at: datetime
    counts_until: datetime
    replaced_at: datetime | None
    pauses: tuple[datetime, ...]
    """When its Schedule was found paused, then resumed, and so on."""
    setting: str
    before: object
    after: object
    usd_per_hour: float | None


def is_running(attempt: Attempt) -> bool:
    """The copy of a slow job runs on after its speed has been judged."""
    if attempt.watch:
        return bool(attempt.job) and attempt.watch.stage is not CeilingStage.CLOSED
    return bool(attempt.job) and attempt.outcome is None


def in_place_at(attempt: Attempt) -> datetime | None:
    if attempt.setback or not attempt.was_made:
        return None
    return attempt.ready_at or (attempt.judged_at if attempt.outcome is Outcome.WORKED else None)


def replaced_at(incident: Incident, attempt: Attempt) -> datetime | None:
    """Returns when the bot found that this attempt's setting had been changed again."""
    is_cut_short = incident.state is State.SUPERSEDED and attempt.number == incident.attempt.number
    return attempt.lifted_at or (incident.since if is_cut_short and in_place_at(attempt) else None)


def steps_of(incident: Incident) -> Iterator[Step]:
    for attempt in incident.attempts:
        plan, change = attempt.plan, attempt.plan.change
        if (at := in_place_at(attempt)) and change.setting:
            setting, before, after = change.setting
            yield Step(
                made=MadeChange.of(incident, attempt),
                resource=str(incident.resource),
                model_id=change.model_id,
                next_model_id=change.next_model_id,
                is_scaling=isinstance(change, SetReplicas),
                is_reversal=bool(plan.reversal),
                sent_at=attempt.sent_at or at,
                at=at,
                counts_until=at + change.counts_for,
                replaced_at=replaced_at(incident, attempt),
                pauses=incident.pauses,
                setting=setting,
                before=before,
                after=after,
                usd_per_hour=plan.usd_added_an_hour,
            )


def active_periods(all_steps: Iterable[Step], now: datetime) -> Iterator[ActivePeriod]:
    for steps in _histories(all_steps):
        begun, ended = defaultdict(list), defaultdict(set)
        for step in steps:
            begun[step.at].append(step)
            if at := _ended_at(step, steps):
                ended[at].add(step.setting)
        moments = {now, *begun, *ended}
        moments |= {at for step in steps for at in (step.counts_until, *step.pauses)}
        stack: list[Step] = []
        for start, end in pairwise(sorted(at for at in moments if at <= now)):
            for step in begun[start]:
                stack = _reverse(stack, step) if step.is_reversal else _push(stack, step)
            stack = [each for each in stack if each.setting not in ended[start]]
            # Only the incident with the latest change sees whether its Schedule is paused.
            if stack and bisect(stack[-1].pauses, start) % 2 == 0:
                yield from _shares(stack, start, end)


def _histories(steps: Iterable[Step]) -> Iterable[list[Step]]:
    """Returns the changes to each deployed model or notebook, oldest first."""
    found, first_ids = defaultdict(list), dict[tuple[str, str], tuple[str, str]]()
    scaled: dict[str, tuple[str, str]] = {}
    for step in sorted(steps, key=lambda each: each.at):
        key = step.resource, step.model_id
        key = first_ids.get(key, key)
        if step.is_scaling:
            if step.is_reversal:  # Somebody may have redeployed the model by hand.
                key = first_ids[key] = key if key in found else scaled.get(step.made.incident, key)
            scaled[step.made.incident] = key
        first_ids[step.resource, step.next_model_id] = key
        found[key].append(step)
    return found.values()


def _ended_at(step: Step, history: Sequence[Step]) -> datetime | None:
    if (at := step.replaced_at) is None:
        return None
    # An incident records another incident's change as somebody else's. The stack already handles
    # the bot's own changes, so they are ignored here.
    is_ours = any(
        other.made.incident != step.made.incident and step.at < other.sent_at <= at
        for other in history
    )
    return None if is_ours else max(at, step.at)


def _push(stack: list[Step], step: Step) -> list[Step]:
    """If a setting is not as the bot left it, the earlier changes to it are gone."""
    left = [each.after for each in stack if each.setting == step.setting]
    gone = {"power", *[step.setting] * (left[-1:] != [step.before])}
    return [*(each for each in stack if each.setting not in gone), step]


def _reverse(stack: list[Step], step: Step) -> list[Step]:
    """Removes steps until the setting has the value of this undo. The last may go only in part."""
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


def _shares(stack: Sequence[Step], start: datetime, end: datetime) -> Iterator[ActivePeriod]:
    """Divides the stack's net cost among the steps that change the cost in the same direction."""
    net = round(sum(each.usd_per_hour or 0 for each in stack), 6)
    same_direction = sum(rate for each in stack if (rate := each.usd_per_hour) and rate * net > 0)
    for each in stack:
        rate = each.usd_per_hour
        if start < each.counts_until and (rate is None or rate * net > 0):
            yield ActivePeriod(each.made, start, end, rate and rate * net / same_direction)
