"""The lines of `medic show`."""

from collections.abc import Iterator
from datetime import datetime

from medic.cli import plans
from medic.cli.at_source import source_lines
from medic.cli.opinions import opinion_rows
from medic.cli.output import people
from medic.engine.commands.choices import PURPOSES
from medic.model.attempt import Attempt
from medic.model.base import when
from medic.model.changes.endpoints import Undeploy
from medic.model.incident import BOT, Incident
from medic.slack.attempts import cost_words
from medic.slack.card import EARLY, status
from medic.slack.cli_hints import COMMANDS
from medic.slack.links import page_url


def description(incident: Incident, now: datetime) -> Iterator[tuple[str, object]]:
    incident = incident.as_shown
    yield "Incident", incident.id
    yield from (("Resource", name) for name in (incident.display_name, incident.resource) if name)
    yield from (("Resource", url) for url in [page_url(incident.resource)] if url)
    yield "State", f"{state_words(incident, now)}. {incident.note}"
    yield from (("State", line) for line in _people(incident, now))
    if incident.early:
        yield "State", EARLY
    if diagnosis := incident.diagnosis:
        yield "Cause", plans.cause_line(diagnosis)
        yield from (("Evidence", line) for line in diagnosis.evidence)
        yield from plans.place_and_changes(diagnosis)
        yield from (("Not read", line) for line in diagnosis.gaps)
        yield from (("Advice", line) for line in plans.advice_lines(diagnosis))
    if incident.opinion:
        yield from opinion_rows(incident.opinion)
    for attempt in incident.attempts:
        reversal = f" ({attempt.plan.reversal})" if attempt.plan.reversal else ""
        label = f"Attempt {attempt.number}{reversal}"
        yield from ((label, line) for line in _attempt_lines(incident, attempt) if line)
    yield from (("To keep it", line) for line in source_lines(incident))
    for rank, offer in enumerate(incident.offers, 1):
        lines = (*plans.offer_lines(incident, offer), *plans.scripts(offer.plan))
        yield from ((f"Offer {rank}", line) for line in lines)
    for rank, change in enumerate(incident.undoable, 1):
        lines = (*plans.active_change_lines(incident, change), *plans.scripts(change.undo))
        yield from ((f"Undo of change {rank}", line) for line in lines)
    possible = (action for action, purpose in PURPOSES.items() if purpose.applies(incident))
    yield from (("You can run", f"medic {COMMANDS[each]} {incident.id}") for each in possible)


def _people(incident: Incident, now: datetime) -> Iterator[str]:
    if incident.early and incident.is_approved_early:
        yield f"Approved by {people([each.actor for each in incident.early.approvals])}."
    actors = {
        "Snoozed": incident.snoozed_by if incident.is_snoozed(now) else None,
        "Taken on": incident.answered_by,
        "Dismissed": incident.dismissed_by,
        "Marked as a wrong diagnosis": incident.dispute and incident.dispute.by,
    }
    yield from (f"{what} by {people([actor])}." for what, actor in actors.items() if actor)


def _attempt_lines(incident: Incident, attempt: Attempt) -> Iterator[str]:
    plan = attempt.plan
    if attempt.outcome is None:
        yield from plans.plan_lines(plan)
    else:  # The plan's forecasts are no longer true.
        yield from (plan.summary, *map(str, plan.diff), cost_words(incident, attempt))
    yield f"Rerun {attempt.job}" if attempt.job else ""
    yield f"Digest {attempt.offer.digest}"
    is_automatic = attempt.approved_by == BOT
    approved = "Approved above the limit" if attempt.above_limit else "Approved"
    yield "Automatic" if is_automatic else f"{approved} by {people(attempt.deciders)}"
    if watch := attempt.watch:
        if watch.extended_by:
            yield f"Ceiling extended to {watch.ceiling} by {people(watch.extended_by)}"
        yield watch.notice
    if attempt.setback and attempt.setback not in attempt.result:
        yield f"Reason for the rollback: {attempt.setback}"
    if (step := current_step(attempt)) and attempt.move:
        way = " of the rollback" if attempt.setback else ""
        yield f"At the step {step}{way}, since {when(attempt.move.since)}"
    yield attempt.result
    if attempt.was_made:
        yield from plans.terraform_lines(attempt.plan)
    if attempt.was_made and not incident.undoable:  # An active change already shows these.
        yield from plans.script("To deploy it again:", deploy_again(attempt))


def current_step(attempt: Attempt) -> str | None:
    is_under_way = attempt.move and not (attempt.job or attempt.ready_at or attempt.outcome)
    return attempt.move.step if attempt.move and is_under_way else None


def deploy_again(attempt: Attempt) -> tuple[str, ...]:
    change = attempt.plan.change
    return change.inverse.commands({}) if isinstance(change, Undeploy) else ()


def state_words(incident: Incident, now: datetime) -> str:
    """Returns the words of the card, without its emoji."""
    words = status(incident, now).partition(" ")[2]
    return words[0].lower() + words[1:]
