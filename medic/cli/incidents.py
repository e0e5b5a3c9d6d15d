"""`medic incidents` and `medic show` print stored incidents. They change nothing."""

import sys
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import Annotated

import typer
from rich.table import Table

from medic.cli import plans
from medic.cli.at_source import source_json
from medic.cli.connect import find_incident, open_bot
from medic.cli.destination_words import delivery_line
from medic.cli.incident_lines import current_step, deploy_again, description, state_words
from medic.cli.opinions import opinion_json, opinion_rows
from medic.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, IncidentId, Limit
from medic.cli.output import console, print_json, print_labelled, say, table
from medic.engine.commands.destination_status import deliveries_status
from medic.engine.commands.lookup.listing import listed
from medic.model.attempt import Attempt
from medic.model.audit import AuditRecord
from medic.model.base import Json
from medic.model.changes.jobs import CreateJob
from medic.model.config import Config
from medic.model.incident import Incident
from medic.model.names import actor_name
from medic.model.record import Card
from medic.store import queries
from medic.store.base import Store

AT_A_TERMINAL = 50
"""How many incidents are listed by default, since more would push the newest off the screen."""


def incidents(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="WORD", help="Words of a name, a cause or a state, or a link."),
    ] = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only open incidents.")] = False,
    everything: Annotated[
        bool,
        typer.Option("--all", help="Also false alarms, and those that another incident covers."),
    ] = False,
    limit: Limit = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List one incident for each failure, newest first."""
    bot, text = open_bot(config, plans=False), " ".join(words or ())
    now = bot.clock()
    found = listed(bot.store, text, now, only_open=only_open, everything=everything)
    if as_json:
        for incident in islice(found, limit):
            print_json(_summary(incident))
        return
    most = limit or (AT_A_TERMINAL if sys.stdout.isatty() else None)
    rows = [_row(each, now) for each in islice(found, most)]
    headings = ("Incident", "Opened (UTC)", "State", "Cause", "Resource")
    none = f"No{' open' * only_open} incidents{' have all those words' * bool(text)}."
    console().print(table(headings, rows, wrap=["State", "Resource"]) if rows else none)
    if most and not limit and next(found, None):
        say(f"These are the latest {most}. For older ones, add a word or --limit.")


def _row(incident: Incident, now: datetime) -> tuple[object, ...]:
    cause = incident.diagnosis.cause if incident.diagnosis else ""
    resource = f"{incident.resource.kind.noun} {incident.profile.name}"
    return incident.id, incident.opened_at, state_words(incident, now), cause, resource


def show(
    incident_id: IncidentId, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Show one incident's cause, fixes, active changes and audit trail."""
    bot = open_bot(config, plans=False)
    store, incident = bot.store, find_incident(bot.store, incident_id)
    trail = list(store.query(AuditRecord, queries.CHAIN, incident.id))
    card = store.get(Card, incident.card) if incident.card else None
    card_error = card.fault if card else ""
    deliveries = deliveries_status(store, incident)
    if as_json:
        records = [audit_json(record) for record in trail]
        sent = {"card_fault": card_error or None, "destinations": deliveries}
        print_json(_full_json(incident) | sent | {"audit": records})
    else:
        outdated = [("Card", f"Not up to date. {card_error}")] if card_error else []
        outdated += [("Destinations", delivery_line(each)) for each in deliveries]
        print_labelled(
            [
                *description(incident, bot.clock()),
                *_shared_opinion(store, incident, card),
                *outdated,
            ]
        )
        console().print("", audit_table(trail, config=bot.config))


def _shared_opinion(
    store: Store, incident: Incident, card: Card | None
) -> list[tuple[str, object]]:
    """The model is asked only about the first of the jobs that share a card."""
    first = store.get(Incident, card.members[0]) if card and card.members[1:] else None
    if incident.opinion or not (first and first.opinion):
        return []
    return list(opinion_rows(first.opinion, f", on incident {first.id}, which has the same card"))


def audit_table(
    trail: Iterable[AuditRecord], *, ids: bool = False, config: Config | None = None
) -> Table:
    first = 0 if ids else 1
    headings = ["Incident", "Time (UTC)", "Event", "By", "What"][first:]
    rows = ([r.chain, r.at, r.event, _by(r.actor, config), r.summary][first:] for r in trail)
    return table(headings, rows, wrap=["What"])


def _by(actor: str, config: Config | None) -> str:
    """Nobody knows their colleagues' Slack ids, so a name from `people` comes first."""
    aliases = config.people.get(actor.removeprefix("slack:"), ()) if config else ()
    name = next((each for each in aliases if "@" in each), next(iter(aliases), None))
    return f"{name} ({actor_name(actor)})" if name else actor_name(actor)


# The JSON is public and the stored format is not, so each field is listed by name.


def _summary(incident: Incident) -> Json:
    return {
        **incident.model_dump(mode="json", include={"id", "state", "opened_at", "display_name"}),
        "ended_at": incident.model_dump(mode="json")["since"] if incident.ended_at else None,
        "resource": str(incident.resource),
        "cause": incident.diagnosis.cause if incident.diagnosis else None,
        "note": incident.note,
    }


def _full_json(incident: Incident) -> Json:
    diagnosis = incident.diagnosis
    return _summary(incident) | {
        "confidence": diagnosis.confidence if diagnosis else None,
        "evidence": diagnosis.evidence if diagnosis else (),
        **plans.place_and_changes_json(diagnosis),
        "gaps": diagnosis.gaps if diagnosis else (),
        "advice": diagnosis.advice if diagnosis else (),
        "opinion": opinion_json(incident.opinion),
        "to_keep": source_json(incident),
        "offers": [plans.offer_json(incident, offer) for offer in incident.offers],
        "attempts": [_attempt_json(attempt) for attempt in incident.attempts],
        "standings": [plans.active_change_json(incident, each) for each in incident.undoable],
    }


def _attempt_json(attempt: Attempt) -> Json:
    shown = {"number", "approved_by", "approved_at", "sent_at", "operation", "outcome", "result"}
    change = attempt.plan.change
    return attempt.model_dump(mode="json", include=shown) | {
        "decided_by": attempt.deciders,
        "above_limit": attempt.above_limit,
        "usd_ceiling": attempt.watch.ceiling.usd if attempt.watch else attempt.plan.usd_ceiling,
        "digest": attempt.offer.digest,
        "plan_digest": attempt.plan.digest,
        "plan": plans.plan_json(attempt.plan),
        # A rerun's patch may quote the job's arguments.
        "change": None if isinstance(change, CreateJob) else change.model_dump(mode="json"),
        "deploy_again": deploy_again(attempt),
        "step": current_step(attempt),
        "setback": attempt.setback or None,
        "job": str(attempt.job) if attempt.job else None,
    }


def audit_json(record: AuditRecord) -> Json:
    return record.model_dump(mode="json", exclude={"id"})
