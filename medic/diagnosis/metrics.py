"""The metric rules of each workload, behind one face."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from medic.diagnosis import notebooks, serving, training
from medic.diagnosis.notebooks import usage as notebook_metrics
from medic.diagnosis.serving import metrics as serving_metrics
from medic.diagnosis.training import usage as training_metrics
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.evidence import Evidence, MetricQuery, Workload
from medic.model.thresholds import Thresholds
from medic.workloads.endpoints import deployments

_READINGS = {
    Workload.ENDPOINT: serving.readings,
    Workload.TRAINING: training.readings,
    Workload.NOTEBOOK: notebooks.readings,
}
_RULES = {
    Workload.ENDPOINT: serving.diagnose_serving,
    Workload.TRAINING: training.diagnose_training,
    Workload.NOTEBOOK: notebooks.diagnose_notebook,
}
_NEEDED = {
    Cause.HUNG: (training_metrics.ACCELERATOR, training_metrics.CPU, *training_metrics.NETWORK),
    Cause.GPU_UNUSED: (training_metrics.ACCELERATOR, training_metrics.CPU),
    Cause.INPUT_STARVATION: (training_metrics.ACCELERATOR,),
    Cause.CPU_BOUND: (training_metrics.CPU,),
    Cause.IDLE: (notebook_metrics.CPU, notebook_metrics.GPU),
    Cause.NOTEBOOK_UNDERSIZED: (notebook_metrics.CPU, notebook_metrics.MEMORY),
    Cause.DISK_FULL: (notebook_metrics.DISK,),
}
"""Of jobs and notebooks."""


def readings(workload: Workload, thresholds: Thresholds, *, long: bool) -> tuple[MetricQuery, ...]:
    """The recent look finds trouble, and the long look waste. Evidence holds one or the other."""
    return _READINGS[workload](thresholds, long=long)


def diagnose_metrics(evidence: Evidence) -> Diagnosis | None:
    """None where there is nothing to report."""
    return _RULES[evidence.workload](evidence)


def answered(
    evidence: Evidence, look: Sequence[MetricQuery], refused: Mapping[str, str]
) -> Evidence:
    """With what was read and what was not. A metric that it cannot have is not missed."""
    unused = _not_reported(evidence) if refused else set()
    unread = {metric: why for metric, why in refused.items() if metric not in unused}
    has_any = any(each.metric not in refused for each in look)
    asked = [each for each in look if has_any and each.metric not in unread]
    return replace(evidence, asked=asked, unread=unread)


def lacking_for(evidence: Evidence, cause: Cause | None, deployed_model: str | None) -> str:
    """Why the metrics can neither show this cause nor rule it out, or nothing."""
    if cause is None or cause is Cause.UNKNOWN:
        return evidence.lacking(*evidence.unread)
    if evidence.workload is not Workload.ENDPOINT:
        return evidence.lacking(*_NEEDED.get(cause, evidence.unread))
    models = deployments(evidence.resource or {}).values()
    those = (each for each in models if deployed_model in (None, each.id))
    return evidence.lacking(*(m for each in those for m in serving_metrics.needed_for(cause, each)))


def _not_reported(evidence: Evidence) -> set[str]:
    if evidence.workload is Workload.ENDPOINT:
        return serving_metrics.not_reported(evidence.resource or {})
    if evidence.workload is Workload.NOTEBOOK:
        return set() if notebook_metrics.NotebookUsage(evidence).has_gpu else {notebook_metrics.GPU}
    if training_metrics.JobUsage(evidence).has_accelerator:
        return set()
    return {training_metrics.ACCELERATOR, training_metrics.ACCELERATOR_MEMORY}
