"""Checks current metrics before anything is stopped or made smaller. The diagnosis may be old."""

from dataclasses import replace
from functools import partial

from medic.diagnosis.metrics import lacking_for
from medic.diagnosis.rules import diagnose
from medic.diagnosis.serving import (
    has_classes,
    lacking_to_scale_down,
    metrics_to_check,
    overload_reason,
)
from medic.engine.changes.steps import StaleError
from medic.engine.context import Context
from medic.engine.gather.log_quota import reserve
from medic.engine.gather.metrics import measure
from medic.engine.gather.queues import lasting_queues
from medic.engine.gather.running_job import with_log_time
from medic.errors import PermanentError
from medic.model.base import Json
from medic.model.diagnosis import Cause
from medic.model.evidence import Evidence
from medic.model.incident import Incident, State


class UnreadableError(PermanentError):
    """Something that a check needs could not be read. It may be readable at the next check."""


def require_cause(ctx: Context, incident: Incident, described: Json) -> None:
    """Raises an error unless the metrics still show the diagnosed cause."""
    assert incident.diagnosis, "a plan answers a diagnosis"
    cause, model = incident.diagnosis.cause, incident.diagnosis.deployed_model
    evidence = replace(measure(ctx, incident.target, described, cause), deployed_model=model)
    if cause is Cause.HUNG:
        evidence = with_log_time(ctx, incident.target, evidence, partial(reserve, ctx))
    if why := lacking_for(evidence, cause, model):
        raise UnreadableError(why)
    found = diagnose(evidence)
    if (found.cause, found.deployed_model) != (cause, model):
        raise StaleError(State.RECOVERED, "The metrics no longer show the problem.")


def is_queueing(ctx: Context, incident: Incident, endpoint: Json, deployed_model: str) -> bool:
    try:
        return deployed_model in lasting_queues(ctx, incident.target, endpoint)
    except PermanentError as error:
        raise UnreadableError(f"The log could not be read. {error}") from error


def require_no_overload(
    ctx: Context, incident: Incident, endpoint: Json, deployed_model: str
) -> None:
    if why := overload_reason(recent_metrics(ctx, incident, endpoint), deployed_model):
        raise StaleError(State.SUPERSEDED, f"It is not safe to scale down now. {why}")


def recent_metrics(
    ctx: Context, incident: Incident, described: Json, *, is_trial: bool = False
) -> Evidence:
    """Returns recent metrics. Raises an error if they could not show harm from a scale-down."""
    assert incident.diagnosis, "a plan answers a diagnosis"
    # An expiry returns to the owner's own setting, so the latency at that setting is not checked.
    model, is_waste = incident.diagnosis.deployed_model, incident.diagnosis.cause.is_waste
    evidence = measure_load(ctx, incident, described, latency=is_waste or is_trial)
    if why := lacking_to_scale_down(evidence, model, latency=is_waste):
        raise UnreadableError(why)
    return evidence


def measure_load(ctx: Context, incident: Incident, endpoint: Json, *, latency: bool) -> Evidence:
    """Reads the metrics that show whether the endpoint can do with less capacity."""
    metrics = metrics_to_check(endpoint, load=True, latency=latency, replicas=True)
    return measure(ctx, incident.target, endpoint, only=metrics, unless=has_classes)


def missing_scale_down_metrics(
    ctx: Context, incident: Incident, endpoint: Json, model: str | None
) -> str:
    """Returns why `recent_metrics` would refuse to scale down an oversized model, or "".

    The diagnosis does not show this, because waste is found from other metrics.
    """
    evidence = measure_load(ctx, incident, endpoint, latency=True)
    return lacking_to_scale_down(evidence, model, latency=True)
