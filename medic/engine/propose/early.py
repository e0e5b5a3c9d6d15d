"""Shows a diagnosis before all its evidence has arrived, and later confirms or corrects it."""

from collections.abc import Callable, Sequence
from datetime import datetime

from medic.diagnosis.advice import title
from medic.engine.approve.offers import Offering, approve
from medic.engine.context import StoreContext
from medic.model.incident import EarlyCard, Incident, State
from medic.model.plan import Plan
from medic.model.playbook import Mode
from medic.model.record import Record


def show_early(
    ctx: StoreContext, incident: Incident, expected: Offering, due: datetime
) -> Incident:
    """Commits the card with what it is expected to say. The incident stays `watching`."""
    final = expected.incident
    assert incident.diagnosis
    early = EarlyCard(state=final.state)
    return ctx.ledger.record(
        incident.but(early=early, offers=final.offers, note=final.note, due_at=due),
        "shown_early",
        summary=expected.summary,
        detail={"diagnosis": incident.diagnosis.model_dump(mode="json"), **expected.detail},
        notify=True,
    )


def as_approved(shown: Incident, plans: Sequence[Plan]) -> list[Plan]:
    """Keeps an approved plan if only its small print has changed, such as the job's last step."""
    approvals = (*shown.early.approvals, *shown.approvals) if shown.early else ()
    approved = [e.plan for e in shown.offers if any(a.offer == e.digest for a in approvals)]
    by_substance = {_substance(each): each for each in approved}
    return [by_substance.get(_substance(each), each) for each in plans] if approved else [*plans]


def _substance(plan: Plan) -> str:
    return plan.but(hours_basis="", details=()).digest


def conclude(
    ctx: StoreContext, shown: Incident, offering: Callable[[Mode], Offering], *also: Record
) -> Incident:
    """Commits the final offers after an early card, with the decisions that still apply to them.

    `offering` is given the highest mode that a fix may have.
    """
    assert shown.early
    final, approvals = offering(Mode.AUTO), shown.early.approvals
    incident = final.incident
    offers = {each.digest: each for each in incident.offers if incident.state is State.PROPOSED}
    is_as_shown = _gist(shown.but(state=shown.early.state)) == _gist(incident)
    if shown.dismissed_by and is_as_shown:
        incident, offered = _staged(ctx, final)
        dismissed = incident.enter(State.DISMISSED, ctx.clock(), "Nothing more will be changed.")
        dismissed = dismissed.but(dismissed_by=shown.dismissed_by)
        return ctx.ledger.record(dismissed, "dismissed", *also, offered, actor=shown.dismissed_by)
    is_approved = shown.is_approved_early and _problem(shown) == _problem(incident)
    if is_approved and (chosen := offers.get(approvals[0].offer)):
        incident, offered = _staged(ctx, final)
        return approve(ctx, incident, chosen, *approvals, also=(*also, offered))
    if is_as_shown and all(each.offer in offers for each in (*approvals, *shown.approvals)):
        confirmed = final._replace(incident=incident.but(approvals=shown.approvals))
        is_no_longer_automatic = incident.needs_approval and not shown.needs_approval
        return confirmed.commit(ctx, *also, notify=is_no_longer_automatic)
    if approvals or shown.dismissed_by:
        # A person has decided on this incident, so a person decides again.
        final = offering(Mode.APPROVE)
    words = correction(shown, final.incident)
    incident = final.incident.but(note=f"{words} {final.incident.note}".strip())
    return Offering(incident, f"{words} {final.summary}").commit(ctx, *also)


def correction(shown: Incident, final: Incident) -> str:
    """Says what the early card had wrong, and which decision on it no longer applies."""
    what = "The fix, its cost or its warnings have changed."
    if shown.diagnosis and final.diagnosis and shown.diagnosis.cause is not final.diagnosis.cause:
        what = f"At first it said: {title(shown.diagnosis.cause)}."
    elif _problem(shown) != _problem(final):
        what = "At first it named another task."
    if shown.dismissed_by:
        what += " It had been dismissed, and is open again."
    elif shown.is_approved_early or shown.approvals:
        what += " The earlier approval does not count, and nothing was sent."
    return f"Later evidence has corrected this card. {what}"


def _staged(ctx: StoreContext, final: Offering) -> tuple[Incident, Record]:
    """In the audit trail, a decision follows the offers that it is about."""
    incident, summary = final
    return ctx.ledger.staged(incident, incident.state, summary=summary, detail=final.detail)


def _problem(incident: Incident) -> object:
    return incident.diagnosis and (incident.diagnosis.cause, incident.diagnosis.task)


def _gist(incident: Incident) -> object:
    """What people must be told of if it changes. A new estimate only updates the card."""
    best = [(each.plan.playbook, each.plan.diff, each.plan.resume) for each in incident.offers[:1]]
    return _problem(incident), incident.state, best
