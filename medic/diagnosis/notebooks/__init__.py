"""Finds out whether a Workbench instance is short of RAM, CPU or disk, or is idle."""

from medic.diagnosis.notebooks import charts, saved_files
from medic.diagnosis.notebooks.rules import diagnose_notebook, diagnose_with_log, health, summarize
from medic.diagnosis.notebooks.usage import CPU, DISK, GPU, MEMORY, NotebookUsage, queries_for
from medic.diagnosis.rules import Rules
from medic.model.diagnosis import Cause
from medic.model.survey import Charge
from medic.workloads.notebooks import usd_per_hour

__all__ = ["RULES", "diagnose_notebook", "health", "queries_for"]

_NEEDED = {
    Cause.IDLE: (CPU, GPU),
    Cause.NOTEBOOK_UNDERSIZED: (CPU, MEMORY),
    Cause.DISK_FULL: (DISK,),
}

RULES = Rules(
    diagnose=diagnose_with_log,
    diagnose_metrics=diagnose_notebook,
    queries=queries_for,
    not_reported=lambda evidence: () if NotebookUsage(evidence).has_gpu else (GPU,),
    needed=lambda evidence, cause, model: _NEEDED.get(cause),
    same_fix={Cause.HOST_OOM: Cause.NOTEBOOK_UNDERSIZED},
    summarize=summarize,
    charted=charts.CAUSES,
    panels=charts.panels,
    plotted=charts.plotted,
    charges=lambda instance, prices: (
        [Charge(usd_per_hour(instance, prices))] if instance.get("state") == "ACTIVE" else []
    ),
    own_fields=("gceSetup",),
    saved_types=saved_files.TYPES,
    saved_ids=saved_files.vm_ids,
)
