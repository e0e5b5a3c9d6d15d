"""The part of a card that offers fixes: the best one with its buttons, and then the others."""

from collections.abc import Iterator, Sequence

from medic.model.attempt import Offer, Verdict
from medic.model.base import Json
from medic.model.changes.jobs import CreateJob
from medic.model.incident import Incident, State
from medic.model.plan import Plan
from medic.model.playbook import Mode
from medic.model.quota import SHORTAGES_SHOWN
from medic.slack import blocks
from medic.slack.blocks import escape
from medic.slack.clicks import ButtonAction, button, target
from medic.workloads.launcher import adds_launcher

_OTHER_WARNINGS = 400
_MOST_REPEATED = 200
_BY_HAND = "To do it by hand:"
_TERRAFORM = "Terraform manages this resource, and will revert the change unless you commit it."


def best(incident: Incident) -> Iterator[Json]:
    for offer in incident.offers[:1]:
        yield from describe("Fix", offer)
        if offer.plan.terraform:
            yield blocks.text(f"⚠️ {_TERRAFORM}", 200)
        yield from _buttons(incident, offer)


def rest(incident: Incident) -> Iterator[Json]:
    """Yields the best fix's small print, the other fixes, and the fixes that lack quota."""
    for offer in incident.offers[:1]:
        yield from small_print(offer.plan, 1000)
        if offer.verdict.mode is Mode.WATCH or is_held_back(offer):
            yield from blocks.script(_BY_HAND, offer.plan.commands)
        yield from terraform(offer.plan.terraform)
    with_launcher = {each.plan.playbook for each in incident.offers if adds_launcher(each.plan)}
    for offer in incident.offers[1:]:
        first = incident.offers[0].plan
        yield blocks.DIVIDER
        # The two would otherwise look like the same fix.
        is_plain_twin = offer.plan.playbook in with_launcher and not adds_launcher(offer.plan)
        with_launcher -= {offer.plan.playbook} if is_plain_twin else set()
        label = "Or, without the launcher" if is_plain_twin else "Or"
        yield from describe(label, offer, beside=first)
        yield from _buttons(incident, offer)
        if is_held_back(offer) and offer.plan.commands != first.commands:
            yield from blocks.script(_BY_HAND, offer.plan.commands)
    yield from shortages(incident)
    if incident.offers:
        yield blocks.DIVIDER


def describe(label: str, offer: Offer, beside: Plan | None = None) -> Iterator[Json]:
    """Yields what an approver must know. Caveats that the plan `beside` has too are left out."""
    plan = offer.plan
    if offer.verdict.mode is Mode.WATCH:
        label += f" ({'over a limit' if offer.verdict.refusal else 'watch mode'}: not applied)"
    diff = [blocks.code(map(str, plan.diff), 500)] * bool(plan.diff)
    yield blocks.markup("\n".join([f"*{label}:* {escape(plan.summary, 200)}", *diff, plan.cost]))
    if warned := _fitted_warnings(offer.verdict, beside) if beside else warnings(offer.verdict):
        yield blocks.text(f"⚠️ {warned}", _OTHER_WARNINGS if beside else 700)
    if notes := [note for note in plan.notes if not (beside and note in beside.notes)]:
        yield blocks.context([escape(" ".join(notes), 300 if beside else 600)])


def small_print(plan: Plan, limit: int) -> Iterator[Json]:
    if plan.small_print:
        yield blocks.context([escape(" ".join(plan.small_print), limit)])


def terraform(values: Sequence[str]) -> Iterator[Json]:
    lead = "Terraform manages it. To keep the change, commit this:"
    return blocks.script(lead, values, 700)


def is_held_back(offer: Offer) -> bool:
    """Whether the offer is a rerun that the bot may not submit, or may have to stop early."""
    verdict, plan = offer.verdict, offer.plan
    is_limited = verdict.mode is Mode.WATCH or bool(verdict.refusal) or plan.may_be_cut_short
    return isinstance(plan.change, CreateJob) and is_limited


