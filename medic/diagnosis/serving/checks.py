"""What the engine asks before it lowers capacity, and after any change."""

import math
from datetime import datetime
from statistics import fmean, median

from medic.diagnosis.series import MINUTE
from medic.diagnosis.serving import metrics as names
from medic.diagnosis.serving.code_classes import unusual_from
from medic.diagnosis.serving.findings import duration
from medic.diagnosis.serving.metrics import LATENCIES, MODEL, RECENT, RESPONSES, of_endpoint
from medic.diagnosis.serving.responses import ANY_4XX, ANY_5XX, FEW_ERRORS, UNCODED, percent
from medic.diagnosis.serving.samples import Samples, code_of
from medic.diagnosis.serving.traffic import RecentTraffic, survey, traffic_of
from medic.model.diagnosis import Health
from medic.model.evidence import Evidence
from medic.workloads.endpoints import deployments

JUDGED = 5
"""The minutes of traffic that show a change to have worked."""
_A_RUN = 3
"""Fewer bad minutes than this are a blip."""
_NOTICEABLE_MS = 250
_ONLY_THE_CLASS = "Monitoring gives only that class, so these may have been turned away (429)."


def has_classes(evidence: Evidence) -> bool:
    """Whether some requests failed, and Monitoring gives only the class of their codes."""
    return any(code_of(series) in (ANY_4XX, ANY_5XX) for series in evidence.metrics)


def lacking_to_cut(evidence: Evidence, deployed_model: str | None, *, latency: bool) -> str:
    """Why the bot could not see whether less capacity does harm, or nothing."""
    models = deployments(evidence.resource or {})
    those = [models[deployed_model]] if deployed_model in models else models.values()
    load = (metric for model in those for metric in names.load_metrics(model))
    return evidence.lacking(*RESPONSES, *load, names.REPLICAS, *(LATENCIES if latency else ()))


def has_recovered(evidence: Evidence) -> bool:
    """Whether real traffic is being served, and no model is failing it. Silence is not recovery."""
    recent = [traffic.recent for _, traffic in survey(evidence)]
    most_4xx = evidence.thresholds.serving.client_error_share
    is_bad = (
        e.failing or (e.undecided and e.may_have_errors) or e.share_4xx >= most_4xx for e in recent
    )
    return any(each.healthy for each in recent) and not any(is_bad) and not _uncounted(evidence)


def health(evidence: Evidence, deployed_model: str, since: datetime, *, is_cut: bool) -> Health:
    """How a model has fared in the minutes that began after `since`."""
    traffic = traffic_of(evidence, deployed_model, since)
    if traffic is None:
        return Health(None, "The model is not deployed.")
    minutes = traffic.latest(traffic.responses, JUDGED)
    responses = traffic.during(minutes)
    words = f"In {len(minutes)} min since the change, {responses}."
    bad = [minute for minute in minutes if traffic.responses[minute].has_errors]
    # A cut is cheap to take back. New replicas may stumble at first, and get longer.
    is_a_run = len(bad) >= 2 if is_cut else len(bad) >= _A_RUN and bad[-1] in minutes[-2:]
    if responses.failing and is_a_run:
        if not is_cut and responses.mostly(UNCODED):
            return Health(
                None, f"{words} They have no status code, and may be the callers' errors."
            )
        return Health(False, words)
    if is_cut and (harm := _saturation(traffic) or _slowdown(traffic, evidence, since)):
        return Health(False, harm)
    if unusual := _more_4xx(traffic, evidence, since):
        # It may be the callers' doing, so it does not show that a raise has failed.
        return Health(False if is_cut else None, unusual)
    unread = lacking_to_cut(evidence, deployed_model, latency=True) if is_cut else ""
    if unread := unread or _uncounted(evidence):
        return Health(None, unread)
    if len(minutes) < JUDGED or not traffic.during(traffic.responses).served:
        return Health(None, "There has been too little traffic to tell.")
    # Sparse traffic takes more than the last few minutes to add up.
    if responses.may_have_errors or not (
        responses.healthy or traffic.during(traffic.responses).healthy
    ):
        return Health(None, f"{words} That is too little to tell by.")
    measured = traffic.loads if traffic.shape else {*traffic.cores, *traffic.duty}
    if is_cut and len(measured) < _A_RUN:
        return Health(None, f"{words} The replicas' load is not in yet.")
    return Health(True, words)


