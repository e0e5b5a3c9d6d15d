"""The only code that writes incidents and controls.

One commit holds a step, its audit record, and the requests to update its card and to tell its
destinations.
"""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from medic.cloud.clock import Clock
from medic.engine.card_assignment import assign_card
from medic.engine.delivery_requests import request_deliveries
from medic.model.audit import AuditRecord, Outbox, audit_id
from medic.model.base import Json
from medic.model.config import Config
from medic.model.controls import Controls
from medic.model.incident import BOT, Incident
from medic.model.record import Record
from medic.store.base import ConflictError, Store

LEASE = timedelta(minutes=2)
"""How long a worker may keep a record to itself, and so the longest delay that a crash causes."""
FROZEN_FOR = timedelta(minutes=15)
"""How long a worker that has stopped responding may still send the call that it had prepared."""

ChainT = TypeVar("ChainT", Incident, Controls)

logger = logging.getLogger(__name__)


class Ledger:
    def __init__(self, store: Store, clock: Clock, config: Config | None = None) -> None:
        """Only a ledger that just opens and wakes incidents can do without the config."""
        self._store = store
        self._config = config
        self._clock = clock

    def record(
        self,
        incident: Incident,
        event: str,
        *also: Record,
        summary: str | None = None,
        actor: str = BOT,
        detail: Json | None = None,
        show: bool = False,
        notify: bool = False,
    ) -> Incident:
        """Commits a step with its audit record, and with the records in `also`.

        `show` gives the incident a card. `notify` does that too, and replies in the card's thread.
        """
        now, text = self._clock(), summary or incident.note
        # A snooze must not hide that a rerun is about to be stopped.
        may_notify = incident.is_near_ceiling or not incident.is_quiet(now)
        notice = text if notify and may_notify else None
        kept_until = now + self._config.history if self._config and incident.is_finished else None
        incident = incident.but(kept_until=kept_until)

        def with_card(incident: Incident) -> tuple[Incident, Sequence[Record]]:
            if not (incident.card or show or notify):
                return incident, ()
            incident, cards = assign_card(self._store, incident, now, notice)
            if self._config is None:
                return incident, cards
            incident, deliveries = request_deliveries(self._store, self._config, incident, now)
            return incident, [*cards, *deliveries]

        where = {"resource": str(incident.resource), "state": incident.state}
        step = {"event": event, "actor": actor, "summary": text, "detail": detail or {}}
        return self._append(incident, now, where | step, also, with_card)

    def staged(
        self, incident: Incident, event: str, *, summary: str, detail: Json
    ) -> tuple[Incident, AuditRecord]:
        """Adds a step to the chain. Its record must be committed with the step that follows."""
        where = {"resource": str(incident.resource), "state": incident.state}
        step = {"event": event, "actor": BOT, "summary": summary, "detail": detail}
        return _chained(incident, self._clock(), where | step)

    def control(
        self, controls: Controls, event: str, *also: Record, actor: str, summary: str, detail: Json
    ) -> Controls:
        where = {"resource": "", "state": "paused" if controls.pause else "running"}
        step = {"event": event, "actor": actor, "summary": summary, "detail": detail}
        return self._append(controls, self._clock(), where | step, also, lambda same: (same, ()))

    def save_unaudited(self, incident: Incident, *also: Record) -> Incident:
        """Commits bookkeeping, such as a new due time, with no audit record or card update."""
        return self._store.commit(incident, *also)

    def postpone(self, incident: Incident, wait: timedelta) -> Incident:
        return self.save_unaudited(incident.but(due_at=self._clock() + wait))

    def _append(
        self,
        head: ChainT,
        now: datetime,
        step: Json,
        also: Sequence[Record],
        with_card: Callable[[ChainT], tuple[ChainT, Sequence[Record]]],
    ) -> ChainT:
        head, audit = _chained(head, now, step)
        is_finished = isinstance(head, Incident) and head.kept_until is not None
        tried: list[Record] = []
        cards: Sequence[Record]
        while True:
            outbox = self._store.recall(Outbox, head.id) or Outbox(id=head.id)
            to_commit, cards = with_card(head)
            outbox = outbox.but(
                length=audit.sequence,
                due_at=outbox.due_at or now,
                rested_at=now if is_finished else None,
                has_rested=outbox.has_rested or is_finished,
            )
            others = [outbox, *cards]
            try:
                committed = self._store.commit(to_commit, audit, *others, *also)
            except ConflictError:
                # Other workers write the outbox, cards and deliveries too, so try again if any has
                # changed. If none has, the step's own records are stale.
                if others == tried:
                    raise
                tried = others
            else:
                logger.info("%s %s: %s", head.id, audit.event, audit.summary)
                return committed


def _chained(head: ChainT, now: datetime, step: Json) -> tuple[ChainT, AuditRecord]:
    sequence = head.audit_length + 1
    audit = AuditRecord(
        id=audit_id(head.id, sequence),
        chain=head.id,
        sequence=sequence,
        at=now,
        previous=head.audit_hash,
        **step,
    ).sealed()
    return head.but(audit_length=sequence, audit_hash=audit.hash), audit
