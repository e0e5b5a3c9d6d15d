"""One read-only query, and where it is sent."""

from collections.abc import Callable
from typing import NamedTuple

from medic.app.wiring import Bot
from medic.engine.context import CloudContext
from medic.model.signal import Kind, Resource

ABSENT_IDS = ("1000000000000000001", "1000000000000000002")
"""Ids of resources that do not exist. Google validates a filter even if it matches nothing."""


class DrillQuery(NamedTuple):
    subject: str
    send: Callable[[], object]
    loss: str
    """What the user loses if Google refuses it, in a sentence."""
    plainer: Callable[[], object] | None = None
    """The simpler query that the bot sends if Google refuses this one."""
    is_optional: bool = False
    """Whether the bot does its main work without it. Then a refusal is only a warning."""


class Target(NamedTuple):
    bot: Bot
    sources: CloudContext
    place: Resource

    @property
    def is_deployed(self) -> bool:
        return not self.bot.sqlite_path

    def absent(self, kind: Kind) -> Resource:
        return self.place.but(kind=kind, id=ABSENT_IDS[0])
