"""Watches a job that has been queued too long, and offers to replace it while it still waits."""

from dataclasses import replace
from functools import partial

from medic.diagnosis.capacity import is_queued
from medic.engine.approve.snooze import hold_if_snoozed
from medic.engine.context import SOON, Context
from medic.engine.decide.planning import plan
from medic.engine.gather.failed_job import examine
from medic.engine.gather.log_quota import LogQuotaSpentError, reserve_page
from medic.engine.gather.related_jobs import earlier_fixes, find_job
from medic.engine.ledger import LEASE
from medic.engine.propose.propose import propose
from medic.engine.watch.job_evidence import with_creator
from medic.errors import NotFoundError
from medic.model.incident import Incident, State
from medic.model.run import Run
from medic.workloads.families import family_of


def watch_queued_job(ctx: Context, incident: Incident) -> Incident:
    try:
        resource, job = find_job(ctx, incident.resource)
    except NotFoundError:
        return ctx.end(incident, State.SUPERSEDED, "The job has been deleted.")
    incident = incident.found(resource, job)
    if not is_queued(job):
        if Run.of(job).is_running:
            return ctx.end(incident, State.RECOVERED, "The job has started.")
        return ctx.end(incident, State.SUPERSEDED, "The job has ended.")
    if held := hold_if_snoozed(ctx, incident):
        return held
    incident = ctx.ledger.postpone(incident, LEASE)
    try:
        incident = with_creator(ctx, incident, job)
        before_page = partial(reserve_page, ctx, incident)
        diagnosis, evidence, *_ = examine(
            ctx, resource, job, around=ctx.clock(), before_page=before_page, playbooks=ctx.playbooks
        )
    except LogQuotaSpentError as spent:
        return ctx.ledger.postpone(incident.but(log_pages=spent.pages), SOON)

    evidence = replace(evidence, tried=earlier_fixes(ctx, incident))
    maker = ctx.pointed_to(resource.key())
    has_plans = plan(ctx.playbooks, diagnosis, evidence, ctx.config)[1]
    if maker and maker.state is State.VERIFYING and not has_plans:
        # The job is one of the bot's reruns, and the card of its incident shows that it waits.
        note = f"Incident {maker.id} follows this rerun."
        return ctx.end(incident.but(covered_by=maker.id), State.SUPERSEDED, note)
    return propose(ctx, incident.but(family=family_of(job)), diagnosis, evidence)
