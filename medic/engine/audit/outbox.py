"""Copies audit records to Cloud Logging. An error there only delays the copy."""

import logging
from contextlib import suppress
from datetime import timedelta

from medic.engine.context import Context
from medic.errors import PermanentError, TemporaryError
from medic.model.audit import AuditRecord, Outbox, audit_id
from medic.model.masking import mask
from medic.model.record import GRACE
from medic.store.base import ConflictError

AT_ONCE = 40
"""The most records in one write. Even at their largest, they fit Logging's limit of 10 MB."""
AFTER_ERROR = timedelta(minutes=2)
AFTER_REFUSAL = timedelta(minutes=30)

logger = logging.getLogger(__name__)


def copy_chain(ctx: Context, chain: str) -> None:
    outbox = ctx.store.recall(Outbox, chain)
    if outbox is None or not ctx.is_due(outbox.due_at):
        return
    now, last = ctx.clock(), min(outbox.length, outbox.copied + AT_ONCE)
    was_failing = bool(outbox.fault)
    ids = [audit_id(chain, sequence + 1) for sequence in range(outbox.copied, last)]
    # A removed record must not hold up the rest. `medic audit verify` reports it.
    records = [record for id in ids if (record := ctx.store.recall(AuditRecord, id))]
    try:
        if records:
            ctx.audit_log.write(records, now)
    except (TemporaryError, PermanentError) as error:
        logger.error("the audit copy of %s is behind, and will catch up: %s", chain, error)
        wait = AFTER_ERROR if isinstance(error, TemporaryError) else AFTER_REFUSAL
        outbox = outbox.but(fault=mask(str(error)), due_at=now + wait)
    else:
        outbox = outbox.but(copied=last, fault="", due_at=now if last < outbox.length else None)
    if outbox.has_rested and not (was_failing and outbox.fault):
        _set_expiry(ctx, outbox)
    with suppress(ConflictError):  # The chain has grown, so the outbox is still due.
        ctx.store.commit(outbox)


def _set_expiry(ctx: Context, outbox: Outbox) -> None:
    """A chain expires only after its incident has no work left and all its records are copied."""
    is_done = outbox.rested_at and outbox.copied == outbox.length
    ids = (audit_id(outbox.id, sequence + 1) for sequence in range(outbox.length))
    at = ctx.clock() + ctx.config.history + GRACE if is_done else None
    ctx.store.set_expiry(AuditRecord, ids, at)
