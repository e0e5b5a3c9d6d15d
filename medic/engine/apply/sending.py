"""What surrounds every call that changes something."""

from collections.abc import Callable
from datetime import datetime, timedelta

from medic.engine.context import StoreContext
from medic.model.incident import Incident
from medic.store.base import retry_conflicts

SEND_WITHIN = timedelta(seconds=30)
"""A function's timeout does not stop its thread. With the call's own timeout, this fits a lease."""


def is_too_late(store_ctx: StoreContext, intended_at: datetime) -> bool:
    return store_ctx.clock() - intended_at > SEND_WITHIN


def commit_result(
    store_ctx: StoreContext,
    sender: Incident,
    is_wanted: Callable[[Incident], bool],
    step: Callable[[Incident], Incident],
) -> Incident:
    """Commit what the answer calls for, though others, such as a refused click, wrote meanwhile."""

    def commit() -> Incident:
        latest = store_ctx.store.require(Incident, sender.id)
        is_same = latest.attempt.number == sender.attempt.number
        return step(latest) if is_same and is_wanted(latest) else latest

    return retry_conflicts(commit)
