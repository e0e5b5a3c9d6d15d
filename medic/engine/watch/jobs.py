"""Watches a job. Vertex retries by itself, so nothing is diagnosed until the job has ended."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from medic.cloud.inventory import LIST_LAG
from medic.diagnosis.runs import may_be_false_success
from medic.engine.approve.snooze import hold_if_snoozed
from medic.engine.context import SOON, Context
from medic.engine.gather.job_log import LOG_DELAY, with_logged_start
from medic.engine.gather.log_quota import (
    LogQuotaSpentError,
    has_room,
    reserve_page,
    wait_in_line,
)
from medic.engine.gather.related_jobs import find_job, parent_of, unsure_of_parent
from medic.engine.intake.intake import IncidentOpener
from medic.engine.intake.queued_jobs import report_long_wait
from medic.engine.ledger import LEASE
from medic.engine.propose.early import correction
from medic.engine.propose.propose import propose, with_diagnosis
from medic.engine.watch.early import examine_early, may_show_early
from medic.engine.watch.job_evidence import examine_target, with_creator, with_family, with_history
from medic.engine.watch.own_reruns import is_step, merge_own_rerun
from medic.errors import NotFoundError, PermanentError, TemporaryError
from medic.model.advice import Tip
from medic.model.base import Json
from medic.model.incident import Incident, State
from medic.model.kinds import Kind
from medic.model.run import Phase, Run
from medic.model.signal import Resource, Signal, Source

ERROR_DELAY = timedelta(minutes=3)
"""A job's error is set about a minute after it ends, and sometimes never."""

logger = logging.getLogger(__name__)


def watch_job(ctx: Context, incident: Incident) -> Incident:
    # After many failures, hundreds of incidents wait for log quota. They must not use up Vertex's
    # request quota while they wait.
    if incident.end_seen and not has_room(ctx, incident):
        return wait_in_line(ctx, incident)
    try:
        resource, job = find_job(ctx, incident.target)
    except NotFoundError as not_found:
        return _job_not_found(ctx, incident, not_found)
    if Run.of(job).may_have_timed_out:
        try:
            job = with_logged_start(ctx, resource, job, partial(reserve_page, ctx, incident))
        except LogQuotaSpentError as spent:
            return ctx.ledger.postpone(incident.but(log_pages=spent.pages), SOON)
    run = Run.of(job)
    incident = incident.but(end_seen=incident.end_seen or run.phase is not Phase.UNFINISHED)
    if not incident.attempts:
        incident = incident.found(resource, job)
        if incident.signal.key != resource.key():
            return _file_again(ctx, incident)
        if merged := merge_own_rerun(ctx, incident, job):
            return merged

    if run.phase is Phase.SUCCEEDED:
        return _after_success(ctx, incident, job)
    if run.phase is Phase.CANCELLED:
        return ctx.end(incident, State.DISMISSED, f"The {resource.kind.noun} was cancelled.")
    if run.phase is Phase.UNFINISHED:
        report_long_wait(ctx, resource, job)
        if incident.signal.source is Source.ALERT and not incident.card:
            if held := hold_if_snoozed(ctx, incident):
                return held
            note = f"The {resource.kind.noun} has not ended. If it fails, the cause will show here."
            incident = ctx.ledger.record(incident.but(note=note), "waiting", show=True)
        return ctx.poll(incident)
    explained = run.error or run.phase is Phase.PARTLY_SUCCEEDED
    if ctx.clock() - (run.ended_at or incident.since) < (LOG_DELAY if explained else ERROR_DELAY):
        # This write comes first, so that a second delivery does not read the log too.
        incident = ctx.ledger.postpone(incident, SOON)
        return _before_all_evidence(ctx, incident, job) or incident

    listed_at = (run.created_at or incident.since) + LIST_LAG
    # The search before an early card may have missed only a parent that was too new to be listed.
    is_alone = incident.attempts or (
        incident.early and listed_at <= (run.ended_at or incident.since)
    )
    try:
        parent = None if is_alone else parent_of(ctx, resource, job)
    except PermanentError as error:
        return _examine(ctx, incident, job, doubts=[unsure_of_parent(error)])
    if parent:
        return _hand_over(ctx, incident, parent)
    if is_step(resource, job) and ctx.clock() < listed_at:
        # The pipeline run of this job may not be listed yet.
        return ctx.ledger.postpone(incident, SOON)
    return _examine(ctx, incident, job)


def _before_all_evidence(ctx: Context, incident: Incident, job: Json) -> Incident | None:
    """Posts the card early, if that is possible. Whatever fails here is done again on time."""
    resource = incident.target
    # A step's pipeline has a signal of its own.
    if incident.early or is_step(resource, job) or not may_show_early(ctx, incident):
        return None
    try:
        if not incident.attempts and (parent := parent_of(ctx, resource, job)):
            return _hand_over(ctx, incident, parent)
        return examine_early(ctx, incident, job)
    except (LogQuotaSpentError, PermanentError, TemporaryError) as error:
        logger.info("%s gets no early card: %s", incident.id, error)
        return None


