"""Chooses the card that shows an incident. Jobs of one group that fail together share a card."""

from datetime import datetime, timedelta

from medic.model.incident import Incident
from medic.model.record import Card, Pointer, Record
from medic.store.base import Store

JOIN_WITHIN = timedelta(minutes=30)
"""Another incident can join a card for this long after the last one joined."""
MAX_MEMBERS = 500
NOTICES_KEPT = 10
SHARED_NOTICE = "There is news about some of these jobs: see the card."
SHARED_CEILINGS = (
    "Some of these reruns are near their ceilings, where the bot stops them: see the card."
)


def assign_card(
    store: Store, incident: Incident, now: datetime, notice: str | None
) -> tuple[Incident, list[Record]]:
    """Returns the incident with its card's id, and the writes that get that card rendered again."""
    writes: list[Record] = []
    shared_notice = SHARED_CEILINGS if incident.is_near_ceiling else SHARED_NOTICE
    if incident.card:
        card = store.require(Card, incident.card, may_recall=True)
        if card.group == incident.group or len(card.members) == 1:
            card = card.but(group=incident.group, audit_length=incident.audit_length)
            return incident, [_changed(card, now, notice, shared_notice)]
        # The incident's rerun has failed in a different way, so it leaves the shared card.
        others = tuple(each for each in card.members if each != incident.id)
        writes.append(_changed(card.but(members=others, audit_length=0), now, None))

    latest = store.get(Pointer, incident.group) if incident.group else None
    shared = store.get(Card, latest.incident) if latest else None
    if shared and _has_room(shared, incident, now):
        card = shared.but(members=(*shared.members, incident.id), joined_at=now)
    else:
        id = f"{incident.id}-{incident.audit_length}" if incident.card else incident.id
        card = Card(id=id, members=(incident.id,), group=incident.group, joined_at=now)
        if incident.group:
            writes.append((latest or Pointer(id=incident.group)).but(incident=card.id))
    card = card.but(audit_length=incident.audit_length)
    return incident.but(card=card.id), [_changed(card, now, notice, shared_notice), *writes]


def _has_room(card: Card, incident: Incident, now: datetime) -> bool:
    is_recent = card.joined_at is not None and now - card.joined_at < JOIN_WITHIN
    return is_recent and card.group == incident.group and len(card.members) < MAX_MEMBERS


def _changed(card: Card, now: datetime, notice: str | None, shared_notice: str = "") -> Card:
    # A card that is new needs no notice, because its first post notifies people.
    if notice and card.wanted:
        notices = (*card.notices, shared_notice if len(card.members) > 1 else notice)
        card = card.but(notices=tuple(dict.fromkeys(notices))[-NOTICES_KEPT:])
    return card.but(wanted=card.wanted + 1).due(now)
