"""Reads every audit chain for the verifier, while the bot may be writing.

There is no snapshot, so the order of the reads matters: outboxes, the copy in Cloud Logging,
records, and then heads. Whatever an earlier read refers to is committed before the later read. If a
head has grown in the meantime, its new records are read last, up to that head.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from medic.cloud.audit_log import Copy
from medic.engine.audit.verify import Chain, Head, Problem, position
from medic.errors import PermanentError, TemporaryError
from medic.model.audit import AuditRecord, Outbox
from medic.model.controls import Controls
from medic.model.incident import Incident
from medic.store.base import Store

RecordT = TypeVar("RecordT", Incident, Controls, Outbox)


@dataclass
class AllChains:
    chains: dict[str, Chain] = field(default_factory=dict)
    copy_fault: str | None = None
    """Why the copy could not be read. If this is set, no part of the copy is used."""

    def chain(self, id: str) -> Chain:
        return self.chains.get(id) or self.chains.setdefault(id, Chain(id))


def read_chains(
    store: Store, only: str | None, read_copy: Callable[[], Iterable[Copy]]
) -> AllChains:
    found = AllChains()

    def readable(kind: type[RecordT]) -> Iterator[tuple[Chain, RecordT]]:
        for scanned in store.scan(kind, only or ""):
            if only not in (None, scanned.id):
                continue
            if scanned.record:
                yield found.chain(scanned.id), scanned.record
            else:
                found.chain(scanned.id).flag(Problem.UNDECODABLE, f"{scanned.fault}.")

    for chain, outbox in readable(Outbox):
        chain.outbox = outbox
    try:
        copies = list(read_copy())
    except (PermanentError, TemporaryError) as error:
        copies, found.copy_fault = [], str(error)
    for copy in copies:
        chain = found.chain(copy.chain)
        chain.copies.setdefault(copy.sequence, set()).add(copy.hash)
        chain.copied_at = max(chain.copied_at or copy.at, copy.at)
    for scanned in store.scan(AuditRecord, "" if only is None else f"{only}:"):
        found.chain(position(scanned.id)[0]).add(scanned)
    for chain, incident in readable(Incident):
        chain.head = Head(incident.audit_length, incident.audit_hash, incident.is_finished)
    for chain, controls in readable(Controls):
        chain.head = Head(controls.audit_length, controls.audit_hash)
    for chain in found.chains.values():
        _catch_up(store, chain)
    return found


def _catch_up(store: Store, chain: Chain) -> None:
    if chain.head is None or chain.head.length <= len(chain.links):
        return
    for scanned in store.scan(AuditRecord, f"{chain.id}:"):
        id, sequence = position(scanned.id)
        is_new = id == chain.id and sequence not in chain.links
        if is_new and sequence and sequence <= chain.head.length:
            chain.add(scanned)
