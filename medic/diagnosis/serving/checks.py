"""The checks that the engine makes before it lowers capacity, and after any change."""

import math
from datetime import datetime
from statistics import fmean, median

from medic.diagnosis.gauges import DELAY
from medic.diagnosis.series import MINUTE
from medic.diagnosis.serving import metrics as names
from medic.diagnosis.serving.code_classes import unusual_4xx_share
from medic.diagnosis.serving.findings import duration
from medic.diagnosis.serving.metrics import LATENCIES, MODEL, RECENT, RESPONSES, of_endpoint
from medic.diagnosis.serving.responses import ANY_4XX, ANY_5XX, FEW_ERRORS, UNCODED, percent
from medic.diagnosis.serving.samples import Samples, code_of
from medic.diagnosis.serving.traffic import RecentTraffic, traffic_by_model, traffic_of
from medic.model.base import Json
from medic.model.diagnosis import Health
from medic.model.evidence import Evidence
from medic.workloads.endpoints import deployments

JUDGED_MINUTES = 5
"""The minutes of traffic that are needed to show that a change worked."""
_LASTING_MINUTES = 3
"""The number of bad minutes from which a problem counts as lasting."""
_HARMFUL_MINUTES = 2
"""The same after a scale-down, which is cheap to undo. New replicas may fail at first."""
_NOTICEABLE_MS = 250
_ONLY_THE_CLASS = "Monitoring gives no exact code, so these may be 429s from an overload."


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
    if is_scale_down and (harm := _saturation(traffic) or _slowdown(traffic, evidence, since)):
        return Health(False, harm)
    if unusual := _more_4xx(traffic, evidence, since):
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
    if is_scale_down and len(measured) < _LASTING_MINUTES:
        return Health(None, f"{words} Monitoring does not show the replicas' load yet.")
    return Health(True, words)


def fewest_minutes(*, is_scale_down: bool) -> int:
    """Returns how many minutes of metrics `health` needs for any verdict."""
    return _HARMFUL_MINUTES if is_scale_down else _LASTING_MINUTES


def is_far_from_harm(evidence: Evidence, deployed_model: str, since: datetime) -> bool:
    """Whether one more minute of metrics, however bad, could not show harm from a scale-down."""
    traffic = traffic_of(evidence, deployed_model, since)
    if traffic is None:
        return False
    responses, loads, latency = traffic.responses, traffic.loads, traffic.latency()
    newest = min(max(track, default=since) for track in (responses, loads, latency))
    if traffic.now - newest > DELAY + _HARMFUL_MINUTES * MINUTE:
        return False  # Points are overdue, and many may arrive at once.
    if any(each.has_errors or each.share_4xx for each in [*responses.values()][-JUDGED_MINUTES:]):
        return False
    busy = [*loads.values(), 1][-_LASTING_MINUTES:]
    if len(busy) == _LASTING_MINUTES and fmean(busy) >= traffic.limits.saturated:
        return False
    slow = [*latency.values(), math.inf][-JUDGED_MINUTES:]
    fastest = min(_latency_before(traffic, evidence, since), default=0)
    return len(slow) < _LASTING_MINUTES or not _is_slower(traffic, fastest, median(slow))


def overload_reason(evidence: Evidence, deployed_model: str) -> str:
    """Returns why capacity must not be lowered now, or an empty string."""
    traffic = traffic_of(evidence, deployed_model, since=_an_hour_ago(evidence))
    if traffic is None:
        return ""
    if traffic.recent.failing or traffic.failing:
        minutes = traffic.failing or traffic.minutes
        return f"In the last {len(minutes)} min, {traffic.during(minutes)}."
    if traffic.recent.undecided and traffic.recent.may_have_errors:
        return f"In the last {len(traffic.minutes)} min, {traffic.recent}. {_ONLY_THE_CLASS}"
    return _saturation(traffic)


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


def _saturation(traffic: RecentTraffic) -> str:
    minutes = traffic.latest(traffic.loads, _LASTING_MINUTES)
    if len(minutes) == _LASTING_MINUTES:
        load = fmean(traffic.loads[minute] for minute in minutes)
        if load >= traffic.limits.saturated:
            return f"The replicas are {load:.0%} busy."
    return ""


def _slowdown(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> str:
    latency = traffic.latency()
    after = [latency[minute] for minute in traffic.latest(latency, JUDGED_MINUTES)]
    before = _latency_before(traffic, evidence, since)
    if len(after) < _LASTING_MINUTES or len(before) < _LASTING_MINUTES:
        return ""
    old, new = median(before), median(after)
    if not _is_slower(traffic, old, new):
        return ""
    return f"The slowest requests take {duration(new)}, up from {duration(old)} before the change."


def _latency_before(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> list[float]:
    track = _past(traffic, evidence, since).joined(max, *LATENCIES, latency_type="total")
    return [value for minute, value in track.items() if minute <= since]


def _is_slower(traffic: RecentTraffic, old_ms: float, new_ms: float) -> bool:
    return new_ms >= max(old_ms * traffic.limits.slower_factor, old_ms + _NOTICEABLE_MS)


def _more_4xx(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> str:
    """Whatever the load, more 4xx than before may be requests that were rejected with a 429."""
    minutes, limits = traffic.latest(traffic.responses, JUDGED_MINUTES), traffic.limits
    if not traffic.during(minutes).share_4xx:
        return ""
    whole = traffic_of(evidence, traffic.model.id, since - RECENT) or traffic
    before = [
        responses
        for at, responses in _past(traffic, evidence, since).responses(limits.error_share).items()
        if at <= since and whole.loads.get(at, 0) < limits.saturated
    ]
    limit = unusual_4xx_share(before, limits)
    bad = [at for at in minutes if traffic.responses[at].share_4xx >= limit]
    responses = traffic.during(bad)
    if len(bad) < _HARMFUL_MINUTES or responses.share_4xx * responses.total < FEW_ERRORS:
        return ""
    return (
        f"In {len(bad)} min since the change, {percent(responses.share_4xx)} of requests got a "
        f"4xx. {_ONLY_THE_CLASS}"
    )


def _past(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> Samples:
    """Includes the samples of undeployed models, because a redeployed model has a new id."""
    others = {each.model.id for each in traffic_by_model(evidence)} - {traffic.model.id}
    past = [series for series in of_endpoint(evidence) if series.labels.get(MODEL) not in others]
    return Samples(past, since - RECENT)
