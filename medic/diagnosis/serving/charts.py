"""The chart panels for an endpoint: what its callers see, and the metric that explains it."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from medic.diagnosis.panels import share
from medic.diagnosis.serving import metrics as names
from medic.diagnosis.serving.chart_lines import ModelLines
from medic.diagnosis.serving.traffic import ONE_CORE
from medic.model.base import Json
from medic.model.changes import Change
from medic.model.changes.endpoints import Redeploy
from medic.model.chart import ChartLine, Level, Panel
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.evidence import Evidence
from medic.workloads.endpoints import deployments

_ERROR_AXIS_MAX = 0.05


class _Panels:
    def __init__(self, model: ModelLines, evidence: Evidence) -> None:
        self._model, self._limits = model, evidence.thresholds.serving
        self._are_requests_known = bool(evidence.asked) and not evidence.lacking(*names.RESPONSES)
        undecided = model.response_share(lambda each: each.undecided)
        self._has_4xx_class = any(point.value for point in undecided.points)
        self._cores = model.line(max, names.CPU)
        self._duty = model.line(max, names.GPU)

    def overload(self) -> list[Panel]:
        failed, limit = self._failed(), Level("busy", self._limits.saturated)
        # An overloaded model may fail no requests, and only make its callers wait.
        is_only_slow = not any(failed.values) and self._latency().values
        return [self._latency() if is_only_slow else failed, self._full_load(limit)]

    def cold_start(self) -> list[Panel]:
        return [self._failed(), self._replicas()]

    def timeout(self) -> list[Panel]:
        latency, load = self._latency(), self._load(Level("not busy", self._limits.not_busy))
        return [latency if latency.values else self._failed(), load]

    def bad_request(self) -> list[Panel]:
        refused = self._model.response_share(lambda each: each.most_refused)
        limit = Level("limit", self._limits.client_error_share)
        label = "Requests with a 4xx" if self._has_4xx_class else "Requests with a client error"
        return [share(label, refused, threshold=limit, reach=_ERROR_AXIS_MAX)]

    def host_oom(self) -> list[Panel]:
        used = self._model.used(names.RAM, lambda shape: shape.machine.ram_gb * names.GB)
        return [self._memory("RAM", names.RAM, used), self._failed()]

    def gpu_oom(self) -> list[Panel]:
        used = self._model.used(names.VRAM, lambda s: s.vram_gb * s.gpu_count * names.GB)
        return [self._memory("GPU memory", names.VRAM, used), self._failed()]

    def cpu_bound(self) -> list[Panel]:
        return [self._full_load(Level("busy", self._limits.cpu_pegged)), self._latency()]

    def idle(self) -> list[Panel]:
        requests = self._model.line(sum, *names.RESPONSES)
        label = f"Requests in each {requests.period / timedelta(hours=1):g} hours"
        blank = "No requests" if self._are_requests_known else ""
        cpu = self._in_cores(Level("idle", self._limits.idle_cores))
        calls = Panel(label, "", [requests], reach=10, blank=blank)
        return [calls, cpu if cpu.values else self._replicas()]

    def oversized(self) -> list[Panel]:
        barely, target = self._limits.gpu_barely_used, self._model.target
        kind = "Peak" if self._cores.period >= names.COARSE else "Replica"
        if self._duty.points and self._duty.peak < barely:
            load = share(f"{kind} GPU use", self._duty, threshold=Level("low", barely))
        else:
            load = self._load(Level("target", target) if target else None, f"{kind} load")
        return [load, self._replicas()]

    def _failed(self) -> Panel:
        failed = self._model.response_share(lambda each: each.errors + each.undecided)
        if not failed.points and (errors := self._model.line(sum, names.ERRORS)).points:
            # Without response_count the total is not known, so there is no share.
            label = f"Failed requests in each {errors.period / timedelta(minutes=1):g} min"
            return Panel(label, "", [errors], reach=10)
        limit = Level("limit", self._limits.error_share)
        label = "Requests with a 4xx or 5xx" if self._has_4xx_class else "Failed requests"
        return share(label, failed, threshold=limit, reach=_ERROR_AXIS_MAX)

    def _latency(self) -> Panel:
        total, model = (
            self._model.line(max, *names.LATENCIES, latency_type=part).scaled(1 / 1000)
            for part in ("total", "model")
        )
        lines = [total.named("total"), model.named("in the model")] if model.points else [total]
        # Below the GPU limit, a model on a GPU can only be slow compared with its usual latency.
        # That comparison starts at the lower limit, so the chart shows the lower one.
        is_past_gpu_limit = self._duty.points and total.peak >= self._limits.slow_gpu_seconds
        slow = self._limits.slow_gpu_seconds if is_past_gpu_limit else self._limits.slow_seconds
        return Panel("p99 latency", "s", lines, Level("slow", slow))

    def _full_load(self, limit: Level) -> Panel:
        """Plots cores for a server with one thread, which can use only a little of its machine."""
        load = self._load(limit)
        is_full = load.unit == "%" and max(load.values) >= limit.value * 100
        if not is_full and limit.value <= self._cores.peak <= ONE_CORE:
            return self._in_cores(limit)
        return load

    def _load(self, limit: Level | None, label: str = "Replica load") -> Panel:
        cpu = self._model.used(names.CPU, lambda shape: shape.machine.vcpus)
        lines = [each for each in (self._duty.named("GPU"), cpu.named("CPU")) if each.points]
        return share(label, *lines, threshold=limit) if lines else self._in_cores(None)

    def _in_cores(self, limit: Level | None) -> Panel:
        return Panel("CPU use per replica", "cores", [self._cores], limit)

    def _memory(self, kind: str, metric: str, used: ChartLine) -> Panel:
        label = f"{kind} use of the fullest replica"
        if used.points:
            return share(label, used, threshold=Level("full", self._limits.memory_full))
        return Panel(label, "GB", [self._model.line(max, metric).scaled(1 / names.GB)])

    def _replicas(self) -> Panel:
        running = self._model.line(sum, names.REPLICAS).named("running")
        wanted = self._model.line(sum, names.TARGET_REPLICAS).named("wanted")
        is_hidden = set(wanted.points) <= set(running.points)
        return Panel("Replicas", "", [running] if is_hidden else [running, wanted], reach=2)


_LOAD = (names.CPU, names.GPU)
_COUNTS = (names.REPLICAS, names.TARGET_REPLICAS)
_CHOICES: dict[Cause, tuple[Callable[[_Panels], list[Panel]], tuple[str, ...]]] = {
    Cause.SERVING_OVERLOAD: (_Panels.overload, (*names.RESPONSES, *names.LATENCIES, *_LOAD)),
    Cause.COLD_START: (_Panels.cold_start, (*names.RESPONSES, *_COUNTS)),
    Cause.SERVING_TIMEOUT: (_Panels.timeout, (*names.RESPONSES, *names.LATENCIES, *_LOAD)),
    Cause.BAD_REQUEST: (_Panels.bad_request, names.RESPONSES),
    Cause.HOST_OOM: (_Panels.host_oom, (*names.RESPONSES, names.RAM)),
    Cause.GPU_OOM: (_Panels.gpu_oom, (*names.RESPONSES, names.VRAM)),
    Cause.CPU_BOUND: (_Panels.cpu_bound, (*names.LATENCIES, *_LOAD)),
    Cause.IDLE: (_Panels.idle, (*names.RESPONSES, names.CPU, *_COUNTS)),
    Cause.OVERSIZED: (_Panels.oversized, (*_LOAD, *_COUNTS)),
}
"""For each cause, what draws its panels, and the metrics that they use."""
CAUSES = frozenset(_CHOICES)


def panels(
    diagnosis: Diagnosis, runs: Sequence[Evidence], changes: Sequence[Change]
) -> list[Panel]:
    evidence = runs[-1]
    model = ModelLines(diagnosis.deployed_model, evidence, changes)
    draw, _ = _CHOICES[diagnosis.cause]
    return draw(_Panels(model, evidence))


def plotted(diagnosis: Diagnosis, endpoint: Json, changes: Sequence[Change]) -> set[str]:
    _, metrics = _CHOICES[diagnosis.cause]
    absent, id = names.not_reported(endpoint), diagnosis.deployed_model
    if id not in deployments(endpoint) or any(isinstance(each, Redeploy) for each in changes):
        absent -= {names.GPU, names.VRAM}  # A model that has gone may have had an accelerator.
    return set(metrics) - absent
