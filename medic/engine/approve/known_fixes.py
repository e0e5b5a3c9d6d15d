"""Remembers what cured a family of jobs, so that the next to fail the same way gets it first."""

from medic.engine.context import Context, StoreContext
from medic.model.base import Json, digest
from medic.model.diagnosis import Cause
from medic.model.incident import Incident
from medic.model.plan import Resume
from medic.model.record import KnownFix
from medic.model.signal import Kind
from medic.workloads.families import work_digest
from medic.workloads.jobs import hours_run
from medic.workloads.run_length import START_HOURS


def known_fix_for(store_ctx: StoreContext, incident: Incident, cause: Cause) -> KnownFix | None:
    return store_ctx.store.get(KnownFix, _key(incident, cause)) if incident.family else None


def fixes_to_save(ctx: Context, incident: Incident, success: Json) -> list[KnownFix]:
    """One for each cause in the chain, as the run that succeeded had all of their fixes."""
    cures: dict[Cause, dict[str, float]] = {}
    for attempt in incident.attempts:
        plan = attempt.plan
        if incident.family and attempt.job and plan.setting is not None:
            cure = cures.setdefault(attempt.diagnosis.cause, {})
            cure |= {plan.playbook: plan.setting, **plan.includes}
    if incident.dispute:
        cures.pop(incident.dispute.cause, None)
    # Only the failed step of a pipeline is priced, and this would be the whole run's length.
    hours = None if incident.resource.kind is Kind.PIPELINE else _whole_hours(incident, success)
    return [
        KnownFix(
            id=_key(incident, cause),
            revision=earlier.revision if (earlier := known_fix_for(ctx, incident, cause)) else None,
            settings=settings,
            at=ctx.clock(),
            hours=hours,
            work=work_digest(success),
            incident=incident.id,
        )
        for cause, settings in cures.items()
    ]


def fixes_to_forget(store_ctx: StoreContext, incident: Incident, cause: Cause) -> list[KnownFix]:
    """What this incident has taught of the cause, made blank."""
    taught = known_fix_for(store_ctx, incident, cause)
    is_its_own = taught and taught.incident == incident.id
    return [taught.but(settings={}, hours=None)] if taught and is_its_own else []


def _whole_hours(incident: Incident, success: Json) -> float | None:
    """A rerun that resumed did only the rest of the work, and the next job must do all of it."""
    plan, hours = incident.attempt.plan, hours_run(success)
    if hours is None or plan.resume is Resume.NO:
        return hours
    if plan.resume is Resume.YES and plan.hours_done < START_HOURS:
        return None  # The checkpoint is from before the incident, and may hold any amount of work.
    has_resumed = plan.resume is Resume.YES or hours < plan.hours_done
    return hours + plan.hours_done if has_resumed else hours


def _key(incident: Incident, cause: Cause) -> str:
    return digest([incident.resource.project, incident.family, cause])[:24]
