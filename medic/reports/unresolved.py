"""Finds the incidents that need a person now, whatever the period, and those in progress."""

from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from medic.model.incident import Incident, State
from medic.model.playbook import Mode
from medic.model.signal import Resource
from medic.reports.families import FamilyKey, family_key, succeeded_after
from medic.reports.list_rows import IncidentRow, Need, OpenRow
from medic.reports.outcomes import cause_of
from medic.reports.report import WasteRow
from medic.reports.rows import Reported, masked_summary

UNANSWERED_FOR = timedelta(days=90)
"""How long a problem that the bot could not fix is listed, unless somebody takes it on."""
ADVICE_FOR = timedelta(days=7)
"""How long advice and expired offers are listed. The bot cannot see that people acted on them."""
_OUTAGE_FOR = timedelta(days=1)
_IN_PROGRESS = {
    State.WATCHING: "The bot is looking into it.",
    State.PROPOSED: "The bot is about to apply a fix.",
    State.APPLYING: "The bot is applying a change.",
    State.VERIFYING: "The bot is checking that its change worked.",
}
_ENDED = {
    State.GAVE_UP: Need.NOT_FIXED,
    State.UNCONFIRMED: Need.UNCONFIRMED,
    State.ADVISED: Need.ADVISED,
    State.EXPIRED: Need.EXPIRED,
}
Subject = tuple[object, ...]


class Todo(NamedTuple):
    need: Need | None
    detail: str
    command: str = "show"
    """The words between `medic` and the incident's id."""
    options: str = ""


def subject_of(incident: Incident) -> Subject:
    """Incidents have the same subject if a later one is the same problem again."""
    found = incident.diagnosis
    about = family_key(incident) or (incident.resource, found and found.deployed_model)
    return about, found and found.cause


def is_shown(incident: Incident) -> bool:
    """Most incidents that have neither a card nor a cause turn out to be no problem."""
    return bool(incident.card or cause_of(incident)) and not incident.is_duplicate


def todo_of(incident: Incident, now: datetime) -> Todo | None:
    """Returns None if the incident is over, and needs nobody."""
    if incident.is_duplicate:
        return None
    if incident.is_near_ceiling and (rerun := incident.watched) and rerun.watch:
        command = "extend" if rerun.watch.can_be_extended else "show"
        return Todo(Need.CEILING, rerun.watch.notice, command)
    if incident.stall and incident.stall.is_reported:
        return Todo(Need.STUCK, incident.stall.why)
    if incident.state.is_open:
        return _of_open(incident, now)
    for expiry in filter(None, (each.expiry for each in incident.undoable)):
        if expiry.is_held or (expiry.remind_at and expiry.at <= now):
            detail = f"The replicas have not gone back to {expiry.to}. Keep them, or undo it."
            return Todo(Need.REPLICAS, detail, "keep")
    return _of_ended(incident, now)


def _of_open(incident: Incident, now: datetime) -> Todo | None:
    if not is_shown(incident):
        return None
    if incident.quiet_until and incident.is_quiet(now):
        why = "Snoozed" if incident.snoozed_until else "In a maintenance window"
        return Todo(None, f"{why} until {incident.quiet_until:%Y-%m-%d %H:%M} UTC.")
    if incident.state is State.VERIFYING and incident.attempts and incident.attempt.overdue:
        return Todo(Need.STUCK, incident.note)
    best = incident.offers[0] if incident.state is State.PROPOSED and incident.offers else None
    if best is None or best.verdict.mode is Mode.AUTO:
        return Todo(None, incident.note or _IN_PROGRESS[incident.state])
    verdict, detail = best.verdict, f"{best.plan.summary.rstrip('.')}. {best.plan.cost}."
    if not verdict.refusal:
        return Todo(Need.APPROVAL, detail, "approve")
    detail += f" {verdict.refusal}"
    if verdict.may_be_exceeded:
        return Todo(Need.APPROVAL, detail, "approve", " --above-limit")
    return Todo(Need.APPROVAL, detail)


