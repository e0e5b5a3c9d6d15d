"""A person's decision on one offer, from Slack or the command line. It counts once."""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from medic.engine.approve.known_fixes import unlearned
from medic.engine.approve.offers import approve
from medic.engine.approve.reversals import offer_of, rest_again
from medic.engine.ceilings.extending import extend
from medic.engine.context import Books
from medic.engine.decide import authority, policy
from medic.engine.decide.authority import Person
from medic.model.base import when
from medic.model.incident import BOT, Approval, Dispute, Incident, Offer, Outcome, Standing, State
from medic.model.plan import Plan
from medic.model.playbook import Mode
from medic.model.record import Slate
from medic.slack.clicks import Action
from medic.store.base import retry_conflicts
from medic.workloads.ceilings import extension

CLICKS_KEPT = 100
_WHO_MAY_EXCEED = (
    " Somebody in limits.approvers_above_limit can allow it, with the button that says "
    '"above the limit" or with --above-limit at a terminal.'
)


class Decision(NamedTuple):
    id: str
    action: Action
    person: Person
    incident: str
    offer: str
    """The digest of the offer that the person saw."""
    slate: Slate | None = None
    """All that was decided with it."""
    usd_ahead: float = 0
    """What the same click has approved so far, which is not reserved until it is sent."""
    above_limit: bool = False
    """Whether the person chose to pass the limits on dollars."""


class Counted(NamedTuple):
    """Neither is set for a decision that had been counted before."""

    incident: Incident | None = None
    refusal: str | None = None


class _RefusedError(Exception):
    """Its message is for the person who decided."""


def count(books: Books, decision: Decision) -> Counted:
    return retry_conflicts(lambda: _count(books, decision))


def _count(books: Books, decision: Decision) -> Counted:
    incident = books.incident(decision.incident)
    if incident is None:
        return Counted(refusal="The incident is so old that its record has expired.")
    if decision.id in incident.clicks:
        return Counted()
    incident = incident.but(clicks=(*incident.clicks, decision.id)[-CLICKS_KEPT:])
    step = {Action.APPROVE: _approve, Action.DISMISS: _dismiss, Action.SNOOZE: _snooze}
    try:
        if decision.person.guest_refusal:
            raise _RefusedError(decision.person.guest_refusal)
        if decision.action is Action.ANSWER:
            return Counted(_answer(books, decision, incident))
        if decision.action is Action.DISPUTE:
            return Counted(_dispute(books, decision, incident))
        if decision.action is Action.EXTEND:
            return Counted(_extend(books, decision, incident))
        if decision.action in (Action.UNDO, Action.KEEP):
            on_standing = _undo if decision.action is Action.UNDO else _keep
            return Counted(on_standing(books, decision, incident, _standing(decision, incident)))
        if decision.action is Action.DISMISS and incident.awaits_quota_until:
            if not authority.is_any_approver(books.config, decision.person):
                raise _RefusedError(_not_an_approver(decision))
            return Counted(_dismiss(books, decision, incident))
        chosen = _chosen(books, decision, incident)
        return Counted(step[decision.action](books, decision, incident, chosen))
    except _RefusedError as refusal:
        books.ledger.record(
            incident,
            "click_refused",
            actor=decision.person.actor,
            summary=f"Chose {decision.action}, and was told: {refusal}",
            detail={"action": decision.action, "offer": decision.offer},
        )
        return Counted(refusal=str(refusal))


def _chosen(books: Books, decision: Decision, incident: Incident) -> Offer:
    asked_at = max(incident.since, incident.quiet_until or incident.since)
    if incident.is_unsent and decision.action is Action.DISMISS:
        offers: tuple[Offer, ...] = (incident.attempt.offer,)
    elif incident.state is not State.PROPOSED:
        raise _RefusedError(f"There is nothing to decide: the incident is {incident.state}.")
    elif books.clock() >= policy.lapses_at(books.config, asked_at):
        raise _RefusedError("The offer has expired.")
    else:
        offers = incident.offers
    chosen = next((each for each in offers if each.digest == decision.offer), None)
    if chosen is None:
        raise _RefusedError("That plan is no longer on offer: look at the incident again.")
    _require_authority(books, decision, incident, chosen.plan)
    return chosen


