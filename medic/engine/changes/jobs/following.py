"""Follows a job that the bot has submitted."""

from datetime import datetime, timedelta

from medic.diagnosis.logs.endings import false_success
from medic.diagnosis.training import health
from medic.engine.approve.known_fixes import fixes_to_save
from medic.engine.ceilings.settling import settled, stopped
from medic.engine.ceilings.spent import read_rerun
from medic.engine.changes.jobs.next_read import await_end
from medic.engine.changes.outcomes import updated_failure_counts
from medic.engine.changes.verdicts import diagnose_again, inconclusive, worked
from medic.engine.context import SOON, Context
from medic.engine.gather.launcher import ResultPendingError, read_launcher_result
from medic.engine.gather.log_quota import LogQuotaSpentError
from medic.engine.gather.metrics import measure
from medic.engine.gather.succeeded_job import check_rerun
from medic.engine.intake.queued_jobs import replacing_incident, report_long_wait
from medic.engine.intake.schedules import schedule_incidents
from medic.model.attempt import Outcome
from medic.model.base import Json
from medic.model.ceiling import CeilingStage
from medic.model.diagnosis import Diagnosis
from medic.model.incident import Incident, State
from medic.model.kinds import Kind
from medic.model.run import Phase, Run
from medic.workloads.launcher_result import result_sentences
from medic.workloads.scheduling import on_flex_start

JUDGE_SPEED_WITHIN = timedelta(hours=3)
_UNCHECKED = "Its log could not be read, so check its loss yourself."


def follow_rerun(ctx: Context, incident: Incident) -> Incident:
    try:
        rerun = read_rerun(ctx, incident, incident.target)
        run = Run.of(rerun)
        has_succeeded = run.phase is Phase.SUCCEEDED
        result = read_launcher_result(ctx, incident, rerun) if has_succeeded else None
        checked = check_rerun(ctx, incident, rerun)
    except LogQuotaSpentError as spent:
        return ctx.ledger.postpone(incident.but(log_pages=spent.pages), SOON)
    except ResultPendingError:
        return ctx.ledger.postpone(incident, SOON)
    incident = settled(ctx, incident, incident.attempt, rerun)
    if (watch := incident.attempt.watch) and watch.was_stopped:
        return ctx.ledger.record(stopped(incident, ctx.clock()), State.GAVE_UP, notify=True)
    if watch and watch.stage is CeilingStage.STOPPING:
        return ctx.ledger.postpone(incident, SOON)
    if checked and checked.is_false_success:
        return _not_fixed(ctx, incident, checked)
    is_running_or_done = run.phase in (Phase.UNFINISHED, Phase.SUCCEEDED) and not run.is_waiting
    was_slow = incident.attempt.diagnosis.cause.is_slowness
    started_at = run.started_at if was_slow and is_running_or_done else None
    if started_at and (judged := _judge_speed(ctx, incident, rerun, started_at)):
        return judged
    match run.phase:
        case Phase.UNFINISHED:
            report_long_wait(ctx, incident.target, rerun)
            return _report_queue(ctx, incident, rerun) or await_end(ctx, incident, rerun)
        case Phase.SUCCEEDED:
            unread = [_UNCHECKED] if checked and checked.gaps else []
            words = " ".join(
                ["The rerun succeeded.", *(result_sentences(result) if result else ()), *unread]
            )
            incident = incident.with_attempt(batch_used=result.batch_used if result else None)
            known_fixes = fixes_to_save(ctx, incident, rerun, result)
            return worked(ctx, incident, words, *known_fixes, *schedule_incidents(ctx, incident))
        case Phase.PARTLY_SUCCEEDED:
            words = "The rerun ran to its end, but some rows failed."
            return diagnose_again(ctx, incident, Outcome.WORKED, words)
        case Phase.FAILED:
            return diagnose_again(ctx, incident, Outcome.FAILED, "The rerun failed.")
        case Phase.CANCELLED:
            if other := replacing_incident(ctx, incident.target):
                incident = incident.with_attempt(outcome=Outcome.DROPPED, result="Replaced.")
                note = f"The rerun got no machines, and incident {other.id} is replacing it."
                return ctx.end(incident.but(covered_by=other.id), State.SUPERSEDED, note)
            incident = incident.with_attempt(outcome=Outcome.DROPPED, result="Cancelled.")
            return ctx.end(incident, State.DISMISSED, "Somebody cancelled the rerun.")


def _not_fixed(ctx: Context, incident: Incident, found: Diagnosis) -> Incident:
    words = false_success(found.cause, "rerun")
    if incident.target.kind is Kind.JOB:
        return diagnose_again(ctx, incident.but(is_result_doubted=True), Outcome.FAILED, words)
    # A pipeline run that has succeeded has no failed step for another fix to change.
    incident = incident.with_attempt(outcome=Outcome.FAILED, result=words, judged_at=ctx.clock())
    ended = incident.enter(State.GAVE_UP, ctx.clock(), words)
    return ctx.ledger.record(
        ended, ended.state, *updated_failure_counts(ctx, incident), notify=True
    )


def _report_queue(ctx: Context, incident: Incident, rerun: Json) -> Incident | None:
    """Reports once that the rerun is stuck in the queue, and once more when it has started."""
    run, minutes = Run.of(rerun), ctx.config.limits.queued_minutes
    is_unplanned = run.is_waiting and not on_flex_start(rerun)
    is_stuck = is_unplanned and ctx.clock() - incident.since >= timedelta(minutes=minutes)
    if is_stuck == incident.attempt.overdue:
        return None
    incident = incident.with_attempt(overdue=is_stuck)
    if not is_stuck:
        return ctx.ledger.record(incident.but(note="The rerun has started."), "started")
    status = "shows no progress" if run.state == "RUNNING" else f"is still {run.state.lower()}"
    note = (
        f"After {minutes:g} minutes the rerun {status}, which usually means a "
        "lack of quota or of machines. The bot keeps waiting for it, unless you cancel it."
    )
    return ctx.ledger.record(incident.but(note=note), "stuck", notify=True)


def _judge_speed(
    ctx: Context, incident: Incident, job: Json, started_at: datetime
) -> Incident | None:
    """Judges the copy of a slow job by its speed, which its success does not show."""
    has_run = ctx.clock() - started_at
    is_last_check = Run.of(job).is_well or has_run >= JUDGE_SPEED_WITHIN
    if has_run < ctx.config.thresholds.training.warm_up and not is_last_check:
        return None  # The rules leave the warm-up's metrics out.
    evidence = measure(ctx, incident.target, job)
    is_well, words = health(evidence, started_at)
    if is_well:
        return worked(ctx, incident, words)
    if is_well is False:
        return diagnose_again(ctx, incident, Outcome.FAILED, words)
    if is_last_check:
        return inconclusive(ctx, incident, " ".join(evidence.gaps) or words)
    return None
