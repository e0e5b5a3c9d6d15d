"""Sends the call of one step, and commits what follows from Google's response."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from medic.engine.apply import outcomes
from medic.engine.changes.action import Receipt, Send, Step
from medic.engine.context import SOON, Context
from medic.errors import BusyError, NotFoundError, PermanentError, TemporaryError
from medic.model.attempt import LateCall, StepProgress
from medic.model.incident import Incident, State
from medic.model.quota import is_quota_refusal
from medic.store.base import retry_conflicts

MAX_REFUSALS = 3
"""A step fails after this many refusals, if waiting is unlikely to remove their reason."""
NOTIFY_AT_SEND = 3
"""People are notified when a step has been sent this many times without success."""
SHOWS_WITHIN = timedelta(minutes=45)
"""How long to watch for the effect of a late call that has no operation to follow."""

_Answer = Receipt | TemporaryError | PermanentError
RollBack = Callable[[Incident, str], Incident]


@dataclass(frozen=True)
class StepCall:
    ctx: Context
    sender: Incident
    """The incident as it was when the intent to send was committed."""
    step: Step
    is_first: bool

    def make(self, send: Send, roll_back: RollBack) -> Incident:
        """Sends the call and commits its result, whatever other workers have done meanwhile."""
        ctx, sent, answer = self.ctx, self.sender.attempt, _answer_to(send)

        def commit() -> Incident:
            latest = ctx.store.require(Incident, self.sender.id)
            if sent.move and sent.move.sent_at:
                # This worker now has a response, so remove the late call that others presumed for
                # it.
                presumed = _presumed(sent.number, sent.move.sent_at)
                latest = latest.but(late_calls=tuple(c for c in latest.late_calls if c != presumed))
            if latest.attempt.number != sent.number:
                return self._answered_late(latest, answer)
            is_last = isinstance(answer, Receipt) and (answer.job or self.step.ends_when_accepted)
            if isinstance(answer, Receipt) and is_last and outcomes.lacks_receipt(latest):
                return outcomes.accepted(ctx, latest, answer)
            if latest.state is State.APPLYING and latest.attempt.move == sent.move:
                return self._answered(latest, answer, roll_back)
            return self._answered_late(latest, answer)

        return retry_conflicts(commit)

    def followed(self, incident: Incident, operation: str | None) -> Incident:
        """Adds this call to the incident's late calls, if a late effect can do harm."""
        call = LateCall(
            attempt=self.sender.attempt.number, at=self.ctx.clock(), operation=operation
        )
        return incident.with_late_call(call) if self.step.is_harmful_if_late else incident

    def _answered(self, latest: Incident, answer: _Answer, roll_back: RollBack) -> Incident:
        ctx, move, description = self.ctx, latest.attempt.move, self.step.description
        assert move, "the intent names the step"
        move = move.but(is_awaited=False)
        if isinstance(answer, Receipt):
            accepted = move.but(is_taken=True, operation=answer.operation)
            return ctx.ledger.postpone(latest.with_attempt(move=accepted), SOON)
        if isinstance(answer, TemporaryError):
            next_action = (
                "sends it again if need be" if self.step.is_repeatable else "is looking for it"
            )
            why = f"{description} got no clear answer, so the bot {next_action}. {answer}"
            return self._keep_trying(latest, move, "unclear", why)
        why, move = f"{description} was refused. {answer}", move.but(refusals=move.refusals + 1)
        may_be_temporary = isinstance(answer, BusyError) and not is_quota_refusal(why)
        if not (may_be_temporary and self.step.is_repeatable):
            if self.is_first and isinstance(answer, NotFoundError):
                return outcomes.dropped(ctx, latest, State.SUPERSEDED, f"It is gone. {answer}")
            if self.is_first:
                return outcomes.refused(ctx, latest, why, answer)
            if move.refusals >= MAX_REFUSALS:
                return roll_back(latest, why)
        move = move.but(refusal=str(answer))
        return self._keep_trying(latest, move, "step_refused", f"{why} The bot will try again.")

    def _keep_trying(self, latest: Incident, move: StepProgress, event: str, note: str) -> Incident:
        waiting = latest.with_attempt(move=move).but(note=note, due_at=self.ctx.clock() + SOON)
        return self.ctx.ledger.record(waiting, event, notify=move.sends == NOTIFY_AT_SEND)

    def _answered_late(self, latest: Incident, answer: _Answer) -> Incident:
        """Handles a late response. Other workers have moved on, and do not expect this call."""
        if isinstance(answer, PermanentError):
            return self.ctx.ledger.save_unaudited(latest)
        latest = self.followed(latest, answer.operation if isinstance(answer, Receipt) else None)
        if latest.late_calls and latest.state is not State.APPLYING:
            latest = latest.but(due_at=self.ctx.clock())
        if isinstance(answer, TemporaryError):
            return self.ctx.ledger.save_unaudited(latest)
        late = f"A call that had been held up has only now gone through: {self.step.description}."
        if not (latest.state.is_open or latest.attempt.was_made):
            # The incident's note may say "Nothing was changed", which is no longer true.
            latest = latest.but(note=late)
        return self.ctx.ledger.record(latest, "late_step", summary=late, notify=True)


def with_presumed_call(ctx: Context, incident: Incident, step: Step) -> Incident:
    """Adds a late call for a worker that committed its intent but has recorded no response.

    That worker may be frozen, send the call later, and then crash before it records anything.
    """
    attempt, move = incident.attempt, incident.attempt.move
    if not (step.is_harmful_if_late and move and move.is_awaited and move.sent_at):
        return incident
    call = _presumed(attempt.number, move.sent_at)
    is_new = call not in incident.late_calls and not ctx.is_due(call.at + SHOWS_WITHIN)
    return incident.with_late_call(call) if is_new else incident


def _presumed(attempt: int, sent_at: datetime) -> LateCall:
    return LateCall(attempt=attempt, at=sent_at, is_presumed=True)


def _answer_to(send: Send) -> _Answer:
    try:
        return send()
    except (TemporaryError, PermanentError) as error:
        return error
