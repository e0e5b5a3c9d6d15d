"""Runs a procedure, one step at a time. A crash at any point only causes a delay.

The resource itself shows which steps are done, and nothing is sent for those. The intent to send is
committed before each call. A call that got no response is sent again only if that is harmless.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from medic.cloud.inventory import LIST_LAG
from medic.engine.apply import outcomes
from medic.engine.apply.empty_endpoints import end_with_alarm
from medic.engine.apply.sending import is_too_late
from medic.engine.apply.step_calls import StepCall, with_presumed_call
from medic.engine.approve.reversals import close_again
from medic.engine.changes.action import (
    ExternalChangeError,
    Procedure,
    Receipt,
    Send,
    StaleError,
    Step,
    StepFailedError,
)
from medic.engine.changes.preconditions import UnreadableError
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.engine.decide import policy
from medic.engine.ledger import FROZEN_FOR, LEASE
from medic.errors import NotFoundError, PermanentError
from medic.model.attempt import Outcome, StepProgress
from medic.model.incident import Incident, State
from medic.model.limits import HOUR
from medic.model.plan import span

LONGEST_WAIT = timedelta(minutes=90)
"""How long to wait for one call to take effect."""
MAX_SENDS = 20
"""How often one step is sent at most. With the backoff, that takes about 90 minutes."""
MAX_FIRST_SENDS = 5
"""How often the first step is sent at most. With the backoff, that takes about 12 minutes.

