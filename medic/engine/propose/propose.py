"""Turns a diagnosis into offers, and waits for a decision on them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from medic.diagnosis.advice import title
from medic.diagnosis.advice.fitting import fitted
from medic.diagnosis.capacity import is_queued
from medic.engine.approve.active_changes import with_own_change_noted
from medic.engine.approve.known_fixes import known_fix_for
from medic.engine.approve.offers import Offering, approve, judge, offer, offering_of
from medic.engine.approve.snooze import hold_if_snoozed
from medic.engine.changes import action_for
from medic.engine.changes.endpoints.raises import with_revert_warning
from medic.engine.changes.outcomes import refused
from medic.engine.changes.preconditions import UnreadableError
from medic.engine.changes.steps import StaleError
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.engine.decide import policy
from medic.engine.decide.availability import Availability
from medic.engine.decide.planning import planned, shown_job, with_shortages
from medic.engine.decide.redaction import Redactor, redacted_diagnosis
from medic.engine.gather.quota import quota_check_with_refusals, with_quota_found
from medic.engine.intake.dedup import claim_for, covering_incident, defer_to
from medic.engine.propose.early import as_approved, conclude, show_early
from medic.engine.propose.opinion_requests import opinion_requests
from medic.errors import NotFoundError
from medic.model.attempt import Approval, Offer, Outcome
from medic.model.base import dig, digest
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.evidence import Evidence
from medic.model.incident import BOT, Incident, State
from medic.model.kinds import Kind
from medic.model.opinion import failure_key
from medic.model.plan import Conflict, Plan, Reversal
from medic.model.playbook import Mode
from medic.model.program import Program
from medic.model.quota import refusal_of, refused_needs

RECHECK_WASTE = timedelta(hours=6)
_NO_SPEC = "The log is not quoted, because the bot cannot mask secrets without the job's spec."


def with_diagnosis(
    ctx: Context, incident: Incident, diagnosis: Diagnosis, evidence: Evidence
) -> Incident:
    """Returns the incident with its group and this diagnosis, which is redacted where necessary."""
    group = None
    if incident.family:
        # These two causes cover many different failures, which differ only in their log text.
        is_vague = diagnosis.cause in (Cause.USER_CODE, Cause.UNKNOWN)
        words = re.sub(r"\w*\d\w*", "", " ".join(diagnosis.evidence)) if is_vague else ""
        # A job that still waits gets other fixes than one that has failed.
        words += "queued" * is_queued(evidence.resource or {})
        words += "succeeded" * diagnosis.is_false_success
        where = incident.resource.project, ctx.config.channel_for(incident.profile)
        group = digest([*where, incident.resource.kind, incident.family, diagnosis.cause, words])
    if ctx.config.withholds(incident.resource.project):
        diagnosis = redacted_diagnosis(diagnosis, evidence)
    elif evidence.resource is None and evidence.log:
        diagnosis = redacted_diagnosis(diagnosis, evidence).but(gaps=(*diagnosis.gaps, _NO_SPEC))
    diagnosis = diagnosis.but(program=Program())
    if failure_key(diagnosis) != failure_key(incident.diagnosis):
        incident = incident.but(opinion=None)
    return incident.but(diagnosis=diagnosis, group=group and group[:24])


def propose(
    ctx: Context, incident: Incident, found: Diagnosis, evidence: Evidence, *, can_fix: bool = True
) -> Incident:
    if error := _refusal_of_rerun(incident, found):
        return refused(ctx, incident, f"Vertex AI refused one of the rerun's jobs. {error}")
    shown = incident
    incident, plans = _with_plans(ctx, incident, found, evidence, can_fix=can_fix)
    diagnosis = incident.diagnosis
    assert diagnosis

    claims = []
    if not incident.resource.kind.runs or diagnosis.cause.is_slowness:
        # Alerts on different symptoms can have one cause, which must be fixed only once.
        if holder := covering_incident(ctx, incident, diagnosis):
            return defer_to(ctx, incident, holder)
        claims.append(claim_for(ctx, incident, diagnosis))
        plans = [with_revert_warning(ctx, incident, each) for each in plans]

    incident, diagnosed = ctx.ledger.staged(
        incident,
        "diagnosed",
        summary=f"{diagnosis.cause}, with {diagnosis.confidence} confidence",
        detail={"diagnosis": diagnosis.model_dump(mode="json")},
    )
    also = diagnosed, *claims, *opinion_requests(ctx, incident, evidence)
    offering = partial(_offering, ctx, incident, as_approved(shown, plans))
    return conclude(ctx, shown, offering, *also) if shown.early else offering().commit(ctx, *also)


def propose_early(
    ctx: Context, incident: Incident, found: Diagnosis, evidence: Evidence, *, until: datetime
) -> Incident | None:
    """Shows what `propose` would offer on this evidence. `until` is when to check it again."""
    if _refusal_of_rerun(incident, found):
        return None
    incident, plans = _with_plans(ctx, incident, found, evidence, can_fix=True)
    return show_early(ctx, incident, _offering(ctx, incident, plans), until)


def _offering(
    ctx: Context, incident: Incident, plans: Sequence[Plan], most: Mode = Mode.AUTO
) -> Offering:
    """After Vertex has refused a change, no fix is automatic."""
    case = replace(ctx.case(incident), most=Mode.APPROVE if incident.was_refused else most)
    offered, summary = offering_of(ctx, incident, plans, case)
    if _only_waits(offered, case):
        offered = offered.but(due_at=_next_check(ctx, offered))
    return Offering(offered, summary)


def _with_plans(
    ctx: Context, incident: Incident, found: Diagnosis, evidence: Evidence, *, can_fix: bool
) -> tuple[Incident, list[Plan]]:
    """Returns the incident with the diagnosis as people will see it, and the plans for it."""
    known_fix = known_fix_for(ctx, incident, found.cause)
    availability = Availability(
        quota_check_with_refusals(ctx, incident.target),
        [(each.plan.change, each.result) for each in incident.attempts if each.is_rejected],
    )
    advised, plans, shortages = planned(
        ctx.playbooks if can_fix else (), found, evidence, ctx.config, known_fix, availability
    )
    refusals = tuple(each for each in advised.advice if each not in found.advice)
    if ctx.config.withholds(incident.resource.project):
        redactor = Redactor(shown_job(evidence))
        refusals, plans = redactor.sentences(refusals), [redactor.plan(each) for each in plans]
    # The job of a pipeline's step can opt out, even if the pipeline run has not.
    label = dig(evidence.child, f"labels.{policy.OPT_OUT_LABEL}")
    if label is not None and policy.OPT_OUT_LABEL not in incident.labels:
        incident = incident.but(labels=incident.labels | {policy.OPT_OUT_LABEL: str(label)})
    so_far = policy.Case(incident.profile, ctx.clock(), earlier=incident.attempts)
    shown = (e for e in plans if policy.decide(ctx.config, found, e, so_far).mode is not Mode.OFF)
    incident = with_diagnosis(ctx, incident, fitted(found, evidence, shown), evidence)
    assert incident.diagnosis
    diagnosis = incident.diagnosis.but(advice=(*refusals, *incident.diagnosis.advice))
    mode_of = partial(policy.mode_of, ctx.config, profile=incident.profile)
    shortages = tuple(each for each in shortages if mode_of([each.playbook]) is not Mode.OFF)
    diagnosis = with_shortages(diagnosis, shortages)
    incident = incident.but(diagnosis=diagnosis, shortages=shortages)
    has_failed = incident.attempts and incident.attempt.outcome is Outcome.FAILED
    has_own_words = diagnosis.cause.is_slowness or diagnosis.is_false_success
    if has_failed and incident.attempt.job and not has_own_words:
        incident = incident.with_attempt(result=f"The rerun failed. {title(diagnosis.cause)}.")
    return incident, list(plans)


def _refusal_of_rerun(incident: Incident, found: Diagnosis) -> str:
    """Vertex AI accepts a pipeline run, and finds only later that one of its steps lacks quota."""
    if not (incident.attempts and incident.attempt.job == incident.target):
        return ""
    needs = incident.attempt.plan.quota if incident.can_plan_again else ()
    named = (need.metric for line in found.evidence for need in refused_needs(line, needs))
    return refusal_of(named)


def await_decision(ctx: Context, incident: Incident) -> Incident:
    """The step of a `proposed` incident. A click is handled elsewhere, and does not wait for it."""
    best, kind = incident.offers[0], incident.resource.kind
    if best.plan.reversal is not Reversal.ROLLBACK and (held := hold_if_snoozed(ctx, incident)):
        return held
    now, expires_at = ctx.clock(), policy.lapses_at(ctx.config, incident.since)
    is_after_snooze = incident.was_snoozed
    if ctx.is_due(expires_at) and not is_after_snooze:
        hours = ctx.config.limits.approval_hours
        return ctx.end(incident, State.EXPIRED, f"Nobody decided within {hours:g} hours.")
    if best.verdict.mode is Mode.AUTO and not is_after_snooze:
        return approve(ctx, incident, best, Approval(offer=best.digest, actor=BOT, at=now))

    # A new offer needs no check, because its resource has just been read. A pipeline is the
    # exception, because nothing has searched for a newer run of it yet.
    conflicts: Sequence[Conflict] = ()
    if kind is Kind.PIPELINE or now - incident.since >= SOON:
        try:
            conflicts = action_for(ctx, incident, best.plan).check().conflicts
        except StaleError as stale:
            return ctx.end(incident, stale.state, with_own_change_noted(ctx, incident, str(stale)))
        except NotFoundError:
            return ctx.end(incident, State.SUPERSEDED, f"The {kind.noun} has been deleted.")
        except UnreadableError:
            pass  # The offer stays. The next check reads the metrics again, as does an approval.
    if not incident.approvals and (watching := with_quota_found(ctx, incident)):
        return watching
    lowered_by = best.plan.ceiling.lowered_by if best.plan.ceiling else ""
    is_plannable = not incident.attempts or incident.can_plan_again
    if lowered_by not in ("", ctx.config.limits.ceiling_digest) and is_plannable:
        watching = incident.enter(State.WATCHING, now, "The spending limits have changed.")
        return ctx.ledger.record(watching, "judged_again")
    case = replace(ctx.case(incident), most=Mode.APPROVE)
    if is_after_snooze:
        plans = [each.plan.with_conflicts(conflicts) for each in incident.offers]
        return offer(ctx, incident.but(quiet_until=now), plans, case, event="raised_again")
    waiting = incident.but(due_at=_next_check(ctx, incident))
    offers = tuple(_with_current_limits(ctx, incident, each, case) for each in incident.offers)
    if offers == incident.offers:
        return ctx.ledger.save_unaudited(waiting)
    summary = offers[0].verdict.refusal or "No limit blocks the fix now."
    return ctx.ledger.record(waiting.but(offers=offers), "judged_again", summary=summary)


def _only_waits(incident: Incident, case: policy.Case) -> bool:
    """Whether `await_decision` would find nothing to do about offers that have just been made."""
    is_held = incident.was_snoozed or case.controls.quiet_until(incident.profile, case.now)
    return incident.needs_approval and not is_held and incident.resource.kind is not Kind.PIPELINE


def _next_check(ctx: Context, incident: Incident) -> datetime:
    is_waste = incident.diagnosis is not None and incident.diagnosis.cause.is_waste
    interval = RECHECK_WASTE if is_waste else incident.resource.kind.facts.recheck_every
    interval = LONGEST_POLL if incident.offers[0].plan.replaces_waiting_job else interval
    return min(ctx.clock() + interval, policy.lapses_at(ctx.config, incident.since))


def _with_current_limits(
    ctx: Context, incident: Incident, offered: Offer, case: policy.Case
) -> Offer:
    """Updates whether a limit blocks the offer, because the day's limit usage keeps changing."""
    if offered.verdict.mode is Mode.WATCH:
        return offered
    verdict = judge(ctx, incident, offered.plan, case).verdict
    limit_fields = verdict.model_dump(include={"refusal", "may_be_exceeded", "is_above_limit"})
    return offered.but(verdict=offered.verdict.but(**limit_fields))
