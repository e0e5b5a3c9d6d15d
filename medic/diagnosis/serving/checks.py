"""The checks that the engine makes before it lowers capacity, and after any change."""

import math
from datetime import datetime

from medic.diagnosis.series import MINUTE
from medic.diagnosis.serving import metrics as names
from medic.diagnosis.serving.harm import (
    HARMFUL_MINUTES,
    JUDGED_MINUTES,
    LASTING_MINUTES,
    ONLY_THE_CLASS,
    more_4xx,
    saturation,
    slowdown,
)
from medic.diagnosis.serving.metrics import LATENCIES, RECENT, RESPONSES
from medic.diagnosis.serving.responses import ANY_4XX, ANY_5XX, UNCODED
from medic.diagnosis.serving.samples import code_of
from medic.diagnosis.serving.traffic import traffic_by_model, traffic_of
from medic.model.base import Json
from medic.model.diagnosis import Health
from medic.model.evidence import Evidence
from medic.workloads.endpoints import deployments


def has_classes(evidence: Evidence) -> bool:
    """Whether some requests failed, and Monitoring gives only the class of their codes."""
    return any(code_of(series) in (ANY_4XX, ANY_5XX) for series in evidence.metrics)


def metrics_to_check(
    endpoint: Json, *, load: bool = False, latency: bool = False, replicas: bool = False
) -> set[str]:
    """Returns what a check reads besides the responses. If those `has_classes`, it needs all."""
    wanted = (*(names.CPU, names.GPU) * load, *LATENCIES * latency, *(names.REPLICAS,) * replicas)
    return {*RESPONSES, *wanted} - names.not_reported(endpoint)


def lacking_to_scale_down(evidence: Evidence, deployed_model: str | None, *, latency: bool) -> str:
    """Returns why the bot could not see whether less capacity does harm, or an empty string."""
    models = deployments(evidence.resource or {})
    selected = [models[deployed_model]] if deployed_model in models else models.values()
    load = (metric for model in selected for metric in names.load_metrics(model))
    return evidence.lacking(*RESPONSES, *load, names.REPLICAS, *(LATENCIES if latency else ()))


def has_recovered(evidence: Evidence) -> bool:
    """Whether no model is failing. An endpoint that serves no requests has not recovered."""
    recent = [traffic.recent for traffic in traffic_by_model(evidence)]
    most_4xx = evidence.thresholds.serving.client_error_share
    for each in recent:
        if each.failing or (each.undecided and each.may_have_errors) or each.share_4xx >= most_4xx:
            return False
    return any(each.healthy for each in recent) and not _why_errors_unknown(evidence)


def health(
    evidence: Evidence, deployed_model: str, since: datetime, *, is_scale_down: bool
) -> Health:
    traffic = traffic_of(evidence, deployed_model, since)
    if traffic is None:
        return Health(None, "The model is not deployed.")
    minutes = traffic.latest(traffic.responses, JUDGED_MINUTES)
    responses = traffic.during(minutes)
    words = f"In the last {len(minutes)} min, {responses}."
    bad = [minute for minute in minutes if traffic.responses[minute].has_errors]
    is_lasting = len(bad) >= fewest_minutes(is_scale_down=is_scale_down) and (
        is_scale_down or bad[-1] in minutes[-2:]
    )
    if responses.failing and is_lasting:
        if not is_scale_down and responses.mostly(UNCODED):
            return Health(
                None, f"{words} They have no status code, and may be the callers' errors."
            )
        return Health(False, words)
    if is_scale_down and (harm := saturation(traffic) or slowdown(traffic, evidence, since)):
        return Health(False, harm)
    if unusual := more_4xx(traffic, evidence, since):
        # The callers may cause these errors, so they do not show that a scale-up has failed.
        return Health(False if is_scale_down else None, unusual)
    unread = lacking_to_scale_down(evidence, deployed_model, latency=True) if is_scale_down else ""
    if unread := unread or _why_errors_unknown(evidence):
        return Health(None, unread)
    overall = traffic.during(traffic.responses)
    if len(minutes) < JUDGED_MINUTES or not overall.served:
        return Health(None, "There has been too little traffic to tell.")
    # With sparse traffic, the last few minutes alone have too few requests to judge.
    if responses.may_have_errors or not (responses.healthy or overall.healthy):
        return Health(None, f"{words} That is too few requests to tell.")
    measured = traffic.loads if traffic.shape else {*traffic.cores, *traffic.duty}
    if is_scale_down and len(measured) < LASTING_MINUTES:
        return Health(None, f"{words} Monitoring does not show the replicas' load yet.")
    return Health(True, words)


def fewest_minutes(*, is_scale_down: bool) -> int:
    """Returns how many minutes of metrics `health` needs for any verdict."""
    return HARMFUL_MINUTES if is_scale_down else LASTING_MINUTES


def overload_reason(evidence: Evidence, deployed_model: str) -> str:
    """Returns why capacity must not be lowered now, or an empty string."""
    traffic = traffic_of(evidence, deployed_model, since=_an_hour_ago(evidence))
    if traffic is None:
        return ""
    if traffic.recent.failing or traffic.failing:
        minutes = traffic.failing or traffic.minutes
        return f"In the last {len(minutes)} min, {traffic.during(minutes)}."
    if traffic.recent.undecided and traffic.recent.may_have_errors:
        return f"In the last {len(traffic.minutes)} min, {traffic.recent}. {ONLY_THE_CLASS}"
    return saturation(traffic)


def min_replicas_needed(
    evidence: Evidence, deployed_model: str, requests_per_replica: float | None = None
) -> int | None:
    """Returns the replicas that the last hour's peak needs at the autoscaler's target, if known.

    `requests_per_replica` is what one replica was once measured to handle in a minute. With it,
    there is no need to guess whether one busy core is all that a replica can use.
    """
    traffic = traffic_of(evidence, deployed_model, since=_an_hour_ago(evidence))
    if traffic is None or lacking_to_scale_down(evidence, deployed_model, latency=False):
        return None
    if requests_per_replica and traffic.responses:
        by_requests = max(each.total for each in traffic.responses.values()) / requests_per_replica
        by_load = (
            load * traffic.replicas_at(at) / traffic.model.target
            for at, load in traffic.loads.items()
        )
        return math.ceil(round(max([by_requests, *by_load]), 2))
    demand = traffic.demand(sorted({*traffic.cores, *traffic.duty}))
    if traffic.latest(demand, 1):
        return math.ceil(round(max(demand.values()) / traffic.model.target, 6))
    was_asked = any(query.metric in RESPONSES for query in evidence.asked)
    return 0 if was_asked and not traffic.responses else None


def _why_errors_unknown(evidence: Evidence) -> str:
    has_fallback = any(each.metric == names.ERRORS for each in evidence.asked)
    return evidence.lacking(*(RESPONSES[1:] if has_fallback else RESPONSES))


def _an_hour_ago(evidence: Evidence) -> datetime | None:
    return evidence.now and evidence.now - RECENT - MINUTE
