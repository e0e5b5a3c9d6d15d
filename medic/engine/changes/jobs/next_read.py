"""Decides when an incident next reads a rerun that has not ended."""

from datetime import timedelta

from medic.engine.ceilings.stopping import LONGEST_WAIT
from medic.engine.context import LONGEST_POLL, Context
from medic.model.base import Json
from medic.model.incident import Incident
from medic.model.limits import HOUR
from medic.model.run import Run
from medic.workloads.scheduling import on_spot

LONGEST_SILENCE = timedelta(hours=6)
"""The incident reads its rerun this often even if nothing wakes it."""


def await_end(ctx: Context, incident: Incident, rerun: Json) -> Incident:
    """Polls the rerun, unless the log sink will report all that can happen to it for some time.

    If the sink stops, the patrol finds a failure. The check of the ceiling finds anything else.
    """
    attempt, run = incident.attempt, Run.of(rerun)
    # Neither a job's speed nor a preemption is known to show in its log.
    is_logged = not (attempt.diagnosis.cause.is_slowness or on_spot(rerun))
    is_usual = (run.is_running or run.is_waiting) and not attempt.overdue
    if not (attempt.announced_at and attempt.watch and run.timeout and is_logged and is_usual):
        return ctx.poll(incident)
    age = ctx.clock() - incident.since
    wait = min(run.timeout - age, LONGEST_SILENCE)
    to_report = _longest_queue(ctx) - age
    # Before a later time, the check of the ceiling wakes the incident if the rerun still waits.
    if run.is_waiting and to_report <= LONGEST_WAIT + LONGEST_POLL:
        wait = min(wait, to_report)
    return ctx.ledger.postpone(incident, wait) if wait > LONGEST_POLL else ctx.poll(incident)


def _longest_queue(ctx: Context) -> timedelta:
    """Returns how long a rerun may wait for machines before there is anything to report."""
    minutes, hours = ctx.config.limits.queued_minutes, ctx.config.thresholds.training.queued_hours
    return min(timedelta(minutes=minutes), hours * HOUR)
