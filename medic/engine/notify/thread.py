"""The replies in a card's thread. An edit notifies nobody, so these do."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from medic.engine.context import Context
from medic.engine.notify.card_lease import amend, check_lease
from medic.model.controls import Controls
from medic.model.incident import Incident
from medic.model.names import is_slack_id
from medic.model.record import Card
from medic.slack.client import Posted
from medic.workloads.ceilings import extension

SHARED_NOTICE_EVERY = timedelta(minutes=10)


@dataclass(frozen=True)
class Thread:
    """Of a card that is leased."""

    ctx: Context
    card: Card
    members: Sequence[Incident]
    message: Posted

    def reply(self, owners: Sequence[str]) -> datetime | None:
        """Send the notices and call new owners, or return when that may be done."""
        ctx, card, now = self.ctx, self.card, self.ctx.clock()
        is_shared = len(self.members) > 1
        called = dict.fromkeys([*owners, *self._approvers_to_ask()])
        untold = [each for each in called if each not in card.mentioned][:100]
        if (card.notices or untold) and is_shared and card.told_at:
            allowed_at = card.told_at + SHARED_NOTICE_EVERY
            if not ctx.is_due(allowed_at):
                return allowed_at
        if untold:
            check_lease(ctx, card)
            ctx.slack.call(self.message, untold, "this is about your job.")
            amend(ctx, card.id, lambda c: c.but(mentioned=(*c.mentioned, *untold), told_at=now))
        for notice in card.notices:
            if not is_shared or any(each.needs_a_look for each in self.members):
                check_lease(ctx, card)
                ctx.slack.reply(self.message, notice)

            def sent(latest: Card, notice: str = notice) -> Card:
                left = tuple(each for each in latest.notices if each != notice)
                return latest.but(notices=left, told_at=now)

            amend(ctx, card.id, sent)
        return None

    def _approvers_to_ask(self) -> list[str]:
        """A click does not make anybody follow the thread, where they are asked to extend."""
        limits, actors = self.ctx.config.limits, list[str]()
        for attempt in filter(None, (e.watched for e in self.members if e.is_near_ceiling)):
            actors += (each.removeprefix("slack:") for each in attempt.deciders)
            if (more := extension(attempt, limits)) and more.is_above_limit:
                actors += limits.approvers_above_limit
        return [each for each in actors if is_slack_id(each)]

    def escalate(self, controls: Controls) -> datetime | None:
        """Call the fallback group, once, about what nobody has answered. Or say when to."""
        ctx, now, last = self.ctx, self.ctx.clock(), self.card.escalated_at
        escalation = ctx.config.slack.escalate
        if escalation is None:
            return None
        after = timedelta(minutes=escalation.after_minutes)
        times = [
            max(each.since + after, controls.quiet_until(each.profile, now) or each.since)
            for each in self.members
            if each.is_unanswered and not each.was_snoozed and (last is None or each.since >= last)
        ]
        call_at = min(times, default=None)
        if not ctx.is_due(call_at):
            return call_at
        check_lease(ctx, self.card)
        text = f"nobody has answered this in {escalation.after_minutes:g} minutes."
        ctx.slack.call(self.message, [escalation.to], text)
        amend(ctx, self.card.id, lambda latest: latest.but(escalated_at=now))
        return None