The limit is lower because nothing has been changed yet, so a person can simply be asked again.
"""
FIRST_WITHIN = timedelta(hours=1)
"""If the first step is delayed longer, as by a pause, policy and the approval are checked again."""


def run_step(ctx: Context, incident: Incident, procedure: Procedure) -> Incident:
    attempt = incident.attempt
    steps = procedure.rollback_steps if attempt.setback else procedure.steps
    if attempt.move is None:
        # Earlier releases stored a change of replica counts without any step.
        sent = StepProgress(
            step=steps[0].name, since=incident.since, sent_at=attempt.sent_at, sends=1
        )
        return ctx.ledger.save_unaudited(incident.with_attempt(move=sent))
    index = [step.name for step in steps].index(attempt.move.step)
    incident = with_presumed_call(ctx, incident, steps[index])
    return _StepRunner(ctx, incident, procedure, steps, index, attempt.move).run()


def at_step(incident: Incident, steps: Sequence[Step], index: int, now: datetime) -> Incident:
    """Returns the incident at the start of the step with this index, with a note for its card."""
    step = steps[index]
    which = f"Step {index + 1} of {len(steps)}: " if len(steps) > 1 else ""
    note = f"{incident.attempt.setback} Going back. " if incident.attempt.setback else which
    moved = incident.with_attempt(move=StepProgress(step=step.name, since=now))
    return moved.but(note=f"{note}{step.description}.", due_at=now)


@dataclass(frozen=True)
class _StepRunner:
    ctx: Context
    incident: Incident
    procedure: Procedure
    steps: Sequence[Step]
    index: int
    move: StepProgress

    @property
    def step(self) -> Step:
        return self.steps[self.index]

    @property
    def is_first(self) -> bool:
        return self.index == 0 and not self.incident.attempt.setback

    def run(self) -> Incident:
        try:
            return self._advance()
        except StepFailedError as failure:
            return self._roll_back(str(failure))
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
            done, error, _ = self.procedure.operation(move.operation)
            # If a final step's operation fails, somebody else may have done that step already.
            if error and not (step.is_final and step.find()):
                raise StepFailedError(f"{step.description} failed: {error.rstrip('.')}.")
            if not done:
                return self._wait()
        if self.incident.attempt.spare and self.procedure.has_no_serving_model:
            return end_with_alarm(self.ctx, self.incident)
        if receipt := step.find():
            return self._next(receipt)
        if move.sent_at:
            if move.operation and self.ctx.is_due(move.sent_at + LIST_LAG) and step.prepare():
                raise ExternalChangeError(
                    f"taken back a step that was done ({step.description.lower()})"
                )
            if not (step.is_repeatable or move.refusal):
                return self._wait(LIST_LAG)
            if move.is_taken or not self.ctx.is_due(move.sent_at + _backoff(move, step)):
                return self._wait()
            if move.is_unclear and step.is_under_way():
                return self._wait()
            if receipt := step.find():
                return self._next(receipt)
        send = step.prepare() if not self.is_first else self._prepare_first()
        if send is None:
            return self._wait()
        can_ask_again = self.is_first and not self.incident.attempt.plan.is_safeguard
        if move.sends >= (MAX_FIRST_SENDS if can_ask_again else MAX_SENDS):
            return self._stop_trying()
        if can_ask_again and self.ctx.is_due(move.since + FIRST_WITHIN):
            why = "It has been held up for over an hour, so the bot checks it again before sending."
            return outcomes.unsent(self.ctx, self.incident, why)
        return self._send(send)

    def _prepare_first(self) -> Send | None:
        """Checks the plan again, because until the first call is sent it may stop being valid."""
        if self.move.sends or self.ctx.clock() - self.move.since > SOON:
            self.procedure.check()
        else:
            self.procedure.require_unchanged()
        profile = self.incident.but(labels=self.procedure.labels).profile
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
        why = f"{self.step.description} has not been seen to end in {span(waited / HOUR)}."
        why = f"{why} {self.procedure.status_text} Check the console."
        incident = self.incident
        if self.move.is_taken or self.move.is_unclear:
            call = StepCall(self.ctx, incident, self.step, self.is_first)
            incident = call.followed(incident, self.move.operation)
        return outcomes.unconfirmed(self.ctx, incident, why)

    def _next(self, receipt: Receipt) -> Incident:
        ctx, incident = self.ctx, self.incident
        if not self.move.sends:
            incident = incident.with_attempt(skipped=(*incident.attempt.skipped, self.step.name))
        elif overwrite_note := self.step.overwrote():
            incident = ctx.ledger.record(incident, "overwrote", summary=overwrite_note, notify=True)
        if self.index + 1 < len(self.steps):
            return ctx.ledger.record(
                at_step(incident, self.steps, self.index + 1, ctx.clock()), "step"
            )
        if setback := incident.attempt.setback:
            return outcomes.failed(ctx, incident, f"{setback} {self.procedure.status_text}")
        return outcomes.accepted(ctx, incident, receipt)

    def _roll_back(self, why: str) -> Incident:
        ctx, incident, rollback_steps = self.ctx, self.incident, self.procedure.rollback_steps
        if incident.attempt.setback or self.step.is_final or not rollback_steps:
            reason = f"{incident.attempt.setback} {why} {self.procedure.status_text}".strip()
            fallback = tuple(filter(None, [self.procedure.fallback_plan]))
            return outcomes.failed(ctx, incident.but(passed_over=fallback), reason)
        incident = at_step(incident.with_attempt(setback=why), rollback_steps, 0, ctx.clock())
        return ctx.ledger.record(incident, "turning_back", notify=True)

    def _abandon(self, stale: StaleError) -> Incident:
        """Stops the attempt, because the resource or its problem is no longer as planned."""
        ctx, incident = self.ctx, self.incident
        # If the resource has changed, one of the bot's calls that got no response may be the cause.
        is_in_doubt = self.move.is_unclear and isinstance(stale, ExternalChangeError)
        if self.is_first and not (self.move.is_taken or is_in_doubt):
            if any(each.attempt == incident.attempt.number for each in incident.late_calls):
                return self._abandon_with_late_call(stale)
            return outcomes.dropped(ctx, incident, stale.state, str(stale))
        why = f"{stale} The bot has stopped there. {self.procedure.status_text}"
        incident = incident.with_attempt(outcome=Outcome.UNKNOWN, result="Left unfinished.")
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
        ctx, now, controls = self.ctx, self.ctx.clock(), self.ctx.controls()
        if controls.pause:
            return self._hold(policy.paused(controls.pause))
        move = self.move.but(sent_at=now, sends=self.move.sends + 1, refusal="", is_awaited=True)
        move = move.but(etag=self.procedure.etag)
        spare = self.procedure.model_to_restore or self.incident.attempt.spare
        incident = at_step(self.incident, self.steps, self.index, now)
        incident = incident.with_attempt(move=move, spare=spare)
        incident = ctx.ledger.record(
            incident.but(due_at=now + LEASE),
            "sending_step",
            controls,
            summary=f"{self.step.description}.",
            detail={"attempt": incident.attempt.number, "step": move.step, "sends": move.sends},
        )
        if is_too_late(ctx, now):
            return ctx.store.require(Incident, incident.id)
        call = StepCall(ctx, incident, self.step, self.is_first)
        return call.make(send, lambda latest, why: replace(self, incident=latest)._roll_back(why))

    def _hold(self, why: str) -> Incident:
        note = f"{why} Still to do: {self.step.description.lower()}. {self.procedure.status_text}"
        held = self.incident.but(note=note, due_at=self.ctx.clock() + SOON)
        if self.incident.note == note:
            return self.ctx.ledger.save_unaudited(held)
        return self.ctx.ledger.record(held, "held", notify=True)


def _backoff(move: StepProgress, step: Step) -> timedelta:
    if move.is_awaited and step.waits_for_silent_worker:
        return FROZEN_FOR
    return min(SOON * (1 << (move.sends - 1)), LONGEST_POLL)
