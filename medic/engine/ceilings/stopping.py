"""Checks a running rerun. The bot warns people before its ceiling, and stops it at the ceiling."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from medic.engine.ceilings.reserving import reserved_again
from medic.engine.ceilings.spent import read_spending
from medic.engine.context import LONGEST_POLL, SOON, Context
from medic.errors import BusyError, PermanentError
from medic.model.attempt import Attempt
from medic.model.base import Json, when
from medic.model.ceiling import Ceiling, CeilingStage, CeilingWatch
from medic.model.incident import Incident
from medic.model.kinds import Kind
from medic.model.limits import HOUR
from medic.model.masking import mask
from medic.model.record import Record
from medic.model.run import Run
from medic.workloads.ceilings import STOP_AHEAD, extension, why_not_extended
from medic.workloads.spending import Spending

ASK_AT = 0.75
"""People are warned when the rerun has used this share of its ceiling."""
ASK_AHEAD = timedelta(minutes=30)
"""People are warned at least this long before the ceiling is reached."""
LONGEST_WAIT = timedelta(minutes=20)
"""If the log sink stops, only this check may find that a rerun has succeeded."""
_ABOVE_LIMIT = "Somebody in limits.approvers_above_limit"


class _Bound(NamedTuple):
    """One limit of a ceiling and how much of it is used, in dollars or in hours."""

    used: float
    most: float
    per_hour: float

    def until(self, share: float) -> timedelta:
        """Returns the time until this share of the limit is used, which may be negative."""
        hours = (self.most * share - self.used) / max(self.per_hour, 1e-6)
        return min(max(hours, -1e5), 1e5) * HOUR


def _bounds(ceiling: Ceiling, spent: Spending) -> list[_Bound]:
    in_usd = [_Bound(spent.usd, ceiling.usd, spent.usd_per_hour)] if ceiling.usd else []
    in_hours = [_Bound(spent.hours, ceiling.most_hours, 1)] if ceiling.most_hours else []
    return in_usd + in_hours


@dataclass(frozen=True)
class RunningRerun:
    ctx: Context
    incident: Incident
    attempt: Attempt
    watch: CeilingWatch
    job: Json

    def check(self) -> tuple[Incident, timedelta]:
        ctx, watch, run = self.ctx, self.watch, Run.of(self.job)
        assert self.attempt.job
        spent, ceiling = read_spending(ctx, self.attempt.job, self.job), watch.ceiling
        now = ctx.clock()
        bounds = _bounds(ceiling, spent)
        used = max(each.used / each.most for each in bounds)

        def until(share: float) -> timedelta:
            return min(each.until(share) for each in bounds)

        to_stop = until(1) - STOP_AHEAD
        if watch.stage is CeilingStage.STOPPING or (used and to_stop <= SOON):
            return self._stop(run, spent)
        to_ask = min(until(ASK_AT), until(1) - ASK_AHEAD)
        # A pipeline's price changes with each task that starts.
        is_pipeline = self.incident.resource.kind is Kind.PIPELINE
        longest = (SOON if used > 0.5 else LONGEST_POLL) if is_pipeline else LONGEST_WAIT
        # After a small extension, it may already be time to ask again.
        is_asking = watch.stage is CeilingStage.ASKING or to_ask <= SOON
        wait = max(min(to_stop, longest, LONGEST_POLL if is_asking else longest), SOON)
        if watch.stage is CeilingStage.ASKING and to_ask > ASK_AHEAD:
            return self._withdraw_warning(), wait
        if watch.stage is CeilingStage.RUNNING and not self._times_out_first():
            if used and to_ask <= SOON:
                return self._ask(spent, now + to_stop), wait
            wait = max(min(wait, to_ask), SOON)
        if not ctx.is_due(watch.reserved_until):
            return self.incident, wait
        usd = self.attempt.usd_reserved
        attempt, limit_usage = reserved_again(self.attempt, ctx.limit_usage(), ceiling, usd, now)
        incident = self.incident.with_attempt_replaced(attempt)
        return ctx.ledger.save_unaudited(incident, limit_usage), wait

    def _times_out_first(self) -> bool:
        """Whether the owner's own timeout ends the job first, so that nobody need be asked."""
        backstop = self.attempt.plan.backstop
        stopped_after = self.watch.ceiling.hours * HOUR - STOP_AHEAD - SOON
        return backstop is not None and timedelta(seconds=backstop.own_seconds) < stopped_after

    def _withdraw_warning(self) -> Incident:
        """Withdraws the warning until it is true again, as when an expensive task has ended."""
        attempt = self.attempt.but(watch=self.watch.but(stage=CeilingStage.RUNNING, notice=""))
        return self.ctx.ledger.record(
            self.incident.with_attempt_replaced(attempt),
            "ceiling_not_near",
            summary="The rerun now costs less an hour, and is no longer near its ceiling.",
            detail={"attempt": attempt.number, "job": str(attempt.job)},
        )

    def _ask(self, spent: Spending, stop_at: datetime) -> Incident:
        ceiling, limits = self.watch.ceiling, self.ctx.config.limits
        # Vertex AI does not say whether a batch prediction with no progress has its machines.
        is_unsure = Run.of(self.job).is_waiting
        cost = "shows no progress, but may have cost up to" if is_unsure else "has cost about"
        so_far = "" if ceiling.usd is None else f"{cost} ${spent.usd:,.2f} and "
        notice = (
            f"The rerun {so_far}is nearing its ceiling of {ceiling}. If it is still running at "
            f"about {when(stop_at)}, the bot will stop it, and any unsaved work will be lost. "
        )
        if more := extension(self.attempt, limits):
            who = _ABOVE_LIMIT if more.is_above_limit else "An approver"
            notice += f"{who} can press Extend to raise the ceiling to {more.ceiling}."
        else:
            notice += why_not_extended(self.attempt)
        return self._notify("ceiling_near", notice, CeilingStage.ASKING)

    def _stop(self, run: Run, spent: Spending) -> tuple[Incident, timedelta]:
        """Cancels the rerun. It commits that first, so an extension either wins or is refused."""
        ctx, watch, incident = self.ctx, self.watch, self.incident
        assert self.attempt.job
        if run.state == "CANCELLING":
            return incident, SOON
        controls = ctx.controls()
        if controls.pause:
            notice = (
                f"The rerun has reached its ceiling of {watch.ceiling}, but the bot is paused and "
                "cannot stop it. Cancel it yourself, extend the ceiling, or resume the bot."
            )
            stage = CeilingStage.ASKING if watch.can_be_extended else CeilingStage.STOPPING
            return self._notify("ceiling_passed", notice, stage), SOON
        if watch.stage is not CeilingStage.STOPPING:
            notice = f"The rerun has reached its ceiling of {watch.ceiling}, so the bot stops it."
            incident = self._notify(
                "ceiling_reached", notice, CeilingStage.STOPPING, controls, usd=spent.usd
            )
        try:
            ctx.jobs.cancel(self.attempt.job)
        except BusyError:
            pass
        except PermanentError as error:
            advice = "The bot cannot stop the rerun at its ceiling: cancel it yourself."
            notice = mask(f"{advice} {error}")
            attempt = incident.attempts[self.attempt.number - 1]
            assert attempt.watch
            latest = RunningRerun(ctx, incident, attempt, attempt.watch, self.job)
            return latest._notify("ceiling_passed", notice, CeilingStage.STOPPING), LONGEST_POLL
        return incident, SOON

    def _notify(
        self, event: str, notice: str, stage: CeilingStage, *also: Record, **detail: float
    ) -> Incident:
        """Records the stage and posts the notice, unless both are the same as last time."""
        watch = self.watch.but(stage=stage, notice=notice)
        if watch == self.watch:
            return self.incident
        return self.ctx.ledger.record(
            self.incident.with_attempt_replaced(self.attempt.but(watch=watch)),
            event,
            *also,
            summary=notice,
            detail={"attempt": self.attempt.number, "job": str(self.attempt.job), **detail},
            notify=True,
        )
