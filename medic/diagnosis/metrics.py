"""Selects the metric queries and the metric rules for each workload."""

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

_QUERIES = {
    Workload.ENDPOINT: serving.queries_for,
    Workload.TRAINING: training.queries_for,
    Workload.NOTEBOOK: notebooks.queries_for,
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
"""The metrics that each cause needs, for jobs and notebooks."""


def queries_for(
    workload: Workload, thresholds: Thresholds, *, long: bool
) -> tuple[MetricQuery, ...]:
    """Returns the queries for the recent check, which finds problems, or for the long one.

    The long check finds waste. One `Evidence` holds the results of only one of the two.
    """
    return _QUERIES[workload](thresholds, long=long)


def diagnose_metrics(evidence: Evidence) -> Diagnosis | None:
    """Returns what the metrics show, or None if there is nothing to report."""
    return _RULES[evidence.workload](evidence)


def with_query_results(
    evidence: Evidence, queries: Sequence[MetricQuery], refused: Mapping[str, str]
) -> Evidence:
    """Returns the evidence with a record of which metrics were read and which were not.

    A metric that this resource cannot have does not count as unread.
    """
    unused = _not_reported(evidence) if refused else set()
    unread = {metric: why for metric, why in refused.items() if metric not in unused}
    has_any = any(each.metric not in refused for each in queries)
    asked = [each for each in queries if has_any and each.metric not in unread]
    return replace(evidence, asked=asked, unread=unread)


def lacking_for(evidence: Evidence, cause: Cause | None, deployed_model: str | None) -> str:
    """Returns why the metrics can neither show nor rule out this cause, or an empty string."""
    if cause is None or cause is Cause.UNKNOWN:
        return evidence.lacking(*evidence.unread)
    if evidence.workload is not Workload.ENDPOINT:
        return evidence.lacking(*_NEEDED.get(cause, evidence.unread))
    models = deployments(evidence.resource or {}).values()
    selected = (each for each in models if deployed_model in (None, each.id))
    return evidence.lacking(
        *(m for each in selected for m in serving_metrics.needed_for(cause, each))
    )


def _not_reported(evidence: Evidence) -> set[str]:
    if evidence.workload is Workload.ENDPOINT:
        return serving_metrics.not_reported(evidence.resource or {})
    if evidence.workload is Workload.NOTEBOOK:
        return set() if notebook_metrics.NotebookUsage(evidence).has_gpu else {notebook_metrics.GPU}
    if training_metrics.JobUsage(evidence).has_accelerator:
        return set()
    return {training_metrics.ACCELERATOR, training_metrics.ACCELERATOR_MEMORY}
