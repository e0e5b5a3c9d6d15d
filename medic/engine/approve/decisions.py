"""Records a person's decision on one offer, from Slack or the command line, exactly once."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from medic.engine.approve.known_fixes import fixes_to_forget
from medic.engine.approve.offers import approve, judge
from medic.engine.approve.reversals import close_again, offer_of
from medic.engine.ceilings.extending import extend
from medic.engine.context import StoreContext
from medic.engine.decide import authority, policy
from medic.engine.decide.authority import Person
from medic.model.active_change import ActiveChange
from medic.model.attempt import Approval, Offer, Outcome
from medic.model.base import when
from medic.model.incident import BOT, Dispute, Incident, State
from medic.model.names import actor_name
from medic.model.plan import Plan
from medic.model.playbook import Mode
from medic.model.record import OfferBatch
from medic.slack.card import state_clause
from medic.slack.cli_hints import COMMANDS
from medic.slack.clicks import ButtonAction
from medic.store.base import retry_conflicts
from medic.workloads.ceilings import extension

CLICKS_KEPT = 100
_WHO_MAY_EXCEED = (
    " Somebody in limits.approvers_above_limit can allow it, with the button that says "
    '"above the limit" or with --above-limit at a terminal.'
)


class Decision(NamedTuple):
    id: str
    action: ButtonAction
    person: Person
    incident: str
    offer: str
    """The digest of the offer that the person saw."""
    offer_batch: OfferBatch | None = None
    """All the offers that the same click decides, if the click was on a shared card."""
    usd_ahead: float = 0
    """The cost that the same click has approved so far. It is not reserved until it is sent."""
    above_limit: bool = False
    length: timedelta | None = None
    """How long a snooze lasts. By default, as long as the config says. Zero ends a snooze."""


class DecisionResult(NamedTuple):
    """Both fields are None if the decision was recorded before."""

    incident: Incident | None = None
    refusal: str | None = None


class _RefusedError(Exception):
    """The decision is refused. The message is shown to the person who made it."""


def record_decision(ctx: StoreContext, decision: Decision) -> DecisionResult:
    return retry_conflicts(lambda: _record(ctx, decision))


def _record(ctx: StoreContext, decision: Decision) -> DecisionResult:
    incident = ctx.incident(decision.incident)
    if incident is None:
        return DecisionResult(refusal="The incident is so old that its record has expired.")
    if decision.id in incident.clicks:
        return DecisionResult()
    incident = incident.but(clicks=(*incident.clicks, decision.id)[-CLICKS_KEPT:])
    if incident.early:
        # This write stops any worker that is making the final diagnosis, so its lease must end.
        incident = incident.but(due_at=ctx.clock())
    try:
        return DecisionResult(_Decider(ctx, decision, incident).decide())
    except _RefusedError as refusal:
        ctx.ledger.record(
            incident,
            "click_refused",
            actor=decision.person.actor,
            summary=f"Chose {COMMANDS[decision.action]}, and was told: {refusal}",
            detail={"action": decision.action, "offer": decision.offer},
        )
        return DecisionResult(refusal=str(refusal))


@dataclass(frozen=True)
class _Decider:
    """Each method commits one kind of decision, or raises `_RefusedError`."""

    ctx: StoreContext
    decision: Decision
    incident: Incident

    @property
    def actor(self) -> str:
        return self.decision.person.actor

    def decide(self) -> Incident:
        if why := self.decision.person.guest_refusal:
            raise _RefusedError(why)
        return {
            ButtonAction.APPROVE: lambda: self._approve(self._chosen()),
            ButtonAction.DISMISS: self._dismiss,
            ButtonAction.SNOOZE: self._snooze,
            ButtonAction.EXTEND: self._extend,
            ButtonAction.UNDO: self._undo,
            ButtonAction.KEEP: self._keep,
            ButtonAction.ANSWER: self._take_on,
            ButtonAction.DISPUTE: self._dispute,
        }[self.decision.action]()

    def _chosen(self) -> Offer:
        """Returns the offer that the person saw, if it is still open and theirs to decide."""
        incident = self.incident.as_shown
        is_dismissal = self.decision.action is ButtonAction.DISMISS
        asked_at = max(incident.since, incident.quiet_until or incident.since)
        if incident.is_unsent and is_dismissal:
            offers: tuple[Offer, ...] = (incident.attempt.offer,)
        elif not (incident.is_on_offer or (incident.is_approved_early and is_dismissal)):
            raise _RefusedError(f"There is nothing to decide: {state_clause(incident)}.")
        elif not incident.early and self.ctx.clock() >= policy.lapses_at(self.ctx.config, asked_at):
            raise _RefusedError("The offer has expired.")
        else:
            offers = incident.offers
        chosen = next((each for each in offers if each.digest == self.decision.offer), None)
        if chosen is None:
            raise _RefusedError("That plan is no longer on offer: look at the incident again.")
        self._require_authority(chosen.plan)
        return chosen

    def _active_change(self) -> ActiveChange:
        incident = self.incident
        if incident.state.is_open:
            raise _RefusedError(
                f"Not now, because {state_clause(incident)}: wait until that has ended."
            )
        for active_change in incident.undoable:
            if incident.digest_of(active_change.undo) == self.decision.offer:
                self._require_authority(active_change.undo)
                return active_change
        raise _RefusedError("The bot can no longer undo or keep that change.")

    def _require_authority(self, plan: Plan) -> None:
        config, person, incident = self.ctx.config, self.decision.person, self.incident
        if self.decision.action in (ButtonAction.DISMISS, ButtonAction.SNOOZE):
            if not authority.may_decline(config, person, incident, plan):
                raise self._not_an_approver()
        elif self.decision.above_limit:
            if not authority.may_exceed(config, person):
                raise _RefusedError(
                    f"You ({actor_name(self.actor)}) may not approve above the limit: see "
                    "limits.approvers_above_limit in medic.yaml."
                )
        elif not authority.may_approve(config, person, incident, plan, usd := self._total(plan)):
            if usd and authority.may_approve(config, person, incident, plan, 0):
                raise self._not_an_approver(
                    f" It could cost ${usd:,.2f}, which is more than owner_may_approve_usd allows "
                    "you as its owner."
                )
            raise self._not_an_approver()

    def _not_an_approver(self, more: str = "") -> _RefusedError:
        you, where = actor_name(self.actor), "see slack.approvers in medic.yaml"
        return _RefusedError(f"You ({you}) are not an approver of this fix: {where}.{more}")

    def _total(self, plan: Plan) -> float | None:
        return self.decision.offer_batch.usd if self.decision.offer_batch else plan.usd_charged

    def _approve(self, chosen: Offer) -> Incident:
        ctx, decision, incident, plan = self.ctx, self.decision, self.incident, chosen.plan
        case = replace(ctx.case(incident), most=Mode.APPROVE, above_limit=decision.above_limit)
        if decision.usd_ahead:
            case = replace(case, limit_usage=case.limit_usage.reserve(case.now, decision.usd_ahead))
        verdict = judge(ctx, incident, plan, case).verdict
        if verdict.refusal:
            raise _RefusedError(verdict.refusal + _WHO_MAY_EXCEED * verdict.may_be_exceeded)
        if Mode.WATCH in (verdict.mode, chosen.verdict.mode):
            raise _RefusedError(f"medic.yaml does not let {plan.playbook} act.")
        needed = max(verdict.approvals, ctx.config.limits.approvals_for(self._total(plan)))
        if len(approvals := self._approvals(needed)) < needed:
            return self._await_second_approver(approvals[0], plan.summary, plan)
        if incident.early:
            early = incident.early.but(approvals=tuple(approvals))
            waiting = incident.but(early=early, approvals=(), snoozed_until=None, quiet_until=None)
            detail = {"plan_digest": plan.digest, "decided_by": [e.actor for e in approvals]}
            summary = f"Approved: {plan.summary}"
            return ctx.ledger.record(
                waiting, "decided_early", actor=self.actor, summary=summary, detail=detail
            )
        return approve(ctx, incident, chosen, *approvals)

    def _extend(self) -> Incident:
        ctx, decision, incident = self.ctx, self.decision, self.incident
        limits, attempt = ctx.config.limits, incident.watched
        more = extension(attempt, limits) if attempt else None
        if attempt is None or more is None:
            raise _RefusedError("No rerun of this incident has a ceiling that can be extended now.")
        if decision.offer != incident.digest_of_extension(attempt, more.ceiling):
            raise _RefusedError("The ceiling has changed: look at the incident again.")
        plan = attempt.plan.but(ceiling=more.ceiling)
        self._require_authority(plan)
        if more.is_above_limit and not decision.above_limit:
            raise _RefusedError(f"A ceiling of {more.ceiling} is above the limit.{_WHO_MAY_EXCEED}")
        case, added = ctx.case(incident), more.usd - attempt.usd_reserved
        case = replace(case, above_limit=decision.above_limit)
        if why := policy.daily_limit_refusal(limits, added, f"It adds ${added:,.2f}", case):
            raise _RefusedError(why + _WHO_MAY_EXCEED * bool(limits.approvers_above_limit))
        needed = limits.approvals_for(self._total(plan))
        if len(approvals := self._approvals(needed)) < needed:
            return self._await_second_approver(approvals[0], f"a ceiling of {more.ceiling}", plan)
        return extend(ctx, incident, attempt, more, case.limit_usage, approvals)

    def _approvals(self, needed: int) -> list[Approval]:
        """Returns this person's approval, after the earlier approval if this is the second."""
        offer, above = self.decision.offer, self.decision.above_limit
        groups, now = tuple(sorted(self.decision.person.groups)), self.ctx.clock()
        own = Approval(offer=offer, actor=self.actor, groups=groups, at=now, above_limit=above)
        same = (a for a in self.incident.approvals if (a.offer, a.above_limit) == (offer, above))
        first = next(same, None) if needed > 1 else None
        if first and authority.is_same_person(self.ctx.config, first.actor, self.actor):
            raise _RefusedError("You have approved it already, and it needs somebody else as well.")
        return [first, own] if first else [own]

    def _await_second_approver(self, own: Approval, what: str, plan: Plan) -> Incident:
        return self.ctx.ledger.record(
            self.incident.but(approvals=(*self.incident.approvals, own)),
            "half_approved",
            actor=own.actor,
            summary=f"A second approver is needed for: {what}",
            detail={"offer": own.offer, "plan_digest": plan.digest},
            notify=True,
        )

    def _undo(self) -> Incident:
        undo = self._active_change().undo
        return self._approve(offer_of(self.ctx, self.incident, undo, Mode.APPROVE))

    def _keep(self) -> Incident:
        active_change = self._active_change()
        if active_change.expiry is None:
            raise _RefusedError("It is being kept already.")
        until = self.ctx.clock() + timedelta(days=self.ctx.config.limits.undo_days)
        kept = active_change.but(expiry=None, kept_by=self.actor, until=until)
        incident = self.incident.with_active_change(active_change, kept)
        return self._record(incident, "kept", "The extra replicas will stay.")

    def _dismiss(self) -> Incident:
        ctx, incident = self.ctx, self.incident
        if not incident.awaits_quota_until:
            self._chosen()
        elif not authority.is_any_approver(ctx.config, self.decision.person):
            raise self._not_an_approver()
        if incident.early:
            dismissed = incident.but(dismissed_by=self.actor, approvals=())
            return self._record(dismissed, "decided_early", "Dismissed.")
        if incident.is_unsent:
            incident = incident.with_attempt(outcome=Outcome.DROPPED, result="It was cancelled.")
        if incident.resting:
            return close_again(ctx, incident, "Somebody cancelled the request.", actor=self.actor)
        dismissed = incident.enter(State.DISMISSED, ctx.clock(), "Nothing more will be changed.")
        return self._record(dismissed.but(dismissed_by=self.actor), "dismissed")

    def _snooze(self) -> Incident:
        self._chosen()
        now, length = self.ctx.clock(), self.decision.length
        if length == timedelta() and not self.incident.is_snoozed(now):
            raise _RefusedError("It is not snoozed.")
        usual = timedelta(hours=self.ctx.config.slack.snooze_hours)
        until = now + (usual if length is None else length)
        snoozed = self.incident.but(
            snoozed_until=until, snoozed_by=self.actor, quiet_until=until, due_at=now
        )
        summary = f"Snoozed until {when(until)}." if until > now else "The snooze was ended early."
        return self._record(snoozed, "snoozed", summary)

    def _take_on(self) -> Incident:
        """Records who takes on the problem. That only stops the escalation, so anybody may."""
        if not self.incident.can_be_taken_on:
            by = self.incident.answered_by
            why = f"{actor_name(by)} is on it already" if by else state_clause(self.incident)
            raise _RefusedError(f"It is not waiting for anybody to take it on: {why}.")
        return self._record(self.incident.but(answered_by=self.actor), "answered", "Taken on.")

    def _dispute(self) -> Incident:
        """Marks a diagnosis as wrong. The bot then does less by itself, so anybody may."""
        ctx, incident, now = self.ctx, self.incident, self.ctx.clock()
        if incident.dispute:
            raise _RefusedError("Its diagnosis has been marked as wrong already.")
        diagnoses = (incident.diagnosis, *(each.diagnosis for each in reversed(incident.attempts)))
        cause = self.decision.offer  # This button holds the cause in place of an offer's digest.
        seen = next((each for each in diagnoses if each and each.cause == cause), None)
        if seen is None:
            raise _RefusedError("The diagnosis has changed: look at the incident again.")
        if incident.is_unsent and incident.attempt.approved_by == BOT:
            incident = incident.but(due_at=now)  # Policy will now ask for a person's approval.
        return ctx.ledger.record(
            incident.but(dispute=Dispute(cause=seen.cause, by=self.actor, at=now)),
            "disputed",
            *fixes_to_forget(ctx, incident, seen.cause),
            actor=self.actor,
            summary=f"Marked as wrong: {seen.cause}, with {seen.confidence} confidence",
            detail={"diagnosis": seen.model_dump(mode="json")},
        )

    def _record(self, incident: Incident, event: str, summary: str | None = None) -> Incident:
        return self.ctx.ledger.record(incident, event, actor=self.actor, summary=summary)
