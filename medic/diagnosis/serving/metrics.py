"""The metrics that the endpoint rules read, and which deployed model each series belongs to."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from medic.diagnosis.series import MINUTE
from medic.model.base import Json, dig
from medic.model.diagnosis import Cause
from medic.model.evidence import Evidence, MetricQuery, Series
from medic.model.thresholds import Thresholds
from medic.workloads.endpoints import Deployment, deployments

_ONLINE = "aiplatform.googleapis.com/prediction/online/"
RESPONSES = (_ONLINE + "response_count", _ONLINE + "private/response_count")
PREDICTIONS = _ONLINE + "prediction_count"
ERRORS = _ONLINE + "error_count"
LATENCIES = (_ONLINE + "prediction_latencies", _ONLINE + "private/prediction_latencies")
REPLICAS = _ONLINE + "replicas"
TARGET_REPLICAS = _ONLINE + "target_replicas"
CPU = _ONLINE + "cpu/utilization"
"""The unit is cores: Google says that it may exceed 100% on a machine with several cores."""
GPU = _ONLINE + "accelerator/duty_cycle"
RAM = _ONLINE + "memory/bytes_used"
VRAM = _ONLINE + "accelerator/memory/bytes_used"
RECEIVED = _ONLINE + "network/received_bytes_count"

GB = 2**30
MODEL = "deployed_model_id"
RECENT = timedelta(hours=1)
STALE = timedelta(minutes=10)
"""Points can arrive six minutes late. Points older than this no longer describe the present."""
COARSE = timedelta(hours=6)
WEEK = timedelta(days=7)
_SERVICE_CONNECT = "privateServiceConnectConfig.enablePrivateServiceConnect"


def queries_for(thresholds: Thresholds, *, long: bool) -> tuple[MetricQuery, ...]:
    """Returns queries for the last hour by the minute, or if `long`, a week's sums and peaks."""
    limits = thresholds.serving
    if long:
        window = max(WEEK, timedelta(days=max(limits.idle_days, limits.oversized_days)))
    else:
        longest = max(limits.cpu_bound_minutes, 2 * limits.failing_minutes, 2 * limits.slow_minutes)
        window = max(RECENT, MINUTE * max(longest, limits.start_minutes) + STALE)

    def each_model(metric: str, aligner: str, reducer: str, *keep: str) -> MetricQuery:
        period = COARSE if long else MINUTE
        return MetricQuery(
            metric, window, period, f"ALIGN_{aligner}", f"REDUCE_{reducer}", (MODEL, *keep)
        )

    load = "MAX" if long else "MEAN"
    both = (
        *(each_model(metric, "SUM", "SUM", "response_code") for metric in RESPONSES),
        each_model(REPLICAS, "MAX", "SUM"),
        *(each_model(metric, load, load) for metric in (CPU, GPU)),
        *(each_model(metric, "MAX", "MAX") for metric in (RAM, VRAM)),
    )
    if long:
        return (*both, each_model(RECEIVED, "MAX", "MAX"))
    return (
        *both,
        each_model(TARGET_REPLICAS, "MAX", "SUM"),
        each_model(LATENCIES[0], "DELTA", "PERCENTILE_99", "latency_type"),
        # The private latency metric has no `latency_type` label.
        each_model(LATENCIES[1], "DELTA", "PERCENTILE_99"),
    )


def fallback_queries(refused: MetricQuery) -> tuple[MetricQuery, ...]:
    """Without `response_count`, two other metrics show whether requests fail, but not the codes."""
    if refused.metric != RESPONSES[0] or refused.period != MINUTE:
        return ()
    return tuple(refused._replace(metric=each, keep=(MODEL,)) for each in (PREDICTIONS, ERRORS))


def may_not_count(endpoint: Json) -> bool:
    """No source says that a dedicated or Private Service Connect endpoint counts every request."""
    ways = ("dedicatedEndpointEnabled", "enablePrivateServiceConnect", _SERVICE_CONNECT)
    return any(dig(endpoint, each) for each in ways)


def load_metrics(model: Deployment) -> tuple[str, ...]:
    """Only dedicated resources say whether they have an accelerator, so the others need both."""
    is_on_cpu = model.resources == "dedicated" and not model.has_accelerator
    return (CPU,) if is_on_cpu else (CPU, GPU)


def not_reported(endpoint: Json) -> set[str]:
    """Returns the metrics that do not apply to this endpoint, and so need not be read."""
    unused = set()
    # The endpoint uses VPC peering, for which Google documents the private metrics.
    if endpoint.get("network"):
        unused |= {RESPONSES[0], LATENCIES[0], PREDICTIONS, ERRORS, RECEIVED}
    elif not may_not_count(endpoint):
        unused |= {RESPONSES[1], LATENCIES[1], RECEIVED}
    if not any(GPU in load_metrics(model) for model in deployments(endpoint).values()):
        unused |= {GPU, VRAM}
    return unused


def needed_for(cause: Cause, model: Deployment) -> tuple[str, ...]:
    memory = (RAM, VRAM) if GPU in load_metrics(model) else (RAM,)
    more = {
        Cause.IDLE: (RECEIVED,),
        Cause.OVERSIZED: (REPLICAS, *memory[1:]),
        Cause.COLD_START: (REPLICAS,),
        Cause.SERVING_TIMEOUT: LATENCIES,
        Cause.HOST_OOM: memory,
        Cause.GPU_OOM: memory,
    }
    return (*RESPONSES, *load_metrics(model), *more.get(cause, ()))


def by_model(evidence: Evidence) -> Iterator[tuple[Deployment, list[Series]]]:
    """Yields each deployed model, with its own series and the series that name no model."""
    if evidence.resource is not None:
        metrics = of_endpoint(evidence)
        for model in deployments(evidence.resource).values():
            yield model, _of(metrics, MODEL, model.id)
        return
    # Saved metrics may come without the endpoints that they describe.
    for endpoint in _named(evidence.metrics, "endpoint_id"):
        metrics = _of(evidence.metrics, "endpoint_id", endpoint)
        described = {"deployedModels": [{"id": id} for id in _named(metrics, MODEL)]}
        for model in deployments(described).values():
            yield model, _of(metrics, MODEL, model.id)


def of_endpoint(evidence: Evidence) -> Sequence[Series]:
    """Returns the series of this endpoint, since a saved reply may cover a whole project.

    If all the series are about another endpoint, they are kept, and the diagnosis gets a caveat.
    """
    parts = str((evidence.resource or {}).get("name", "")).split("/")
    name = dict(zip(parts[::2], parts[1::2], strict=False))
    metrics = evidence.metrics
    for label, collection in (("endpoint_id", "endpoints"), ("location", "locations")):
        if name.get(collection) in _named(metrics, label):
            metrics = _of(metrics, label, name[collection])
    return metrics


def _named(metrics: Sequence[Series], label: str) -> list[str]:
    return sorted({series.labels[label] for series in metrics if label in series.labels}) or [""]


def _of(metrics: Sequence[Series], label: str, value: str) -> list[Series]:
    return [series for series in metrics if series.labels.get(label, value) == value]
