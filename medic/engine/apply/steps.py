"""Takes a procedure one move further. A crash at any point costs time, and nothing else.

The resource says what has been done, so nothing is sent for a step that it shows to be. The intent
to send is committed first, and one that got no answer is sent again where that is harmless.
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
from medic.engine.changes.preconditions import UnreadError
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.engine.decide import policy
from medic.engine.ledger import FROZEN_FOR, LEASE
from medic.errors import NotFoundError, PermanentError
from medic.model.incident import Incident, Outcome, State, StepProgress
from medic.model.limits import HOUR
from medic.model.plan import span

PATIENCE = timedelta(minutes=90)
"""For the effect of one call."""
MAX_SENDS = 20
"""Of one step. They take about 90 minutes."""
MAX_FIRST_SENDS = 5
"""About 12 minutes. Nothing has been changed yet, so a person can simply be asked again."""
FIRST_WITHIN = timedelta(hours=1)
"""After that, as after a pause, policy and the approver's rights must be checked again."""


def run_step(ctx: Context, incident: Incident, procedure: Procedure) -> Incident:
    attempt = incident.attempt
    course = procedure.rollback_steps if attempt.setback else procedure.steps
    if attempt.move is None:  # Earlier releases stored a change of replicas with no step.
        sent = StepProgress(
            step=course[0].name, since=incident.since, sent_at=attempt.sent_at, sends=1
        )
        return ctx.ledger.amend(incident.with_attempt(move=sent))
    index = [step.name for step in course].index(attempt.move.step)
    incident = with_presumed_call(ctx, incident, course[index])
    return _StepRunner(ctx, incident, procedure, course, index, attempt.move).on()


def at_step(incident: Incident, course: Sequence[Step], index: int, now: datetime) -> Incident:
    step = course[index]
    which = f"Step {index + 1} of {len(course)}: " if len(course) > 1 else ""
    note = f"{incident.attempt.setback} Going back. " if incident.attempt.setback else which
    moved = incident.with_attempt(move=StepProgress(step=step.name, since=now))
    return moved.but(note=f"{note}{step.doing}.", due_at=now)