def _of_ended(incident: Incident, now: datetime) -> Todo | None:
    need = _ENDED.get(incident.state)
    if need is None or incident.answered_by or not is_shown(incident):
        return None
    if now - incident.since > (UNANSWERED_FOR if incident.is_unanswered else ADVICE_FOR):
        return None
    if need is Need.EXPIRED and incident.resource.kind.runs:
        return Todo(need, f"{incident.note} To see its fixes again, run:", "diagnose --job")
    advice = incident.diagnosis.advice[:1] if incident.diagnosis else ()
    if incident.offers:  # The bot only showed it, because of watch mode or a limit.
        return Todo(need, f"{incident.note} {incident.offers[0].plan.summary.rstrip('.')}.")
    return Todo(need, advice[0] if advice and need is Need.ADVISED else incident.note)


class Unresolved(NamedTuple):
    """An incident that is listed, unless later incidents or surveys show that it is over."""

    row: IncidentRow
    todo: Todo
    state: State
    since: datetime
    resource: Resource
    subject: Subject
    family: FamilyKey | None
    has_attempts: bool
    usd_a_month: float | None
    """What the offer on its card would save."""

    @classmethod
    def of(cls, reported: Reported, todo: Todo) -> Self:
        incident = reported.incident
        offered = (each.plan for each in incident.offers[:1] if not each.plan.reversal)
        return cls(
            row=reported.row,
            todo=todo,
            state=incident.state,
            since=incident.since,
            resource=incident.resource,
            subject=subject_of(incident),
            family=family_key(incident),
            has_attempts=bool(incident.attempts),
            usd_a_month=next((plan.usd_saved_a_month for plan in offered), None),
        )


def open_rows(
    unresolved: Iterable[Unresolved],
    latest: Mapping[Subject, datetime],
    succeeded: Mapping[FamilyKey, datetime],
    waste: Mapping[Resource, Sequence[WasteRow]],
    surveyed: Container[str],
    now: datetime,
) -> list[OpenRow]:
    """Returns the most urgent first. It leaves out an ended incident whose waste has ended too,
    whose problem has a newer incident, or whose family has succeeded since.

    `waste` is complete for the projects in `surveyed`.
    """
    found = []
    for each in unresolved:
        row, todo = each.row, each.todo
        same = [its for its in waste.get(each.resource, ()) if its.kind.value == row.cause]
        is_waste = row.cause is not None and row.cause.is_waste and not each.has_attempts
        is_gone = is_waste and not same and row.project in surveyed
        is_repeated = latest.get(each.subject, each.since) > each.since
        is_over = is_gone or is_repeated or succeeded_after(each.family, row.opened_at, succeeded)
        if todo.need in _ENDED.values() and is_over:
            continue
        if is_gone and todo.need is Need.APPROVAL:
            todo = Todo(
                None, "The latest check no longer found this waste. The offer may be out of date."
            )
        about = same[0].summary if todo.need is Need.EXPIRED and len(same) == 1 else ""
        # The card's figure is preferred, but an expired incident no longer has its offer.
        usd_a_month = each.usd_a_month or (len(same) == 1 and same[0].usd_a_month) or None
        open_row = OpenRow(
            **vars(row),
            state=each.state,
            since=each.since,
            need=todo.need,
            detail=masked_summary(f"{todo.detail} {about}".strip()),
            command=f"medic {todo.command} {row.incident}{todo.options}",
            usd_a_month=usd_a_month,
        )
        found.append((_urgency(each.resource, open_row, now), open_row))
    return [row for _, row in sorted(found, key=lambda pair: (pair[0], pair[1].incident))]


def _urgency(resource: Resource, row: OpenRow, now: datetime) -> tuple[float, ...]:
    """An old offer comes before a new one, as it expires first. Old advice comes last."""
    is_chronic = row.cause is not None and row.cause.is_chronic
    is_recent = row.state.is_open or now - row.since < _OUTAGE_FOR
    is_outage = resource.kind.facts.serves_requests and not is_chronic and is_recent
    is_first = is_outage or row.need is Need.CEILING
    age = row.since.timestamp() * (1 if row.state.is_open else -1)
    return not is_first, [*Need, None].index(row.need), is_chronic, -(row.usd_a_month or 0), age
