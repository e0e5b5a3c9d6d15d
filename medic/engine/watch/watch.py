"""The step of a `watching` incident: choose how to watch its kind of resource."""

from medic.diagnosis.signals import diagnose_signal
from medic.engine.approve.snooze import hold_if_snoozed
from medic.engine.context import Context
from medic.engine.watch.budget import diagnose_budget, end_if_outdated
from medic.engine.watch.jobs import watch_job
from medic.engine.watch.metrics import watch_endpoint, watch_notebook, watch_running_job
from medic.errors import NotFoundError
from medic.model.incident import Incident, State
from medic.model.signal import Kind, Source

_RELAYED = {
    Kind.BUDGET: "The bot stops nothing because of a budget.",
    Kind.OTHER: "The alert names no single job or endpoint. If it should, group it by their id.",
}


def watch(ctx: Context, incident: Incident) -> Incident:
    kind, signal = incident.resource.kind, incident.signal
    if kind in _RELAYED:
        return _relay(ctx, incident)
    if kind.runs and not signal.is_about_pace:
        return watch_job(ctx, incident)
    try:
        step = {Kind.ENDPOINT: watch_endpoint, Kind.NOTEBOOK: watch_notebook}.get(
            kind, watch_running_job
        )
        return step(ctx, incident)
    except NotFoundError:
        if signal.source is not Source.PATROL:
            raise
        return ctx.end(incident, State.SUPERSEDED, "It has been deleted.")


def _relay(ctx: Context, incident: Incident) -> Incident:
    """Posts a signal about a resource that the bot does not read, so that people see it."""
    if held := hold_if_snoozed(ctx, incident):
        return held
    if incident.resource.kind is not Kind.BUDGET:
        diagnosis = diagnose_signal(incident.signal, ctx.config.signatures)
    elif late := end_if_outdated(ctx, incident):
        return late
    else:
        diagnosis = diagnose_budget(ctx, incident.signal)
    note = _RELAYED[incident.resource.kind]
    return ctx.end(incident.but(diagnosis=diagnosis), State.ADVISED, note, notify=True)
