"""Every wait of the drill has a limit, by the bot's clock."""

from collections.abc import Callable
from datetime import timedelta
from time import sleep
from typing import TypeVar

from medic.cloud.clock import Clock
from medic.errors import CredentialsError, TemporaryError

POLL = timedelta(seconds=10)

T = TypeVar("T")


def wait_for(
    clock: Clock, limit: timedelta, look: Callable[[], T | None], every: timedelta = POLL
) -> T | None:
    """What `look` finds, or None if it finds nothing in time. A lasting outage is raised."""
    deadline = clock() + limit
    while True:
        is_last = clock() >= deadline
        try:
            if (found := look()) or is_last:
                return found or None
        except TemporaryError as error:
            if is_last or isinstance(error, CredentialsError):
                raise
        sleep(every.total_seconds())


def minutes(span: timedelta) -> str:
    count = max(1, round(span / timedelta(minutes=1)))
    return f"{count} minute{'s' * (count != 1)}"
