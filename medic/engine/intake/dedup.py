"""Keeps one incident for each cause on a resource, however many alerts and patrols find it."""

from contextlib import suppress
from datetime import timedelta

from medic.diagnosis.advice import title
from medic.diagnosis.rules import rules_for
from medic.engine.context import StoreContext
from medic.engine.decide import policy
from medic.engine.intake.intake import ALERT_CLOSES_WITHIN, LOG_QUIET, IncidentOpener
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.incident import Incident, State, incident_id
from medic.model.record import Pointer
from medic.model.signal import CAUSE, MEMORY, PACE, SERVING, Resource, Signal, Source
from medic.store.base import ConflictError

SETTLING = timedelta(minutes=30)
"""The metrics keep showing a problem for this long after it has ended."""
COLD_START_SETTLING = timedelta(minutes=90)
"""An overload that new replicas have fixed looks like a cold start until it leaves the window."""
LONGEST_ACUTE_QUIET = timedelta(days=1)
_OOM = (Cause.HOST_OOM, Cause.GPU_OOM)
_UNFIXED_STATES = (State.DISMISSED, State.ADVISED, State.EXPIRED, State.GAVE_UP)


def open_finding(ctx: StoreContext, resource: Resource, diagnosis: Diagnosis, name: str) -> bool:
    """Opens an incident for a patrol's finding, unless it is known. Returns whether it did."""
    claim = _claim(ctx, resource, diagnosis)
    if _is_known(ctx, resource, diagnosis, claim):
        return False
    # Use the same symptom as alerts do, so that they join this incident.
    is_serving = resource.kind.facts.serves_requests and not diagnosis.cause.is_chronic
    signal = Signal(
        resource=resource,
        source=Source.PATROL,
        at=ctx.clock(),
        summary=next(iter(diagnosis.evidence), title(diagnosis.cause)),
        display_name=name,
        symptom=SERVING if is_serving else _symptom(resource, diagnosis),
        cause=diagnosis.cause,
        deployed_model=diagnosis.deployed_model,
    )
    incident = IncidentOpener(ctx.store, ctx.clock).file(signal)
    if incident and is_serving:
        with suppress(ConflictError):  # Another incident has claimed it since.
            ctx.store.commit(claim.but(incident=incident.id))
    return incident is not None


def is_known(ctx: StoreContext, resource: Resource, diagnosis: Diagnosis) -> bool:
    """Whether the finding has an open incident, or one that ended too recently to repeat."""
    return _is_known(ctx, resource, diagnosis, _claim(ctx, resource, diagnosis))


def claim_for(ctx: StoreContext, incident: Incident, diagnosis: Diagnosis) -> Pointer:
    """Returns the record that assigns this cause to the incident. Commit it with the diagnosis."""
    return _claim(ctx, incident.target, diagnosis).but(incident=incident.id)


def covering_incident(
    ctx: StoreContext, incident: Incident, diagnosis: Diagnosis
) -> Incident | None:
    """Returns another incident for the same cause that is open or in its quiet time, if any."""
    if earlier := _episode_it_began_in(ctx, incident):
        return earlier
    resource, cause = incident.target, diagnosis.cause
    holder = ctx.holder_of(_claim(ctx, resource, diagnosis))
    if cause is Cause.UNKNOWN and (holder is None or holder.id == incident.id or holder.ended_at):
        holder = _out_of_memory_incident(ctx, resource)
    if holder is None or holder.id == incident.id:
        return None
    # A crash loop keeps sending signals. For any other outage, a new alert is a new problem, unless
    # it began at about the time when the last incident ended. Alerts and the patrol can find the
    # same outage minutes apart.
    keeps_signalling = cause.is_chronic or cause in (*_OOM, Cause.UNKNOWN)
    began = incident.signal.at or incident.opened_at
    is_same = holder.state is not State.EXPIRED and began < holder.since + SETTLING
    is_repeat = keeps_signalling or is_same
    is_quiet = is_repeat and _was_left_unfixed(ctx, holder, cause) and _is_quiet(ctx, holder, cause)
    return holder if holder.state.is_open or is_quiet else None


