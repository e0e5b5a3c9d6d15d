"""Keeps each Slack card up to date with its incidents. A Slack error delays only the card."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from medic.engine.context import SOON, Context
from medic.engine.ledger import FROZEN_FOR, LEASE
from medic.engine.notify.card_lease import (
    LeaseLostError,
    check_lease,
    has_lease_changed,
    lease,
    request_render,
    update_card,
)
from medic.engine.notify.card_records import keep_offer_batch, kept_until, members_of, skip_card
from medic.engine.notify.chart_requests import chart_request_of, remove_refused_chart, request_chart
from medic.engine.notify.owners import Owners
from medic.engine.notify.thread import Thread
from medic.errors import NotFoundError, PermanentError, TemporaryError
from medic.model.chart import Picture
from medic.model.controls import Controls
from medic.model.incident import Incident, State
from medic.model.masking import mask
from medic.model.record import Backoff, Card
from medic.slack.blocks import image
from medic.slack.card import OWNERS_SHOWN, CardContext, SlackMessage, render_card
from medic.slack.cli_hints import with_commands
from medic.slack.client import Posted
from medic.slack.shared_card import render_shared_card
from medic.store.base import retry_conflicts

AFTER_REFUSAL = timedelta(minutes=10)
"""The wait is long, because a person has to fix a wrong token or channel."""
RECHECK = timedelta(minutes=15)
"""Slack does not report a deleted message, so a card that awaits a decision is rendered again."""
FEW_MEMBERS = 5
"""A card with more incidents than this waits between renders, because a render reads them all."""

logger = logging.getLogger(__name__)


def sync_card(ctx: Context, card_id: str, known: Incident | None = None) -> None:
    """Renders the card for as long as it is due. `known` is an incident that the caller has."""
    if not ctx.has_slack:
        skip_card(ctx, card_id)
        return
    while card := lease(ctx, card_id):
        try:
            _Renderer(ctx, card, members_of(ctx, card, known)).render()
        except LeaseLostError:
            update_card(ctx, card_id, lambda latest: request_render(latest, ctx.clock()))
        except TemporaryError as error:
            logger.warning("card %s is out of date, and will be updated later: %s", card_id, error)
            if error.retry_after:
                _back_off(ctx, ctx.clock() + timedelta(seconds=error.retry_after))
            _retry_later(ctx, card, error, SOON)
        except PermanentError as error:
            words = "Slack has refused card %s: %s. Check the token and the channel."
            logger.error(words, card.id, error, extra={"event": "card_refused"})
            _retry_later(ctx, card, error, AFTER_REFUSAL)


class _Renderer:
    """Renders one card once, while holding its lease."""

    def __init__(self, ctx: Context, card: Card, members: Sequence[Incident]) -> None:
        self._ctx, self._card, self._members = ctx, card, members
        # A pause and a maintenance window matter only to a card that waits for somebody.
        is_waiting = any(e.as_shown.state is State.PROPOSED or e.is_unanswered for e in members)
        self._controls = ctx.controls() if is_waiting else Controls()
        self._owners = Owners(ctx, card, self._members)
        # A worker that lost its lease may be frozen, and may still post or update the message.
        # Once that can no longer happen, one more render repairs whatever it did.
        self._repair_at = card.lease_lapsed_at and card.lease_lapsed_at + FROZEN_FOR
        self._is_repairing = ctx.is_due(self._repair_at)

    def render(self) -> None:
        if not self._members:
            # All of its incidents have expired. The message stays as it was last rendered.
            self._finish(())
            return
        self._owners.look_up()
        ctx, card, rendered = self._ctx, self._card, self._build_message()
        message = self._find_message()
        is_new, chart = message is None, chart_request_of(ctx, self._members)
        picture = chart.shown if chart else None
        if message is None:
            message = self._post(rendered)
        else:
            try:
                self._update(message, rendered, picture)
            except NotFoundError:  # The message has been deleted, or is too old to edit.
                self._update_card(self._without_message)
                return
        if not card.ts:
            self._adopt(message, is_new=is_new)
        if self._is_repairing and card.late_posts_since:
            self._delete_other_posts(message, card.late_posts_since)
        thread = Thread(ctx, self._card, self._members, message)
        next_times = [thread.reply(self._owners.members), thread.escalate(self._controls)]
        self._owners.message_absent(message)
        if chart:
            request_chart(ctx, self._members[0], chart)
        if is_new and picture:
            # A card is first posted without its chart, because a refusal of the chart would send
            # the card to the default channel.
            self._update_card(lambda latest: request_render(latest, ctx.clock()))
        self._finish([*next_times, self._owners.retry_at])

    def _find_message(self) -> Posted | None:
        card = self._card
        if card.channel and card.ts:
            return Posted(card.channel, card.ts)
        # An earlier post may have succeeded with its response lost. If there are two posts, the
        # worker that posted late deletes the later one.
        return next(iter(self._posts(card.posting_since)), None) if card.posting_since else None

    def _delete_other_posts(self, message: Posted, since: datetime) -> None:
        for late in self._posts(since):
            if late != message:
                self._ctx.slack.delete(late)

    def _update(self, message: Posted, plain: SlackMessage, picture: Picture | None) -> None:
        """Updates the message. If Slack accepts it only without the chart, the chart is removed."""
        ctx = self._ctx
        check_lease(ctx, self._card)
        try:
            ctx.slack.update(message, self._build_message(picture) if picture else plain)
        except (PermanentError, TemporaryError) as error:
            must_wait = isinstance(error, TemporaryError) and error.retry_after
            if picture is None or must_wait or isinstance(error, NotFoundError):
                raise
            check_lease(ctx, self._card)
            ctx.slack.update(message, plain)
            logger.warning("card %s is shown without its chart: %s", self._card.id, error)
            remove_refused_chart(ctx, self._members[0], picture)

    def _build_message(self, picture: Picture | None = None) -> SlackMessage:
        ctx = self._ctx
        card_context = CardContext(
            now=ctx.clock(),
            owners=self._owners.members,
            is_paused=self._controls.pause is not None,
            escalates=bool(ctx.config.slack.escalate or any(e.deliveries for e in self._members)),
            limits=ctx.config.limits,
            chart=image(picture.file, picture.alt_text) if picture else None,
        )
        if len(self._members) > 1:
            rendered = render_shared_card(self._members, card_context)
        else:
            rendered = render_card(self._members[0], card_context)
        if not ctx.has_buttons:
            return with_commands(rendered)
        for offer_batch in rendered.offer_batches:
            keep_offer_batch(ctx, offer_batch)
        return rendered

    def _without_message(self, latest: Card) -> Card:
        if latest.ts != self._card.ts:
            return latest
        is_taken_over = latest.is_leased and has_lease_changed(self._card, latest)
        gone = latest.but(ts=None, posting_since=None, not_before=None, is_leased=is_taken_over)
        return gone.due(self._ctx.clock())

    def _posts(self, since: datetime) -> list[Posted]:
        channel = self._card.channel or _default_channel(self._ctx)
        return self._ctx.slack.find(channel, self._card.id, since - LEASE)

    def _post(self, rendered: SlackMessage) -> Posted:
        default = _default_channel(self._ctx)
        channel = self._card.channel or self._ctx.config.channel_for(self._members[0].profile)
        if channel and channel != default:
            try:
                return self._post_in(channel, rendered)
            except PermanentError as error:
                logger.error("%s has refused card %s: %s", channel, self._card.id, error)
        return self._post_in(default, rendered)

    def _post_in(self, channel: str, rendered: SlackMessage) -> Posted:
        def claim(latest: Card) -> Card:
            check_lease(self._ctx, self._card)
            since = latest.posting_since or self._ctx.clock()
            return self._owners.added_to(latest).but(channel=channel, posting_since=since)

        self._update_card(claim)
        check_lease(self._ctx, self._card)
        return self._ctx.slack.post(channel, self._card.id, rendered)

    def _adopt(self, message: Posted, *, is_new: bool) -> None:
        """Stores the message as the card's own. If another worker got there first, deletes it."""
        notified = {"told_at": self._ctx.clock(), "mentioned": self._owners.members[:OWNERS_SHOWN]}
        posted = {**message._asdict(), "posting_since": None, **notified}

        def adopted(latest: Card) -> Card:
            # Another worker may have posted while this one was frozen, and lost Slack's response.
            is_taken_over = is_new and has_lease_changed(self._card, latest)
            return latest if latest.ts or is_taken_over else latest.but(**posted)

        if self._update_card(adopted).ts != message.ts:
            self._ctx.slack.delete(message)
            raise LeaseLostError
        self._card = self._card.but(**posted)

    def _finish(self, next_times: Sequence[datetime | None]) -> None:
        card, now = self._card, self._ctx.clock()
        is_asking = any(each.state is State.PROPOSED for each in self._members)
        recheck_at = now + RECHECK if is_asking else None
        repair_at = None if self._is_repairing else self._repair_at
        next_at = min(filter(None, (*next_times, recheck_at, repair_at)), default=None)

        def finished(latest: Card) -> Card:
            if has_lease_changed(card, latest):
                return request_render(latest, now)
            not_before = now + SOON if len(card.members) > FEW_MEMBERS else None
            done = latest.but(drawn=card.wanted, fault="", not_before=not_before, due_at=next_at)
            done = done.but(is_leased=False, kept_until=kept_until(self._members, now))
            if self._is_repairing:
                done = done.but(lease_lapsed_at=None, late_posts_since=None)
            has_changed_meanwhile = latest.wanted > card.wanted
            return done.due(now) if has_changed_meanwhile else done

        self._update_card(finished)

    def _update_card(self, change: Callable[[Card], Card]) -> Card:
        return update_card(self._ctx, self._card.id, change)


def _default_channel(ctx: Context) -> str:
    assert ctx.config.slack.channel, "the bot does not start without one"
    return ctx.config.slack.channel


def _back_off(ctx: Context, until: datetime) -> None:
    def commit() -> None:
        earlier = ctx.store.get(Backoff, "slack") or Backoff(until=until)
        ctx.store.commit(earlier.but(until=max(until, earlier.until)))

    retry_conflicts(commit)


def _retry_later(ctx: Context, leased: Card, error: Exception, wait: timedelta) -> None:
    now = ctx.clock()

    def postponed(latest: Card) -> Card:
        if has_lease_changed(leased, latest):
            return request_render(latest, now)
        return latest.but(fault=mask(str(error)), is_leased=False, not_before=now + wait).due(now)

    update_card(ctx, leased.id, postponed)
