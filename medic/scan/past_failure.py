"""One past failure, examined as the bot would have, with what is left of its log."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import AwareDatetime

from medic.engine.context import CloudContext, Context
from medic.engine.decide.planning import shown_job
from medic.engine.gather.failed_job import examine, list_folders
from medic.engine.gather.related_jobs import parent_of, unsure_of_parent
from medic.errors import PermanentError
from medic.model.base import Json, Model, instant
from medic.model.evidence import Evidence
from medic.model.signal import Kind
from medic.reports.scan.scan import Failure, LogState
from medic.scan.failed_jobs import FailedJob, ended
from medic.scan.offers import judge, overheard

JOB_ENTRIES = 'resource.type="ml_job"'
USUAL_RETENTION = timedelta(days=30)
LEAD = timedelta(days=1)
"""A job that failed early in the period began to log before it."""
REACH_PAGES = 5
"""Logging answers with an empty page whenever its search has run for a while."""


class LogRetention(Model):
    """How far back the logs of a project's jobs go."""

    oldest: AwareDatetime | None = None
    empty_before: AwareDatetime | None = None
    """None if the search did not get to its end."""
    refusal: str = ""


class Parent(Model):
    parent: FailedJob | None = None
    doubt: str = ""


def find_log_retention(
    sources: CloudContext, project: str, since: datetime, until: datetime
) -> LogRetention:
    start, token = since - LEAD, ""
    try:
        for _ in range(REACH_PAGES):
            entries, token = sources.log_reader.search(
                project, JOB_ENTRIES, start, until, token, size=1
            )
            if entries or not token:
                oldest = instant(entries[0]["timestamp"]) if entries else None
                return LogRetention(oldest=oldest, empty_before=oldest or until)
    except PermanentError as error:
        return LogRetention(refusal=str(error))
    return LogRetention()


def find_parent(sources: CloudContext, child: FailedJob, job: Json) -> Parent:
    try:
        parent = parent_of(sources, child.resource, job)
        return Parent(parent=parent and ended(sources, parent, sources.jobs.get(parent).json))
    except PermanentError as error:
        return Parent(doubt=unsure_of_parent(error))


def examined(
    ctx: Context, failed: FailedJob, job: Json, reach: LogRetention, doubts: Sequence[str]
) -> Failure:
    resource = failed.resource
    with overheard() as remarks:
        diagnosis, evidence = examine(ctx, resource, job, around=failed.at)
        may_rerun = any(diagnosis.cause in playbook.causes for playbook in ctx.playbooks)
        folders = list_folders(ctx, shown_job(evidence)) if may_rerun else {}
        evidence = replace(evidence, folders=folders, doubts=doubts)
        found = judge(ctx, resource, resource.location or "", diagnosis, evidence)
    failed = ended(ctx, resource, evidence.resource or job)  # Its log may show that it ran.
    return Failure(
        **dict(found.but(gaps=(*found.gaps, *doubts, *remarks))),
        **_facts(failed),
        log=_log_state(failed, evidence, reach, ctx.clock()),
    )


def unexamined(failed: FailedJob, why: str) -> Failure:
    """It has failed and has cost something, whether or not it can be read."""
    resource = failed.resource
    return Failure.model_validate(
        _facts(failed)
        | {"resource": str(resource), "kind": resource.kind, "region": resource.location}
        | {"name": failed.name, "cause": "unknown", "confidence": "low", "log": "unread"}
        | {"evidence": (), "advice": (why,), "gaps": (why,), "fixes": (), "why_no_fix": why}
    )


def _facts(failed: FailedJob) -> Json:
    same = failed.model_dump(include={"state", "hours", "usd", "rerun_of"})
    return same | {"ended_at": failed.at}


def _log_state(
    failed: FailedJob, evidence: Evidence, reach: LogRetention, now: datetime
) -> LogState:
    if evidence.log:
        return "read"
    if any(gap.startswith("The log") for gap in evidence.gaps):
        return "unread"
    # A batch prediction, or a run that started no job, may never have had one.
    had_one = failed.resource.kind in (Kind.JOB, Kind.TUNING) or evidence.child is not None
    horizon = reach.empty_before or now - USUAL_RETENTION
    is_gone = failed.at < (horizon if had_one else min(horizon, now - USUAL_RETENTION))
    return "expired" if is_gone else "empty"
