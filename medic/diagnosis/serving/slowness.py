"""Detects a model that answers slowly, or that has no CPU to spare."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from statistics import fmean, median

from medic.diagnosis.serving.findings import duration, finding, replica_counts
from medic.diagnosis.serving.responses import FEW_REQUESTS
from medic.diagnosis.serving.samples import Track, values_at
from medic.diagnosis.serving.traffic import ONE_CORE, USUAL_TIMEOUT_MS, RecentTraffic
from medic.model.diagnosis import Cause, Confidence, Diagnosis
from medic.model.evidence import Evidence, Series
from medic.model.thresholds import ServingThresholds, Thresholds
from medic.workloads.machines import PRICE_REGION, Shape, catalogue
from medic.workloads.serving_shapes import SMALL_GPUS, cheapest_with

ONE_THREAD = (
    "The server seems to use a single core, so the autoscaler sees only a light load. Run one "
    "worker for each core."
)
_MOST = 0.9
"""A state counts as sustained if it holds for this share of a window's minutes."""


def slow(traffic: RecentTraffic) -> Diagnosis | None:
    latency, limits = traffic.latency(), traffic.limits
    minutes, usual = _latest_and_usual(traffic, latency)
    seconds = limits.slow_gpu_seconds if _may_be_gpu_work(traffic, minutes) else limits.slow_seconds
    limit = _too_slow_ms(traffic, seconds, usual)
    has_few_requests = traffic.responses and traffic.during(minutes).total < FEW_REQUESTS
    if has_few_requests or not _stays_above(limit, values_at(latency, minutes), limits):
        return None

    figures = list(time_figures(traffic, minutes))
    figures[0] = f"for {len(minutes)} min, {figures[0][0].lower()}{figures[0][1:]}"
    if usual and usual * limits.slower_factor <= latency[minutes[-1]]:
        figures.append(f"Earlier they took {duration(usual)}")
    loads = values_at(traffic.loads, minutes)
    if len(loads) < 2:
        advice = "The replicas' load is not known for those minutes, so overload is not ruled out."
        return finding(traffic.model, Cause.UNKNOWN, Confidence.LOW, figures, [advice])
    figures += [f"Replicas were {fmean(loads):.0%} busy", *replica_counts(traffic)]
    if fmean(loads) < limits.not_busy:
        hints = time_advice(traffic, minutes)
        if traffic.one_core_is_full(minutes, limits.cpu_pegged):
            hints.insert(0, ONE_THREAD)
        return finding(traffic.model, Cause.SERVING_TIMEOUT, Confidence.MEDIUM, figures, hints)
    if fmean(loads) >= limits.saturated and (traffic.is_at_maximum or traffic.is_lagging):
        return finding(traffic.model, Cause.SERVING_OVERLOAD, Confidence.MEDIUM, figures)
    return None


def may_be_slow(traffic: RecentTraffic) -> bool:
    """Whether `slow` could find something, judged by the latency alone."""
    latency, limits = traffic.latency(), traffic.limits
    minutes, usual = _latest_and_usual(traffic, latency)
    limit = _too_slow_ms(traffic, _lowest_seconds(limits), usual)
    return _stays_above(limit, values_at(latency, minutes), limits)


def is_ever_slow(highest: Iterable[Series], thresholds: Thresholds) -> bool:
    """Whether a model could be slow if its latency is at most that of these series."""
    values = (value for series in highest for _, value in series.points)
    return _stays_above(1000 * _lowest_seconds(thresholds.serving), values, thresholds.serving)


def _lowest_seconds(limits: ServingThresholds) -> float:
    return min(limits.slow_seconds, limits.slow_gpu_seconds)


def _stays_above(ms: float, latencies: Iterable[float], limits: ServingThresholds) -> bool:
    return sum(each >= ms for each in latencies) >= _MOST * limits.slow_minutes


