"""Examines a failed job: the part that failed, its log, its memory use and its checkpoints."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, NamedTuple

from medic.cloud.monitoring import peaks
from medic.diagnosis.metrics import with_query_results
from medic.diagnosis.rules import diagnose, rules_for
from medic.diagnosis.runs import MEMORY
from medic.diagnosis.series import series_of
from medic.diagnosis.starts import with_true_start
from medic.diagnosis.training.last_minutes import before_limit
from medic.engine.context import SKEW, CloudContext
from medic.engine.decide.planning import shown_job
from medic.engine.gather.baseline import Comparer, with_comparison
from medic.engine.gather.failed_part import log_source
from medic.engine.gather.images import with_images
from medic.engine.gather.job_log import MARGIN, TAIL_ENTRIES, Origin, read_log
from medic.engine.gather.metrics import read_each
from medic.engine.gather.successes import recent_successes
from medic.engine.gather.surroundings import list_folders, with_buckets, with_parent
from medic.errors import NotFoundError, PermanentError
from medic.model.base import Json
from medic.model.deployed_models import pinned_model
from medic.model.diagnosis import Cause, Confidence, Diagnosis
from medic.model.evidence import Evidence, LogLine
from medic.model.kinds import Kind, Workload
from medic.model.masking.specs import secret_values
from medic.model.playbook import Playbook
from medic.model.run import Run
from medic.model.signal import Resource
from medic.workloads.child_jobs import failed_parts
from medic.workloads.images import as_started

METRICS_DELAY = timedelta(minutes=6)

_NO_JOB_LOG = (
    "Cloud Logging returned no lines for this job. They may have expired. If the project keeps its "
    "logs in a bucket of its own, the bot may not be allowed to read it: run `medic doctor`."
)
_NO_BATCH_LOG = (
    "No log was found for this batch prediction, so only its error was read. Look for the model "
    "server's log on the job's page in the console."
)
_LOGGING_OFF = (
    "The job has `disableContainerLogging` set, so only its error was read. Run it without that "
    "setting to get the model server's log."
)


class Examination(NamedTuple):
    diagnosis: Diagnosis
    evidence: Evidence
    is_log_whole: bool
    """Whether the end of the log was read in full. It may still have been empty."""
    wait_until: datetime | None = None
    """If set, the metrics that could confirm the diagnosis will have arrived only by then."""


def examine(
    ctx: CloudContext,
    resource: Resource,
    job: Json | None,
    *,
    around: datetime,
    before_page: Callable[[int], None] = lambda _: None,
    gaps: Sequence[str] = (),
    doubts: Sequence[str] = (),
    playbooks: Sequence[Playbook[Any]] | None = None,
    may_wait: bool = False,
    comparer: Comparer | None = None,
    reported: LogLine | None = None,
) -> Examination:
    """Diagnoses a failed job, and reads the evidence that its fixes need.

    `around` is when the problem was reported. It is used if the job's own times are not known.
    If `playbooks` is given and none of them fixes the cause, no checkpoint or image is read.
    Without `comparer`, the job is not compared with its last success.
    `reported` is a line from the log sink, which may deliver it before it can be queried.
    """
    gaps = list(gaps)
    worker, child = log_source(ctx, resource, job or {}, gaps)
    _learn_secrets_of_model(ctx, resource, job or {}, gaps)
    run = Run.of(child or job or {})
    start = (run.created_at or around - timedelta(days=1)) - MARGIN
    end = (ctx.clock() if run.is_under_way else run.ended_at or around) + MARGIN
    trial = next((part.trial for part in failed_parts(job or {})), None)

    log: list[LogLine] = []
    log_gap = ""
    origins = [Origin(worker, start, end, trial)] if worker else []
    if trial and child:  # No document says under which of the two jobs a trial is logged.
        origins.append(Origin(resource.sibling(child["name"]), start, end))
    origin = None
    for origin in origins:
        log, log_gap = read_log(ctx, origin, before_page)
        if log or log_gap:
            break
    if reported and not any(reported.text in each.text for each in log):
        log = [*log, reported]
    evidence = Evidence(
        workload=resource.kind.workload,
        resource=job,
        child=child,
        log=log,
        list_succeeded=cache(partial(recent_successes, ctx, resource, job or {})),
        catalogue=ctx.config.catalogue,
        thresholds=ctx.config.thresholds,
        withholds_arguments=ctx.config.withholds(resource.project),
        regions=ctx.config.regions(resource.but(location=None)),
        now=ctx.clock(),
        gaps=[*gaps, log_gap] if log_gap else gaps,
    )
    evidence, is_training = with_true_start(evidence), evidence.workload is Workload.TRAINING
    diagnosis = diagnose(evidence, ctx.config.signatures)
    if comparer:
        diagnosis, evidence = with_comparison(
            ctx, resource, diagnosis, evidence, comparer, is_long=len(log) >= TAIL_ENTRIES
        )
    if origin and is_training and diagnosis.cause is Cause.HOST_OOM:
        evidence = _with_memory(ctx, evidence, origin)
        diagnosis = diagnose(evidence, ctx.config.signatures)
    if origin and is_training and diagnosis.cause is Cause.TIMEOUT:
        evidence = _with_last_minutes(ctx, evidence, origin)
        diagnosis = diagnose(evidence, ctx.config.signatures)
    may_fix = playbooks is None or any(each.handles(diagnosis) for each in playbooks)
    if may_fix and diagnosis.cause is not Cause.NONE and not evidence.baseline:
        evidence = with_images(ctx, evidence, resource.project)
        if any(secret_values(image.as_spec) for image in evidence.images.values()):
            diagnosis = diagnose(evidence, ctx.config.signatures)  # It may have quoted one.
    if origin and job and not (log or log_gap):
        diagnosis = diagnosis.but(advice=(*diagnosis.advice, *_no_log_advice(evidence, diagnosis)))

    is_unsure = diagnosis.cause is Cause.HOST_OOM and diagnosis.confidence is not Confidence.HIGH
    arrive_at = run.ended_at + METRICS_DELAY if run.ended_at and is_training else None
    if may_wait and is_unsure and arrive_at and arrive_at > ctx.clock() + SKEW:
        return Examination(diagnosis, evidence, not log_gap, wait_until=arrive_at)
    if may_fix:
        started = as_started(shown_job(evidence), evidence.images)
        evidence = replace(evidence, folders=list_folders(ctx, started))
    evidence = replace(evidence, doubts=doubts)
    if diagnosis.cause is Cause.CAPACITY and resource.kind is Kind.JOB:
        evidence = with_buckets(ctx, evidence) if evidence.regions[1:] else evidence
        evidence = with_parent(ctx, resource, evidence) if run.is_waiting else evidence
    return Examination(diagnosis, evidence, not log_gap)


def _learn_secrets_of_model(
    ctx: CloudContext, resource: Resource, job: Json, gaps: list[str]
) -> None:
    model = pinned_model(job).get("model") if resource.kind is Kind.BATCH else None
    if not model:
        return
    try:
        ctx.jobs.learn_secrets_of_model(model, str(resource.location))
    except NotFoundError:
        return
    except PermanentError as error:
        gaps.append(f"The model could not be read, so its own secrets may not be masked. {error}")


def _no_log_advice(evidence: Evidence, found: Diagnosis) -> list[str]:
    job = evidence.resource or {}
    if evidence.workload is not Workload.BATCH:
        return [_NO_JOB_LOG] if found.cause is Cause.UNKNOWN else []
    if found.cause is Cause.NONE or not Run.of(job).started_at:
        return []
    return [_LOGGING_OFF if job.get("disableContainerLogging") else _NO_BATCH_LOG]


def _with_last_minutes(ctx: CloudContext, evidence: Evidence, origin: Origin) -> Evidence:
    """Adds the metrics that show whether the job was still working when it timed out."""
    if (until := before_limit(evidence)) is None:
        return evidence
    rules = rules_for(evidence.workload)
    series, queries, refused = read_each(
        rules,
        rules.queries(evidence.thresholds, long=False),
        lambda each: map(series_of, ctx.monitoring.series(origin.job, each, until)),
    )
    evidence = replace(evidence, metrics=origin.own(series))
    return with_query_results(evidence, queries, refused)


def _with_memory(ctx: CloudContext, evidence: Evidence, origin: Origin) -> Evidence:
    query = peaks(MEMORY, origin.end - origin.start)
    try:
        found = ctx.monitoring.series(origin.job, query, origin.end)
    except PermanentError as error:
        return replace(evidence, gaps=(*evidence.gaps, f"Memory use could not be read. {error}"))
    return replace(evidence, metrics=origin.own(map(series_of, found)))
