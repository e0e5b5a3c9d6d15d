"""The only writer of incidents and controls. A step and all that tells of it are one commit."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from medic.cloud.clock import Clock
from medic.engine.card_assignment import assign_card
from medic.model.audit import AuditRecord, Outbox, audit_id
from medic.model.base import Json
from medic.model.controls import Controls
from medic.model.incident import BOT, Incident
from medic.model.record import Record
from medic.store.base import ConflictError, Store

LEASE = timedelta(minutes=2)
"""How long a crash can hold up a record."""
FROZEN_FOR = timedelta(minutes=15)
"""How long a worker that has gone silent may still send the call that it was about to send."""

ChainT = TypeVar("ChainT", Incident, Controls)

logger = logging.getLogger(__name__)


class Ledger:
    def __init__(self, store: Store, clock: Clock, history: timedelta | None = None) -> None:
        """`history` is how long an incident is kept once it is at rest."""
        self._store = store
        self._history = history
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
        """Commit a step. `show` gives the incident a card; `notify` also replies in its thread."""
        now, words = self._clock(), summary or incident.note
        # A snooze must not hide that a rerun is about to be stopped.
        is_heard = incident.is_near_ceiling or not incident.is_quiet(now)
        notice = words if notify and is_heard else None
        kept_until = now + self._history if self._history and incident.is_at_rest else None
        incident = incident.but(kept_until=kept_until)

        def shown(incident: Incident) -> tuple[Incident, Sequence[Record]]:
            if not (incident.card or show or notify):
                return incident, ()
            return assign_card(self._store, incident, now, notice)

        where = {"resource": str(incident.resource), "state": incident.state}
        step = {"event": event, "actor": actor, "summary": words, "detail": detail or {}}
        return self._append(incident, now, where | step, also, shown)

    def control(
        self, controls: Controls, event: str, *also: Record, actor: str, summary: str, detail: Json
    ) -> Controls:
        where = {"resource": "", "state": "paused" if controls.pause else "running"}
        step = {"event": event, "actor": actor, "summary": summary, "detail": detail}
        return self._append(controls, self._clock(), where | step, also, lambda same: (same, ()))

    def amend(self, incident: Incident, *also: Record) -> Incident:
        """Commit bookkeeping. Nothing happened, so nothing is audited or drawn."""
        return self._store.commit(incident, *also)

    def postpone(self, incident: Incident, wait: timedelta) -> Incident:
        return self.amend(incident.but(due_at=self._clock() + wait))

    def _append(
        self,
        head: ChainT,
        now: datetime,
        step: Json,
        also: Sequence[Record],
        shown: Callable[[ChainT], tuple[ChainT, Sequence[Record]]],
    ) -> ChainT:
        sequence = head.audit_length + 1
        audit = AuditRecord(
            id=audit_id(head.id, sequence),
            chain=head.id,
            sequence=sequence,
            at=now,
            previous=head.audit_hash,
            **step,
        ).sealed()
        head = head.but(audit_length=sequence, audit_hash=audit.hash)

        rests = isinstance(head, Incident) and head.kept_until is not None
        tried: list[Record] = []
        cards: Sequence[Record]
        while True:
            outbox = self._store.get(Outbox, head.id) or Outbox(id=head.id)
            seated, cards = shown(head)
            outbox = outbox.but(
                length=sequence,
                due_at=outbox.due_at or now,
                rested_at=now if rests else None,
                has_rested=outbox.has_rested or rests,
            )
            others = [outbox, *cards]
            try:
                committed = self._store.commit(seated, audit, *others, *also)
            except ConflictError:
                # Others write the card and the outbox too. If it was neither, the step is stale.
                if others == tried:
                    raise
                tried = others
            else:
                logger.info("%s %s: %s", head.id, audit.event, audit.summary)
                return committed
