"""Checks the drill's first stages: the job fails, the bot is notified, and it finds the cause."""

import re
from datetime import timedelta
from functools import partial

from medic.cli.doctor import module
from medic.cli.doctor.checks import CheckResult, fault, ok, unchecked, warning
from medic.cli.doctor.commands import gcloud
from medic.cli.drill import explaining
from medic.cli.drill.drill_run import DrillRun
from medic.cli.drill.job import PLAYBOOK, TIME_LIMIT
from medic.cli.drill.report import BUG
from medic.cli.waiting import minutes
from medic.cli.watch.log_poller import PROBLEM_FILTER
from medic.cloud.inventory import LIST_LAG
from medic.engine.gather.failed_job import METRICS_DELAY
from medic.engine.gather.job_log import LOG_DELAY
from medic.engine.watch.jobs import ERROR_DELAY
from medic.errors import PermanentError, TemporaryError
from medic.model.attempt import Offer
from medic.model.base import dig
from medic.model.diagnosis import Cause
from medic.model.incident import Incident, State
from medic.model.run import Phase, Run
from medic.model.signal import ROUTINE, Resource, Source

JOB_WITHIN = TIME_LIMIT + timedelta(minutes=15)
RECEIVED_WITHIN = timedelta(minutes=5)
"""Google delivers 99% of a sink's entries within a minute."""
CLOSE_RACE = timedelta(minutes=2)
"""A patrol this soon after the job's end may have been faster than a working sink."""
DIAGNOSED_WITHIN = METRICS_DELAY + timedelta(minutes=4)

_KILLED = re.compile(r"memory|status of (137|9)\b", re.IGNORECASE)


class LaterStageFailedError(Exception):
    """A stage cannot be checked, because the later stage that would show its result has failed."""

    def __init__(self, stage: str, result: CheckResult) -> None:
        super().__init__(result.message)
        self.stage, self.result = stage, result


def wait_for_end(drill: DrillRun, job: Resource) -> Run:
    if drill.wait(JOB_WITHIN, lambda: drill.run_of(job).phase is not Phase.UNFINISHED):
        drill.wait(ERROR_DELAY, lambda: (run := drill.run_of(job)).error or run.is_well)
    return drill.run_of(job)


def unexpected_end(drill: DrillRun, job: Resource, run: Run) -> CheckResult:
    describe = drill.gcloud("describe", job.id)
    if run.phase is Phase.CANCELLED:
        # This says nothing about the install, so the stage counts as unchecked, not failed.
        raise PermanentError(f"Somebody cancelled job {job.id}. Run the drill again.")
    if run.timed_out:
        return fault(f"Vertex AI stopped job {job.id} after {minutes(TIME_LIMIT)}.", describe)
    if run.phase is Phase.UNFINISHED:
        problem = f"After {minutes(JOB_WITHIN)}, job {job.id} is still {run.state.lower()}."
        advice = "The region may be short of quota or of machines: try another with --region."
        return fault(f"{problem} {advice}", describe)
    said = f" Vertex AI says: {run.error}" if run.error else ""
    return fault(f"Job {job.id} ended in the state {run.state}.{said}", describe)


def job(drill: DrillRun) -> CheckResult:
    try:
        submitted = drill.submit()
    except PermanentError as error:
        return fault(f"Vertex AI refused the job. {error}")
    except TemporaryError:
        drill.tell(f"Vertex AI did not confirm the job. Looking for it for {minutes(LIST_LAG)}.")
        if not (found := drill.find_submitted()):
            raise
        submitted = found
    drill.tell(f"Submitted job {submitted.id}. A job takes about five minutes to start.")
    run = wait_for_end(drill, submitted)
    if run.phase is Phase.SUCCEEDED:
        return fault(f"Job {submitted.id} succeeded, but it should have run out of RAM. {BUG}")
    if run.state != "FAILED" or (run.error and not _KILLED.search(run.error)):
        return unexpected_end(drill, submitted, run)
    return ok(f"It failed, as it should. {run.error}".strip())


