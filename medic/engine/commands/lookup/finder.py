"""Finds the one incident that somebody means, by any name, id or link that a card shows.

The store has no index of names, so a search reads the newest incidents first and stops when it can.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain, islice

from medic.engine.commands.lookup.covering import covering
from medic.engine.commands.lookup.errors import LISTED, NoIncidentError, SeveralIncidentsError
from medic.engine.commands.lookup.links import MessageLink, PastedLink, link_in
from medic.engine.commands.lookup.matching import Fit, Match, is_a_problem
from medic.engine.commands.lookup.names import TypedName
from medic.engine.context import pointed_to
from medic.errors import InputError
from medic.model.incident import Incident
from medic.model.record import Card
from medic.model.signal import Resource
from medic.slack import command_text
from medic.store import queries
from medic.store.base import Store

LONGEST_TEXT = 4000
WHOLE_ID = re.compile(r"[0-9a-f]{16}-[0-9]+")
KEY = re.compile(r"[A-Za-z0-9_-]{1,63}")
"""What may be sent to the store as an id. Firestore fails on a long one."""
_LOOK_ON = 100
"""How many more incidents are read after an inexact match, in case one of them fits better."""
_SURE_ID_START = 8
"""A text of this length that starts an incident's id is hardly also a name."""


@dataclass(frozen=True)
class Purpose:
    """What a command needs of an incident. By default it only reads, and takes the newest."""

    applies: Callable[[Incident], object] = is_a_problem
    """If no match passes this, the newest is returned, so that the command can say why not."""
    candidates: Callable[[Store], Iterable[Incident]] | None = None
    """A cheap way to read every incident that may pass `applies`."""
    changes: bool = False
    """Whether it changes something, and so must never choose between incidents."""
    asks_first: bool = False
    """Whether it shows the incident to a person before it acts."""
    is_for_card: bool = False
    """Whether it acts on the whole card, so that any incident on that card will do."""

    @property
    def is_unasked(self) -> bool:
        return self.changes and not self.asks_first


def reference(text: str) -> TypedName | PastedLink:
    if len(text) > LONGEST_TEXT:
        raise InputError(f"a name, id or link has at most {LONGEST_TEXT} characters")
    if not (plain := command_text.plain(text)):
        raise InputError("give an incident's id, or the name or a link from its card")
    pasted = PastedLink(link) if (link := link_in(plain)) else None
    # A name may have a link in it, such as that of a model.
    return pasted if pasted and (pasted.may_be_from_a_card or " " not in plain) else TypedName(text)


