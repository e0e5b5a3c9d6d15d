"""The signs that a model has too little capacity after a change, besides failed requests."""

from datetime import datetime
from statistics import fmean, median

from medic.diagnosis.serving.code_classes import unusual_4xx_share
from medic.diagnosis.serving.findings import duration
from medic.diagnosis.serving.metrics import LATENCIES, MODEL, RECENT, of_endpoint
from medic.diagnosis.serving.responses import FEW_ERRORS, percent
from medic.diagnosis.serving.samples import Samples
from medic.diagnosis.serving.traffic import RecentTraffic, traffic_by_model, traffic_of
from medic.model.evidence import Evidence

JUDGED_MINUTES = 5
"""The minutes of traffic that are needed to show that a change worked."""
LASTING_MINUTES = 3
"""The number of bad minutes from which a problem counts as lasting."""
HARMFUL_MINUTES = 2
"""The same after a scale-down, which is cheap to undo. New replicas may fail at first."""
_NOTICEABLE_MS = 250
ONLY_THE_CLASS = "Monitoring gives no exact code, so these may be 429s from an overload."


def saturation(traffic: RecentTraffic) -> str:
    minutes = traffic.latest(traffic.loads, LASTING_MINUTES)
    if len(minutes) == LASTING_MINUTES:
        load = fmean(traffic.loads[minute] for minute in minutes)
        if load >= traffic.limits.saturated:
            return f"The replicas are {load:.0%} busy."
    return ""


def slowdown(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> str:
    latency = traffic.latency()
    after = [latency[minute] for minute in traffic.latest(latency, JUDGED_MINUTES)]
    track = _past(traffic, evidence, since).joined(max, *LATENCIES, latency_type="total")
    before = [value for minute, value in track.items() if minute <= since]
    if len(after) < LASTING_MINUTES or len(before) < LASTING_MINUTES:
        return ""
    old, new = median(before), median(after)
    if new < max(old * traffic.limits.slower_factor, old + _NOTICEABLE_MS):
        return ""
    return f"The slowest requests take {duration(new)}, up from {duration(old)} before the change."


def more_4xx(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> str:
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
    if len(bad) < HARMFUL_MINUTES or responses.share_4xx * responses.total < FEW_ERRORS:
        return ""
    return (
        f"In {len(bad)} min since the change, {percent(responses.share_4xx)} of requests got a "
        f"4xx. {ONLY_THE_CLASS}"
    )


def _past(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> Samples:
    """Includes the samples of undeployed models, because a redeployed model has a new id."""
    others = {each.model.id for each in traffic_by_model(evidence)} - {traffic.model.id}
    past = [series for series in of_endpoint(evidence) if series.labels.get(MODEL) not in others]
    return Samples(past, since - RECENT)