def received(drill: DrillRun) -> CheckResult:
    """Checks that the bot received the job's error, from the sink or from its own log search."""
    is_deployed, explainer = drill.install.is_deployed, drill.explainer
    incident = drill.wait(RECEIVED_WITHIN, lambda: drill.incident_of(drill.first))
    signals = (each.detail for each in drill.trail(incident)) if incident else ()
    if any(dig(each, "signal.source") == Source.LOG for each in signals):
        if is_deployed:
            return ok("The sink passed the job's error to the bot.")
        return ok("`medic watch` found the job's error in the log.")

    is_matched = _filter_matches(drill, module.SINK_FILTER if is_deployed else PROBLEM_FILTER)
    if incident and is_matched is not False and _patrol_came_early(drill, incident):
        first = "The patrol found the job before its log entry could arrive."
        if is_matched and not is_deployed:
            return warning(f"{first} The filter of `medic watch` does find that entry.")
        if not explainer.has_fault([*explaining.SINK, *explaining.ON_LOG]):
            return unchecked(f"{first} To test the sink, run the drill again.")

    problem = f"The bot had received nothing {minutes(RECEIVED_WITHIN)} after the job failed."
    if incident:
        problem = "The patrol found the job, but no log entry about it had reached the bot."
    if explainer.has_fault(explaining.SINK):
        return explainer.fault(problem, explaining.SINK)
    # An entry counts as received only when on_log has published it and on_work has stored it.
    for function, parts in ("on_log", explaining.ON_LOG), ("on_work", explaining.ON_WORK):
        if is_deployed and (explainer.has_fault(parts) or explainer.last_warning(function)):
            raise LaterStageFailedError("function", explainer.fault(problem, parts, function))
    if is_matched is False:
        wanted = f'resource.labels.job_id="{drill.first.id}"'
        return fault(
            f"{problem} The bot's filter finds no entry of the job. Either the project does not "
            f"keep them, or Vertex AI has changed their text. {BUG}",
            gcloud("logging read", wanted, project=drill.first.project, limit="20"),
        )
    if is_deployed:
        return explainer.fault(problem, explaining.SINK, "on_log", "on_work")
    return explainer.fault(problem, [*explaining.TICK, *explaining.ACCESS])


def diagnosed(drill: DrillRun) -> CheckResult:
    def is_decided(incident: Incident) -> bool:
        is_stuck = incident.stall and incident.stall.why
        return bool(incident.state is not State.WATCHING or incident.attempts or is_stuck)

    incident, parts = drill.incident_when(DIAGNOSED_WITHIN, is_decided), explaining.TICK
    first = incident.attempts[0] if incident.attempts else None
    diagnosis = first.diagnosis if first else incident.diagnosis
    # The offers come from the audit trail, because a decided incident no longer has them.
    offered = (e.detail.get("offers") for e in drill.trail(incident) if e.event != "shown_early")
    offers = [*map(Offer.model_validate, next((e for e in offered if isinstance(e, list)), []))]
    if incident.state is State.WATCHING and not first:
        why = incident.stall.why if incident.stall else incident.note
        problem = f"The bot opened incident {incident.id}, but did not diagnose it. {why}"
        return drill.explainer.fault(problem.strip(), parts)
    if diagnosis and diagnosis.cause is not Cause.HOST_OOM and not diagnosis.gaps:
        problem = f"The bot diagnosed {diagnosis.cause}, but the job ran out of RAM."
        return fault(f"{problem} {BUG}", drill.install.medic("show", incident.id))
    if not (diagnosis and any(PLAYBOOK in each.plan.playbooks for each in offers)):
        reasons = [incident.note, *(diagnosis.gaps or diagnosis.advice[:1] if diagnosis else ())]
        problem = f"The bot offered no larger machine. {' '.join(reasons)}"
        return drill.explainer.fault(problem, explaining.ACCESS)
    found = (
        f"Incident {incident.id}: {diagnosis.cause}, with {diagnosis.confidence} confidence. "
        f"The fix: {offers[0].plan.summary}."
    )
    if diagnosis.gaps:
        problem = f"{found} But the bot could not read everything. {' '.join(diagnosis.gaps)}"
        return drill.explainer.fault(problem, explaining.ACCESS)
    return ok(found)


def _patrol_came_early(drill: DrillRun, incident: Incident) -> bool:
    ended_at = drill.run_of(drill.first).ended_at
    return ended_at is not None and incident.opened_at - ended_at < CLOSE_RACE


def _filter_matches(drill: DrillRun, wanted: str) -> bool | None:
    """Returns whether the filter matches the job's error, or None if the log is unreadable."""
    others = "".join(f' AND NOT "{line}"' for line in ROUTINE.values())
    of_job = f'({wanted}) AND resource.labels.job_id="{drill.first.id}"{others}'
    search = partial(drill.explainer.search, drill.first.project, of_job)
    # An entry takes up to a minute to become searchable.
    entries = drill.wait(LOG_DELAY, search, every=LOG_DELAY) or search()
    return None if entries is None else bool(entries)
