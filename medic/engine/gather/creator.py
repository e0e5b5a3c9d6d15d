"""Finds the Google account that created a job, in the audit log."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from medic.engine.context import CloudContext
from medic.errors import PermanentError
from medic.model.signal import Resource

PAGES = 2


def creator_of(
    ctx: CloudContext,
    job: Resource,
    created_at: datetime,
    before_page: Callable[[int], None] = lambda _: None,
    seconds: float | None = None,
) -> str:
    """Returns the account, or "" if the log does not say or cannot be read.

    `seconds` is how long to wait for each page, if not the usual time.
    """
    creator, token = None, ""
    # The read of the job's own log meets the same error, and the card shows that.
    with suppress(PermanentError):
        for pages_read in range(PAGES):
            before_page(pages_read)
            creator, token = ctx.log_reader.creation(job, created_at, token, seconds)
            if creator or not token:
                break
    return creator or ""
