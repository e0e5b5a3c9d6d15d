"""The recent check finds problems and lists what is running. The long check finds waste."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from medic import savings
from medic.cloud.filters import IS_RUNNING, IS_RUNNING_OR_QUEUED, created
from medic.engine.decide.planning import plan
from medic.engine.intake.dedup import open_finding
from medic.engine.intake.queued_jobs import report_long_wait
from medic.engine.patrol import surveys
from medic.engine.patrol.backlog import add_to_backlog, is_advice
from medic.engine.patrol.evaluator import Evaluator, has_opted_out
from medic.engine.patrol.families import advice_on_families
from medic.engine.patrol.run import OutOfTimeError, PatrolRun
from medic.model.base import Json
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.kinds import Kind
from medic.model.patrol import PatrolTask, QueuedAdvice
from medic.model.signal import Resource
from medic.savings import Observation
from medic.savings.observations import item_of

MOST_PER_ROUND = 20
"""The most urgent findings opened for one kind in one region. The next round finds the rest."""


def check_recent(patrol_run: PatrolRun, task: PatrolTask) -> Iterator[PatrolTask]:
    ctx, evaluator = patrol_run.ctx, Evaluator(patrol_run, task)
    listed: dict[Resource, Json | None] = {}
    sees_all = not task.token
    for page in patrol_run.joined(patrol_run.pages(task, current_filter(task.kind))):
        observations = evaluator.observe(page)
        listed |= dict.fromkeys(map(evaluator.resource, page.items))
        listed |= _by_resource(evaluator, observations)
        sees_all = sees_all and not page.unreachable
        found = _findings(patrol_run, task, observations)
        add_to_backlog(patrol_run, task, [each for each in found if is_advice(each.diagnosis)])
        opened = task.opened
        for each in found:
            if opened < MOST_PER_ROUND and not is_advice(each.diagnosis):
                opened += open_finding(ctx, each.resource, each.diagnosis, each.name)
        for job in page.items if task.kind is Kind.JOB else ():
            if opened < MOST_PER_ROUND:
                opened += report_long_wait(ctx, evaluator.resource(job), job)
        priced = savings.running(patrol_run.record.project, observations, ctx.config)
        running = surveys.costliest([*task.running, *priced])
        task = task.but(token=page.token, opened=opened, running=running, gaps=evaluator.gaps)
        survey, is_all = patrol_run.survey(task.region), sees_all and not page.token
        survey = surveys.without_ended_waste(survey, task.kind, listed, is_all=is_all)
        patrol_run.note(survey if page.token else surveys.with_running(survey, task.kind, running))
        yield task


def check_long(patrol_run: PatrolRun, task: PatrolTask) -> Iterator[PatrolTask]:
    """Finds waste. Some involves several resources, so it first reads all the pages it can."""
    ctx, evaluator, token = patrol_run.ctx, Evaluator(patrol_run, task), ""
    observations: list[Observation] = []
    jobs: list[Json] = []
    pages = patrol_run.pages(task, [recent_jobs_filter(task.at)] if task.kind.runs else [])
    # Only the totals of jobs add up over several runs. Another list waits for a whole minute's
    # calls, but not beyond its own round.
    may_wait = not task.kind.runs and task.at == patrol_run.record.seen_to
    may_wait = may_wait and patrol_run.calls(task.region) > 0
    for page in patrol_run.joined(pages):
        if page.token and may_wait and not patrol_run.has_calls_left(task):
            raise OutOfTimeError(task.subject)
        try:
            seen = [each for each in evaluator.observe(page) if not has_opted_out(each.resource)]
        except OutOfTimeError:
            if not token:
                raise
            break  # The next run starts with this page.
        observations += (with_saving_plan(patrol_run, each) for each in seen)
        jobs += (each for each in page.items if task.kind.runs and not has_opted_out(each))
        token = page.token

    now = ctx.clock()
    waste = savings.waste_of(patrol_run.record.project, observations, [], ctx.config, now)
    waste = surveys.with_settings(waste, _by_resource(evaluator, observations))
    if evaluator.gaps and not task.token:
        # Keep earlier findings about the resources that could not be measured today.
        unsure = set(map(str, evaluator.unmeasured)) - {str(each.resource) for each in waste}
        earlier = surveys.without_family_advice(patrol_run.survey(task.region)).waste
        waste += [each for each in earlier if str(each.resource) in unsure]
    found = _findings(patrol_run, task, observations)
    add_to_backlog(patrol_run, task, [each for each in found if each.diagnosis.cause.is_waste])
    if task.kind.runs:
        part = savings.history_of(patrol_run.record.project, jobs, waste, ctx.config, now)
        waste += advice_on_families(patrol_run, task, part, token)
    survey = surveys.with_waste(
        patrol_run.survey(task.region), task.kind, waste, adds=bool(task.token)
    )
    patrol_run.note(survey.but(at=now))
    yield task.but(token=token, gaps=evaluator.gaps)


def _by_resource(evaluator: Evaluator, observations: list[Observation]) -> dict[Resource, Json]:
    return {evaluator.resource(each.resource): each.resource for each in observations}


def current_filter(kind: Kind) -> list[str]:
    """The list of running jobs also finds the queued ones, so that they cost no further call."""
    return [IS_RUNNING_OR_QUEUED if kind is Kind.JOB else IS_RUNNING] * kind.runs


def recent_jobs_filter(now: datetime) -> str:
    """Returns a filter for running or recent jobs. It has no parentheses, so send it alone."""
    return f"{IS_RUNNING} OR {created('>=', now - savings.LOOK_BACK)}"


def with_saving_plan(patrol_run: PatrolRun, observation: Observation) -> Observation:
    """Adds the plan that shows how much fixing the finding would save."""
    diagnosis, ctx = observation.diagnosis, patrol_run.ctx
    if diagnosis is None:
        return observation
    # The patrol does not read the log, which may show that the job is not hung.
    if diagnosis.cause is Cause.HUNG:
        return replace(observation, diagnosis=None)
    if not diagnosis.cause.is_waste:
        return observation
    _, plans = plan(ctx.playbooks, diagnosis, observation.evidence, ctx.config)
    return replace(observation, plan=next(iter(plans), None))


def _findings(
    patrol_run: PatrolRun, task: PatrolTask, observations: list[Observation]
) -> list[QueuedAdvice]:
    found = []
    for observation in observations:
        if (diagnosis := observation.diagnosis) and _is_finding(diagnosis):
            item = item_of(patrol_run.record.project, observation.resource)
            finding = QueuedAdvice(
                stage=task.key,
                resource=item.resource,
                name=item.name,
                # The incident makes its own diagnosis.
                diagnosis=diagnosis.but(evidence=diagnosis.evidence[:1], advice=(), gaps=()),
                usd_per_hour=_at_stake(patrol_run, observation),
            )
            found.append(finding)
    return sorted(found, key=lambda each: -each.usd_per_hour)


def _is_finding(diagnosis: Diagnosis) -> bool:
    """Whether to report the diagnosis. A model that fails requests counts even with no cause."""
    if diagnosis.cause is Cause.UNKNOWN:
        return diagnosis.deployed_model is not None
    return diagnosis.cause is not Cause.NONE


def _at_stake(patrol_run: PatrolRun, observation: Observation) -> float:
    """Returns the dollars an hour that the plan would save, or else the resource's whole cost."""
    fix = observation.plan
    if fix and fix.usd_added_an_hour is not None:
        return -fix.usd_added_an_hour
    running = savings.running(patrol_run.record.project, [observation], patrol_run.ctx.config)
    return sum(each.usd_per_hour or 0 for each in running)