def _latest_and_usual(
    traffic: RecentTraffic, latency: Track
) -> tuple[list[datetime], float | None]:
    """Returns the minutes to judge, and the usual latency before them."""
    count = traffic.limits.slow_minutes
    minutes = traffic.latest(latency, count)
    earlier = [value for minute, value in latency.items() if minutes and minute < minutes[0]]
    # Use the lower quartile, because the problem may cover much of the time that was read.
    return minutes, sorted(earlier)[len(earlier) // 4] if len(earlier) >= count else None


def _too_slow_ms(traffic: RecentTraffic, seconds: float, usual: float | None) -> float:
    """An LLM is always slow to generate, so it is compared only with its own usual latency."""
    limits = traffic.limits
    has_long_timeout = traffic.timeout_ms > USUAL_TIMEOUT_MS
    absolute = float("inf") if traffic.model.is_llm or has_long_timeout else 1000 * seconds
    if usual is None:
        return absolute
    return min(absolute, max(1000 * limits.slow_seconds, usual * limits.slower_factor))


def _may_be_gpu_work(traffic: RecentTraffic, minutes: Sequence[datetime]) -> bool:
    """The GPU explains no latency that is mostly overhead, or far more than its working time."""
    total, _, overhead = _times(traffic, minutes)
    if not traffic.has_accelerator or total is None or 2 * (overhead or 0) > total:
        return False
    worked = [
        60_000 * traffic.duty[at] * traffic.replicas_at(at) for at in minutes if at in traffic.duty
    ]
    return not worked or 2 * fmean(worked) >= total


def time_figures(traffic: RecentTraffic, minutes: Sequence[datetime]) -> Iterator[str]:
    total, model, overhead = _times(traffic, minutes)
    if total is not None:
        parts = {"in the model": model, "of overhead": overhead}
        known = ", ".join(f"{duration(ms)} {name}" for name, ms in parts.items() if ms is not None)
        yield f"The slowest requests took {duration(total)}" + (f" ({known})" if known else "")


def time_advice(traffic: RecentTraffic, minutes: Sequence[datetime]) -> list[str]:
    total, model, overhead = _times(traffic, minutes)
    if total is None or (model is None and overhead is None):
        return []
    inside = total - (overhead or 0) if model is None else model
    if inside >= (total - inside if overhead is None else overhead):
        return ["Most of the time is spent in the model's container, not in Vertex AI's overhead."]
    return [
        "Most of the time is overhead, outside the model. Send smaller payloads, call from the "
        "same region, or use a dedicated or private endpoint."
    ]


def _times(traffic: RecentTraffic, minutes: Sequence[datetime]) -> list[float | None]:
    values = (values_at(traffic.latency(part), minutes) for part in ("total", "model", "overhead"))
    return [median(each) if each else None for each in values]


def busy_cores(traffic: RecentTraffic) -> int | None:
    """Returns how many cores of a model with no accelerator stayed busy: all of them, or one."""
    shape, limits = traffic.shape, traffic.limits
    minutes = traffic.latest(traffic.cores, limits.cpu_bound_minutes)
    if shape is None or traffic.has_accelerator or len(minutes) < limits.cpu_bound_minutes:
        return None
    cores, vcpus = [traffic.cores[minute] for minute in minutes], shape.machine.vcpus
    enough = _MOST * len(cores)
    if sum(each >= limits.cpu_pegged * vcpus for each in cores) >= enough:
        return vcpus
    return 1 if sum(limits.cpu_pegged <= each <= ONE_CORE for each in cores) >= enough else None


def cpu_bound(traffic: RecentTraffic, evidence: Evidence) -> Diagnosis | None:
    shape, cores = traffic.shape, busy_cores(traffic)
    minutes = traffic.latest(traffic.cores, traffic.limits.cpu_bound_minutes)
    if shape is None or cores is None or traffic.during(minutes).failing:
        return None
    if cores == (vcpus := shape.machine.vcpus):
        busy, confidence = f"all {vcpus} cores", Confidence.HIGH
        advice = []
    else:
        # Several threads may add up to one core by chance.
        busy, confidence = f"one core of {vcpus}", Confidence.MEDIUM
        advice = [ONE_THREAD, "More vCPUs will not help until the server uses them."]
    figures = [
        f"{busy} stayed busy for {len(minutes)} min, on {shape.machine.name} with no accelerator",
        *time_figures(traffic, minutes),
        *replica_counts(traffic),
    ]
    found = finding(traffic.model, Cause.CPU_BOUND, confidence, figures, advice)
    return found.but(advice=(*found.advice, *_gpu_prices(shape, evidence)))


def _gpu_prices(shape: Shape, evidence: Evidence) -> list[str]:
    known = catalogue(evidence.catalogue)
    options = filter(None, (cheapest_with(known, gpu, shape) for gpu in SMALL_GPUS))
    prices = [
        f"${each.usd_per_hour('prediction'):.2f} on {each.machine.name} with {each.gpus}"
        for each in options
    ]
    now = shape.usd_per_hour("prediction")
    if not prices or now is None:
        return []
    return [
        f"If that is not enough, try a GPU. A replica costs ${now:.2f} an hour now, and an "
        f"estimated {' or '.join(prices)} ({PRICE_REGION} list prices of {known.prices_as_of})."
    ]
