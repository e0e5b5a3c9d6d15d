"""The first links: the job fails, the bot hears of it, and the bot finds the cause."""

import re
from datetime import timedelta
from functools import partial

from medic.cli.doctor import module
from medic.cli.doctor.checks import CheckResult, fault, ok, unchecked, warning
from medic.cli.doctor.commands import ShellCommand, gcloud
from medic.cli.drill import explaining
from medic.cli.drill.job import PLAYBOOK, TIME_LIMIT
from medic.cli.drill.link import BrokenEarlyError, DrillStage
from medic.cli.drill.report import BUG
from medic.cli.drill.waiting import minutes
from medic.cli.watch.listener import TROUBLE
from medic.cloud.inventory import LIST_LAG
from medic.engine.watch.jobs import ERROR_DELAY, LOG_DELAY, METRICS_DELAY
from medic.errors import PermanentError, TemporaryError
from medic.model.base import dig
from medic.model.diagnosis import Cause
from medic.model.incident import Incident, Offer, State
from medic.model.run import Phase, Run
from medic.model.signal import Resource, Source

JOB_WITHIN = TIME_LIMIT + timedelta(minutes=15)
HEARD_WITHIN = timedelta(minutes=5)
"""Google delivers 99% of a sink's entries within a minute."""
CLOSE_RACE = timedelta(minutes=2)
"""A patrol this soon after the job's end may have been faster than a sink that works."""
DIAGNOSED_WITHIN = METRICS_DELAY + timedelta(minutes=4)

_KILLED = re.compile(r"memory|status of (137|9)\b", re.IGNORECASE)


def wait_for_end(link: DrillStage, job: Resource) -> Run:
    """The job's run when it has ended and said why, or when the time is up."""
    trial = link.trial
    if link.wait(JOB_WITHIN, lambda: trial.run_of(job).phase is not Phase.UNFINISHED):
        link.wait(ERROR_DELAY, lambda: (run := trial.run_of(job)).error or run.is_well)
    return trial.run_of(job)


def unexpected_end(job: Resource, run: Run) -> CheckResult:
    where = {"project": job.project, "region": str(job.location)}
    describe = gcloud("ai custom-jobs describe", job.id, **where)
    if run.phase is Phase.CANCELLED:
        # It says nothing about the install, so the link is unchecked and not broken.
        raise PermanentError(f"Somebody cancelled job {job.id}. Run the drill again.")
    if run.timed_out:
        return fault(f"Vertex stopped job {job.id} after {minutes(TIME_LIMIT)}.", describe)
    if run.phase is Phase.UNFINISHED:
        problem = f"After {minutes(JOB_WITHIN)}, job {job.id} is still {run.state.lower()}."
        advice = "The region may be short of quota or of machines: try another with --region."
        return fault(f"{problem} {advice}", describe)
    said = f" Vertex says: {run.error}" if run.error else ""
    return fault(f"Job {job.id} ended in the state {run.state}.{said}", describe)


def job(link: DrillStage) -> CheckResult:
    try:
        submitted = link.trial.submit()
    except PermanentError as error:
        return fault(f"Vertex refused the job. {error}")
    except TemporaryError:
        link.tell(f"Vertex did not confirm the job. Looking for it for up to {minutes(LIST_LAG)}.")
        if not (found := link.trial.find_submitted()):
            raise
        submitted = found
    link.tell(f"Submitted job {submitted.id}. Vertex takes about five minutes to start a job.")
    run = wait_for_end(link, submitted)
    if run.phase is Phase.SUCCEEDED:
        return fault(f"Job {submitted.id} succeeded, but it should have run out of memory. {BUG}")
    if run.state != "FAILED" or (run.error and not _KILLED.search(run.error)):
        return unexpected_end(submitted, run)
    return ok(f"It failed, as it should. {run.error}".strip())


