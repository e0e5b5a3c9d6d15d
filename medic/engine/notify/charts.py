"""Renders and uploads a chart that is due. A later tick puts it on the card."""

import logging
from contextlib import suppress
from datetime import timedelta

from medic.diagnosis.charts import chart_of, chart_period, diagnosis_to_chart
from medic.diagnosis.rules import rules_for
from medic.engine.context import Context
from medic.engine.gather.adapter import adapter_for
from medic.engine.gather.metrics import measure
from medic.engine.ledger import LEASE
from medic.engine.notify.card_lease import request_render
from medic.engine.notify.cards import sync_card
from medic.engine.notify.chart_requests import TRIES
from medic.errors import PermanentError, TemporaryError
from medic.model.chart import ChartRequest, Picture
from medic.model.incident import Incident
from medic.model.record import Card
from medic.slack.client import Posted
from medic.store.base import ConflictError

PROCESSING = timedelta(seconds=15)
"""For some seconds after an upload, Slack refuses any message that shows the file."""

logger = logging.getLogger(__name__)


def make_chart(ctx: Context, incident_id: str) -> None:
    chart_request = ctx.store.get(ChartRequest, incident_id)
    if chart_request is None or not ctx.is_due(chart_request.due_at):
        return
    incident = ctx.incident(incident_id)
    # Another worker is making the chart, or else it is still due and will be tried again.
    with suppress(ConflictError):
        if incident is None:
            ctx.store.commit(chart_request.but(due_at=None, kept_until=ctx.clock()))
        elif chart_request.uploaded:
            _show(ctx, chart_request, incident)
        elif chart_request.tries < TRIES:
            _try(ctx, chart_request, incident)
        else:
            logger.error("%s gets no chart: %d tries have failed", incident_id, chart_request.tries)
            ctx.store.commit(chart_request.but(due_at=None))


def _try(ctx: Context, chart_request: ChartRequest, incident: Incident) -> None:
    # The try is counted first, so that the bot also gives up on a chart that crashes its worker.
    leased = chart_request.but(tries=chart_request.tries + 1, due_at=ctx.clock() + LEASE)
    chart_request = ctx.store.commit(leased)
    try:
        picture = _upload(ctx, incident)
    except TemporaryError as error:
        logger.warning("the chart of %s is delayed: %s", incident.id, error)
        wait = max(LEASE, timedelta(seconds=error.retry_after or 0))
        ctx.store.commit(chart_request.but(due_at=ctx.clock() + wait))
    except PermanentError as error:
        logger.error("%s gets no chart: %s", incident.id, error)
        ctx.store.commit(chart_request.but(due_at=None))
    else:
        due_at = ctx.clock() + PROCESSING if picture else None
        ctx.store.commit(chart_request.but(uploaded=picture, tries=0, due_at=due_at))


def _upload(ctx: Context, incident: Incident) -> Picture | None:
    if not (diagnosis := diagnosis_to_chart(incident)):
        return None
    # The problem that a rerun should fix shows in the metrics of the run before it.
    runs = [incident.resource, *(each.job for each in incident.attempts if each.job)][-2:]
    cause, back_to = chart_period(incident, diagnosis.cause, ctx.clock())
    seen, changes = [], [each.plan.change for each in incident.attempts]
    for run in runs:
        resource, described = adapter_for(run.kind).describe(ctx, run)
        plotted = rules_for(resource.kind.workload).plotted(diagnosis, described, changes)
        seen.append(measure(ctx, resource, described, cause, back_to=back_to, only=plotted))
    if not (chart := chart_of(incident, *seen)):
        return None
    from medic.slack.picture import render  # Few workers need Pillow, which is slow to load.

    data, card = render(chart), _card(ctx, incident)
    if len(card.members) > 1:  # It has become a shared card, which has no chart.
        return None
    if not (card.channel and card.ts):
        raise TemporaryError("its card has not been posted yet")
    file = ctx.slack.upload(Posted(card.channel, card.ts), f"{incident.id}.png", chart.title, data)
    return Picture(file=file, alt_text=str(chart))


def _card(ctx: Context, incident: Incident) -> Card:
    assert incident.card, "only a card requests a chart"
    return ctx.store.require(Card, incident.card)


def _show(ctx: Context, chart_request: ChartRequest, incident: Incident) -> None:
    card = request_render(_card(ctx, incident), ctx.clock())
    shown = chart_request.but(shown=chart_request.uploaded, uploaded=None, due_at=None)
    ctx.store.commit(shown, card)
    sync_card(ctx, card.id, incident)
