"""Formats plans, offers and active changes for every command."""

from __future__ import annotations

from typing import TYPE_CHECKING

from medic.cli.output import Verbatim
from medic.diagnosis.advice import title
from medic.model.base import Json, when
from medic.model.changes.jobs import CreateJob
from medic.model.diagnosis import Diagnosis
from medic.model.names import actor_name
from medic.model.plan import Plan
from medic.model.playbook import Mode

if TYPE_CHECKING:
    from medic.model.active_change import ActiveChange, Expiry
    from medic.model.attempt import Offer
    from medic.model.incident import Incident

_PUBLIC = {
    "playbook",
    "summary",
    "diff",
    "usd_per_hour_before",
    "usd_per_hour_after",
    "hours",
    "usd_spent",
    "resume",
    "wait_minutes",
    "commands",
    "terraform",
    "reversal",
}


_MODES = {
    Mode.AUTO: "The bot may apply it without approval",
    Mode.APPROVE: "The bot applies it after approval",
    Mode.WATCH: "The bot will not apply it, because its playbook is in watch mode here",
    Mode.OFF: "This fix is turned off",
}


def plan_json(plan: Plan) -> Json:
    return plan.model_dump(mode="json", include=_PUBLIC) | {
        "needs_approval": list(plan.approval_reasons),
        "notes": [*plan.notes, *plan.details, *filter(None, [plan.how_to_keep])],
        "hours_basis": plan.hours_basis or None,
        "region": (plan.change.region or None) if isinstance(plan.change, CreateJob) else None,
        "usd_total": plan.usd_total,
        "usd_ceiling": plan.usd_ceiling,
        "hours_ceiling": plan.ceiling and plan.ceiling.hours,
    }


def plan_lines(plan: Plan) -> tuple[str, ...]:
    reasons = (f"Needs approval: {each}" for each in plan.approval_reasons)
    return (plan.summary, *map(str, plan.diff), plan.cost, *reasons, *plan.remarks)


def cause_line(diagnosis: Diagnosis) -> str:
    cause = diagnosis.cause
    return (
        f"{title(cause)} ({cause})"
        + f", with {diagnosis.confidence} confidence" * cause.is_judgement
    )


def place_and_changes(diagnosis: Diagnosis) -> list[tuple[str, object]]:
    place = [("Where", diagnosis.where)] if diagnosis.where else []
    # Nobody has changed what differs from the bot's own rerun.
    label = "Differs" if diagnosis.comparison and diagnosis.comparison.is_rerun else "Changed"
    return [*place, *((label, line) for line in diagnosis.change_lines)]


def place_and_changes_json(diagnosis: Diagnosis | None) -> Json:
    """A stored diagnosis leaves out these keys when they are empty, but a command never does."""
    return {
        "where": diagnosis.where.model_dump() if diagnosis and diagnosis.where else None,
        "changed": [each.model_dump() for each in diagnosis.changed] if diagnosis else [],
        "compared_with": diagnosis and diagnosis.comparison and diagnosis.comparison.baseline,
    }


def advice_lines(diagnosis: Diagnosis) -> list[str]:
    return [Verbatim(each) if each in diagnosis.commands else each for each in diagnosis.advice]


def scripts(plan: Plan) -> tuple[str, ...]:
    return (*script("To do it by hand:", plan.commands), *terraform_lines(plan))


def terraform_lines(plan: Plan) -> tuple[str, ...]:
    lead = "Terraform manages it, and will revert the change unless this is committed:"
    return script(lead, plan.terraform)


def script(lead: str, lines: tuple[str, ...]) -> tuple[str, ...]:
    return (lead, *map(Verbatim, lines)) if lines else ()


def offer_json(incident: Incident, offer: Offer) -> Json:
    verdict = {"mode", "reasons", "approvals", "refusal", "may_be_exceeded", "wait"}
    return plan_json(offer.plan) | {
        "digest": offer.digest,
        "plan_digest": offer.plan.digest,
        "verdict": offer.verdict.model_dump(mode="json", include=verdict),
        "approved_by": _first_approver(incident, offer.digest),
    }


def offer_lines(incident: Incident, offer: Offer) -> tuple[str, ...]:
    verdict, first = offer.verdict, _first_approver(incident, offer.digest)
    by_two = " by two people" if verdict.mode is Mode.APPROVE and verdict.approvals > 1 else ""
    reasons = (each for each in verdict.reasons if each not in offer.plan.approval_reasons)
    lines = (
        *plan_lines(offer.plan),
        "It is over a limit" if verdict.refusal else f"{_MODES[verdict.mode]}{by_two}",
        *(*reasons, verdict.refusal, verdict.wait),
        f"Approved by {actor_name(first)}, and waiting for a second approver" if first else "",
        f"Digest {offer.digest}",
    )
    return tuple(filter(None, lines))


def active_change_json(incident: Incident, active_change: ActiveChange) -> Json:
    digest, expiry = incident.digest_of(active_change.undo), active_change.expiry
    return active_change.model_dump(mode="json", include={"until", "kept_by"}) | {
        "undo": plan_json(active_change.undo),
        "digest": digest,
        "approved_by": _first_approver(incident, digest),
        "expiry": expiry and expiry.as_json(),
    }


def active_change_lines(incident: Incident, active_change: ActiveChange) -> tuple[str, ...]:
    digest, expiry = incident.digest_of(active_change.undo), active_change.expiry
    first = actor_name(_first_approver(incident, digest) or "")
    lines = (
        *plan_lines(active_change.undo),
        expiry_text(expiry) if expiry else f"It can be undone until {when(active_change.until)}",
        f"Kept by {actor_name(active_change.kept_by)}" if active_change.kept_by else "",
        f"Undo requested by {first}, and waiting for a second approver" if first else "",
        f"Digest {digest}",
    )
    return tuple(filter(None, lines))


def expiry_text(expiry: Expiry) -> str:
    if expiry.remind_at:
        return "Terraform may manage these replicas, so the bot asks each day whether to keep them"
    if expiry.is_held:
        return f"The replicas were due to go back to {expiry.to} at {when(expiry.at)}"
    return f"The replicas go back to {expiry.to} at {when(expiry.at)}, if the load allows"


def _first_approver(incident: Incident, digest: str) -> str | None:
    return next((each.actor for each in incident.approvals if each.offer == digest), None)
