"""The step of an `applying` incident: send its change at most once, and only within the limits.

Vertex AI's create call takes no idempotency key. So a worker first commits its *intent*, which is a
record that it is about to send. Only the worker whose commit succeeded may send. Any later worker
may only search for the result.
"""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from medic.cloud.inventory import LIST_LAG
from medic.engine.apply import outcomes
from medic.engine.apply.sending import commit_result, is_too_late
from medic.engine.apply.steps import at_step, run_step
from medic.engine.approve.active_changes import change_marker, is_being_scaled
from medic.engine.approve.offers import audit_detail
from medic.engine.approve.slack_users import with_current_groups
from medic.engine.ceilings.reserving import reserved
from medic.engine.changes import action_for
from medic.engine.changes.action import Action, Procedure, StaleError
from medic.engine.changes.reruns import with_duplicate_warning
from medic.engine.context import SOON, Context
from medic.engine.decide import authority, policy
from medic.engine.decide.authority import Person
from medic.engine.decide.availability import first_lacking, shortage_words
from medic.engine.gather.quota import quota_check_with_refusals
from medic.engine.ledger import LEASE
from medic.errors import NotFoundError, PermanentError, TemporaryError
from medic.model.attempt import Verdict
from medic.model.incident import BOT, Incident, State
from medic.model.playbook import Mode
from medic.model.record import Pointer


def apply(ctx: Context, incident: Incident) -> Incident:
    """Checks the approved change and sends it, or continues one whose intent is committed."""
    attempt = incident.attempt
    action = action_for(ctx, incident, attempt.plan)
    if attempt.sent_at:  # The intent is committed, so the change may have been sent.
        if isinstance(action, Procedure):
            return run_step(ctx, incident, action)
        if receipt := action.find():
            return outcomes.accepted(ctx, incident, receipt)
        if ctx.clock() - attempt.sent_at < LIST_LAG:
            return ctx.ledger.postpone(incident, SOON)
        return outcomes.unconfirmed(
            ctx,
            incident,
            "Vertex never confirmed the change, and there is no trace of it. "
            "The bot will not send it again: check the console before you do.",
        )

    if held := _hold_or_drop(ctx, incident, _verdict(ctx, incident, ctx.case(incident))):
        return held
    incident = with_current_groups(ctx, incident)
    if why := _lack_of_quota(ctx, incident):
        return outcomes.dropped(ctx, incident, State.WATCHING, why)
    try:
        labels, duplicate_warnings, output_claims = action.check()
    except StaleError as stale:
        return outcomes.dropped(ctx, incident, stale.state, str(stale))
    except NotFoundError:
        return outcomes.dropped(ctx, incident, State.SUPERSEDED, "It has been deleted.")
    except PermanentError as error:
        return outcomes.needs_new_approval(ctx, incident, f"It could not be checked first. {error}")
    if (with_warning := with_duplicate_warning(attempt.plan, duplicate_warnings)) != attempt.plan:
        return outcomes.needs_new_approval(
            ctx, incident, with_warning.needs_approval[0], duplicate_warnings
        )

    # Policy decides once more, with the labels just read and the records that the intent will
    # write.
    incident = incident.but(labels=labels)
    case = ctx.case(incident)
    verdict = _verdict(ctx, incident, case)
    if held := _hold_or_drop(ctx, incident, verdict):
        return held
    # This must come after `case` is read. If another incident commits an intent after this check,
    # it changes the limit usage in `case`, and so our own commit conflicts.
    if is_being_scaled(ctx, incident):
        return ctx.ledger.postpone(incident, SOON)
    if isinstance(action, Procedure):
        return _commit_intent(
            ctx, at_step(incident, action.steps, 0, case.now), case, verdict, *output_claims
        )
    leased = incident.but(note="", due_at=case.now + LEASE)
    return _send(ctx, _commit_intent(ctx, leased, case, verdict, *output_claims), action)


def _lack_of_quota(ctx: Context, incident: Incident) -> str:
    """Returns why the fix no longer fits the quota, which others may have used since the offer."""
    needs = incident.attempt.plan.quota
    if not (needs and incident.can_plan_again):
        return ""
    lacking = first_lacking(quota_check_with_refusals(ctx, incident.resource), needs)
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
            why = "The approval lapsed before it could be used."
            return outcomes.dropped(ctx, incident, State.EXPIRED, why)
        if not verdict.wait:
            return outcomes.needs_new_approval(
                ctx, incident, "It has waited too long to be automatic."
            )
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
    ctx: Context, incident: Incident, case: policy.Case, verdict: Verdict, *claims: Pointer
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
    incident, limit_usage, checks = reserved(
        incident.with_attempt(sent_at=now), limit_usage, usd, now
    )
    return ctx.ledger.record(
        incident,
        "sending",
        limit_usage,
        *checks,
        case.controls,
        *change_marker(ctx, incident),
        *claims,
        summary="; ".join(map(str, attempt.plan.diff)) or attempt.plan.summary,
        detail={
            **audit_detail(attempt),
            "verdict": verdict.model_dump(mode="json"),
            "usd_reserved": usd,
            "change": attempt.plan.change.model_dump(mode="json"),
        },
    )


def _send(ctx: Context, incident: Incident, action: Action) -> Incident:
    def is_applying(latest: Incident) -> bool:
        return latest.state is State.APPLYING

    assert incident.attempt.sent_at, "the intent is committed"
    if is_too_late(ctx, incident.attempt.sent_at):
        return ctx.store.require(Incident, incident.id)
    try:
        receipt = action.send()
    except PermanentError as error:
        refused = partial(outcomes.refused, ctx, why=f"Vertex refused it. {error}", error=error)
        return commit_result(ctx, incident, is_applying, refused)
    except TemporaryError as error:
        note = f"No clear answer from Vertex, so the bot is looking for the change. {error}"

        def unclear(latest: Incident) -> Incident:
            return ctx.ledger.record(latest.but(note=note, due_at=ctx.clock() + SOON), "unclear")

        return commit_result(ctx, incident, is_applying, unclear)
    return commit_result(
        ctx, incident, outcomes.lacks_receipt, lambda it: outcomes.accepted(ctx, it, receipt)
    )
