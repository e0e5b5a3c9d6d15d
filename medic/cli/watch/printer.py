"""Prints each step from the audit trail, which includes steps taken at other terminals."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta

from medic.cli.output import print_error
from medic.diagnosis.advice import title
from medic.engine.context import StoreContext
from medic.model.attempt import Offer
from medic.model.audit import AuditRecord
from medic.model.incident import BOT, Incident, State
from medic.model.masking import mask
from medic.model.names import actor_name
from medic.model.playbook import Mode
from medic.slack.card import EARLY
from medic.slack.offers import warnings
from medic.store import queries

OVERLAP = timedelta(minutes=1)
"""A record gets its time before it is committed, so it may appear after a newer one."""
LINES_SHOWN = 2
"""The most lines of evidence, and of advice, that are printed."""
REPEAT_SECONDS = 3600
LINE_LENGTH = 1000


class Printer:
    def __init__(self, store_ctx: StoreContext, options: str) -> None:
        """`options` are the options that a command needs to find the same store."""
        self._store, self._options = store_ctx.store, options
        self._newest = store_ctx.clock()
        self._printed = {each.id for each in self._recent()}
        self._early: dict[str, tuple[Offer, ...]] = {}
        """The offers that were printed early, by incident, until its final diagnosis."""

    def print_waiting(self) -> None:
        for incident in self._store.query(Incident, queries.OPEN_INCIDENTS, True):
            if incident.state is State.PROPOSED:
                found = incident.diagnosis
                cause = title(found.cause) if found else "A problem was reported"
                _show([f"{incident.profile.name}: {cause}."], "Waiting")
                _show(self._offers(incident, incident.offers))

    def print_new(self) -> None:
        recent = self._recent()
        for record in recent:
            if record.id not in self._printed:
                self._printed.add(record.id)
                self._newest = max(self._newest, record.at)
                self._print_record(record)
        self._printed = {each.id for each in recent}

    def _recent(self) -> list[AuditRecord]:
        within = (self._newest - OVERLAP, None)
        return list(self._store.query(AuditRecord, queries.AUDIT_OLDEST_FIRST, within=within))

    def _print_record(self, record: AuditRecord) -> None:
        incident = self._store.get(Incident, record.chain)
        about = f"{incident.profile.name}: " if incident else ""
        by = "" if record.actor == BOT else f" by {actor_name(record.actor)}"
        offered = record.detail.get("offers")
        offers = tuple(map(Offer.model_validate, offered)) if isinstance(offered, list) else ()
        why = _last_result(incident, offers[0]) if incident and offers else ""
        words = f"{why} Incident {record.chain}".strip() if offers else record.summary
        if record.event == "shown_early":
            self._early[record.chain] = offers
        elif record.event == record.state and record.chain in self._early:
            words = record.summary  # It says what was corrected, if anything.
            offers = () if offers == self._early[record.chain] else offers
        if record.state != State.WATCHING:
            self._early.pop(record.chain, None)
        _show([f"{about}{record.event.replace('_', ' ')}{by}. {words}"], f"{record.at:%H:%M:%S}")
        if incident and incident.diagnosis and record.event == "shown_early":
            cause = f"{title(incident.diagnosis.cause)}. {EARLY}"
            _show([cause, *incident.diagnosis.evidence[:LINES_SHOWN]])
        if incident and (offers or record.event == record.state):
            _show(self._details(incident, record, offers))
        elif incident and record.event == "ceiling_near":
            _show([f"To extend it: {self._command('extend', incident)}"])
        elif incident and incident.diagnosis and record.event == "diagnosed":
            _show([*incident.diagnosis.evidence[:LINES_SHOWN], *incident.diagnosis.gaps])

    def _details(
        self, incident: Incident, record: AuditRecord, offers: tuple[Offer, ...]
    ) -> Iterator[str]:
        yield from self._offers(incident, offers)
        if not offers and incident.diagnosis and record.state in (State.ADVISED, State.GAVE_UP):
            yield from incident.diagnosis.advice[:LINES_SHOWN]
            yield f"More: {self._command('show', incident)}"
        if incident.undoable and not State(record.state).is_open:
            yield f"To undo it: {self._command('undo', incident)}"
            if any(each.expiry for each in incident.undoable):
                yield f"To stop it from expiring: {self._command('keep', incident)}"

    def _offers(self, incident: Incident, offers: tuple[Offer, ...]) -> Iterator[str]:
        for rank, offer in enumerate(offers, 1):
            plan, verdict = offer.plan, offer.verdict
            yield f"{'Fix' if rank == 1 else 'Or'}: {plan.summary}"
            lines = [*map(str, plan.diff), plan.cost, warnings(verdict)]
            if verdict.mode is Mode.WATCH:
                lines.append(f"Not applied: {'over a limit' if verdict.refusal else 'watch mode'}.")
            elif offers[0].verdict.mode is not Mode.AUTO:
                more = f" --offer {rank}" * (rank > 1) + " --above-limit" * verdict.is_above_limit
                lines.append(self._command("approve", incident, more))
            yield from (f"  {each}" for each in lines if each)
        if offers and offers[0].verdict.mode is Mode.APPROVE:
            yield f"Or dismiss it: {self._command('dismiss', incident)}"

    def _command(self, verb: str, incident: Incident, more: str = "") -> str:
        return f"medic {verb} {incident.id}{more}{self._options}"


def _last_result(incident: Incident, offer: Offer) -> str:
    """Returns why the attempt before this offer did not work. There may be later ones by now."""
    for attempt in incident.attempts:
        then = incident.but(attempts=incident.attempts[: attempt.number])
        if then.digest_of(offer.plan) == offer.digest:
            return f"Attempt {attempt.number}: {attempt.result}"
    return ""


def _show(lines: Iterable[str], margin: str = "") -> None:
    for line in lines:
        indent = "  " * line.startswith(" ")
        print(f"{margin:10}{indent}{mask(line, LINE_LENGTH)}", flush=True)


class WarningPrinter(logging.Handler):
    """Prints each of the engine's warnings at most once an hour, to avoid filling the screen."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._said: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "medic.engine.audit.outbox":  # It logs one line for every chain.
            return
        now, text = time.monotonic(), record.getMessage()
        self._said = {each: at for each, at in self._said.items() if now - at < REPEAT_SECONDS}
        if text not in self._said:
            self._said[text] = now
            for line in self.format(record).splitlines():
                print_error(line)