def _standing(decision: Decision, incident: Incident) -> Standing:
    if incident.state.is_open:
        raise _RefusedError(f"The incident is {incident.state}: wait until that has ended.")
    for standing in incident.undoable:
        if incident.digest_of(standing.undo) == decision.offer:
            return standing
    raise _RefusedError("That change is no longer the bot's to undo or keep.")


def _require_authority(books: Books, decision: Decision, incident: Incident, plan: Plan) -> None:
    if decision.action in (Action.DISMISS, Action.SNOOZE):
        may = authority.may_decline(books.config, decision.person, incident, plan)
    elif decision.above_limit:
        if not (may := authority.may_exceed(books.config, decision.person)):
            raise _RefusedError(
                f"You ({decision.person.actor}) may not approve above the limit: see "
                "limits.approvers_above_limit in medic.yaml."
            )
    else:
        usd = _total(decision, plan)
        may = authority.may_approve(books.config, decision.person, incident, plan, usd)
        is_owner = authority.may_approve(books.config, decision.person, incident, plan, 0)
        if usd and is_owner and not may:
            raise _RefusedError(
                f"{_not_an_approver(decision)} It counts as ${usd:,.2f}, which is more than "
                "owner_may_approve_usd allows you as its owner."
            )
    if not may:
        raise _RefusedError(_not_an_approver(decision))


def _not_an_approver(decision: Decision) -> str:
    return (
        f"You ({decision.person.actor}) are not an approver of this fix: see slack.approvers "
        "in medic.yaml."
    )


def _approve(books: Books, decision: Decision, incident: Incident, chosen: Offer) -> Incident:
    assert incident.diagnosis
    case = replace(books.case(incident), most=Mode.APPROVE, above_limit=decision.above_limit)
    if decision.usd_ahead:
        case = replace(case, tally=case.tally.reserve(case.now, decision.usd_ahead))
    verdict = policy.decide(books.config, incident.diagnosis, chosen.plan, case)
    if verdict.refusal:
        raise _RefusedError(verdict.refusal + _WHO_MAY_EXCEED * verdict.may_be_exceeded)
    if Mode.WATCH in (verdict.mode, chosen.verdict.mode):
        raise _RefusedError(f"medic.yaml does not let {chosen.plan.playbook} act.")
    needed = max(
        verdict.approvals, books.config.limits.approvals_for(_total(decision, chosen.plan))
    )
    approvals = _approvals(books, decision, incident, needed)
    if len(approvals) < needed:
        return _half_approved(books, incident, approvals[0], chosen.plan.summary, chosen.plan)
    return approve(books, incident, chosen, *approvals)


def _extend(books: Books, decision: Decision, incident: Incident) -> Incident:
    limits, attempt = books.config.limits, incident.watched
    more = extension(attempt, limits) if attempt else None
    if attempt is None or more is None:
        raise _RefusedError("No rerun of this incident has a ceiling that can be extended now.")
    if decision.offer != incident.digest_of_extension(attempt, more.ceiling):
        raise _RefusedError("The ceiling has changed: look at the incident again.")
    plan = attempt.plan.but(ceiling=more.ceiling)
    _require_authority(books, decision, incident, plan)
    if more.is_above_limit and not decision.above_limit:
        raise _RefusedError(f"A ceiling of {more.ceiling} is above the limit.{_WHO_MAY_EXCEED}")
    case, added = books.case(incident), more.usd - attempt.usd_reserved
    case = replace(case, above_limit=decision.above_limit)
    if why := policy.no_room_today(limits, added, f"It adds ${added:,.2f}", case):
        raise _RefusedError(why + _WHO_MAY_EXCEED * bool(limits.approvers_above_limit))
    needed = limits.approvals_for(_total(decision, plan))
    approvals = _approvals(books, decision, incident, needed)
    if len(approvals) < needed:
        return _half_approved(books, incident, approvals[0], f"a ceiling of {more.ceiling}", plan)
    return extend(books, incident, attempt, more, case.tally, approvals)