@dataclass(frozen=True)
class _StepRunner:
    ctx: Context
    incident: Incident
    procedure: Procedure
    course: Sequence[Step]
    index: int
    move: StepProgress

    @property
    def step(self) -> Step:
        return self.course[self.index]

    @property
    def is_first(self) -> bool:
        return self.index == 0 and not self.incident.attempt.setback

    def on(self) -> Incident:
        try:
            return self._advance()
        except StepFailedError as setback:
            return self._turn_back(str(setback))
        except StaleError as stale:
            return self._give_way(stale)
        except PermanentError as error:
            # Metrics are read only once the resource has shown that no earlier call has landed.
            is_unsent = not self.move.sends or isinstance(error, UnreadError)
            if self.is_first and is_unsent and not isinstance(error, NotFoundError):
                return outcomes.refused(self.ctx, self.incident, f"Not sent. {error}")
            raise

    def _advance(self) -> Incident:
        move, step = self.move, self.step
        if move.operation:
            done, error, _ = self.procedure.operation(move.operation)
            if error and not (step.is_final and step.find()):  # Somebody else may have done it.
                raise StepFailedError(f"{step.doing} failed: {error.rstrip('.')}.")
            if not done:
                return self._wait()
        if self.incident.attempt.spare and self.procedure.is_unserved:
            return end_with_alarm(self.ctx, self.incident)
        if receipt := step.find():
            return self._next(receipt)
        if move.sent_at:
            if move.operation and self.ctx.is_due(move.sent_at + LIST_LAG) and step.prepare():
                raise ExternalChangeError(f"taken back a step that was done ({step.doing.lower()})")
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
        is_for_a_person = self.is_first and not self.incident.attempt.plan.is_safeguard
        if move.sends >= (MAX_FIRST_SENDS if is_for_a_person else MAX_SENDS):
            return self._stop_trying()
        if is_for_a_person and self.ctx.is_due(move.since + FIRST_WITHIN):
            why = "It has been held up for over an hour, so the bot checks it again before sending."
            return outcomes.unsent(self.ctx, self.incident, why)
        return self._send(send)

    def _prepare_first(self) -> Send | None:
        """Until it is sent, the grounds for the whole change may still go."""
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
        why = f"{self.step.doing} was tried {self.move.sends} times. {last}"
        if self.is_first:
            return outcomes.refused(self.ctx, self.incident, why)
        raise StepFailedError(why)

    def _wait(self, patience: timedelta = PATIENCE) -> Incident:
        waited = self.ctx.clock() - (self.move.sent_at or self.move.since)
        if waited < patience:
            return self.ctx.ledger.postpone(self.incident, SOON)
        why = f"{self.step.doing} has not been seen to end in {span(waited / HOUR)}."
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
        elif lost := self.step.overwrote():
            incident = ctx.ledger.record(incident, "overwrote", summary=lost, notify=True)
        if self.index + 1 < len(self.course):
            return ctx.ledger.record(
                at_step(incident, self.course, self.index + 1, ctx.clock()), "step"
            )
        if setback := incident.attempt.setback:
            return outcomes.failed(ctx, incident, f"{setback} {self.procedure.status_text}")
        return outcomes.accepted(ctx, incident, receipt)

    def _turn_back(self, why: str) -> Incident:
        ctx, incident, rollback_steps = self.ctx, self.incident, self.procedure.rollback_steps
        if incident.attempt.setback or self.step.is_final or not rollback_steps:
            whole = f"{incident.attempt.setback} {why} {self.procedure.status_text}".strip()
            sequel = tuple(filter(None, [self.procedure.sequel]))
            return outcomes.failed(ctx, incident.but(passed_over=sequel), whole)
        incident = at_step(incident.with_attempt(setback=why), rollback_steps, 0, ctx.clock())
        return ctx.ledger.record(incident, "turning_back", notify=True)

    def _give_way(self, stale: StaleError) -> Incident:
        ctx, incident = self.ctx, self.incident
        # If the resource has changed, a call that got no answer may have had a part in that.
        is_in_doubt = self.move.is_unclear and isinstance(stale, ExternalChangeError)
        if self.is_first and not (self.move.is_taken or is_in_doubt):
            if any(each.attempt == incident.attempt.number for each in incident.late_calls):
                return self._withdraw(stale)
            return outcomes.dropped(ctx, incident, stale.state, str(stale))
        why = f"{stale} The bot has stopped there. {self.procedure.status_text}"
        incident = incident.with_attempt(outcome=Outcome.UNKNOWN, result="Left unfinished.")
        return ctx.end(incident, State.SUPERSEDED, why, notify=True)

    def _withdraw(self, stale: StaleError) -> Incident:
        """A frozen worker may still send its call, so the attempt counts against the limits."""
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
        spare = self.procedure.spare or self.incident.attempt.spare
        incident = at_step(self.incident, self.course, self.index, now)
        incident = incident.with_attempt(move=move, spare=spare)
        incident = ctx.ledger.record(
            incident.but(due_at=now + LEASE),
            "sending_step",
            controls,
            summary=f"{self.step.doing}.",
            detail={"attempt": incident.attempt.number, "step": move.step, "sends": move.sends},
        )
        if is_too_late(ctx, now):
            return ctx.store.require(Incident, incident.id)
        call = StepCall(ctx, incident, self.step, self.is_first)
        return call.make(send, lambda latest, why: replace(self, incident=latest)._turn_back(why))

    def _hold(self, why: str) -> Incident:
        note = f"{why} Still to do: {self.step.doing.lower()}. {self.procedure.status_text}"
        held = self.incident.but(note=note, due_at=self.ctx.clock() + SOON)
        if self.incident.note == note:
            return self.ctx.ledger.amend(held)
        return self.ctx.ledger.record(held, "held", notify=True)


def _backoff(move: StepProgress, step: Step) -> timedelta:
    if move.is_awaited and step.waits_for_silent_worker:
        return FROZEN_FOR
    return min(SOON * (1 << (move.sends - 1)), LONGEST_POLL)