@dataclass
class Finder:
    store: Store
    text: str
    purpose: Purpose = field(default_factory=Purpose)
    sees: Callable[[Incident], bool] = lambda _: True
    """To the person who asks, the other incidents do not exist."""
    most: int | None = None
    """How many of the newest incidents to search. By default, as many as the store allows."""

    def __post_init__(self) -> None:
        self._reference = reference(self.text)
        self._best: dict[str, Match] = {}
        self._usable = 0
        self._near: list[Incident] = []
        self._stopped_after = 0

    def find(self) -> Match:
        direct = self.by_key()
        for match in self._by_id_start() if direct is None else direct:
            self._keep(match)
        if direct is None:
            self._search()
        match, typed = self._choose(), self._reference
        is_for_one, card = (
            self.purpose.changes and not self.purpose.is_for_card,
            match.incident.card,
        )
        if is_for_one and card and isinstance(typed, TypedName) and typed.is_shared_headline:
            members = self._members(self.store.get(Card, card))
            if members[1:]:
                raise SeveralIncidentsError(self.text, members)
        return match

    def by_key(self) -> list[Match] | None:
        """Returns the matches of an id, its start or a card's link, and None for any other text."""
        typed = self._reference
        if isinstance(typed, PastedLink):
            message = MessageLink.of(typed.bare)
            return self._on_card(message) if message else None
        incident = self.store.get(Incident, typed.id) if KEY.fullmatch(typed.id) else None
        if incident or WHOLE_ID.fullmatch(typed.id):
            return [Match(Fit.EXACT, incident)] if incident and self.sees(incident) else []
        return (len(typed.id_start or "") >= _SURE_ID_START and self._by_id_start()) or None

    def _by_id_start(self) -> list[Match]:
        typed = self._reference
        if not (isinstance(typed, TypedName) and typed.id_start):
            return []
        stored = filter(None, (each.record for each in self.store.scan(Incident, typed.id_start)))
        return list(filter(None, map(typed.match, filter(self.sees, stored))))

    def _on_card(self, message: MessageLink) -> list[Match]:
        within = (message.at - timedelta(days=1), message.at + timedelta(minutes=5))
        recent = self.store.query(Incident, queries.INCIDENTS, within=within)
        likely = self.store.get_many(Card, (each.card for each in recent if each.card)).values()
        cards = filter(None, chain(likely, (each.record for each in self.store.scan(Card))))
        card = next((each for each in cards if (each.channel, each.ts) == message), None)
        return [Match(Fit.PARTIAL, each, None, each.id) for each in self._members(card)]

    def _members(self, card: Card | None) -> list[Incident]:
        stored = self.store.get_many(Incident, card.members if card else ())
        return list(filter(self.sees, stored.values()))

    def _search(self) -> None:
        if candidates := self.purpose.candidates:
            for incident in filter(self.purpose.applies, candidates(self.store)):
                self._consider(incident)
        else:
            self._consider(self._of_linked_job())
        newest_first = self.store.skim(Incident, queries.INCIDENTS, self._reference.may_match)
        read, since_match, has_latest = 0, 0, False
        while not self._is_enough(since_match, has_latest=has_latest):
            if self._is_too_long(read):
                self._stopped_after = read
                return
            if not (row := list(islice(newest_first, 1))):
                return
            has_latest |= self._consider(row[0])
            read, since_match = read + 1, since_match + bool(self._best)

    def _is_too_long(self, read: int) -> bool:
        if self.most is not None:
            return read >= self.most
        # A link or a job's id is pasted, so it has no typo, and finds an incident of any age.
        is_endless = self._reference.is_id and not self._best
        return not is_endless and read >= (self.store.longest_search or math.inf)

    def _of_linked_job(self) -> Incident | None:
        place = self._reference.place if isinstance(self._reference, PastedLink) else None
        if not (place and place.project and place.kind.runs):
            return None
        job = Resource(kind=place.kind, project=place.project, id=place.id, location=place.region)
        return pointed_to(self.store, job.key())

    def _consider(self, incident: Incident | None) -> bool:
        """Returns whether it is a problem that fits as well as any so far."""
        if incident is None:
            return False
        if match := self._reference.match(incident):
            if self.sees(main := covering(self.store, incident)):
                self._keep(match._replace(incident=main))
                return match.fit is self._first.fit and is_a_problem(main)
        elif self._reference.is_near(incident) and self.sees(incident):
            self._near = [*self._near, incident][:LISTED]
        return False

    def _keep(self, match: Match) -> None:
        if self._best and match.fit < self._first.fit:
            self._best, self._usable = {}, 0
        if match.incident.id not in self._best and (not self._best or match.fit == self._first.fit):
            self._best[match.incident.id] = match
            self._usable += bool(self.purpose.applies(match.incident))

    @property
    def _first(self) -> Match:
        return next(iter(self._best.values()))

    def _is_enough(self, since_match: int, *, has_latest: bool) -> bool:
        if not self._best:
            return False
        purpose, usable, (fit, _, named, _) = self.purpose, self._usable, self._first
        if usable and fit is Fit.EXACT and self._reference.is_id and named and named.kind.runs:
            return True  # No other job has that id.
        if not (purpose.candidates or usable > (LISTED if purpose.changes else 0)):
            return False
        if usable == 1 and purpose.is_unasked:
            # An old incident with exactly this name would show that the person meant another job.
            return fit is Fit.EXACT and has_latest
        return fit is Fit.EXACT or since_match > _LOOK_ON

    def _choose(self) -> Match:
        best = sorted(self._best.values(), key=lambda e: e.incident.opened_at, reverse=True)
        if not best:
            raise NoIncidentError(self.text, self._near, self._stopped_after)
        chosen, *others = sorted(best, key=lambda each: not self.purpose.applies(each.incident))
        if rivals := [each.incident for each in others if self._may_be_meant(each, chosen)]:
            raise SeveralIncidentsError(self.text, [chosen.incident, *rivals])
        return chosen

    def _may_be_meant(self, other: Match, chosen: Match) -> bool:
        purpose, incident = self.purpose, other.incident
        if purpose.is_for_card and incident.card and incident.card == chosen.incident.card:
            return False
        is_loose = other.fit >= (Fit.RESPELT if purpose.changes else Fit.PARTIAL)
        # Somebody who has just read the latest card with a name does not mean an older one.
        is_later = is_a_problem(incident) and incident.opened_at > chosen.incident.opened_at
        return bool(
            (purpose.changes and purpose.applies(incident))
            or (is_loose and other.subject != chosen.subject)
            or (purpose.is_unasked and is_later)
        )
