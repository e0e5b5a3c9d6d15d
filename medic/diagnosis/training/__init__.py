"""Finds from a running job's metrics if it hangs, waits for data or has the wrong hardware."""

from medic.diagnosis.rules import Rules
from medic.diagnosis.signs import Sign
from medic.diagnosis.training import charts
from medic.diagnosis.training.rules import (
    diagnose_job,
    diagnose_training,
    health,
    may_be_running,
    summarize,
)
from medic.diagnosis.training.usage import (
    ACCELERATOR,
    ACCELERATOR_MEMORY,
    CPU,
    NETWORK,
    JobUsage,
    queries_for,
)
from medic.model.diagnosis import Cause
from medic.model.evidence import Evidence

__all__ = ["RULES", "diagnose_training", "health", "queries_for"]

_NEEDED = {
    Cause.HUNG: (ACCELERATOR, CPU, *NETWORK),
    Cause.GPU_UNUSED: (ACCELERATOR, CPU),
    Cause.INPUT_STARVATION: (ACCELERATOR,),
    Cause.CPU_BOUND: (CPU,),
}


def _not_reported(evidence: Evidence) -> tuple[str, ...]:
    """Without worker pools, only the metrics themselves show whether there is an accelerator."""
    usage = JobUsage(evidence)
    return (ACCELERATOR, ACCELERATOR_MEMORY) if usage.pools and not usage.has_accelerator else ()


RULES = Rules(
    diagnose=diagnose_job,
    diagnose_metrics=diagnose_training,
    queries=queries_for,
    # The other metrics only rule a finding out, or add to its words.
    signs=(Sign((ACCELERATOR, CPU), diagnose_training),),
    not_reported=_not_reported,
    needed=lambda evidence, cause, model: _NEEDED.get(cause),
    summarize=lambda evidence: summarize(evidence) if may_be_running(evidence) else ([], []),
    charted=charts.CAUSES,
    panels=charts.panels,
    plotted=charts.plotted,
)
