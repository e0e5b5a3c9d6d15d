"""Runs a change, one step at a time. A crash at any point only causes a delay.

The resource itself shows which steps are done, and nothing is sent for those. The intent to send is
committed before each call. A call that got no response is sent again only if that is harmless.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from medic.cloud.inventory import LIST_LAG
from medic.engine.apply.step_calls import StepCall, with_presumed_call
from medic.engine.apply.step_order import at_step, roll_back
from medic.engine.approve.reversals import close_again
from medic.engine.changes import outcomes
from medic.engine.changes.action import Action
from medic.engine.changes.preconditions import UnreadableError
from medic.engine.changes.steps import (
    ExternalChangeError,
    Receipt,
    Send,
    StaleError,
    Step,
    StepFailedError,
)
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.engine.decide import policy
from medic.engine.ledger import FROZEN_FOR
from medic.errors import NotFoundError, PermanentError
from medic.model.attempt import Outcome, StepProgress
from medic.model.incident import Incident, State
from medic.model.limits import HOUR
from medic.model.plan import span

LONGEST_WAIT = timedelta(minutes=90)
MAX_SENDS = 20
"""How often one step is sent at most. With the backoff, that takes about 90 minutes."""
MAX_FIRST_SENDS = 5
"""How often the first step is sent at most. With the backoff, that takes about 12 minutes.