def shortages(incident: Incident) -> Iterator[Json]:
    """Yields the better fixes that lack quota, each with a link to ask for more."""
    lines = [
        escape(each.words, 400) + (each.url and f" {blocks.link(each.url, 'Ask for more quota')}")
        for each in incident.shortages[:SHORTAGES_SHOWN]
    ]
    if lines and incident.state in (State.PROPOSED, State.ADVISED, State.GAVE_UP):
        yield from (blocks.DIVIDER, blocks.markup("\n".join(["*Not offered*", *lines])))


def warnings(verdict: Verdict) -> str:
    return " ".join(filter(None, (verdict.refusal, *verdict.reasons)))


def _fitted_warnings(verdict: Verdict, beside: Plan) -> str:
    """Warnings that the best fix has too must not hide this fix's own."""
    own = tuple(each for each in verdict.reasons if each not in beside.approval_reasons)
    repeated = sum(map(len, verdict.reasons)) - sum(map(len, own))
    fits = len(f"⚠️ {warnings(verdict)}") <= _OTHER_WARNINGS
    if not repeated or (fits and repeated <= _MOST_REPEATED):
        return warnings(verdict)
    which = "The" if set(beside.approval_reasons) <= set(verdict.reasons) else "Some"
    return warnings(verdict.but(reasons=(f"{which} warnings of the first fix also apply.", *own)))


def first_approvals(incident: Incident, digest: str) -> Iterator[Json]:
    if actors := [each.actor for each in incident.approvals if each.offer == digest]:
        yield blocks.context([f"Approved by {blocks.people(actors)}. It needs a second approver."])


def _buttons(incident: Incident, offer: Offer) -> Iterator[Json]:
    if incident.early and incident.early.approvals:
        if actors := [e.actor for e in incident.early.approvals if e.offer == offer.digest]:
            yield blocks.context([f"Approved by {blocks.people(actors)}."])
        return
    if incident.state is not State.PROPOSED:
        return
    plan, verdict, is_best = offer.plan, offer.verdict, offer is incident.offers[0]
    value, cost, hazard = target(incident, offer.digest), cost_label([plan]), plan.change.hazard
    row = []
    if verdict.mode is not Mode.WATCH and not verdict.is_above_limit:
        label = ("Approve" if is_best else "Approve this instead") + cost
        primary = is_best and not plan.is_over_ceiling
        row.append(button(ButtonAction.APPROVE, label, value, primary=primary, hazard=hazard))
    if is_best:
        row.append(button(ButtonAction.DISMISS, "Dismiss", value))
        row.append(button(ButtonAction.SNOOZE, "Snooze", value))
    yield from first_approvals(incident, offer.digest)
    if row:
        yield blocks.actions(*row)
    if verdict.may_be_exceeded and verdict.mode is not Mode.WATCH:
        label, value = f"Approve above the limit{cost}", value | {"above_limit": True}
        hazard = f"{hazard} {verdict.refusal}".strip()
        yield blocks.actions(button(ButtonAction.APPROVE, label, value, hazard=hazard))


def cost_label(plans: Sequence[Plan]) -> str:
    """Returns the end of a button's label: the expected and the maximum cost of the reruns."""
    expected, most = [each.usd_total for each in plans], [each.usd_ceiling for each in plans]
    if None in most:
        return f": at most {plans[0].ceiling}" if len(plans) == 1 and plans[0].ceiling else ""
    if None not in expected and sum(filter(None, expected)) > sum(filter(None, most)):
        need = "it needs" if len(plans) == 1 else "they need"
        return f": at most {_dollars(most)} of the {_dollars(expected)} that {need}"
    about = "" if None in expected else f"about {_dollars(expected)}, "
    return f": {about}at most {_dollars(most)}"


def _dollars(parts: Sequence[float | None]) -> str:
    return f"${sum(filter(None, parts)):,.2f}".removesuffix(".00")
