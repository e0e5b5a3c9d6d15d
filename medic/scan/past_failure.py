"""Examines one past failure as the bot would have, with what remains of its log."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial

from pydantic import AwareDatetime

from medic.engine.context import CloudContext, Context
from medic.engine.gather.cost import examined_cost
from medic.engine.gather.failed_job import examine
from medic.engine.gather.related_jobs import parent_of, unsure_of_parent
from medic.errors import PermanentError
from medic.model.base import Json, Model, instant
from medic.model.evidence import Evidence
from medic.model.kinds import Kind
from medic.model.masking import mask
from medic.reports.scan import Failure, LogState
from medic.scan.failed_jobs import FailedJob, failed_job_of
from medic.scan.offers import propose_fixes
from medic.scan.shared_lists import SharedLists

JOB_ENTRIES = 'resource.type="ml_job"'
USUAL_RETENTION = timedelta(days=30)
LEAD = timedelta(days=1)
"""The search starts this much earlier, because a job may log before the period begins."""
SEARCH_PAGES = 5
"""The most pages to read. Logging returns an empty page whenever a search has run for a while."""


class LogRetention(Model):
    """How far back the logs of a project's jobs go."""

    oldest: AwareDatetime | None = None
    empty_before: AwareDatetime | None = None
    """There are no entries before this time. It is None if the search did not finish."""
    refusal: str = ""


class Parent(Model):
    parent: FailedJob | None = None
    doubt: str = ""


def find_log_retention(
    cloud: CloudContext, project: str, since: datetime, until: datetime
) -> LogRetention:
    logs, start, token = cloud.log_reader, since - LEAD, ""
    try:
        for _ in range(SEARCH_PAGES):
            entries, token = logs.search(project, JOB_ENTRIES, start, until, token, size=1)
            if entries or not token:
                oldest = instant(entries[0]["timestamp"]) if entries else None
                return LogRetention(oldest=oldest, empty_before=oldest or until)
    except PermanentError as error:
        return LogRetention(refusal=str(error))
    return LogRetention()


def find_parent(cloud: CloudContext, child: FailedJob, job: Json, shared: SharedLists) -> Parent:
    try:
        parent = parent_of(cloud, child.resource, job) if shared.may_have_parent(child) else None
        return Parent(parent=parent and failed_job_of(cloud, parent, cloud.jobs.get(parent).json))
    except PermanentError as error:
        return Parent(doubt=unsure_of_parent(error))


def examined(
    ctx: Context,
    failed: FailedJob,
    job: Json,
    retention: LogRetention,
    doubts: Sequence[str],
    shared: SharedLists,
) -> Failure:
    resource, gaps, now = failed.resource, [*doubts], ctx.clock()
    noting = replace(ctx, note_gap=gaps.append, clock=lambda: now)
    diagnosis, evidence, is_log_whole, _ = examine(
        noting, resource, job, around=failed.at, doubts=doubts, playbooks=ctx.playbooks
    )
    evidence = replace(
        evidence,
        cost=examined_cost(noting, resource, evidence),
        list_succeeded=cache(partial(shared.successes, noting, resource, job)),
    )
    found = propose_fixes(noting, resource, resource.location or "", diagnosis, evidence)
    # The job's log may have shown that it ran, which changes its hours.
    failed = failed_job_of(ctx, resource, evidence.resource or job, evidence.cost)
    is_unread = not (evidence.log or is_log_whole)
    return Failure(
        **dict(found.but(gaps=(*found.gaps, *map(mask, gaps)))),
        **_facts(failed),
        log="unread" if is_unread else _log_state(failed, evidence, retention, now),
    )


def unexamined(failed: FailedJob, why: str) -> Failure:
    """Returns the failure of a job that could not be read, since its cost still counts."""
    resource = failed.resource
    return Failure.model_validate(
        _facts(failed)
        | {"resource": str(resource), "kind": resource.kind, "region": resource.location}
        | {"name": failed.name, "cause": "unknown", "confidence": "low", "log": "unread"}
        | {"evidence": (), "advice": (why,), "gaps": (why,), "fixes": (), "why_no_fix": why}
    )


def _facts(failed: FailedJob) -> Json:
    same = failed.model_dump(include={"state", "hours", "usd", "on_spot", "rerun_of"})
    return same | {"ended_at": failed.at}


def _log_state(
    failed: FailedJob, evidence: Evidence, retention: LogRetention, now: datetime
) -> LogState:
    if evidence.log:
        return "read"
    # A batch prediction, or a run that started no job, may never have had a log.
    had_log = failed.resource.kind in (Kind.JOB, Kind.TUNING) or evidence.child is not None
    kept_from = retention.empty_before or now - USUAL_RETENTION
    is_gone = failed.at < (kept_from if had_log else min(kept_from, now - USUAL_RETENTION))
    return "expired" if is_gone else "empty"
