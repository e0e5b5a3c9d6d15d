"""The chart panels for a running job: its accelerator use, and below that its CPU use."""

from collections.abc import Sequence
from dataclasses import replace

from medic.diagnosis.gauges import WHOLE_CORE, averaged, gauges
from medic.diagnosis.panels import line_of, share
from medic.diagnosis.training.usage import ACCELERATOR, CPU, JobUsage
from medic.model.chart import Level, Panel
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.evidence import Evidence

CAUSES = frozenset(cause for cause in Cause if cause.is_slowness)


def panels(diagnosis: Diagnosis, runs: Sequence[Evidence], _: object) -> list[Panel]:
    names = [""] if len(runs) == 1 else ["before", "rerun"]
    usages = dict(zip(names, map(_with_warm_up, runs), strict=True))
    first = usages[names[0]]
    limits, still = first.limits, Level("idle", first.limits.accelerator_still_below)
    idle_limits = (load.still_below(limits) for load in first.pool_loads())
    accelerator_level, cpu_level = {
        Cause.INPUT_STARVATION: (Level("low", limits.starved_below), _cpu_limit(first)),
        Cause.GPU_UNUSED: (still, None),
        Cause.HUNG: (still, Level("idle", next(idle_limits, limits.cpu_still_below))),
        Cause.CPU_BOUND: (None, _cpu_limit(first)),
    }[diagnosis.cause]
    accelerators = [line_of(usage.accelerator, name) for name, usage in usages.items()]
    cpus = [line_of(averaged(gauges(u.evidence, CPU)), name) for name, u in usages.items()]
    above = share(f"{first.chip} use", *accelerators, threshold=accelerator_level)
    below = share("CPU use", *cpus, threshold=cpu_level)
    return [above, below] if first.has_accelerator else [below]


def plotted(*_: object) -> tuple[str, ...]:
    return ACCELERATOR, CPU


def _with_warm_up(evidence: Evidence) -> JobUsage:
    """The rules leave the warm-up out, but in a chart that would look like missing data."""
    training = evidence.thresholds.training.model_copy(update={"warm_up_minutes": 0})
    thresholds = evidence.thresholds.model_copy(update={"training": training})
    return JobUsage(replace(evidence, thresholds=thresholds))


def _cpu_limit(usage: JobUsage) -> Level:
    for load in usage.pool_loads()[:1]:
        if load.is_one_core and load.shape:
            return Level("one core", WHOLE_CORE / load.shape.machine.vcpus)
    return Level("busy", usage.limits.cpu_pegged_above)
