"""The recent look finds trouble and what is running. The long look finds waste."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from medic import savings
from medic.cloud.filters import IS_RUNNING, created
from medic.engine.decide.planning import plan
from medic.engine.intake.dedup import raise_finding
from medic.engine.patrol import surveys
from medic.engine.patrol.backlog import add_to_backlog, is_advice
from medic.engine.patrol.evaluator import Evaluator, has_opted_out
from medic.engine.patrol.run import PatrolRun
from medic.model.base import Json
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.patrol import PatrolTask, QueuedAdvice
from medic.savings import Observation
from medic.savings.observations import item_of

MOST_PER_ROUND = 20
"""Of what cannot wait, for one kind in one region. The next round finds the rest again."""


def look_recent(shift: PatrolRun, stage: PatrolTask) -> Iterator[PatrolTask]:
    ctx, evaluator = shift.ctx, Evaluator(shift, stage)
    for page in shift.pages(stage, [IS_RUNNING] if stage.kind.runs else []):
        observations = evaluator.sight(page)
        found = _findings(shift, stage, observations)
        add_to_backlog(shift, stage, [each for each in found if is_advice(each.diagnosis)])
        opened = stage.opened
        for each in found:
            if opened < MOST_PER_ROUND and not is_advice(each.diagnosis):
                opened += raise_finding(ctx, each.resource, each.diagnosis, each.name)
        priced = savings.running(shift.record.project, observations, ctx.config)
        running = surveys.costliest([*stage.running, *priced])
        stage = stage.but(token=page.token, opened=opened, running=running, gaps=evaluator.gaps)
        if not page.token:
            shift.note(surveys.with_running(shift.survey(stage.region), stage.kind, running))
        yield stage


def look_long(shift: PatrolRun, stage: PatrolTask) -> Iterator[PatrolTask]:
    """Some waste is of several resources together, so it takes in all that time allows at once."""
    evaluator, token = Evaluator(shift, stage), ""
    observations: list[Observation] = []
    jobs: list[Json] = []
    for page in shift.pages(stage, [lately(stage.at)] if stage.kind.runs else []):
        seen = (each for each in evaluator.sight(page) if not has_opted_out(each.resource))
        observations += (appraised(shift, each) for each in seen)
        jobs += (each for each in page.items if stage.kind.runs and not has_opted_out(each))
        token = page.token

    now, survey = shift.ctx.clock(), shift.survey(stage.region)
    waste = savings.waste_of(shift.record.project, observations, jobs, shift.ctx.config, now)
    if evaluator.gaps and not stage.token:
        # What could not be measured today is not thereby mended.
        unmeasured = (
            each for each in observations if each.evidence.unread or not each.evidence.asked
        )
        unsure = {str(evaluator.resource(each.resource)) for each in unmeasured}
        unsure -= {str(each.resource) for each in waste}
        waste += [each for each in survey.waste if str(each.resource) in unsure]
    shift.note(surveys.with_waste(survey, stage.kind, waste, adds=bool(stage.token)).but(at=now))
    found = _findings(shift, stage, observations)
    add_to_backlog(shift, stage, [each for each in found if each.diagnosis.cause.is_waste])
    yield stage.but(token=token, gaps=evaluator.gaps)


def lately(now: datetime) -> str:
    """To be sent by itself, as it has no parentheses."""
    return f"{IS_RUNNING} OR {created('>=', now - savings.LOOK_BACK)}"


def appraised(shift: PatrolRun, observation: Observation) -> Observation:
    """With the plan that says what its finding would save."""
    diagnosis, ctx = observation.diagnosis, shift.ctx
    if diagnosis is None:
        return observation
    if diagnosis.cause is Cause.HUNG:  # Only its incident reads the log, which may show otherwise.
        return replace(observation, diagnosis=None)
    if not diagnosis.cause.is_waste:
        return observation
    _, plans = plan(ctx.playbooks, diagnosis, observation.evidence, ctx.config)
    return replace(observation, plan=next(iter(plans), None))


def _findings(
    shift: PatrolRun, stage: PatrolTask, observations: list[Observation]
) -> list[QueuedAdvice]:
    """The costliest first."""
    found = []
    for observation in observations:
        if (diagnosis := observation.diagnosis) and _is_finding(diagnosis):
            item = item_of(shift.record.project, observation.resource)
            finding = QueuedAdvice(
                stage=stage.key,
                resource=item.resource,
                name=item.name,
                # The incident makes its own diagnosis.
                diagnosis=diagnosis.but(evidence=diagnosis.evidence[:1], advice=(), gaps=()),
                usd_per_hour=_at_stake(shift, observation),
            )
            found.append(finding)
    return sorted(found, key=lambda each: -each.usd_per_hour)


def _is_finding(diagnosis: Diagnosis) -> bool:
    """A model that fails requests is one, even where nothing says why."""
    if diagnosis.cause is Cause.UNKNOWN:
        return diagnosis.deployed_model is not None
    return diagnosis.cause is not Cause.NONE


def _at_stake(shift: PatrolRun, observation: Observation) -> float:
    """What its plan would save, or else all that it costs."""
    fix = observation.plan
    if fix and fix.usd_per_hour_before is not None and fix.usd_per_hour_after is not None:
        return fix.usd_per_hour_before - fix.usd_per_hour_after
    running = savings.running(shift.record.project, [observation], shift.ctx.config)
    return sum(each.usd_per_hour or 0 for each in running)
