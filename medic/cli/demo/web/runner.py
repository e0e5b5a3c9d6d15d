"""Plays stories for a person at a browser, each in a cloud of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from medic.app.wiring import Bot
from medic.cli.demo.play import Story
from medic.cli.demo.setup import configure, deployed
from medic.cli.demo.web.clock import Clock, InterruptedByOrderError
from medic.cli.demo.web.live_play import LivePlay
from medic.cli.demo.web.mailbox import Mailbox, StartRequest, View
from medic.sandbox import Sandbox

BEAT_SECONDS = 0.25


class StoryRunner:
    def __init__(self, desk: Mailbox, beat: float = BEAT_SECONDS) -> None:
        self.box: Sandbox | None = None
        self._desk, self._beat = desk, beat

    def run(self, stories: Sequence[Story]) -> None:
        """Plays these in turn, and then whichever the person starts, until told to stop."""
        bill = list(stories)
        while True:
            try:
                self._stage(bill)
            except InterruptedByOrderError as interruption:
                if not isinstance(interruption.order, StartRequest):
                    return
                bill = [interruption.order.story]
            else:
                del bill[0]

    def _stage(self, bill: Sequence[Story]) -> None:
        """Returns when the person asks for the bill's next story."""
        story = bill[0] if bill else None
        self._desk.post(View(story=story))
        with self._cloud(story) as clock:
            story = story or _first_choice(clock)
            LivePlay(clock).narrate(story)
            clock.run_free(f"Next story: {bill[1].title}" if bill[1:] else "")

    @contextmanager
    def _cloud(self, story: Story | None) -> Iterator[Clock]:
        with TemporaryDirectory(prefix="medic-demo-") as temporary, Sandbox() as box:
            self.box, folder = box, Path(temporary)
            environ = configure(box, folder, **(story.settings if story else {}))
            with deployed(box, environ, folder):
                yield Clock(box, Bot(environ).store, self._desk, self._beat)


def _first_choice(clock: Clock) -> Story:
    """An untouched cloud can stage it, which saves starting the functions again."""
    made_at = clock.box.now
    try:
        while True:
            clock.run_free()
    except InterruptedByOrderError as interruption:
        match interruption.order:
            case StartRequest(story) if clock.box.now == made_at and not story.switches_on:
                return story
        raise
