"""Judges a change to an endpoint by the real traffic that the endpoint has served since."""

from datetime import datetime, timedelta

from medic.diagnosis.series import MINUTE
from medic.diagnosis.serving import (
    fewest_minutes,
    has_classes,
    health,
    metrics_to_check,
    traffic_by_model,
)
from medic.engine.changes.verdicts import diagnose_again, inconclusive, offer_rollback, worked
from medic.engine.context import SOON, Context
from medic.engine.gather.metrics import measure
from medic.engine.gather.queues import lasting_queues
from medic.errors import PermanentError
from medic.model.attempt import Outcome
from medic.model.base import Json
from medic.model.diagnosis import Health
from medic.model.incident import Incident

WATCHED_FOR = timedelta(minutes=30)
"""How long the bot watches a scale-down, and how long it waits for traffic after any change."""


def judge_traffic(
    ctx: Context, incident: Incident, endpoint: Json, model: str, ready_at: datetime
) -> Incident:
    attempt, now = incident.attempt, ctx.clock()
    is_scale_down, is_over = attempt.is_scale_down, now - ready_at >= WATCHED_FOR
    # A move to a smaller machine has had its trial already, as one of its steps.
    may_have_worked = is_over or not attempt.plan.change.only_saves
    first_at = ready_at + fewest_minutes(is_scale_down=is_scale_down) * MINUTE
    if not ctx.is_due(first_at):
        return ctx.ledger.postpone(incident, SOON)
    # More capacity is judged by the responses alone, and less by load and latency too.
    metrics = metrics_to_check(
        endpoint,
        load=is_scale_down,
        latency=is_scale_down,
        replicas=is_scale_down and may_have_worked,
    )
    evidence = measure(ctx, incident.resource, endpoint, only=metrics, unless=has_classes)
    is_well, words = health(evidence, model, ready_at, is_scale_down=is_scale_down)
    if is_well and attempt.diagnosis.is_queueing and not is_scale_down:
        is_well, words = _queue_health(ctx, incident, endpoint, model, ready_at, words)
    if is_well is False:
        if is_scale_down:
            return offer_rollback(ctx, incident, words)
        return diagnose_again(ctx, incident, Outcome.FAILED, words)
    if is_well and may_have_worked:
        if any(t.recent.failing for t in traffic_by_model(evidence) if t.model.id != model):
            words += " Another model on the endpoint is failing."
            return diagnose_again(ctx, incident, Outcome.WORKED, words)
        return worked(ctx, incident, words)
    if is_over:
        return inconclusive(ctx, incident, words)
    return ctx.ledger.postpone(incident, SOON)


def _queue_health(
    ctx: Context, incident: Incident, endpoint: Json, model: str, ready_at: datetime, words: str
) -> Health:
    """Requests that wait in a queue may not fail, so the responses alone prove nothing."""
    try:
        queue = lasting_queues(ctx, incident.target, endpoint, ready_at).get(model)
    except PermanentError as error:
        return Health(None, f"The log could not be read. {error}")
    if queue:
        return Health(False, " ".join(queue.evidence))
    return Health(True, f"{words} The server's log shows no lasting queue.")
