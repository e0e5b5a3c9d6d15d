"""Builds a budget's card: the threshold that was passed, and what costs the most right now."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

from medic import savings
from medic.cloud.filters import IS_RUNNING
from medic.diagnosis.signals import diagnose_signal
from medic.engine.approve.snooze import hold_if_snoozed
from medic.engine.context import Context, StoreContext
from medic.engine.gather.adapter import Adapter, adapter_for
from medic.engine.patrol.schedule import CHECKED, patrol_id
from medic.engine.patrol.surveys import costliest
from medic.errors import PermanentError, TemporaryError
from medic.model.base import when
from medic.model.diagnosis import Diagnosis
from medic.model.evidence import Evidence
from medic.model.incident import Incident, State
from medic.model.kinds import Kind
from medic.model.masking import mask
from medic.model.patrol import CheckType, Patrol
from medic.model.signal import Resource, Signal
from medic.model.survey import Running, Survey, survey_id
from medic.workloads.machines import catalogue

SHOWN = 5
FRESH = timedelta(minutes=30)
TIME_TO_LIST = timedelta(seconds=20)


class _Listing(NamedTuple):
    running: tuple[Running, ...]
    at: datetime
    gaps: tuple[str, ...] = ()


class BudgetAdapter(Adapter):
    def watch(self, ctx: Context, incident: Incident) -> Incident:
        if held := hold_if_snoozed(ctx, incident) or _end_if_outdated(ctx, incident):
            return held
        incident = incident.but(diagnosis=_diagnose(ctx, incident.signal))
        note = "The bot does not stop anything when a budget is exceeded."
        return ctx.end(incident, State.ADVISED, note, notify=True)


def _diagnose(ctx: Context, signal: Signal) -> Diagnosis:
    seen = list(_regions(ctx))
    running = costliest(each for region in seen for each in region.running)[:SHOWN]
    gaps = tuple(mask(gap) for region in seen for gap in region.gaps)
    if running:
        lines = [
            f"The most expensive resources running at {when(min(each.at for each in seen))}:",
            *map(_line, running),
            "Costs are estimates, from list prices as of "
            f"{catalogue(ctx.config.catalogue).prices_as_of}. These are the watched projects, "
            "which may not be the ones that the budget covers.",
        ]
    else:
        where = "what could be read of the watched projects" if gaps else "the watched projects"
        lines = [f"No Vertex AI job, endpoint or notebook is running in {where}."]
    return diagnose_signal(signal).but(evidence=(signal.summary, *lines), gaps=gaps)


def _end_if_outdated(ctx: StoreContext, incident: Incident) -> Incident | None:
    """Ends the incident if a higher threshold has been reported in the same period already."""
    threshold, _, period = incident.signal.symptom.partition(" ")
    pointer = ctx.pointer(incident.resource.key(f"highest {period}"))
    highest = ctx.store.get(Incident, pointer.incident) if pointer.incident else None
    if highest and float(highest.signal.symptom.partition(" ")[0]) > float(threshold):
        note = f"Incident {highest.id} has reported a higher threshold for the same period."
        return ctx.end(incident, State.SUPERSEDED, note)
    if pointer.incident != incident.id:
        ctx.store.commit(pointer.but(incident=incident.id))
    return None


def _line(running: Running) -> str:
    usd, resource = running.usd_per_hour, running.resource
    price = "No price" if usd is None else f"${usd:,.2f} an hour"
    return f"{price}: {resource.kind.noun} {running.name} ({resource.project}, {resource.location})"


def _regions(ctx: Context) -> Iterator[_Listing]:
    """Yields what runs in each region, from a recent patrol or else from a new listing."""
    now = ctx.clock()
    for project in ctx.config.projects:
        patrol = ctx.store.get(Patrol, patrol_id(project.id))
        for region in dict.fromkeys(project.regions):
            survey = ctx.store.get(Survey, survey_id(project.id, region))
            if patrol and survey and (at := _recently_listed_at(patrol, region, now)):
                recent = (gaps for key, gaps in survey.gaps_of.items() if CheckType.RECENT in key)
                seen = [_Listing(survey.running, at, tuple(chain(*recent)))]
            else:
                seen = [
                    _listed(ctx, kind, project.id, region, now + TIME_TO_LIST)
                    for kind in CHECKED[CheckType.RECENT]
                ]
            for each in seen:
                yield each._replace(gaps=tuple(f"{project.id}, {region}: {g}" for g in each.gaps))


def _recently_listed_at(patrol: Patrol, region: str, now: datetime) -> datetime | None:
    """In a large region a round takes minutes. Meanwhile the survey is that of the round before."""
    midway = (e.since for e in patrol.todo if e.region == region and e.look is CheckType.RECENT)
    at = min(midway, default=patrol.seen_to)
    return at if now - at <= FRESH and at != patrol.began_at else None


def _listed(ctx: Context, kind: Kind, project: str, region: str, until: datetime) -> _Listing:
    running: tuple[Running, ...] = ()
    gaps: tuple[str, ...] = ()
    token, adapter = "", adapter_for(kind)
    place = Resource(kind=kind, project=project, location=region, id="-")
    while (now := ctx.clock()) < until:
        try:
            page = adapter.page(ctx, place, token, [IS_RUNNING] * kind.runs)
        except (PermanentError, TemporaryError) as error:
            # The card must not wait for this listing.
            return _Listing(running, now, (f"The {kind.noun}s could not be read. {error}",))
        live = filter(adapter.is_live, page.items)
        seen = (savings.Observation(Evidence(workload=kind.workload, resource=e)) for e in live)
        running = costliest([*running, *savings.running(project, seen, ctx.config)])
        gaps += tuple(f"The zone {zone} could not be reached." for zone in page.unreachable)
        if not (token := page.token):
            return _Listing(running, now, gaps)
    return _Listing(running, now, (f"There was no time to list all the {kind.noun}s.",))
