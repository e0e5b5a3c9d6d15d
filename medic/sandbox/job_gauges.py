"""The training metrics of one replica of a running job."""

import math
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TypeAlias

from medic.sandbox.descriptors import TRAINING
from medic.sandbox.run_result import RunResult
from medic.sandbox.site import Site
from medic.sandbox.thresholds import Probe
from medic.sandbox.world import MINUTE, Proto

ACCELERATOR = TRAINING + "accelerator/utilization"
# Gives a metric's value from the time since the run's start.
_Gauge: TypeAlias = Callable[[timedelta], float]


def measure(
    site: Site, job: Proto, job_id: str, result: RunResult, pool: int, labels: Mapping[str, str]
) -> Probe | None:
    """Adds the series of a replica that starts now, and returns its accelerator probe, if any."""
    start, pace, memory = site.world.now, result.pace, result.memory(pool)
    region = job.name.split("/")[3]
    resource = {"project_id": site.world.project, "job_id": job_id, "region": region}

    def until() -> datetime:
        end = job.end_time.ToDatetime(UTC) if job.HasField("end_time") else site.world.now
        return min(end, start + result.lasts)

    def watch(metric: str, gauge: _Gauge, steady: timedelta = MINUTE) -> None:
        site.metrics.watch(
            TRAINING + metric, resource, labels, lambda at: gauge(at - start), start, until, steady
        )

    def used(field: str, after: timedelta) -> float:
        wobble = 1 + 0.015 * math.sin(after / MINUTE * 1.7)
        return float(getattr(pace.usage(pool, after), field) * wobble)

    # Fewer distinct values make a fleet of ordinary jobs cheap to read.
    steady = 5 * MINUTE if pace.is_even else MINUTE
    watch("memory/utilization", lambda after: memory.utilization(min(after, result.works)))
    watch("cpu/utilization", partial(used, "cpu"), steady)
    watch("network/received_bytes_count", partial(used, "received_bytes"), steady)
    if not result.hardware[pool].accelerators:
        return None
    held = result.gpu_memory(pool)
    watch("accelerator/utilization", partial(used, "accelerator"), steady)
    watch("accelerator/memory/utilization", lambda after: held * (after >= pace.warm_up), steady)
    return Probe(
        resource,
        labels,
        lambda at: used("accelerator", at - start) if start <= at < until() else None,
    )
