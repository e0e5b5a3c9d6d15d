"""The step of an `applying` incident: check its change once more, and start it within the limits.

A worker first commits its *intent*, which is a record that it is about to send. Only the worker
whose commit succeeded may send.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from medic.engine.apply.step_calls import StepCall
from medic.engine.apply.step_order import at_step
from medic.engine.apply.steps import run_step
from medic.engine.approve.active_changes import as_last_changer
from medic.engine.approve.offers import audit_detail
from medic.engine.approve.slack_users import with_current_groups
from medic.engine.ceilings.reserving import reserved
from medic.engine.changes import action_for, outcomes
from medic.engine.changes.endpoints.raises import is_being_scaled
from medic.engine.changes.steps import StaleError
from medic.engine.context import SOON, Context
from medic.engine.decide import authority, policy
from medic.engine.decide.authority import Person
from medic.engine.decide.availability import first_lacking, shortage_words
from medic.engine.gather.quota import quota_check_with_refusals
from medic.errors import NotFoundError, PermanentError
from medic.model.attempt import Verdict
from medic.model.incident import BOT, Incident, State
from medic.model.playbook import Mode
from medic.model.record import Pointer


def apply(ctx: Context, incident: Incident) -> Incident:
    attempt = incident.attempt
    action = action_for(ctx, incident, attempt.plan)
    if attempt.sent_at:  # The intent is committed, so the change may have been sent.
        return run_step(action)

    if held := _hold_or_drop(ctx, incident, _verdict(ctx, incident, ctx.case(incident))):
        return held
    incident = with_current_groups(ctx, incident)
    if why := _lack_of_quota(ctx, incident):
        return outcomes.dropped(ctx, incident, State.WATCHING, why)
    try:
        labels, conflicts, output_claims, _ = action.check()
    except StaleError as stale:
        return outcomes.dropped(ctx, incident, stale.state, str(stale))
    except NotFoundError:
        return outcomes.dropped(ctx, incident, State.SUPERSEDED, "It has been deleted.")
    except PermanentError as error:
        return outcomes.needs_new_approval(ctx, incident, f"It could not be checked first. {error}")
    if (warned := attempt.plan.with_conflicts(conflicts)) != attempt.plan:
        return outcomes.needs_new_approval(ctx, incident, warned.needs_approval[0], conflicts)

    # Policy decides again, with the labels just read and the records that the intent will write.
    incident = incident.but(labels=labels)
    # Every other intent changes the limit usage, so an older one would often conflict.
    case = replace(ctx.case(incident), limit_usage=ctx.limit_usage())
    verdict = _verdict(ctx, incident, case)
    verdict = verdict.but(wait=verdict.wait or action.reason_to_wait())
    if held := _hold_or_drop(ctx, incident, verdict):
        return held
    # This must come after `case` is read. If another incident commits an intent after this check,
    # it changes the limit usage in `case`, and so our own commit conflicts.
    if is_being_scaled(ctx, incident):
        return ctx.ledger.postpone(incident, SOON)
    incident, first = at_step(incident, action.steps, 0, case.now), action.steps[0]
    commit = partial(_commit_intent, ctx, case, verdict, output_claims)
    if first.creates_job and (send := first.prepare()):
        # The check for other jobs is valid only now, so one intent serves the change and its call.
        return StepCall(action, first, is_first=True).make(incident, send, commit, case.now)
    return commit(incident)


def _lack_of_quota(ctx: Context, incident: Incident) -> str:
    """Returns why the fix no longer fits the quota, which others may have used since the offer."""
    needs = incident.attempt.plan.quota
    if not (needs and incident.can_plan_again):
        return ""
    lacking = first_lacking(quota_check_with_refusals(ctx, incident.target), needs)
    return shortage_words("this fix now", *lacking) if lacking else ""


def _verdict(ctx: Context, incident: Incident, case: policy.Case) -> Verdict:
    attempt = incident.attempt
    highest_mode = Mode.AUTO if attempt.approved_by == BOT else Mode.APPROVE
    case = replace(case, most=highest_mode, above_limit=attempt.above_limit)
    return policy.decide(ctx.config, attempt.diagnosis, attempt.plan, case)


def _hold_or_drop(ctx: Context, incident: Incident, verdict: Verdict) -> Incident | None:
    """Delays or drops the change if it must not be sent now. Returns None if it may be sent."""
    attempt = incident.attempt
    if verdict.mode in (Mode.OFF, Mode.WATCH):
        why = " ".join(verdict.reasons) or "medic.yaml no longer allows this playbook."
        return outcomes.dropped(ctx, incident, State.ADVISED, verdict.refusal or why)
    if verdict.refusal or not _is_authorised(ctx, incident, verdict):
        why = verdict.refusal or "It now needs more approval than it had."
        return outcomes.needs_new_approval(ctx, incident, why)
    if attempt.not_before and not ctx.is_due(attempt.not_before):
        return ctx.ledger.save_unaudited(incident.but(due_at=attempt.not_before))
    if ctx.clock() >= policy.lapses_at(ctx.config, attempt.not_before or attempt.approved_at):
        if attempt.approved_by != BOT:
            why = "The approval expired before it could be used."
            return outcomes.dropped(ctx, incident, State.EXPIRED, why)
        if not verdict.wait:
            why = "It has waited too long to be automatic."
            return outcomes.needs_new_approval(ctx, incident, why)
    if not verdict.wait:
        return None
    waiting = incident.but(note=verdict.wait, due_at=ctx.clock() + SOON)
    if incident.note == verdict.wait:
        return ctx.ledger.save_unaudited(waiting)
    return ctx.ledger.record(waiting, "held")


def _is_authorised(ctx: Context, incident: Incident, verdict: Verdict) -> bool:
    """Whether the approval is enough under the current config, which may be newer than it."""
    attempt = incident.attempt
    if attempt.approved_by == BOT:
        return verdict.mode is Mode.AUTO
    plan, people = attempt.plan, attempt.deciders
    count = 1 if authority.is_same_person(ctx.config, people[0], people[-1]) else 2
    return count >= verdict.approvals and all(
        authority.may_exceed(ctx.config, person)
        if attempt.above_limit
        else authority.may_approve(ctx.config, person, incident, plan, plan.usd_charged)
        for person in (Person(actor, frozenset(attempt.groups.get(actor, ()))) for actor in people)
    )


def _commit_intent(
    ctx: Context, case: policy.Case, verdict: Verdict, claims: Sequence[Pointer], incident: Incident
) -> Incident:
    """Commits the intent to send, and reserves the change's cost.

    The commit conflicts if the controls or the limit usage have changed since `case` was read, as
    when somebody has paused the bot.
    """
    now, attempt, limits = case.now, incident.attempt, ctx.config.limits
    usd = policy.charge(limits, attempt.plan)
    # This counts the action and starts the cool-down. `reserved` then adds the dollars.
    limit_usage = case.limit_usage.reserve(
        now,
        0,
        automatic=attempt.approved_by == BOT and not attempt.plan.reversal,
        resource=case.resource,
        cooldown=timedelta(minutes=limits.cooldown_minutes),
    )
    incident, markers = as_last_changer(ctx, incident.with_attempt(sent_at=now))
    incident, limit_usage, checks = reserved(incident, limit_usage, usd, now)
    return ctx.ledger.record(
        incident,
        "sending",
        limit_usage,
        *checks,
        case.controls,
        *markers,
        *claims,
        summary="; ".join(map(str, attempt.plan.diff)) or attempt.plan.summary,
        detail={
            **audit_detail(attempt),
            "verdict": verdict.model_dump(mode="json"),
            "usd_reserved": usd,
            "change": attempt.plan.change.model_dump(mode="json"),
        },
    )
