"""How a card requests its chart and gets the one that is ready. A card never waits for a chart."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from medic.diagnosis.charts import diagnosis_to_chart
from medic.engine.context import Context
from medic.model.chart import ChartRequest, Picture
from medic.model.incident import Incident
from medic.store.base import ConflictError, retry_conflicts
from medic.store.rows import RecordError

TRIES = 3
AFTER_REFUSAL = timedelta(minutes=1)


def chart_request_of(ctx: Context, members: Sequence[Incident]) -> ChartRequest | None:
    """Returns None for a card that can have no chart."""
    has_chart = len(members) == 1 and diagnosis_to_chart(members[0])
    return _read(ctx, members[0].id) if has_chart else None


def request_chart(ctx: Context, incident: Incident, known: ChartRequest) -> None:
    """Requests a chart, unless nothing that it would show has happened since the last request."""
    moment = _moment(incident)

    def requested(latest: ChartRequest) -> ChartRequest:
        latest = latest.but(kept_until=incident.kept_until)
        if latest.moment == moment:
            return latest
        return latest.but(moment=moment, tries=0, uploaded=None, due_at=ctx.clock())

    try:
        if (changed := requested(known)) != known:
            ctx.store.commit(changed)
    except ConflictError:
        _update(ctx, incident.id, requested)


def remove_refused_chart(ctx: Context, incident: Incident, picture: Picture) -> None:
    """Takes a chart that Slack has refused off the card, and tries it again a few times.

    Slack gives the same error for a file that it is still processing as for a deleted file.
    """

    def refused(latest: ChartRequest) -> ChartRequest:
        if latest.shown != picture:
            return latest
        latest = latest.but(shown=None)
        if latest.due_at or latest.tries + 1 >= TRIES:
            return latest
        due_at = ctx.clock() + AFTER_REFUSAL
        return latest.but(uploaded=picture, tries=latest.tries + 1, due_at=due_at)

    _update(ctx, incident.id, refused)


def _moment(incident: Incident) -> str:
    """Returns a key that changes whenever the chart would show something new."""
    if not (diagnosis := diagnosis_to_chart(incident)):
        return ""
    changes = [each for each in incident.attempts if each.sent_at and each.was_made]
    judged = sum(each.outcome is not None for each in changes)
    end = incident.state if changes and incident.ended_at else ""
    return f"{diagnosis.cause} {judged} {end}".strip()


def _read(ctx: Context, id: str) -> ChartRequest | None:
    try:
        # Whoever changes the picture writes the card too, so a stale one cannot be rendered.
        return ctx.store.recall(ChartRequest, id) or ChartRequest(id=id)
    except RecordError:
        # The record is damaged, or comes from a newer release. The card has no chart then.
        return None


def _update(ctx: Context, id: str, change: Callable[[ChartRequest], ChartRequest]) -> None:
    def commit() -> None:
        if (latest := _read(ctx, id)) and (changed := change(latest)) != latest:
            ctx.store.commit(changed)

    retry_conflicts(commit)
