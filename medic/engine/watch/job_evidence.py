"""Gathers what an incident needs to know about its failed job, for an early or a final card."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from medic.engine.context import Context
from medic.engine.decide import policy
from medic.engine.decide.planning import shown_job
from medic.engine.gather import creator
from medic.engine.gather.baseline import Comparer
from medic.engine.gather.cost import examined_cost
from medic.engine.gather.failed_job import Examination, examine
from medic.engine.gather.log_quota import LogQuotaSpentError, reserve, reserve_page
from medic.engine.gather.related_jobs import earlier_fixes
from medic.model.base import Json, when
from medic.model.evidence import Evidence, LogLine
from medic.model.incident import Incident
from medic.model.kinds import Kind
from medic.model.run import Run
from medic.workloads.families import family_of
from medic.workloads.spending import lost_by


def examine_target(
    ctx: Context,
    incident: Incident,
    job: Json | None,
    *,
    gaps: Sequence[str] = (),
    doubts: Sequence[str] = (),
    reported: LogLine | None = None,
) -> Examination:
    return examine(
        ctx,
        incident.target,
        job,
        around=incident.woken_at or incident.opened_at,
        before_page=partial(reserve_page, ctx, incident),
        gaps=gaps,
        doubts=[*doubts, *_warning_if_old(ctx, incident, job)],
        playbooks=ctx.playbooks,
        may_wait=True,
        comparer=Comparer.of(ctx),
        reported=reported,
    )


def with_family(incident: Incident, evidence: Evidence) -> Incident:
    return incident.but(family=incident.family or family_of(shown_job(evidence)))


def with_history(ctx: Context, incident: Incident, evidence: Evidence) -> tuple[Incident, Evidence]:
    """Adds what a plan needs to know of the past: the job's family, cost and earlier fixes."""
    cost = examined_cost(ctx, incident.target, evidence)
    evidence = replace(evidence, tried=earlier_fixes(ctx, incident), cost=cost)
    return _with_cost(with_family(incident, evidence), evidence), evidence


def _with_cost(incident: Incident, evidence: Evidence) -> Incident:
    job, cost = evidence.resource, evidence.cost
    if not (job and cost):
        return incident
    if rerun := next((each for each in incident.attempts if each.job == incident.target), None):
        return incident.with_attempt_replaced(rerun.but(cost=cost))
    # Only one trial's job is read, and the times of the others include their wait for machines.
    is_unsure = incident.resource.kind is Kind.TUNING and Run.of(job).failures > 1
    return incident.but(failed_run=None if is_unsure else lost_by(job, cost))


def _warning_if_old(ctx: Context, incident: Incident, job: Json | None) -> list[str]:
    """Returns a warning if the job failed long ago. A signal can name any job that Vertex lists."""
    ended_at = Run.of(job or {}).ended_at
    if not ended_at or incident.opened_at < policy.lapses_at(ctx.config, ended_at):
        return []
    return [f"The job failed long ago, on {when(ended_at)}. Check that it is still needed."]


def with_creator(ctx: Context, incident: Incident, job: Json | None) -> Incident:
    """Finds who created the job, if `people` needs that to decide who may approve."""
    created_at = Run.of(job or {}).created_at
    is_useful = any("@" in alias for each in ctx.config.people.values() for alias in each)
    if incident.creator is not None or incident.attempts or not (created_at and is_useful):
        return incident
    if not reserve(ctx, incident.resource.project, creator.PAGES):
        raise LogQuotaSpentError(incident.log_pages)
    return incident.but(creator=creator.creator_of(ctx, incident.resource, created_at))
