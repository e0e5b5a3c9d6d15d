"""The time limit before a call that changes something, and the commit that follows the call."""

from collections.abc import Callable
from datetime import datetime, timedelta

from medic.engine.context import StoreContext
from medic.model.incident import Incident
from medic.store.base import retry_conflicts

SEND_WITHIN = timedelta(seconds=30)
"""A worker must send within this time after it has committed its intent.

A function's timeout does not stop its thread, so the worker checks the time itself. This time plus
the call's own timeout fits within one lease.
"""


def is_too_late(store_ctx: StoreContext, intended_at: datetime) -> bool:
    return store_ctx.clock() - intended_at > SEND_WITHIN


def commit_result(
    store_ctx: StoreContext,
    sender: Incident,
    is_wanted: Callable[[Incident], bool],
    step: Callable[[Incident], Incident],
) -> Incident:
    """Commits a call's result by applying `step` to the latest version of the incident.

    Others may have written the incident during the call, as for a refused click. Nothing is
    committed if a newer attempt has begun, or if `is_wanted` is false.
    """

    def commit() -> Incident:
        latest = store_ctx.store.require(Incident, sender.id)
        is_same = latest.attempt.number == sender.attempt.number
        return step(latest) if is_same and is_wanted(latest) else latest

    return retry_conflicts(commit)
