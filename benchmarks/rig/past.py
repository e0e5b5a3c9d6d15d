"""Builds a long history from copies of one incident that the bot has really handled."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from benchmarks.rig.install import HUNGRY, NO_PATROL, Install, installed
from benchmarks.rig.process import Process
from medic.model.audit import AuditRecord, Outbox, audit_id
from medic.model.base import digest
from medic.model.incident import Incident, incident_id
from medic.model.record import Card, Pointer, Record
from medic.store import queries

SPAN = timedelta(days=20)
"""This is within the default period of `medic report` and `medic audit verify`."""


class Original(NamedTuple):
    proposed: Incident
    fixed: Incident
    trail: Sequence[AuditRecord]
    card: Card


def original(process: Process) -> Original:
    with installed(process, patrol=NO_PATROL) as install:
        install.submit("trainer", HUNGRY)
        install.tick_until("proposed")
        (proposed,) = install.incidents()
        install.approve()
        install.tick_until("fixed")
        (fixed,), store = install.incidents(), install.store
        trail = list(store.query(AuditRecord, queries.CHAIN, fixed.id))
        return Original(proposed, fixed, trail, store.require(Card, fixed.id))


def copies(incident: Incident, count: int, now: datetime, span: timedelta = SPAN) -> list[Incident]:
    """Returns copies about different resources, spread evenly over the `span` that ends now."""

    def copy(n: int) -> Incident:
        shift = now - span * n / count - incident.since
        resource = incident.resource.but(id=f"{incident.resource.id[:10]}{n:09}")
        return incident.but(
            id=incident_id(digest([resource.key(), incident.state])[:16]),
            revision=None,
            resource=resource,
            opened_at=incident.opened_at + shift,
            since=incident.since + shift,
            attempts=tuple(
                each.but(**{name: at + shift for name, at in each if isinstance(at, datetime)})
                for each in incident.attempts
            ),
        )

    return [copy(n) for n in range(count)]


def add_history(install: Install, source: Original, count: int) -> list[AuditRecord]:
    """Stores fixed incidents with all their related records, and returns their audit records."""
    written: list[AuditRecord] = []
    for incident in copies(source.fixed, count, install.box.now):
        id, shift, previous = incident.id, incident.opened_at - source.fixed.opened_at, ""
        records: list[Record] = [
            source.card.but(id=id, members=(id,), revision=None),
            Pointer(id=incident.resource.key(), incident=id, episode=1),
            Outbox(id=id, length=len(source.trail), copied=len(source.trail)),
        ]
        for each in source.trail:
            place = {"id": audit_id(id, each.sequence), "chain": id, "revision": None}
            link = each.but(**place, at=each.at + shift, previous=previous).sealed()
            records.append(link)
            written.append(link)
            previous = link.hash
        install.store.commit(incident.but(card=id, audit_hash=previous), *records)
    return written
