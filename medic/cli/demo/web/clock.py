"""One sandbox's time. It passes at a pace that can be watched, and orders are taken meanwhile."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from queue import Empty

from medic.cli.demo.play import MINUTES_TO_LOOK, Story, lull
from medic.cli.demo.setup import APPROVER
from medic.cli.demo.web.feed import Feed
from medic.cli.demo.web.mailbox import (
    ClickRequest,
    CommandRequest,
    ContinueRequest,
    JumpRequest,
    Mailbox,
    Note,
    Order,
    SpeedRequest,
    View,
)
from medic.model.controls import Controls
from medic.model.incident import Incident, State
from medic.sandbox import Sandbox
from medic.sandbox.world import MINUTE
from medic.store import queries
from medic.store.base import Store

STRIDE = timedelta(hours=1)
"""Between the ticks of a jump, so that a warning still comes before what it warns of."""


class InterruptedByOrderError(Exception):
    """The order is not for this story to carry out."""

    def __init__(self, order: Order) -> None:
        self.order = order


class Clock:
    def __init__(self, box: Sandbox, store: Store, desk: Mailbox, beat: float) -> None:
        """`beat` is the real seconds between ticks."""
        self.box, self.store = box, store
        self.story: Story | None = None
        self._desk, self._beat = desk, beat
        self._feed = Feed(box)
        self._notes: list[Note] = []
        self._prompt = ""
        self._until: datetime | None = None
        self._nacks_told = 0

    def note(self, text: str, holds: bool | None = None) -> None:
        self._notes.append(Note(text, holds))

    def tick(self, minutes: int = 1) -> None:
        for _ in range(minutes):
            self.box.tick()
            self._post(SpeedRequest.RUNNING)
            with suppress(Empty):
                self._obey(self._desk.orders.get(timeout=self._beat))

    def hold(self, is_over: Callable[[], object]) -> None:
        """Stands still but for orders, and for the ticks that show what came of each."""
        while not is_over():
            self._post(self._why_stopped())
            self._obey(self._desk.orders.get())
            if not is_over():
                self.tick(MINUTES_TO_LOOK)

    def run_free(self, prompt: str = "", until: datetime | None = None) -> None:
        """Runs whenever the bot has work, and returns once the person answers the `prompt`.

        It also returns at `until`, where a jump stops short so that the script misses nothing.
        """
        self._prompt, self._until = prompt, until

        def is_over() -> bool:
            return self._prompt != prompt or bool(until and until <= self.box.now)

        while not is_over():
            self.hold(lambda: is_over() or self._busy_with())
            while busy := self._busy_with():
                self.box.skip(min(map(lull, busy)))
                self.tick()
                if not self._busy_with():
                    self.tick(MINUTES_TO_LOOK)
        self._prompt, self._until = "", None

    @property
    def is_held_by_pause(self) -> bool:
        controls = self.store.get(Controls, Controls().id)
        return bool(controls and controls.pause) and any(each.is_waiting for each in self._open())

    def _open(self) -> list[Incident]:
        return list(self.store.query(Incident, queries.OPEN_INCIDENTS, True))

    def _busy_with(self) -> list[Incident]:
        if self.is_held_by_pause:
            return []
        return [each for each in self._open() if each.state is not State.PROPOSED]

    def _why_stopped(self) -> SpeedRequest:
        if any(each.state is State.PROPOSED for each in self._open()):
            return SpeedRequest.ASKING
        return SpeedRequest.PAUSED if self.is_held_by_pause else SpeedRequest.IDLE

    def _obey(self, order: Order) -> None:
        match order:
            case ClickRequest(id):
                if id in self._feed.buttons:
                    self._deliver(self.box.slack.click(*self._feed.buttons[id], user=APPROVER))
            case CommandRequest(text):
                self._feed.echo(f"/medic {text}".strip())
                self._deliver(self.box.slack.command(text, user=APPROVER))
            case JumpRequest(span):
                self._jump(span)
            case ContinueRequest():
                self._prompt = ""
            case _:
                raise InterruptedByOrderError(order)

    def _deliver(self, status: int) -> None:
        if status != 200:
            self.note(f"⚠️ on_slack answered HTTP {status}.")
        self.box.settle()
        self._post(SpeedRequest.RUNNING)

    def _jump(self, span: timedelta) -> None:
        end = self.box.now + span
        if self._until and self._until < end:
            end = self._until
            self.note(f"The jump stops at {end:%d %b %H:%M}, where the story goes on.")
        while self.box.now < end:
            self._post(SpeedRequest.JUMPING)
            self.box.skip(max(timedelta(), min(STRIDE, end - self.box.now) - MINUTE))
            self.box.tick()

    def _post(self, pace: SpeedRequest) -> None:
        for topic, error in self.box.pubsub.nacks[self._nacks_told : 3]:
            self.note(f"⚠️ A delivery on {topic} failed: {error}"[:300])
            self._nacks_told += 1
        entries = self._feed.entries()
        self._desk.post(
            View(
                pace,
                self.story,
                self.box.now,
                self._prompt,
                tuple(self._notes),
                entries,
                frozenset(self._feed.buttons),
                dict(self._feed.pictures),
            )
        )
