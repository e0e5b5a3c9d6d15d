"""Finds whom a card mentions as owners, and makes sure that they hear of it.

An owner whom the config does not name is looked up in Slack by their Google address. The result is
kept on the card and never on the incident, so it cannot give anybody the right to approve.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from medic.engine.context import SOON, Context
from medic.engine.decide.authority import owner_of
from medic.engine.gather.creator import PAGES, creator_of
from medic.engine.gather.log_quota import LogQuotaSpentError, reserve_spare_pages
from medic.engine.notify.card_lease import check_lease, update_card
from medic.errors import PermanentError, TemporaryError
from medic.model.incident import Incident
from medic.model.names import is_service_account
from medic.model.record import Card
from medic.slack.card import OWNERS_SHOWN
from medic.slack.client import Posted
from medic.slack.direct_message import to_owner

RETRY_AFTER = timedelta(minutes=15)
"""Each try renders the card again, and hundreds of cards may be waiting for log reads."""
GIVE_UP_AFTER = timedelta(days=1)
PER_RENDER = 3
"""The most searches of the audit log in one render, so that a shared card is not held up."""
SECONDS_BEFORE_POST = 3
"""How long a first post waits for a search. A slower one is repeated, for a reply in the thread."""

logger = logging.getLogger(__name__)


class Owners:
    """The owners of the incidents on a card whose lease this worker holds."""

    def __init__(self, ctx: Context, card: Card, incidents: Sequence[Incident]) -> None:
        self._ctx, self._card, self._incidents = ctx, card, incidents
        self._creators, self._slack_ids = dict(card.creators), dict(card.slack_ids)
        self.retry_at: datetime | None = None
        """Set if something could not be done now. The card does not wait for it."""

    @property
    def members(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(self._member, self._incidents))))

    def look_up(self) -> None:
        ctx, card = self._ctx, self._card
        try:
            for incident in filter(self._is_worth_finding, self._incidents[:OWNERS_SHOWN]):
                if ctx.slack.may_look_up(ctx.clock()):
                    self._look_up(incident)
        except (LogQuotaSpentError, TemporaryError) as error:
            self._retry_later(error)
            if isinstance(error, TemporaryError) and not card.ts:
                self.retry_at = ctx.clock() + SOON  # The search may only have needed more time.
        # The write before a first post stores them too.
        if (card.ts or card.posting_since) and self.added_to(card) != card:
            update_card(ctx, card.id, self.added_to)

    def added_to(self, card: Card) -> Card:
        return card.but(creators=self._creators, slack_ids=self._slack_ids)

    def message_absent(self, message: Posted) -> None:
        """Messages the owners who are not in the channel, because a mention does not reach them."""
        ctx, card = self._ctx, self._card
        waiting = (e for e in self._incidents if e.needs_attention and self._is_recent(e))
        # A direct message cannot be corrected, so it waits for the final diagnosis.
        waiting = (each for each in waiting if not each.early)
        owned = {self._member(each): each for each in waiting if not each.is_quiet(ctx.clock())}
        if not (new := [each for each in owned if each and each not in card.owners_told]):
            return
        told = []
        try:
            present = ctx.slack.channel_members(message.channel)
            for member in new[:OWNERS_SHOWN]:
                if member not in present:
                    check_lease(ctx, card)
                    self._send(member, owned[member], message)
                told.append(member)
        except TemporaryError as error:
            self._retry_later(error)
        except PermanentError as error:
            logger.warning("cannot tell who is in channel %s: %s", message.channel, error)
            told = new
        finally:
            if told:
                update_card(ctx, card.id, lambda c: c.but(owners_told=(*c.owners_told, *told)))

    def _send(self, member: str, incident: Incident, message: Posted) -> None:
        try:
            self._ctx.slack.send(member, to_owner(incident, message.url, self._ctx.clock()))
        except PermanentError as error:
            logger.warning("cannot send %s a direct message: %s", member, error)

    def _member(self, incident: Incident) -> str:
        owner = owner_of(self._ctx.config, incident)
        return owner.member if owner else self._slack_ids.get(self._address(incident) or "", "")

    def _address(self, incident: Incident) -> str | None:
        """Returns the owner's Google address, "" if there is none, or None before the search."""
        return self._creators.get(incident.id) if incident.creator is None else incident.creator

    def _is_recent(self, incident: Incident) -> bool:
        return self._ctx.clock() - incident.since < GIVE_UP_AFTER

    def _is_worth_finding(self, incident: Incident) -> bool:
        is_news = incident.state.is_open or incident.needs_attention or not self._card.ts
        return is_news and self._is_recent(incident) and not owner_of(self._ctx.config, incident)

    def _look_up(self, incident: Incident) -> None:
        ctx, job = self._ctx, incident.resource
        if self._address(incident) is None and incident.created_at:
            if len(self._creators) - len(self._card.creators) >= PER_RENDER:
                self.retry_at = ctx.clock() + RETRY_AFTER
                return
            reading = replace(ctx, is_early=incident.early is not None)
            before_page = partial(reserve_spare_pages, reading, job.project, PAGES)
            seconds = None if self._card.ts else SECONDS_BEFORE_POST
            found = creator_of(ctx, job, incident.created_at, before_page, seconds)
            self._creators[incident.id] = found
        address = self._address(incident)
        if address and not is_service_account(address) and address not in self._slack_ids:
            self._slack_ids[address] = ctx.slack.look_up(address, ctx.clock())

    def _retry_later(self, error: Exception) -> None:
        logger.info("the owners of card %s have to wait: %s", self._card.id, error)
        self.retry_at = self._ctx.clock() + RETRY_AFTER