The limit is lower because nothing has been changed yet, so a person can simply be asked again.
"""
FIRST_WITHIN = timedelta(hours=1)
"""If the first step is delayed longer, as by a pause, policy and the approval are checked again."""


def run_step(action: Action) -> Incident:
    ctx, incident, attempt = action.ctx, action.incident, action.incident.attempt
    steps = action.rollback_steps if attempt.setback else action.steps
    if attempt.move is None:
        # Earlier releases stored a rerun or a change of replica counts without any step.
        sent = StepProgress(
            step=steps[0].name, since=incident.since, sent_at=attempt.sent_at, sends=1
        )
        return ctx.ledger.save_unaudited(incident.with_attempt(move=sent))
    index = [step.name for step in steps].index(attempt.move.step)
    incident = with_presumed_call(ctx, incident, steps[index])
    return _StepRunner(ctx, incident, action, steps, index, attempt.move).run()


@dataclass(frozen=True)
class _StepRunner:
    ctx: Context
    incident: Incident
    action: Action
    steps: Sequence[Step]
    index: int
    move: StepProgress

    @property
    def step(self) -> Step:
        return self.steps[self.index]

    @property
    def is_first(self) -> bool:
        return self.index == 0 and not self.incident.attempt.setback

    @property
    def _call(self) -> StepCall:
        return StepCall(self.action, self.step, self.is_first)

    def run(self) -> Incident:
        try:
            return self._advance()
        except StepFailedError as failure:
            return roll_back(self.action, self.incident, self.step, str(failure))
        except StaleError as stale:
            return self._abandon(stale)
        except PermanentError as error:
            # Metrics are read only after the resource has shown that no earlier call took effect.
            # So if the metrics were unreadable, the change has not been made.
            is_unsent = not self.move.sends or isinstance(error, UnreadableError)
            if self.is_first and is_unsent and not isinstance(error, NotFoundError):
                return outcomes.refused(self.ctx, self.incident, f"Not sent. {error}")
            raise

    def _advance(self) -> Incident:
        move, step = self.move, self.step
        if move.operation:
            done, error, _ = self.action.operation(move.operation)
            # If a final step's operation fails, somebody else may have done that step already.
            if error and not (step.is_final and step.find()):
                raise StepFailedError(f"{step.description} failed: {error.rstrip('.')}.")
            if not done:
                return self._wait()
        if ended := self.action.end_if_unusable(self.incident):
            return ended
        if receipt := step.find():
            return self._next(receipt)
        if move.sent_at:
            if move.operation and self.ctx.is_due(move.sent_at + LIST_LAG) and step.prepare():
                raise ExternalChangeError(f"A finished step was reverted: {step.description}.")
            if step.creates_job and not move.refusal:
                return self._wait(LIST_LAG)
            if move.is_taken or not self.ctx.is_due(move.sent_at + _backoff(move, step)):
                return self._wait()
            if move.is_unclear and step.is_under_way():
                return self._wait()
            if receipt := step.find():
                return self._next(receipt)
        send = self._prepare_first() if self.is_first else step.prepare()
        if send is None:
            if self.is_first and not move.sends and (why := self.action.reason_to_wait()):
                return outcomes.unsent(self.ctx, self.incident, why)
            return self._wait()
        can_ask_again = self.is_first and not self.incident.attempt.plan.is_safeguard
        if move.sends >= (MAX_FIRST_SENDS if can_ask_again else MAX_SENDS):
            return self._stop_trying()
        if can_ask_again and self.ctx.is_due(move.since + FIRST_WITHIN):
            why = "It has been delayed for over an hour, so the bot checks it again before sending."
            return outcomes.unsent(self.ctx, self.incident, why)
        return self._send(send)

    def _prepare_first(self) -> Send | None:
        """Checks the plan again, because until the first call is sent it may stop being valid."""
        if self.move.sends or self.ctx.clock() - self.move.since > SOON:
            self.action.check()
        else:
            self.action.require_unchanged()
        profile = self.incident.but(labels=self.action.labels).profile
        if not policy.may_act(self.ctx.config, self.incident.attempt.plan, profile):
            raise StaleError(State.ADVISED, "The bot may no longer change it.")
        return self.step.prepare()

    def _stop_trying(self) -> Incident:
        last = self.move.refusal or "Google gave no clear answer, and nothing came of it."
        why = f"{self.step.description} was tried {self.move.sends} times. {last}"
        if self.is_first:
            return outcomes.refused(self.ctx, self.incident, why)
        raise StepFailedError(why)

    def _wait(self, longest: timedelta = LONGEST_WAIT) -> Incident:
        waited = self.ctx.clock() - (self.move.sent_at or self.move.since)
        if waited < longest:
            return self.ctx.ledger.postpone(self.incident, SOON)
        why = (
            f'After {span(waited / HOUR)}, the step "{self.step.description}" has had no result. '
            f"{self.action.status_text} Check the console."
        )
        incident = self.incident
        if self.move.is_taken or self.move.is_unclear:
            incident = self._call.followed(incident, incident.attempt.number, self.move.operation)
        return outcomes.unconfirmed(self.ctx, incident, why)

    def _next(self, receipt: Receipt) -> Incident:
        ctx, incident = self.ctx, self.incident
        if not self.move.sends:
            incident = incident.with_attempt(skipped=(*incident.attempt.skipped, self.step.name))
        elif overwrite_note := self.step.overwrote():
            incident = ctx.ledger.record(incident, "overwrote", summary=overwrite_note, notify=True)
        if self.index + 1 < len(self.steps):
            at_next = at_step(incident, self.steps, self.index + 1, ctx.clock())
            return ctx.ledger.record(at_next, "step")
        if setback := incident.attempt.setback:
            return outcomes.failed(ctx, incident, f"{setback} {self.action.status_text}")
        return outcomes.accepted(ctx, incident, receipt)

    def _abandon(self, stale: StaleError) -> Incident:
        """Stops the attempt, because the resource or its problem is no longer as planned."""
        ctx, incident = self.ctx, self.incident
        # If the resource has changed, one of the bot's calls that got no response may be the cause.
        is_in_doubt = self.move.is_unclear and isinstance(stale, ExternalChangeError)
        if self.is_first and not (self.move.is_taken or is_in_doubt):
            if any(each.attempt == incident.attempt.number for each in incident.late_calls):
                return self._abandon_with_late_call(stale)
            return outcomes.dropped(ctx, incident, stale.state, str(stale))
        why = f"{stale} The bot has stopped there. {self.action.status_text}"
        incident = incident.with_attempt(outcome=Outcome.UNKNOWN, result="It was not finished.")
        return ctx.end(incident, State.SUPERSEDED, why, notify=True)

    def _abandon_with_late_call(self, stale: StaleError) -> Incident:
        """Stops without a refund of the limits, because a frozen worker may still send its call."""
        ctx, doubt = self.ctx, "One call has had no answer, and may still take effect."
        incident = self.incident.with_attempt(outcome=Outcome.UNKNOWN, result=doubt)
        why = f"{stale} The bot sends nothing more."
        if incident.resting:
            return close_again(ctx, incident, f"{why} {doubt}")
        return ctx.end(incident, stale.state, why, notify=True)

    def _send(self, send: Send) -> Incident:
        ctx, now, controls = self.ctx, self.ctx.clock(), self.ctx.controls(may_recall=True)
        if controls.pause:
            return self._hold(policy.paused(controls.pause))

        def commit_intent(incident: Incident) -> Incident:
            step, sends = self.step, self.move.sends + 1
            detail = {"attempt": incident.attempt.number, "step": step.name, "sends": sends}
            return ctx.ledger.record(
                incident, "sending_step", controls, summary=f"{step.description}.", detail=detail
            )

        noted = at_step(self.incident, self.steps, self.index, now)
        return self._call.make(noted.with_attempt(move=self.move), send, commit_intent, now)

    def _hold(self, why: str) -> Incident:
        note = f"{why} Still to do: {self.step.description.lower()}. {self.action.status_text}"
        held = self.incident.but(note=note, due_at=self.ctx.clock() + SOON)
        if self.incident.note == note:
            return self.ctx.ledger.save_unaudited(held)
        return self.ctx.ledger.record(held, "held", notify=True)


def _backoff(move: StepProgress, step: Step) -> timedelta:
    if move.is_awaited and step.waits_for_silent_worker:
        return FROZEN_FOR
    return min(SOON * (1 << (move.sends - 1)), LONGEST_POLL)
