"""Checks that each failure has one incident, which has ended in the state that is true."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from benchmarks.chaos.faults import CHANGING
from benchmarks.chaos.judge.facts import Facts, Ruling
from benchmarks.chaos.scenario import Case
from medic.model.attempt import Outcome
from medic.model.incident import Incident, State
from medic.store.base import Store

_SENDING = re.compile(
    rf"{CHANGING.pattern}|commit\((sending|sending_step|sent)\)"
    r"|get\((tally|controls|incident|subject|outbox|card)\)"
)
"""The calls from the last policy check to the record of Vertex's answer."""


def unfinished(store: Store, now: datetime) -> Iterator[str]:
    """Yields the records that still have work due, except those that always do."""
    for kind, id in store.due(now + timedelta(days=365)):
        is_routine = kind in ("patrol", "digest") or (
            kind == "ceiling" and _is_searching_for_rerun(store, id)
        )
        if not (
            is_routine
            or (kind == "incident" and _only_follows_up(store.require(Incident, id), now))
        ):
            yield f"{kind} {id}"


def _is_searching_for_rerun(store: Store, id: str) -> bool:
    """For hours, the bot goes on looking for a rerun that Vertex never confirmed."""
    incident, _, number = id.rpartition("-")
    attempt = store.require(Incident, incident).attempts[int(number) - 1]
    return attempt.job is None and attempt.outcome is Outcome.UNKNOWN


def _only_follows_up(incident: Incident, now: datetime) -> bool:
    """Whether the incident has ended, and only checks an active change that expires much later."""
    expiries = (each.expiry for each in incident.standings if each.expiry)
    is_near = any(not each.is_held and each.at < now + timedelta(hours=1) for each in expiries)
    is_due = incident.due_at is not None and incident.due_at <= now
    return bool(incident.standings) and not (incident.state.is_open or is_near or is_due)


def check(facts: Facts, ruling: Ruling) -> None:
    for record in unfinished(facts.store, facts.box.now):
        ruling.violate("stuck", f"{record} is still due")
    for incident in facts.incidents:
        if incident.state.is_open:
            ruling.violate("stuck", f"{incident.id} is still {incident.state}: {incident.note}")
        if incident.state is State.UNCONFIRMED and not _reached_vertex(facts, incident):
            _check_unconfirmed(facts, ruling, incident)
    if not facts.scenario.story:
        _check_each_failure(facts, ruling)


def _reached_vertex(facts: Facts, incident: Incident) -> bool:
    """Whether a story's change reached Vertex. If so, procedures.py checks how it ended."""
    made = {
        (each.intent["chain"], each.intent["detail"]["attempt"]) for each in facts.approved_changes
    }
    is_made = incident.attempt.ready_at or (incident.id, incident.attempt.number) in made
    return bool(facts.scenario.story and is_made)


def _check_each_failure(facts: Facts, ruling: Ruling) -> None:
    shown = []
    for incident in (each for each in facts.incidents if each.card):
        if _only_reported_an_outage(facts, incident):
            ruling.allow("a step or retry that an outage kept from being read got its own card")
        else:
            shown.append(incident)
    accounted = set()
    for case in facts.scenario.cases:
        ids = facts.ids_of(case)
        own = [each for each in shown if each.resource.id in ids]
        accounted |= {each.id for each in own}
        if case.kind == "endpoint":
            own = [each for each in own if not _was_found_again(each, own)]
        if len(own) == 1 and own[0].resource.id == ids[0]:
            _check_final_state(facts, ruling, case, own[0])
        else:
            ruling.violate("lost", f"{case.name} has {len(own)} incidents with a card")
    for incident in shown:
        ruling.counts[f"incidents: {incident.state}"] += 1
        if incident.id not in accounted:
            ruling.violate("lost", f"{incident.id} has a card, but is only a part of a failure")


def _was_found_again(incident: Incident, episodes: list[Incident]) -> bool:
    """If an overload goes on after an unconfirmed change, the patrol may open a new incident."""
    is_over = incident.state is State.UNCONFIRMED
    return is_over and any(each.opened_at > incident.since for each in episodes)


def _only_reported_an_outage(facts: Facts, incident: Incident) -> bool:
    """Until Vertex answers, the bot cannot know that a job is part of another failure."""
    events = {each["event"] for each in facts.logged if each["chain"] == incident.id}
    is_first_run = any(incident.resource.id == facts.ids_of(c)[0] for c in facts.scenario.cases)
    return not is_first_run and events - {"seen", "resumed"} == {"stalled", "superseded"}


def _check_final_state(facts: Facts, ruling: Ruling, case: Case, incident: Incident) -> None:
    if case.kind == "endpoint":
        is_healthy = facts.box.endpoints.error_share(facts.event_log.resources[case.name]) == 0
    else:
        is_healthy = facts.runs[case.name][-1]["state"].endswith("_SUCCEEDED")
    if incident.state is State.UNCONFIRMED:
        if (
            facts.actions_of(case)[len([a for a in incident.attempts if a.job]) :]
            and not is_healthy
        ):
            ruling.violate("lost", f"{case.name}: a retry failed, and nobody was told")
    elif is_healthy != (incident.state in (State.FIXED, State.RECOVERED)):
        health = "well" if is_healthy else "broken"
        ruling.violate("lost", f"{case.name} is {health}, but its incident is {incident.state}")
    elif incident.state is State.SUPERSEDED:
        ruling.violate("lost", f"nobody else touched {case.name}, yet: {incident.note}")


def _check_unconfirmed(facts: Facts, ruling: Ruling, incident: Incident) -> None:
    sender = facts.event_log.intents[incident.id, incident.attempt.number]
    assert sender.intent
    faults = [each for each in sender.faults if _SENDING.search(each.point)]
    had_fault = any(m.kind != "freeze" and m.moment.step > sender.intent.step for m in faults)
    # A freeze is an excuse only if the worker then sent nothing. If it sent, it can record that.
    sent_nothing = not any(map(CHANGING.search, sender.calls))
    if incident.attempt.plan.change.kind != "create_job":
        ruling.violate("stranded", f"{incident.id} was safe to send again: {incident.note}")
    elif not (had_fault or (sent_nothing and any(each.kind == "freeze" for each in faults))):
        ruling.violate("lost", f"{incident.id} is unconfirmed for no reason: {incident.note}")
    elif any(each.arrival.intent == sender.intent for each in facts.actions):
        ruling.allow("a rerun whose answer was lost did not show in time, and ended unconfirmed")
    else:
        ruling.allow("a rerun that a fault kept from Vertex ended unconfirmed")