def _approvals(books: Books, decision: Decision, incident: Incident, needed: int) -> list[Approval]:
    """This person's, after the earlier one that it seconds."""
    person = decision.person
    own = Approval(
        offer=decision.offer,
        actor=person.actor,
        groups=tuple(sorted(person.groups)),
        at=books.clock(),
        above_limit=decision.above_limit,
    )
    alike = (
        e for e in incident.approvals if (e.offer, e.above_limit) == (own.offer, own.above_limit)
    )
    first = next(alike, None) if needed > 1 else None
    if first and authority.is_same_person(books.config, first.actor, person.actor):
        raise _RefusedError("You have approved it already, and it needs somebody else as well.")
    return [first, own] if first else [own]


def _half_approved(
    books: Books, incident: Incident, own: Approval, what: str, plan: Plan
) -> Incident:
    return books.ledger.record(
        incident.but(approvals=(*incident.approvals, own)),
        "half_approved",
        actor=own.actor,
        summary=f"A second approver is needed for: {what}",
        detail={"offer": own.offer, "plan_digest": plan.digest},
        notify=True,
    )


def _undo(books: Books, decision: Decision, incident: Incident, standing: Standing) -> Incident:
    _require_authority(books, decision, incident, standing.undo)
    chosen = offer_of(books, incident, standing.undo, Mode.APPROVE)
    return _approve(books, decision, incident, chosen)


def _keep(books: Books, decision: Decision, incident: Incident, standing: Standing) -> Incident:
    _require_authority(books, decision, incident, standing.undo)
    if standing.expiry is None:
        raise _RefusedError("It is being kept already.")
    actor, until = (
        decision.person.actor,
        books.clock() + timedelta(days=books.config.limits.undo_days),
    )
    kept = incident.with_standing(standing, standing.but(expiry=None, kept_by=actor, until=until))
    return books.ledger.record(kept, "kept", actor=actor, summary="The raised floor stays.")


def _dismiss(
    books: Books, decision: Decision, incident: Incident, _: Offer | None = None
) -> Incident:
    actor = decision.person.actor
    if incident.is_unsent:
        incident = incident.with_attempt(outcome=Outcome.DROPPED, result="Called off.")
    if incident.resting:
        return rest_again(books, incident, "It was called off.", actor=actor)
    dismissed = incident.enter(State.DISMISSED, books.clock(), "Nothing more will be changed.")
    return books.ledger.record(dismissed.but(dismissed_by=actor), "dismissed", actor=actor)


def _snooze(books: Books, decision: Decision, incident: Incident, _: Offer) -> Incident:
    now = books.clock()
    until = now + timedelta(hours=books.config.slack.snooze_hours)
    return books.ledger.record(
        incident.but(snoozed_until=until, quiet_until=until, due_at=now),
        "snoozed",
        actor=decision.person.actor,
        summary=f"Snoozed until {when(until)}.",
    )


def _answer(books: Books, decision: Decision, incident: Incident) -> Incident:
    """It changes nothing but who is called, so it takes no approver."""
    if incident.state.is_open or not incident.is_unanswered:
        raise _RefusedError("It is not waiting for anybody to take it on.")
    actor = decision.person.actor
    answered = incident.but(answered_by=actor)
    return books.ledger.record(answered, "answered", actor=actor, summary="Taken on.")


def _dispute(books: Books, decision: Decision, incident: Incident) -> Incident:
    """It can only make the bot do less by itself, so it takes no approver."""
    if incident.dispute:
        raise _RefusedError("Its diagnosis has been marked as wrong already.")
    made = (incident.diagnosis, *(each.diagnosis for each in reversed(incident.attempts)))
    seen = next((each for each in made if each and each.cause == decision.offer), None)
    if seen is None:
        raise _RefusedError("The diagnosis has changed: look at the incident again.")
    actor, now = decision.person.actor, books.clock()
    if incident.is_unsent and incident.attempt.approved_by == BOT:
        incident = incident.but(due_at=now)  # Policy will now ask for a person.
    return books.ledger.record(
        incident.but(dispute=Dispute(cause=seen.cause, by=actor, at=now)),
        "disputed",
        *unlearned(books, incident, seen.cause),
        actor=actor,
        summary=f"Marked as wrong: {seen.cause}, with {seen.confidence} confidence",
        detail={"diagnosis": seen.model_dump(mode="json")},
    )


def _total(decision: Decision, plan: Plan) -> float | None:
    return decision.slate.usd if decision.slate else plan.usd_charged
