"""Where the browser's threads meet the one that drives the sandbox: orders in, views out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum
from queue import SimpleQueue
from threading import Condition
from typing import TypeAlias

from medic.cli.demo.play import Story
from medic.cli.demo.web.feed import FeedEntry, FeedImage


@dataclass(frozen=True)
class StartRequest:
    story: Story


@dataclass(frozen=True)
class ClickRequest:
    button: str


@dataclass(frozen=True)
class CommandRequest:
    text: str
    """What follows `/medic`."""


@dataclass(frozen=True)
class JumpRequest:
    span: timedelta


class ContinueRequest:
    """The answer to a view's `prompt`."""


class StopRequest:
    pass


Order: TypeAlias = (
    StartRequest | ClickRequest | CommandRequest | JumpRequest | ContinueRequest | StopRequest
)


class SpeedRequest(Enum):
    STARTING = "Starting the bot's four functions…"
    RUNNING = "Running, while the bot works"
    JUMPING = "Jumping ahead…"
    ASKING = "Stopped: a card is waiting for you"
    PAUSED = "Stopped: the bot is paused until /medic resume"
    IDLE = "Stopped"


@dataclass(frozen=True)
class Note:
    """A line of the narrator's, which Slack would not show."""

    text: str
    holds: bool | None = None
    """Set for a claim that was checked."""


@dataclass(frozen=True)
class View:
    pace: SpeedRequest = SpeedRequest.STARTING
    story: Story | None = None
    now: datetime | None = None
    prompt: str = ""
    """The label of the button that lets the story go on."""
    notes: tuple[Note, ...] = ()
    entries: tuple[FeedEntry, ...] = ()
    buttons: frozenset[str] = frozenset()
    pictures: Mapping[str, FeedImage] = field(default_factory=dict)


class Mailbox:
    def __init__(self) -> None:
        self.orders: SimpleQueue[Order] = SimpleQueue()
        self.view = View()
        self._revision = 0
        self._changed = Condition()

    def post(self, view: View) -> None:
        with self._changed:
            if view != self.view:
                self.view, self._revision = view, self._revision + 1
                self._changed.notify_all()

    def after(self, seen: int | None, seconds: float) -> tuple[int, View]:
        """The view and its revision, once that is not the one `seen` or the time is up."""
        with self._changed:
            self._changed.wait_for(lambda: self._revision != seen, seconds)
            return self._revision, self.view
