"""Finds what is slow, failing or wasted now, with the patrol's checks. It stores nothing."""

from collections.abc import Sequence
from dataclasses import replace

from medic import savings
from medic.diagnosis.rules import diagnose
from medic.engine.context import Context
from medic.engine.gather.running_job import add_job_context
from medic.engine.patrol.checks import recent_jobs_filter, with_saving_plan
from medic.engine.patrol.evaluator import Evaluator, has_opted_out
from medic.engine.patrol.run import PatrolRun
from medic.model.base import Json, Model
from medic.model.diagnosis import Cause
from medic.model.kinds import Kind
from medic.model.masking import mask
from medic.model.patrol import CheckType, Patrol, PatrolTask
from medic.model.signal import Resource
from medic.model.survey import Waste, WasteKind
from medic.reports.rows import SUMMARY_LENGTH
from medic.reports.scan import Saving, ScanProblem
from medic.savings import Observation
from medic.scan.offers import propose_fixes

_NOTHING = (Cause.NONE, Cause.UNKNOWN)
_FROM_FINDINGS = (WasteKind.IDLE, WasteKind.OVERSIZED, WasteKind.SLOW_JOB)


class CurrentFindings(Model):
    findings: tuple[ScanProblem, ...] = ()
    waste: tuple[Saving, ...] = ()
    gaps: tuple[str, ...] = ()


class _UnlimitedRun(PatrolRun):
    def is_over(self) -> bool:
        return False

    def has_calls_left(self, task: PatrolTask) -> bool:
        return True

    def save(self) -> None:
        pass


def check_running(ctx: Context, project: str, region: str, kind: Kind) -> CurrentFindings:
    now, gaps = ctx.clock(), list[str]()
    ctx = replace(ctx, note_gap=gaps.append)
    run = _UnlimitedRun(ctx, Patrol(id="", project=project, seen_to=now, due_at=None))
    task = PatrolTask(region=region, look=CheckType.LONG, kind=kind, at=now, since=now)
    pages = list(run.pages(task, [recent_jobs_filter(now)] if kind.runs else []))
    listed = [each for page in pages for each in page.items if not has_opted_out(each)]
    unreachable = tuple(zone for page in pages for zone in page.unreachable)
    whole = pages[-1]._replace(items=listed, unreachable=unreachable)

    seen: list[list[Observation]] = []
    # For a job, the recent and the long check read the same metrics, so one is enough.
    for each in [task] if kind.runs else [task, task.but(look=CheckType.RECENT)]:
        evaluator = Evaluator(run, each)
        seen.append(evaluator.observe(whole))
        gaps += evaluator.gaps
    findings = _findings(ctx, run.place(task), [each for some in seen for each in some])
    jobs: list[Json] = listed if kind.runs else []
    priced = [with_saving_plan(run, each) for each in seen[0]]
    waste = savings.waste_of(project, priced, jobs, ctx.config, now, gaps.append)
    return CurrentFindings(
        findings=tuple(findings),
        waste=tuple(_saving(each, findings) for each in waste),
        gaps=tuple(dict.fromkeys(map(mask, gaps))),
    )


def _findings(
    ctx: Context, place: Resource, observations: Sequence[Observation]
) -> list[ScanProblem]:
    found: dict[tuple[str, Cause], ScanProblem] = {}
    for observation in observations:
        diagnosis, evidence = observation.diagnosis, observation.evidence
        if diagnosis is None or diagnosis.cause in _NOTHING:
            continue
        resource = place.sibling(observation.resource["name"])
        if resource.kind.runs:
            evidence = add_job_context(ctx, resource, evidence, reserve=lambda *_: True)
            diagnosis = diagnose(evidence)
        key = str(resource), diagnosis.cause
        if diagnosis.cause not in _NOTHING and key not in found:
            found[key] = propose_fixes(ctx, resource, place.location or "", diagnosis, evidence)
    return list(found.values())


def _saving(waste: Waste, findings: Sequence[ScanProblem]) -> Saving:
    resource = str(waste.resource)
    causes = (f for f in findings if f.cause.is_waste or f.cause.is_slowness)
    own = (each for each in causes if each.resource == resource and waste.kind in _FROM_FINDINGS)
    finding = next(own, None)
    return Saving(
        **waste.model_dump(include={"name", "kind", "usd_a_month", "usd_a_month_at_most"}),
        resource=resource,
        project=waste.resource.project,
        owner=waste.labels.get("owner"),
        summary=mask(waste.summary, SUMMARY_LENGTH),
        cause=finding.cause if finding else None,
        fix=next(iter(finding.fixes), None) if finding else None,
    )
