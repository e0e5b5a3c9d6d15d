"""The chart panels for a Workbench instance."""

from collections.abc import Sequence

from medic.diagnosis.gauges import Gauge
from medic.diagnosis.notebooks.usage import CPU, DISK, GPU, MEMORY, NotebookUsage
from medic.diagnosis.panels import line_of, share
from medic.model.chart import ChartLine, Level, Panel
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.evidence import Evidence

_PLOTTED = {
    Cause.NOTEBOOK_UNDERSIZED: (MEMORY, CPU),
    Cause.HOST_OOM: (MEMORY,),
    Cause.DISK_FULL: (DISK,),
    Cause.IDLE: (CPU, GPU),
}
CAUSES = frozenset(_PLOTTED)
_IDLE_AXIS_MAX = 0.2


def panels(diagnosis: Diagnosis, runs: Sequence[Evidence], _: object) -> list[Panel]:
    cause, usage = diagnosis.cause, NotebookUsage(runs[-1])
    limits, cpu = usage.limits, line_of(usage.cpu)
    if cause is Cause.IDLE:
        cpu_idle, gpu_idle = Level("idle", usage.idle_below), Level("idle", limits.idle_gpu_below)
        return [
            share("CPU use", cpu, threshold=cpu_idle, reach=_IDLE_AXIS_MAX),
            share("GPU use", _highest(usage.gpus), threshold=gpu_idle, reach=_IDLE_AXIS_MAX),
        ]
    if cause is Cause.DISK_FULL:
        full = Level("full", limits.disk_above)
        return [share("Use of the fullest disk", _highest(usage.disks), threshold=full)]
    memory = share("RAM use", line_of(usage.memory), threshold=Level("full", limits.memory_above))
    if cause is Cause.HOST_OOM:
        return [memory]
    return [memory, share("CPU use", cpu, threshold=Level("busy", limits.cpu_above))]


def plotted(diagnosis: Diagnosis, *_: object) -> tuple[str, ...]:
    return _PLOTTED[diagnosis.cause]


def _highest(several: Sequence[Gauge]) -> ChartLine:
    return line_of(max(several, key=lambda each: max(each.by_minute.values()), default=None))
