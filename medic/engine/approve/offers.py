"""Turns plans into offers, and an approved offer into an attempt."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from medic.engine.context import StoreContext
from medic.engine.decide import policy
from medic.engine.decide.order import in_order, shortlist
from medic.model.attempt import Approval, Attempt, Offer, Outcome
from medic.model.base import Json, when
from medic.model.incident import Incident, State
from medic.model.plan import Plan
from medic.model.playbook import Mode
from medic.model.record import Record

NO_QUOTA = "No fix fits the project's quota."
QUOTA_RECHECK = timedelta(minutes=10)
_PREFIXES = {
    Mode.AUTO: "Applying automatically",
    Mode.APPROVE: "Proposed",
    Mode.WATCH: "Not applied",
}


def offer(
    ctx: StoreContext,
    incident: Incident,
    plans: Sequence[Plan],
    case: policy.Case,
    *also: Record,
    event: str | None = None,
) -> Incident:
    """Offers the best plans that policy allows. With nothing to approve, it ends the incident."""
    offering = offering_of(ctx, incident, plans, case)
    return offering.commit(ctx, *also, event=event)


class Offering(NamedTuple):
    """An incident with its offers, or ended for lack of any. It has not been committed."""

    incident: Incident
    summary: str

    @property
    def detail(self) -> Json:
        offers = [each.model_dump(mode="json") for each in self.incident.offers]
        return {"offers": offers} if offers else {}

    def commit(
        self, ctx: StoreContext, *also: Record, event: str | None = None, notify: bool = True
    ) -> Incident:
        incident, summary = self
        event = event if event and incident.offers else incident.state
        return ctx.ledger.record(
            incident, event, *also, summary=summary, detail=self.detail, notify=notify
        )


def offering_of(
    ctx: StoreContext, incident: Incident, plans: Sequence[Plan], case: policy.Case
) -> Offering:
    now, tried = ctx.clock(), len(incident.attempts)
    last_result = f"Attempt {tried}: {incident.attempt.result} " if tried else ""
    judged = [judge(ctx, incident, plan, case) for plan in plans]
    cause = incident.diagnosis.cause if incident.diagnosis else None
    offers = shortlist(in_order(ctx.config, judged), cause)
    if not offers:
        failed = tried and incident.attempt.outcome is not Outcome.WORKED
        why = judged[0].verdict.refusal if judged else "The bot has no safe fix for this problem."
        why = NO_QUOTA if incident.shortages and not judged else why
        ended = incident.enter(State.GAVE_UP if failed else State.ADVISED, now, last_result + why)
        ended = ended if judged else _awaiting_quota(ctx, ended)
        return Offering(ended, ended.note)

    best = offers[0]
    state, note = State.PROPOSED, ""
    if all(each.verdict.mode is Mode.WATCH for each in offers):
        state, note = State.ADVISED, "Watch mode: this is what the bot would have offered."
        note = "The fix is over a limit, so it needs a person." if best.verdict.refusal else note
    elif tried:
        ending = "did not fix the problem" if incident.attempt.was_made else "changed nothing"
        note = f"Attempt {tried} {ending}."
    prefix = _PREFIXES[best.verdict.mode]
    summary = f"{last_result}{prefix}: {best.plan.summary}. {best.plan.cost}."
    return Offering(incident.enter(state, now, note).but(offers=offers), summary)


def judge(ctx: StoreContext, incident: Incident, plan: Plan, case: policy.Case) -> Offer:
    assert incident.diagnosis, "a plan answers a diagnosis"
    verdict = policy.decide(ctx.config, incident.diagnosis, plan, case)
    return Offer(digest=incident.digest_of(plan), plan=plan, verdict=verdict)


def _awaiting_quota(ctx: StoreContext, ended: Incident) -> Incident:
    """A slow job's incident does not wait for quota, as the job gets a new one if it fails."""
    assert ended.diagnosis
    awaited = ([each.playbook] for each in ended.shortages if each.needs)
    modes = {policy.mode_of(ctx.config, each, ended.profile) for each in awaited}
    if ended.diagnosis.cause.is_slowness or modes.isdisjoint({Mode.APPROVE, Mode.AUTO}):
        return ended
    until = policy.lapses_at(ctx.config, ended.since)
    note = f"{ended.note} The bot checks it until {when(until)}, and offers a fix when one fits."
    return ended.but(note=note, awaits_quota_until=until, due_at=ended.since + QUOTA_RECHECK)


def approve(
    ctx: StoreContext,
    incident: Incident,
    chosen: Offer,
    *approvals: Approval,
    also: Sequence[Record] = (),
) -> Incident:
    """Starts an attempt. `approvals` are the one or two that policy requires, the oldest first."""
    assert incident.diagnosis, "an offer answers a diagnosis"
    now, wait = ctx.clock(), timedelta(minutes=chosen.plan.wait_minutes)
    not_before = incident.since + wait if incident.since + wait > now else None
    attempt = Attempt(
        number=len(incident.attempts) + 1,
        offer=chosen,
        diagnosis=incident.diagnosis,
        approved_by=approvals[0].actor,
        approved_at=approvals[0].at,
        seconded_by=approvals[1].actor if approvals[1:] else None,
        groups={each.actor: each.groups for each in approvals if each.groups},
        above_limit=all(each.above_limit for each in approvals),
        not_before=not_before,
    )
    note = f"The bot waits until {not_before:%H:%M} UTC." if not_before else ""
    if not incident.state.is_open:
        # The incident opens again, to undo a change or to let it expire.
        incident = incident.but(resting=incident.state, offers=())
    others = tuple(each.plan for each in incident.offers if each.digest != chosen.digest)
    # A person who approves a fix wants to see its result, so any snooze ends.
    incident = incident.but(passed_over=others, snoozed_until=None, quiet_until=None)
    incident = incident.enter(State.APPLYING, now, note)
    return ctx.ledger.record(
        incident.but(attempts=(*incident.attempts, attempt)),
        "approved",
        *also,
        actor=approvals[-1].actor,
        summary=f"Attempt {attempt.number}{', above the limit' * attempt.above_limit}: "
        f"{chosen.plan.summary}",
        detail={**audit_detail(attempt), "offer": chosen.model_dump(mode="json")},
    )


def audit_detail(attempt: Attempt) -> Json:
    plan = attempt.plan
    return {
        "attempt": attempt.number,
        "plan_digest": plan.digest,
        "decided_by": list(attempt.deciders),
        "above_limit": attempt.above_limit,
        "usd_ceiling": plan.usd_ceiling,
        "before": {line.field: line.before for line in plan.diff},
        "after": {line.field: line.after for line in plan.diff},
    }
