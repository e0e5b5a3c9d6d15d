"""Shows a diagnosis before all its evidence has arrived, and later confirms or corrects it."""

from datetime import datetime

from medic.diagnosis.advice import title
from medic.engine.approve.offers import Offering, approve
from medic.engine.context import StoreContext
from medic.model.incident import EarlyCard, Incident, State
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


def conclude(ctx: StoreContext, shown: Incident, final: Offering, *also: Record) -> Incident:
    """Commits the final offers after an early card, with the decisions that still apply to them."""
    assert shown.early
    incident, approvals = final.incident, shown.early.approvals
    offers = {each.digest: each for each in incident.offers if incident.state is State.PROPOSED}
    is_as_shown = _gist(shown.but(state=shown.early.state)) == _gist(incident)
    if shown.dismissed_by and is_as_shown:
        dismissed = incident.enter(State.DISMISSED, ctx.clock(), "Nothing more will be changed.")
        return ctx.ledger.record(dismissed, "dismissed", *also, actor=shown.dismissed_by)
    is_approved = shown.is_approved_early and _problem(shown) == _problem(incident)
    if is_approved and (chosen := offers.get(approvals[0].offer)):
        return approve(ctx, incident, chosen, *approvals, also=also)
    still_apply = all(each.offer in offers for each in (*approvals, *shown.approvals))
    is_no_longer_automatic = incident.needs_approval and not shown.as_shown.needs_approval
    if is_as_shown and still_apply and not is_no_longer_automatic:
        confirmed = final._replace(incident=incident.but(approvals=shown.approvals))
        return confirmed.commit(ctx, *also, notify=False)
    words = correction(shown, incident)
    incident = incident.but(dismissed_by=None, note=f"{words} {incident.note}".strip())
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


def _problem(incident: Incident) -> object:
    return incident.diagnosis and (incident.diagnosis.cause, incident.diagnosis.task)


def _gist(incident: Incident) -> object:
    """What people must be told of if it changes. A new estimate only updates the card."""
    best = [(each.plan.playbook, each.plan.diff, each.plan.resume) for each in incident.offers[:1]]
    return _problem(incident), incident.state, best
