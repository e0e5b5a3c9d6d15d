"""Advice takes turns, the costliest first, so that a project's first day is not a flood."""

from collections.abc import Iterable, Iterator
from itertools import islice

from medic.engine.intake.dedup import is_known, raise_finding
from medic.engine.patrol.run import PatrolRun
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.limits import DAY
from medic.model.patrol import PatrolTask, QueuedAdvice


def is_advice(diagnosis: Diagnosis) -> bool:
    """Whether it can wait: nothing is failing or stuck."""
    return diagnosis.cause.is_chronic and diagnosis.cause is not Cause.HUNG


def add_to_backlog(shift: PatrolRun, stage: PatrolTask, found: Iterable[QueuedAdvice]) -> None:
    """Keep a day's worth of what is news. A stage's first page replaces what it found before."""
    ctx, waiting = shift.ctx, shift.record.waiting
    held = [each for each in waiting if stage.token or each.stage != stage.key]
    ranked = sorted([*held, *found], key=lambda each: -each.usd_per_hour)

    def best(*, waste: bool) -> Iterator[QueuedAdvice]:
        news = (
            each
            for each in ranked
            if each.diagnosis.cause.is_waste == waste
            and (each in held or not is_known(ctx, each.resource, each.diagnosis))
        )
        return islice(news, ctx.config.patrol.findings_per_day)

    # Apart, or slow jobs that soon end would push out waste that is looked for only once a day.
    shift.record = shift.record.but(waiting=(*best(waste=True), *best(waste=False)))


def open_findings(shift: PatrolRun) -> None:
    ctx, now = shift.ctx, shift.began_at
    for finding in sorted(shift.record.waiting, key=lambda each: -each.usd_per_hour):
        raised = tuple(at for at in shift.record.raised if now - at < DAY)
        if len(raised) >= ctx.config.patrol.findings_per_day or not ctx.config.patrol.metrics:
            return
        # Counted first, so that no crash can take a project over its limit.
        shift.record = shift.record.but(raised=(*raised, now))
        shift.save()
        is_new = raise_finding(ctx, finding.resource, finding.diagnosis, finding.name)
        shift.record = shift.record.but(
            raised=(*raised, now) if is_new else raised,
            waiting=tuple(each for each in shift.record.waiting if each != finding),
        )
