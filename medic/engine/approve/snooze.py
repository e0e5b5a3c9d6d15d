"""Holds an incident during a snooze or a maintenance window, and releases it afterwards."""

from medic.engine.context import LONGEST_POLL, StoreContext
from medic.model.base import when
from medic.model.incident import Incident


def hold_if_snoozed(ctx: StoreContext, incident: Incident) -> Incident | None:
    """Commits the start, continuation or early end of a hold. Returns None if there is none."""
    now, controls = ctx.clock(), ctx.controls(may_recall=True)
    ends = (incident.snoozed_until, controls.quiet_until(incident.profile, now))
    until = max((each for each in ends if each and not ctx.is_due(each)), default=None)
    if until is None:
        # The incident was to be held for longer, but the window has been closed early.
        is_early = incident.is_quiet(now)
        return ctx.ledger.save_unaudited(incident.but(quiet_until=now)) if is_early else None
    held = incident.but(quiet_until=until, due_at=min(until, now + LONGEST_POLL))
    if until == incident.quiet_until:
        return ctx.ledger.save_unaudited(held)
    summary = f"Held by a maintenance window until {when(until)}."
    return ctx.ledger.record(held, "held", summary=summary)
