"""Reads what a report needs from the store, and from nowhere else."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, islice

from medic.engine.context import StoreContext
from medic.engine.decide.authority import OWNER_LABEL, owner_by
from medic.model.changes.base import LONGEST_COUNTED
from medic.model.config import Config
from medic.model.incident import Incident
from medic.model.names import is_service_account
from medic.model.record import Card
from medic.model.rules import Profile
from medic.model.survey import Survey, survey_id
from medic.reports.build import ReportInput, build
from medic.reports.history import History
from medic.reports.query import USUAL_LENGTH, Period, ReportQuery
from medic.reports.report import Report
from medic.reports.unresolved import todo_of
from medic.slack.links import page_url
from medic.store import queries
from medic.workloads.machines import catalogue

LOOK_BACK = LONGEST_COUNTED * 2
"""The store finds incidents only by when they opened, which may be weeks before their change."""


def report_page(ctx: StoreContext) -> str:
    """Returns the HTML page that `medic report --html` writes with no other options."""
    from medic.reports.page import render  # The functions never need Jinja.

    end = ctx.clock() + timedelta.resolution
    return render(read_report(ctx, ReportQuery(Period(end - USUAL_LENGTH, end))))


def read_report(ctx: StoreContext, query: ReportQuery) -> Report:
    config, store, now = ctx.config, ctx.store, ctx.clock()
    history = History()
    needed = history.needed(_incidents(ctx, query.period, now), query.period, now)
    places = [(project.id, region) for project in config.projects for region in project.regions]
    report_input = ReportInput(
        incidents=_with_creators(ctx, needed, query, now),
        latest=history.latest,
        earlier=history.earlier,
        link_to=page_url,
        is_paused=ctx.controls().pause is not None,
        surveys={place: store.get(Survey, survey_id(*place)) for place in places},
        owner_of=partial(_owner, config),
        prices_as_of=catalogue(config.catalogue).prices_as_of,
        now=now,
        kept_from=now - config.history,
    )
    owners = tuple(_name(config, config.member(each) or each) for each in query.owners)
    return build(report_input, replace(query, owners=owners))


def _incidents(ctx: StoreContext, period: Period, now: datetime) -> Iterator[Incident]:
    """Yields the incidents around the period and around now, newest first, then older open ones."""
    store, seen = ctx.store, set[str]()
    recent = now - LOOK_BACK
    earlier = period.since - LOOK_BACK, min(period.until, recent)
    for incident in chain(
        store.query(Incident, queries.INCIDENTS.in_bulk, within=(recent, None)),
        store.query(Incident, queries.INCIDENTS.in_bulk, within=earlier),
        store.query(Incident, queries.OPEN_INCIDENTS, True, within=(None, recent)),
    ):
        if incident.id not in seen:
            if incident.opened_at <= recent:  # No other can be in two of the lists.
                seen.add(incident.id)
            yield incident


def _with_creators(
    ctx: StoreContext, incidents: Iterator[Incident], query: ReportQuery, now: datetime
) -> Iterator[Incident]:
    """A job's creator is kept on its card. Each card is a read, so only some are looked at."""
    wants_all = query.by == "owner" or bool(query.owners)
    while some := list(islice(incidents, ctx.store.page_size)):
        unknown = (each for each in some if each.creator is None and each.created_at)
        wanted = {e.id: e.card for e in unknown if e.card and (wants_all or todo_of(e, now))}
        cards = ctx.store.get_many(Card, wanted.values())
        for each in some:
            card = cards.get(wanted.get(each.id, ""))
            yield each.but(creator=card.creators.get(each.id)) if card else each


def _owner(config: Config, profile: Profile, creator: str | None) -> str | None:
    if owner := owner_by(config, profile, creator):
        return _name(config, owner.member)
    person = creator if creator and not is_service_account(creator) else None
    return profile.labels.get(OWNER_LABEL) or person


def _name(config: Config, member: str) -> str:
    """Returns a member's name from the config, because a Slack id means nothing outside Slack."""
    return next(iter(config.people.get(member, ())), member)
