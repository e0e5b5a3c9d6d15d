"""The current time, from this machine or from a test server with a simulated clock."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.request import ProxyHandler, build_opener

from medic.errors import TemporaryError

Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


def remote_clock(url: str) -> Clock:
    opener = build_opener(ProxyHandler({}))

    def now() -> datetime:
        try:
            with opener.open(url, timeout=5) as reply:
                return datetime.fromisoformat(json.load(reply)["now"])
        except OSError as error:
            raise TemporaryError(f"the clock at {url}: {error}") from error

    return now