def heard(link: DrillStage) -> CheckResult:
    """By the log sink, or under `medic watch`, by its search of the log."""
    trial, is_deployed = link.trial, link.trial.install.is_deployed
    incident = link.wait(HEARD_WITHIN, lambda: trial.incident_of(link.job))
    signals = (each.detail for each in trial.trail(incident)) if incident else ()
    if any(dig(each, "signal.source") == Source.LOG for each in signals):
        if is_deployed:
            return ok("The sink passed the job's error to the bot.")
        return ok("`medic watch` found the job's error in the log.")

    explainer = link.explainer
    is_matched = _filter_matches(link, module.SINK_FILTER if is_deployed else TROUBLE)
    if incident and is_matched is not False and _was_close(link, incident):
        first = "The patrol found the job before its log entry could arrive."
        if is_matched and not is_deployed:
            return warning(f"{first} The filter of `medic watch` does find that entry.")
        if not explainer.has_fault([*explaining.SINK, *explaining.ON_LOG]):
            return unchecked(f"{first} To try this link, run the drill again.")

    problem = f"The bot had heard nothing {minutes(HEARD_WITHIN)} after the job failed."
    if incident:
        problem = "The patrol found the job, but no log entry about it had reached the bot."
    if explainer.has_fault(explaining.SINK):
        return explainer.fault(problem, explaining.SINK)
    # An entry is heard only when on_log has published it and on_work has stored it.
    for function, parts in ("on_log", explaining.ON_LOG), ("on_work", explaining.ON_WORK):
        if is_deployed and (explainer.has_fault(parts) or explainer.complaint(function)):
            raise BrokenEarlyError("function", explainer.fault(problem, parts, function))
    if is_matched is False:
        problem += " The bot's filter finds no entry of the job. Either the project does not keep"
        return fault(f"{problem} them, or Vertex has changed its words. {BUG}", _read_log(link))
    if is_deployed:
        return explainer.fault(problem, explaining.SINK, "on_log", "on_work")
    return explainer.fault(problem, [*explaining.TICK, *explaining.ACCESS])


def diagnosed(link: DrillStage) -> CheckResult:
    def is_decided(incident: Incident) -> bool:
        is_stuck = incident.stall and incident.stall.why
        return bool(incident.state is not State.WATCHING or incident.attempts or is_stuck)

    incident, parts = link.incident_when(DIAGNOSED_WITHIN, is_decided), explaining.TICK
    first = incident.attempts[0] if incident.attempts else None
    diagnosis = first.diagnosis if first else incident.diagnosis
    # From the trail, since an incident that has been decided no longer has its offers.
    offered = (each.detail.get("offers") for each in link.trial.trail(incident))
    offers = [*map(Offer.model_validate, next((e for e in offered if isinstance(e, list)), []))]
    if incident.state is State.WATCHING and not first:
        why = incident.stall.why if incident.stall else incident.note
        problem = f"The bot opened incident {incident.id}, but did not diagnose it. {why}"
        return link.explainer.fault(problem.strip(), parts)
    if diagnosis and diagnosis.cause is not Cause.HOST_OOM and not diagnosis.gaps:
        problem = f"The bot took the cause for {diagnosis.cause}, but the job ran out of memory."
        return fault(f"{problem} {BUG}", link.medic("show", incident.id))
    if not (diagnosis and any(PLAYBOOK in each.plan.playbooks for each in offers)):
        reasons = [incident.note, *(diagnosis.gaps or diagnosis.advice[:1] if diagnosis else ())]
        problem = f"The bot offered no larger machine. {' '.join(reasons)}"
        return link.explainer.fault(problem, explaining.ACCESS)
    found = (
        f"Incident {incident.id}: {diagnosis.cause}, with {diagnosis.confidence} confidence. "
        f"The fix: {offers[0].plan.summary}."
    )
    if diagnosis.gaps:
        problem = f"{found} But the bot could not read everything. {' '.join(diagnosis.gaps)}"
        return link.explainer.fault(problem, explaining.ACCESS)
    return ok(found)


def _was_close(link: DrillStage, incident: Incident) -> bool:
    ended_at = link.trial.run_of(link.job).ended_at
    return ended_at is not None and incident.opened_at - ended_at < CLOSE_RACE


def _filter_matches(link: DrillStage, wanted: str) -> bool | None:
    """None if the log cannot be read. An entry takes up to a minute to become searchable."""
    assert link.trial.sent_at
    of_job = f'({wanted}) AND resource.labels.job_id="{link.job.id}"'
    search = partial(link.explainer.search, link.job.project, of_job, link.trial.sent_at)
    entries = link.wait(LOG_DELAY, search, every=LOG_DELAY) or search()
    return None if entries is None else bool(entries)


def _read_log(link: DrillStage) -> ShellCommand:
    wanted = f'resource.labels.job_id="{link.job.id}"'
    return gcloud("logging read", wanted, project=link.job.project, limit="20")
