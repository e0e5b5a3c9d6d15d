"""Examines a job as soon as it has failed, when its last lines and its error may be missing."""

import re
from dataclasses import replace
from datetime import datetime

from medic.diagnosis.signals import NO_ANSWER, diagnose_signal
from medic.engine.context import SOON, Context
from medic.engine.gather.failed_job import Examination
from medic.engine.gather.job_log import LOG_DELAY, MARGIN
from medic.engine.gather.log_quota import is_calm
from medic.engine.propose.propose import propose_early
from medic.engine.watch.job_evidence import examine_target, with_creator, with_history
from medic.model.base import Json
from medic.model.diagnosis import Cause, Confidence
from medic.model.evidence import LogLine
from medic.model.incident import Incident
from medic.model.kinds import Kind
from medic.model.run import Run
from medic.model.signal import Source

_VERTEX = "service"
"""The `replica` of the lines that Vertex AI writes itself."""
_MAY_BE_SECRET = re.compile(r"(?<![\w+-])(?!workerpool)(?=[\w+-]*\d)(?=[\w+-]*[A-Za-z])[\w+-]{8}")


def may_show_early(ctx: Context, incident: Incident) -> bool:
    """The log is read twice for an early card, so other cards must not be waiting for reads."""
    now = ctx.clock()
    if incident.is_snoozed(now) or not is_calm(ctx, incident):
        return False
    return ctx.controls().quiet_until(incident.profile, now) is None


def examine_early(ctx: Context, incident: Incident, job: Json) -> Incident | None:
    """Posts the card if the evidence so far settles the cause."""
    ctx, now = replace(ctx, is_early=True), ctx.clock()
    ended_at = Run.of(job).ended_at or now
    reported = _reported_cause(ctx, incident, ended_at)
    found = examine_target(ctx, incident, job, reported=reported)
    if not _is_settled(found, reported):
        return None
    incident, evidence = with_history(ctx, with_creator(ctx, incident, job), found.evidence)
    until = max(now + SOON, ended_at + LOG_DELAY)
    return propose_early(ctx, incident, found.diagnosis, evidence, until=until)


def _reported_cause(ctx: Context, incident: Incident, ended_at: datetime) -> LogLine | None:
    """Returns the signal's line, if Vertex AI wrote it as the job ended and it names a cause."""
    signal = incident.signal
    is_own = signal.resource.kind is Kind.JOB and signal.source is Source.LOG
    is_last = signal.terminal and signal.at and ended_at - signal.at < MARGIN
    if incident.attempts or not (is_own and is_last):
        return None
    names_cause = diagnose_signal(signal, ctx.config.signatures).cause not in NO_ANSWER
    return LogLine(signal.summary, _VERTEX, signal.at) if names_cause else None


def _is_settled(found: Examination, reported: LogLine | None) -> bool:
    cause, confidence = found.diagnosis.cause, found.diagnosis.confidence
    if cause in NO_ANSWER or found.wait_until or not found.is_log_whole:
        return False
    # Vertex AI's own lines come last, so the program's lines can then be read to their end.
    last = next(reversed(list(found.evidence.log)), None)
    has_end = last is not None and last.replica == _VERTEX
    # A line that is still to come may name a secret, which the quoted lines show without its name.
    if (not has_end or last is reported) and any(
        map(_MAY_BE_SECRET.search, found.diagnosis.evidence)
    ):
        return False
    # A replica that has lost its peer says so before the peer's own error can be read.
    if confidence is not Confidence.MEDIUM or cause is Cause.DISTRIBUTED_COMM:
        return confidence is Confidence.HIGH
    return has_end
