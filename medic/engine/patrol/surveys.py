"""Updates a region's survey. Each patrol task changes only its own part."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from typing import TypeVar

from medic.model.base import Json
from medic.model.kinds import Kind
from medic.model.masking import mask
from medic.model.patrol import CheckType, PatrolTask
from medic.model.signal import Resource
from medic.model.survey import Item, Omitted, Running, Survey, Waste, WasteKind
from medic.savings.observations import settings_of

MOST_RUNNING = 10
"""The most running resources that are kept for each kind."""
MOST_GAPS = 3
MOST_SUCCEEDED = 200
GAP_LENGTH = 300
RUNNING_BYTES = 10_000
"""For all kinds together, this and their `survey_bytes` must fit in one record."""

ItemT = TypeVar("ItemT", bound=Item)


def costliest(running: Iterable[Running]) -> tuple[Running, ...]:
    return _fitting(_by_price(running)[:MOST_RUNNING], RUNNING_BYTES)


def with_running(survey: Survey, kind: Kind, running: Iterable[Running]) -> Survey:
    others = (each for each in survey.running if each.resource.kind is not kind)
    return survey.but(running=tuple(_by_price([*others, *running])))


def with_waste(survey: Survey, kind: Kind, found: Iterable[Waste], *, adds: bool) -> Survey:
    held = (each for each in survey.waste if adds and each.resource.kind is kind)
    ranked = _by_saving([*held, *found])
    kept = _fitting(ranked, kind.facts.survey_bytes)
    rest = ranked[len(kept) :]
    before = survey.omitted.get(kind, Omitted()) if adds else Omitted()
    usd = sum(each.usd_a_month or 0 for each in rest)
    omitted = survey.omitted | {kind: Omitted(count=before.count + len(rest), usd=before.usd + usd)}
    others = (each for each in survey.waste if each.resource.kind is not kind)
    return survey.but(
        waste=tuple(_by_saving([*others, *kept])),
        omitted={key: each for key, each in omitted.items() if each.count},
        waste_omitted=sum(each.count for each in omitted.values()),
        usd_omitted=round(sum(each.usd for each in omitted.values()), 2),
    )


def is_about_a_family(waste: Waste) -> bool:
    return waste.resource.kind.runs and waste.kind is not WasteKind.SLOW_JOB


def without_family_advice(survey: Survey) -> Survey:
    return survey.but(waste=tuple(each for each in survey.waste if not is_about_a_family(each)))


def with_successes(survey: Survey, found: Iterable[tuple[str, datetime]]) -> Survey:
    """Keeps the latest time of each family, and only the families that succeeded last."""

    def by_time(pairs: Iterable[tuple[str, datetime]]) -> list[tuple[str, datetime]]:
        return sorted(pairs, key=lambda pair: pair[1])

    latest = dict(by_time([*survey.succeeded.items(), *found]))
    return survey.but(succeeded=dict(by_time(latest.items())[-MOST_SUCCEEDED:]))


def with_settings(found: Iterable[Waste], live: Mapping[Resource, Json]) -> list[Waste]:
    return [
        each.but(settings=settings_of(live[each.resource], each.deployed_model))
        if each.resource in live and not each.resource.kind.runs
        else each
        for each in found
    ]


def without_ended_waste(
    survey: Survey, kind: Kind, listed: Mapping[Resource, Json | None], *, is_all: bool
) -> Survey:
    """Drops the waste of what has been stopped, deleted or resized since the daily check.

    `listed` has None for a resource that is stopped. `is_all` says whether it is the whole list.
    """

    def remains(waste: Waste) -> bool:
        if waste.resource.kind is not kind or is_about_a_family(waste):
            return True
        if (described := listed.get(waste.resource)) is None:
            return not (is_all or waste.resource in listed)
        return waste.settings in ("", settings_of(described, waste.deployed_model))

    return survey.but(waste=tuple(filter(remains, survey.waste)))


def with_gaps(survey: Survey, task: PatrolTask, gaps: Sequence[str]) -> Survey:
    own = tuple(mask(gap, GAP_LENGTH) for gap in gaps[:MOST_GAPS])
    by_task = {key: each for key, each in (survey.gaps_of | {task.key: own}).items() if each}
    every = (gap for key in sorted(by_task) for gap in by_task[key])
    return survey.but(gaps_of=by_task, gaps=tuple(dict.fromkeys(every)))


def cleared(survey: Survey, task: PatrolTask) -> Survey:
    """Removes the results that this task can no longer keep up to date."""
    if task.look is CheckType.LONG:
        return with_waste(survey, task.kind, (), adds=False)
    return with_running(survey, task.kind, ()) if task.look is CheckType.RECENT else survey


def _by_price(running: Iterable[Running]) -> list[Running]:
    return sorted(running, key=lambda each: _rank(each.usd_per_hour, each))


def _by_saving(waste: Iterable[Waste]) -> list[Waste]:
    return sorted(waste, key=lambda each: _rank(each.usd_a_month, each))


def _rank(usd: float | None, item: Item) -> tuple[bool, float, str]:
    """Ties are sorted by name, so the order of the input does not matter."""
    return usd is None, -(usd or 0), str(item.resource)


def _fitting(items: Sequence[ItemT], max_bytes: int) -> tuple[ItemT, ...]:
    totals = accumulate(len(each.model_dump_json().encode()) for each in items)
    return tuple(each for each, total in zip(items, totals, strict=True) if total <= max_bytes)