def overload_reason(evidence: Evidence, deployed_model: str) -> str:
    """Why this is no time to take capacity away, or nothing."""
    traffic = traffic_of(evidence, deployed_model, since=_an_hour_ago(evidence))
    if traffic is None:
        return ""
    if traffic.recent.failing or traffic.failing:
        minutes = traffic.failing or traffic.minutes
        return f"In the last {len(minutes)} min, {traffic.during(minutes)}."
    if traffic.recent.undecided and traffic.recent.may_have_errors:
        return f"In the last {len(traffic.minutes)} min, {traffic.recent}. {_ONLY_THE_CLASS}"
    return _saturation(traffic)


def floor_needed(
    evidence: Evidence, deployed_model: str, requests_per_replica: float | None = None
) -> int | None:
    """The replicas that the last hour's peak needs at the autoscaler's target, if that is known.

    What a replica was once measured to take settles whether one busy core is all that it can use.
    """
    traffic = traffic_of(evidence, deployed_model, since=_an_hour_ago(evidence))
    if traffic is None or lacking_to_cut(evidence, deployed_model, latency=False):
        return None
    if requests_per_replica and traffic.responses:
        by_requests = max(each.total for each in traffic.responses.values()) / requests_per_replica
        by_load = (
            load * traffic.count(at) / traffic.model.target for at, load in traffic.loads.items()
        )
        return math.ceil(round(max([by_requests, *by_load]), 2))
    demand = traffic.demand(sorted({*traffic.cores, *traffic.duty}))
    if traffic.latest(demand, 1):
        return math.ceil(round(max(demand.values()) / traffic.model.target, 6))
    was_asked = any(reading.metric in RESPONSES for reading in evidence.asked)
    return 0 if was_asked and not traffic.responses else None


def _uncounted(evidence: Evidence) -> str:
    """Why it is not known whether requests fail, or nothing."""
    has_stand_ins = any(each.metric == names.ERRORS for each in evidence.asked)
    return evidence.lacking(*(RESPONSES[1:] if has_stand_ins else RESPONSES))


def _an_hour_ago(evidence: Evidence) -> datetime | None:
    return evidence.now and evidence.now - RECENT - MINUTE


def _saturation(traffic: RecentTraffic) -> str:
    minutes = traffic.latest(traffic.loads, _A_RUN)
    if len(minutes) == _A_RUN:
        load = fmean(traffic.loads[minute] for minute in minutes)
        if load >= traffic.lines.saturated:
            return f"The replicas are {load:.0%} busy."
    return ""


def _slowdown(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> str:
    latency = traffic.latency()
    after = [latency[minute] for minute in traffic.latest(latency, JUDGED)]
    track = _past(traffic, evidence, since).joined(max, *LATENCIES, latency_type="total")
    before = [value for minute, value in track.items() if minute <= since]
    if len(after) < _A_RUN or len(before) < _A_RUN:
        return ""
    old, new = median(before), median(after)
    if new < max(old * traffic.lines.slower_factor, old + _NOTICEABLE_MS):
        return ""
    return f"The slowest requests take {duration(new)}, against {duration(old)} before the change."


def _more_4xx(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> str:
    """Whatever the load, more 4xx than there used to be may be requests that are turned away."""
    minutes, lines = traffic.latest(traffic.responses, JUDGED), traffic.lines
    if not traffic.during(minutes).share_4xx:
        return ""
    whole = traffic_of(evidence, traffic.model.id, since - RECENT) or traffic
    before = [
        responses
        for at, responses in _past(traffic, evidence, since).responses(lines.error_share).items()
        if at <= since and whole.loads.get(at, 0) < lines.saturated
    ]
    line = min(unusual_from(before, lines.error_share), lines.client_error_share)
    bad = [at for at in minutes if traffic.responses[at].share_4xx >= line]
    responses = traffic.during(bad)
    if len(bad) < 2 or responses.share_4xx * responses.total < FEW_ERRORS:
        return ""
    return (
        f"In {len(bad)} min since the change, {percent(responses.share_4xx)} of requests got a "
        f"4xx. {_ONLY_THE_CLASS}"
    )


def _past(traffic: RecentTraffic, evidence: Evidence, since: datetime) -> Samples:
    """A redeployed model has a new id, so its past is that of the model that is gone."""
    others = {model.id for model, _ in survey(evidence)} - {traffic.model.id}
    past = [series for series in of_endpoint(evidence) if series.labels.get(MODEL) not in others]
    return Samples(past, since - RECENT)
