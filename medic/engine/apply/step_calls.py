"""Sends one call at most once, and commits what follows from Google's response."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from medic.engine.apply.step_order import roll_back
from medic.engine.changes import outcomes
from medic.engine.changes.action import Action
from medic.engine.changes.late_effects import report_late
from medic.engine.changes.steps import Receipt, Send, Step
from medic.engine.context import SOON, Context
from medic.engine.ledger import LEASE
from medic.errors import BusyError, NotFoundError, PermanentError, TemporaryError
from medic.model.attempt import LateCall, StepProgress
from medic.model.incident import Incident, State
from medic.model.quota import is_quota_refusal
from medic.store.base import retry_conflicts

SEND_WITHIN = timedelta(seconds=30)
"""A worker must send within this time after it has committed its intent.

A function's timeout does not stop its thread, so the worker checks the time itself. This time plus
the call's own timeout fits within one lease.
"""
MAX_REFUSALS = 3
"""A step fails after this many refusals, if waiting is unlikely to remove their reason."""
NOTIFY_AT_SEND = 3
"""People are notified when a step has been sent this many times without success."""
SHOWS_WITHIN = timedelta(minutes=45)
"""How long to watch for the effect of a late call that has no operation to follow."""

_Answer = Receipt | TemporaryError | PermanentError
_CommitIntent = Callable[[Incident], Incident]


@dataclass(frozen=True)
class StepCall:
    action: Action
    step: Step
    is_first: bool

    @property
    def ctx(self) -> Context:
        return self.action.ctx

    def make(
        self, incident: Incident, send: Send, commit_intent: _CommitIntent, now: datetime
    ) -> Incident:
        """Commits the intent, sends the call, and commits its result.

        `now` is when the worker decided to send. Other workers may write the incident during the
        call, as for a refused click.
        """
        ctx, action, move = self.ctx, self.action, incident.attempt.move
        assert move, "a step is under way"
        move = move.but(
            sent_at=now, sends=move.sends + 1, refusal="", is_awaited=True, etag=action.etag
        )
        spare = action.model_to_restore or incident.attempt.spare
        intent = incident.with_attempt(move=move, spare=spare).but(due_at=now + LEASE)
        number = commit_intent(intent).attempt.number
        if ctx.clock() - now > SEND_WITHIN:
            return ctx.store.require(Incident, incident.id)
        answer: _Answer
        try:
            answer = send()
        except (TemporaryError, PermanentError) as error:
            answer = error

        def commit() -> Incident:
            # This worker has a response, so it removes the late call that others presumed for it.
            presumed = _presumed(number, now)
            latest = ctx.store.require(Incident, incident.id, may_recall=True)
            latest = latest.without_late_call(presumed)
            if latest.attempt.number != number:
                return self._answered_late(latest, number, answer)
            if isinstance(answer, Receipt) and (answer.job or self.step.ends_when_accepted):
                if outcomes.lacks_receipt(latest):
                    return outcomes.accepted(ctx, latest, answer)
                if answer.job and answer.job == latest.attempt.job:  # Another worker has found it.
                    return latest
            if latest.state is State.APPLYING and latest.attempt.move == move:
                return self._answered(latest, move.but(is_awaited=False), answer)
            return self._answered_late(latest, number, answer)

        return retry_conflicts(commit)

    def followed(self, incident: Incident, attempt: int, operation: str | None) -> Incident:
        """Adds this call to the incident's late calls, if a late effect can do harm."""
        call = LateCall(attempt=attempt, at=self.ctx.clock(), operation=operation)
        return incident.with_late_call(call) if self.step.is_harmful_if_late else incident

    def _answered(self, latest: Incident, move: StepProgress, answer: _Answer) -> Incident:
        ctx, step = self.ctx, self.step
        if isinstance(answer, Receipt):
            accepted = move.but(is_taken=True, operation=answer.operation)
            return ctx.ledger.postpone(latest.with_attempt(move=accepted), SOON)
        if isinstance(answer, TemporaryError):
            next_action = "is looking for the job" if step.creates_job else "may send it again"
            why = f"{step.description} got no clear answer, so the bot {next_action}. {answer}"
            return self._keep_trying(latest, move, "unclear", why)
        why = f"{step.description} was refused. {answer}"
        move = move.but(refusals=move.refusals + 1)
        may_be_temporary = isinstance(answer, BusyError) and not is_quota_refusal(why)
        if step.creates_job or not may_be_temporary:
            # If a new job is refused as not found, only something that it refers to is missing.
            if self.is_first and isinstance(answer, NotFoundError) and not step.creates_job:
                why = f"It has been deleted. {answer}"
                return outcomes.dropped(ctx, latest, State.SUPERSEDED, why)
            if self.is_first:
                return outcomes.refused(ctx, latest, why, answer)
            if move.refusals >= MAX_REFUSALS:
                return roll_back(self.action, latest, step, why)
        move = move.but(refusal=str(answer))
        return self._keep_trying(latest, move, "step_refused", f"{why} The bot will try again.")

    def _keep_trying(self, latest: Incident, move: StepProgress, event: str, note: str) -> Incident:
        waiting = latest.with_attempt(move=move).but(note=note, due_at=self.ctx.clock() + SOON)
        return self.ctx.ledger.record(waiting, event, notify=move.sends == NOTIFY_AT_SEND)

    def _answered_late(self, latest: Incident, attempt: int, answer: _Answer) -> Incident:
        """Handles a late response. Other workers have moved on, and do not expect this call."""
        if isinstance(answer, PermanentError):
            return self.ctx.ledger.save_unaudited(latest)
        operation = answer.operation if isinstance(answer, Receipt) else None
        latest = self.followed(latest, attempt, operation)
        if latest.late_calls and latest.state is not State.APPLYING:
            latest = latest.but(due_at=self.ctx.clock())
        if isinstance(answer, TemporaryError):
            return self.ctx.ledger.save_unaudited(latest)
        late = f"A delayed call from the bot has only now reached Google: {self.step.description}."
        if not (latest.state.is_open or latest.attempt.was_made):
            # The incident's note may say "Nothing was changed", which is no longer true.
            latest = latest.but(note=late)
        return report_late(self.ctx, latest, late)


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