def _episode_it_began_in(ctx: StoreContext, incident: Incident) -> Incident | None:
    """Returns the incident that was open when an alert began, if the alert arrived late."""
    signal, (key, _, episode) = incident.signal, incident.id.rpartition("-")
    is_new_alert = signal.source is Source.ALERT and not (signal.reminder or incident.attempts)
    if not is_new_alert or episode == "1":
        return None
    last = ctx.store.get(Incident, incident_id(key, int(episode) - 1))
    if not (last and last.card and signal.at and signal.at < last.since):
        return None
    return last if incident.opened_at - last.since <= ALERT_CLOSES_WITHIN else None


def _out_of_memory_incident(ctx: StoreContext, resource: Resource) -> Incident | None:
    """A server that runs out of memory also fails requests, and only its log says why."""
    latest = ctx.pointed_to(resource.key(MEMORY))
    if latest is None or (latest.ended_at and ctx.clock() - latest.since > LOG_QUIET + SETTLING):
        return None
    return ctx.store.get(Incident, latest.covered_by) if latest.covered_by else latest


def defer_to(ctx: StoreContext, incident: Incident, holder: Incident) -> Incident:
    """Ends the incident as a duplicate of `holder`, and reports a new alert in its thread."""
    signal = incident.signal
    is_acute = not (holder.diagnosis and holder.diagnosis.cause.is_chronic)
    if signal.source is Source.ALERT and is_acute and not incident.card:
        ctx.ledger.record(
            holder,
            "seen",
            summary=f"This card also covers a new alert: {signal.summary}",
            notify=True,
        )
    note = f"Incident {holder.id} has the same cause: see its card."
    return ctx.end(incident.but(covered_by=holder.id), State.SUPERSEDED, note)


def _is_known(ctx: StoreContext, resource: Resource, diagnosis: Diagnosis, claim: Pointer) -> bool:
    holder = ctx.holder_of(claim)
    is_held = holder is not None and _is_quiet(ctx, holder, diagnosis.cause)
    return is_held or _is_being_verified(ctx, resource)


def _is_quiet(ctx: StoreContext, holder: Incident, cause: Cause) -> bool:
    quiet = COLD_START_SETTLING if cause is Cause.COLD_START else SETTLING
    if _was_left_unfixed(ctx, holder, cause):
        configured = timedelta(days=ctx.config.patrol.quiet_days)
        quiet = max(quiet, configured if cause.is_chronic else min(configured, LONGEST_ACUTE_QUIET))
    return holder.state.is_open or ctx.clock() - holder.since < quiet


def _was_left_unfixed(ctx: StoreContext, holder: Incident, cause: Cause) -> bool:
    """Whether people were shown this problem, and it was left unfixed."""
    shown = holder.diagnosis.cause if holder.card and holder.diagnosis else None
    if shown is None or (shown, cause) == (Cause.COLD_START, Cause.SERVING_OVERLOAD):
        return False
    if _could_be_offered_now(ctx, holder):
        return False
    return holder.state in _UNFIXED_STATES or (cause.is_chronic and holder.state is State.UNDONE)


def _could_be_offered_now(ctx: StoreContext, holder: Incident) -> bool:
    """Whether a fix that watch mode only showed may now be offered. Nobody has declined it."""
    shown = (each.plan for each in holder.offers if not each.verdict.refusal)
    return holder.state is State.ADVISED and any(
        policy.may_act(ctx.config, plan, holder.profile) for plan in shown
    )


def _is_being_verified(ctx: StoreContext, resource: Resource) -> bool:
    """Whether the resource is a rerun of a slow job that the bot is still verifying."""
    incident = ctx.pointed_to(resource.key()) if resource.kind.runs else None
    return bool(incident and incident.state.is_open and incident.signal.is_about_slowness)


def _claim(ctx: StoreContext, resource: Resource, diagnosis: Diagnosis) -> Pointer:
    return ctx.pointer(resource.key(_symptom(resource, diagnosis)))


def _symptom(resource: Resource, diagnosis: Diagnosis) -> str:
    cause = rules_for(resource.kind.workload).same_fix.get(diagnosis.cause, diagnosis.cause)
    return f"{PACE if resource.kind.runs else CAUSE} {cause} {diagnosis.deployed_model}"