def _after_success(ctx: Context, incident: Incident, job: Json) -> Incident:
    """Reads the log only if a line has warned about the result, because most jobs succeed."""
    is_doubted = incident.is_result_doubted and incident.target.kind is Kind.JOB
    if not (is_doubted and may_be_false_success(job)):
        return _succeeded(ctx, incident)
    if ctx.clock() - (Run.of(job).ended_at or incident.since) < LOG_DELAY:
        return ctx.ledger.postpone(incident, SOON)
    try:
        parent = None if incident.attempts else parent_of(ctx, incident.target, job)
    except PermanentError as error:
        return _examine(ctx, incident, job, doubts=[unsure_of_parent(error)])
    if parent and parent.kind is Kind.TUNING:
        return _succeeded(ctx, incident)  # It is normal for some trials to diverge.
    return _examine(ctx, incident, job, part_of=parent)


def _succeeded(ctx: Context, incident: Incident) -> Incident:
    return ctx.end(incident, State.RECOVERED, f"The {incident.target.kind.noun} succeeded.")


def _file_again(ctx: Context, incident: Incident) -> Incident:
    """The first signal may lack the region or be about speed, yet a job has only one incident."""
    resource = incident.resource
    IncidentOpener(ctx.store, ctx.clock).file(incident.signal.but(resource=resource, symptom=""))
    note = f"Another incident covers this {resource.kind.noun}."
    return ctx.end(incident.but(covered_by=str(resource)), State.SUPERSEDED, note)


def _hand_over(ctx: Context, incident: Incident, parent: Resource) -> Incident:
    """Passes a child job's failure to the incident of its parent, which may still recover."""
    summary = f"Child job {incident.resource.id} failed: {incident.signal.summary}"
    IncidentOpener(ctx.store, ctx.clock).file(
        Signal(resource=parent, source=Source.LOG, at=ctx.clock(), summary=summary, terminal=True)
    )
    note = f"The job is part of {parent.kind.noun} {parent.id}, whose incident covers the failure."
    return ctx.end(incident.but(covered_by=str(parent)), State.SUPERSEDED, note)


def _examine(
    ctx: Context,
    incident: Incident,
    job: Json | None,
    *,
    gaps: Sequence[str] = (),
    doubts: Sequence[str] = (),
    part_of: Resource | None = None,
) -> Incident:
    """`part_of` is a parent that has gone on with the job's result, and has no incident."""
    if not incident.early and (held := hold_if_snoozed(ctx, incident)):
        return held
    # The lease keeps a second delivery from spending the project's log quota on the same job.
    incident = ctx.ledger.postpone(incident, LEASE)
    try:
        incident = with_creator(ctx, incident, job)
        diagnosis, evidence, _, wait_until = examine_target(
            ctx, incident, job, gaps=gaps, doubts=doubts
        )
    except LogQuotaSpentError as spent:
        return ctx.ledger.postpone(incident.but(log_pages=spent.pages), SOON)

    if Run.of(job or {}).phase is Phase.SUCCEEDED and not diagnosis.is_false_success:
        return _succeeded(ctx, incident)
    if wait_until:
        waiting = with_diagnosis(ctx, with_family(incident, evidence), diagnosis, evidence)
        return _await_metrics(ctx, incident, waiting.but(due_at=wait_until))
    if part_of:
        used = f"It is part of {part_of.kind.noun} {part_of.id}. Check what has used its result."
        tips = (Tip(say=used, is_literal=True, leads=True), *diagnosis.draft.tips)
        diagnosis = diagnosis.but(draft=replace(diagnosis.draft, tips=tips))
    incident, evidence = with_history(ctx, incident, evidence)
    return propose(ctx, incident, diagnosis, evidence, can_fix=not part_of)


def _await_metrics(ctx: Context, shown: Incident, waiting: Incident) -> Incident:
    note = "Waiting for memory metrics, which arrive up to six minutes late."
    if shown.early and shown.dismissed_by:
        # The dismissal stands until the cause is known, so that no automatic fix overrules it.
        return ctx.ledger.save_unaudited(shown.but(due_at=waiting.due_at))
    if shown.early:
        note = f"{correction(shown, waiting)} {note}"
        waiting = waiting.but(early=None, offers=(), shortages=(), approvals=())
    is_corrected = shown.early is not None
    return ctx.ledger.record(waiting.but(note=note), "waiting", show=True, notify=is_corrected)


def _job_not_found(ctx: Context, incident: Incident, not_found: NotFoundError) -> Incident:
    missing = f"No {incident.resource.kind.noun} has this id. {not_found}"
    if not incident.urgent:
        return ctx.end(incident, State.EXPIRED, missing)
    if ctx.clock() - (incident.woken_at or incident.opened_at) < LOG_DELAY:
        return ctx.ledger.postpone(incident, SOON)
    gap = f"{missing} It may have been deleted, or be in a region that medic.yaml does not list."
    return _examine(ctx, incident, None, gaps=[gap])
