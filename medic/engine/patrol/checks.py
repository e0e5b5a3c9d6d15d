"""The recent look finds trouble and what is running. The long look finds waste."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from medic import savings
from medic.cloud.filters import IS_RUNNING, created
from medic.engine.decide.planning import plan
from medic.engine.intake.dedup import raise_finding
from medic.engine.patrol import surveys
from medic.engine.patrol.backlog import is_advice, shortlist
from medic.engine.patrol.evaluator import Lookout, has_opted_out
from medic.engine.patrol.run import Shift
from medic.model.base import Json
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.patrol import Finding, Stage
from medic.savings import Sighting
from medic.savings.observations import item_of

MOST_PER_ROUND = 20
"""Of what cannot wait, for one kind in one region. The next round finds the rest again."""


def look_recent(shift: Shift, stage: Stage) -> Iterator[Stage]:
    ctx, lookout = shift.ctx, Lookout(shift, stage)
    for page in shift.pages(stage, [IS_RUNNING] if stage.kind.runs else []):
        sightings = lookout.sight(page)
        found = _findings(shift, stage, sightings)
        shortlist(shift, stage, [each for each in found if is_advice(each.diagnosis)])
        opened = stage.opened
        for each in found:
            if opened < MOST_PER_ROUND and not is_advice(each.diagnosis):
                opened += raise_finding(ctx, each.resource, each.diagnosis, each.name)
        priced = savings.running(shift.record.project, sightings, ctx.config)
        running = surveys.costliest([*stage.running, *priced])
        stage = stage.but(token=page.token, opened=opened, running=running, gaps=lookout.gaps)
        if not page.token:
            shift.note(surveys.with_running(shift.survey(stage.region), stage.kind, running))
        yield stage


def look_long(shift: Shift, stage: Stage) -> Iterator[Stage]:
    """Some waste is of several resources together, so it takes in all that time allows at once."""
    lookout, token = Lookout(shift, stage), ""
    sightings: list[Sighting] = []
    jobs: list[Json] = []
    for page in shift.pages(stage, [lately(stage.at)] if stage.kind.runs else []):
        seen = (each for each in lookout.sight(page) if not has_opted_out(each.resource))
        sightings += (appraised(shift, each) for each in seen)
        jobs += (each for each in page.items if stage.kind.runs and not has_opted_out(each))
        token = page.token

    now, survey = shift.ctx.clock(), shift.survey(stage.region)
    waste = savings.waste_of(shift.record.project, sightings, jobs, shift.ctx.config, now)
    if lookout.gaps and not stage.token:
        # What could not be measured today is not thereby mended.
        unmeasured = (each for each in sightings if each.evidence.unread or not each.evidence.asked)
        unsure = {str(lookout.resource(each.resource)) for each in unmeasured}
        unsure -= {str(each.resource) for each in waste}
        waste += [each for each in survey.waste if str(each.resource) in unsure]
    shift.note(surveys.with_waste(survey, stage.kind, waste, adds=bool(stage.token)).but(at=now))
    found = _findings(shift, stage, sightings)
    shortlist(shift, stage, [each for each in found if each.diagnosis.cause.is_waste])
    yield stage.but(token=token, gaps=lookout.gaps)


def lately(now: datetime) -> str:
    """To be sent by itself, as it has no parentheses."""
    return f"{IS_RUNNING} OR {created('>=', now - savings.LOOK_BACK)}"


def appraised(shift: Shift, sighting: Sighting) -> Sighting:
    """With the plan that says what its finding would save."""
    diagnosis, ctx = sighting.diagnosis, shift.ctx
    if diagnosis is None:
        return sighting
    if diagnosis.cause is Cause.HUNG:  # Only its incident reads the log, which may show otherwise.
        return replace(sighting, diagnosis=None)
    if not diagnosis.cause.is_waste:
        return sighting
    _, plans = plan(ctx.playbooks, diagnosis, sighting.evidence, ctx.config)
    return replace(sighting, plan=next(iter(plans), None))


def _findings(shift: Shift, stage: Stage, sightings: list[Sighting]) -> list[Finding]:
    """The costliest first."""
    found = []
    for sighting in sightings:
        if (diagnosis := sighting.diagnosis) and _is_finding(diagnosis):
            item = item_of(shift.record.project, sighting.resource)
            finding = Finding(
                stage=stage.key,
                resource=item.resource,
                name=item.name,
                # The incident makes its own diagnosis.
                diagnosis=diagnosis.but(evidence=diagnosis.evidence[:1], advice=(), gaps=()),
                usd_per_hour=_at_stake(shift, sighting),
            )
            found.append(finding)
    return sorted(found, key=lambda each: -each.usd_per_hour)


def _is_finding(diagnosis: Diagnosis) -> bool:
    """A model that fails requests is one, even where nothing says why."""
    if diagnosis.cause is Cause.UNKNOWN:
        return diagnosis.deployed_model is not None
    return diagnosis.cause is not Cause.NONE


def _at_stake(shift: Shift, sighting: Sighting) -> float:
    """What its plan would save, or else all that it costs."""
    fix = sighting.plan
    if fix and fix.usd_per_hour_before is not None and fix.usd_per_hour_after is not None:
        return fix.usd_per_hour_before - fix.usd_per_hour_after
    running = savings.running(shift.record.project, [sighting], shift.ctx.config)
    return sum(each.usd_per_hour or 0 for each in running)
