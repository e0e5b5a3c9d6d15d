"""Plays a story in the browser, where a person presses the buttons."""

from datetime import timedelta

from rich.console import Console

from medic.cli.demo.play import MINUTES_BEFORE_READING, Ending, Play, Story
from medic.cli.demo.web.clock import Clock
from medic.model.incident import State
from medic.model.record import Card
from medic.sandbox import Message


class LivePlay(Play):
    def __init__(self, clock: Clock) -> None:
        super().__init__(clock.box, clock.store, Console(quiet=True))
        self._clock = clock

    def narrate(self, story: Story) -> None:
        self._clock.story = story
        for name in story.enables_playbooks:
            self._clock.note(f"By default {name} only watches. This story sets it to approve.")
        ending = self.tell(story)
        for claim, holds in dict.fromkeys(self.checks):
            self._clock.note(claim, holds)
        left = "The story left its script" if ending is Ending.WRONG else "The story is over"
        self._clock.note(f"{left}. The buttons, the commands and the clock still work.")

    def beside(self, name: str, description: str) -> None:
        super().beside(name, description)
        self._clock.note(f"Beside it, and healthy: {description}.")

    def say(self, text: str) -> None:
        self._clock.note(f"{self.box.now:%H:%M} {text}")

    def jump(self, span: timedelta) -> None:
        end = self.box.now + span
        if self.messages:  # The jump could make the card's buttons expire.
            self._clock.run_free(f"Go on to {end:%d %b %H:%M}", until=end)
        if self.box.now < end:
            self.box.skip(end - self.box.now)
            self._clock.note(f"The clock jumps to {end:%d %b %H:%M}.")

    def wait(self, minutes: int) -> None:
        self._clock.tick(minutes)
        self._clock.hold(lambda: not self._clock.is_held_by_pause)

    @property
    def messages(self) -> list[Message]:
        """Returns only the cards. The channel also announces a person's commands."""
        cards = {
            self._store.require(Card, str(each.card)).ts for each in self._incidents_with_cards()
        }
        return [each for each in super().messages if each.ts in cards]

    def _show(self, title: str) -> None:
        self.wait(MINUTES_BEFORE_READING)

    def _answer(self) -> None:
        self.wait(MINUTES_BEFORE_READING)
        self._clock.hold(lambda: self.incident.state is not State.PROPOSED)
