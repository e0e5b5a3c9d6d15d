"""Simulated people in the Slack channel. They act on what the cards show, and some are careless."""

from collections import Counter
from datetime import datetime, timedelta
from random import Random

from benchmarks.chaos.events import Click, Command, EventLog
from benchmarks.chaos.scenario import ABOVE_LIMIT, APPROVERS, GROUP, Scenario
from medic.model.base import Json
from medic.sandbox import Message, Sandbox
from medic.slack.card import EARLY

OUTSIDER = "U0INTERN"
_UNDO_AND_KEEP = ("undo", "keep")
_MOST_PRESSES = 8
"""After this many presses of the same buttons, people leave them alone until the faults stop."""
_COMMAND_GAP = timedelta(seconds=10)
"""Commands are at least this far apart, which is more than clocks may differ by."""


class People:
    def __init__(
        self, box: Sandbox, random: Random, event_log: EventLog, scenario: Scenario
    ) -> None:
        self.resume_at: datetime | None = None
        self._box, self._random, self._event_log = box, random, event_log
        self._answer_chance = random.choice([0.15, 0.5, 0.9])
        self._scenario = scenario
        self._extensions: set[str] = set()
        """The values of the Extend buttons that people have decided to press."""
        self._people = {APPROVERS[0]: 4, APPROVERS[1]: 4, OUTSIDER: 2}
        if scenario.limits.get("approvers_above_limit"):
            self._people[ABOVE_LIMIT[1]] = 2
        self._actions = [
            action for action in (self._click, self._pause, self._delete) if random.random() < 0.6
        ]
        self._presses: Counter[str] = Counter()
        self._tries: Counter[str] = Counter()
        self._seen_early: set[str] = set()
        box.slack.groups[GROUP] = [APPROVERS[1]]

    def answer_cards(self) -> None:
        """Somebody may press a button on each card that has one."""
        for card in self._cards():
            buttons = str(_buttons(card.blocks))
            has_given_up = self._presses[buttons] >= _MOST_PRESSES
            if (
                _buttons(card.blocks)
                and not has_given_up
                and self._random.random() < self._answer_chance
            ):
                clicks = len(self._event_log.clicks)
                self._answer(card, card.blocks)
                self._presses[buttons] += len(self._event_log.clicks) > clicks

    def answer_early_cards(self) -> bool:
        """Somebody answers at once, as such a card is rare, and is final by the next minute."""
        clicks = len(self._event_log.clicks)
        for card in self._cards():
            if EARLY in (shown := str(card.blocks)) and shown not in self._seen_early:
                self._seen_early.add(shown)
                self._answer(card, card.blocks)
        return len(self._event_log.clicks) > clicks

    def interfere(self) -> None:
        if self._actions:
            self._random.choice(self._actions)()

    def press_everything(self) -> None:
        """An outsider presses each button once, and then an approver who may not exceed a limit."""
        wanted = ["approve", *["undo"] * bool(self._scenario.undo_chance)]
        for card in self._cards():
            for button in card.buttons:
                if button["action_id"] in wanted or self._would_extend(button):
                    self._presses[button["value"]] += 1
                    if user := {1: OUTSIDER, 2: APPROVERS[1]}.get(self._presses[button["value"]]):
                        self._press(card, card.blocks, button, user)

    def finish_cards(self) -> None:
        """The approvers take turns at each card, and dismiss what they cannot get approved."""
        for card in self._cards():
            buttons = {each["action_id"]: each for each in reversed(card.buttons)}
            if "extend" in buttons and self._would_extend(extend := buttons["extend"]):
                self._tries[extend["value"]] += 1
                if (tries := self._tries[extend["value"]]) <= 2:
                    self._press(card, card.blocks, extend, APPROVERS[tries % 2])
            if "approve" in buttons and "dismiss" in buttons:
                self._tries[buttons["approve"]["value"]] += 1
                tries = self._tries[buttons["approve"]["value"]]
                button = buttons["approve" if tries <= 3 else "dismiss"]
                self._press(card, card.blocks, button, APPROVERS[tries % 2])

    def pause(self) -> None:
        self._command("pause", APPROVERS[0])

    def resume(self) -> None:
        if self._command("resume", self._random.choice(APPROVERS)):
            self.resume_at = None

    def _pause(self) -> None:
        if self.resume_at and self._random.random() < 0.5:
            self._command("resume", OUTSIDER)
        elif self._command("pause", self._random.choice(APPROVERS)):
            seconds = self._random.choice([10, 60, 180, 600])
            self.resume_at = self._box.now + timedelta(seconds=seconds)

    def _command(self, text: str, user: str) -> bool:
        commands = self._event_log.commands
        if commands and self._box.now - commands[-1].moment.at < _COMMAND_GAP:
            return False
        kind = text if user in APPROVERS else "command by a non-approver"
        commands.append(Command(self._event_log.fault(kind, f"{user} /medic {text}"), user, text))
        self._box.slack.command(text, user)
        return True

    def _delete(self) -> None:
        if cards := self._cards():
            card = self._random.choice(cards)
            self._event_log.fault("deleted card", card.ts)
            self._event_log.deleted.append(card)
            self._box.slack.delete(card)

    def _click(self) -> None:
        """Presses a button on any version of a card, as if from a phone that is out of date."""
        cards = [*self._cards(), *self._event_log.deleted]
        shown = [(card, blocks) for card in cards for blocks in card.versions if _buttons(blocks)]
        if shown:
            self._answer(*self._random.choice(shown))

    def _answer(self, card: Message, blocks: list[Json]) -> None:
        random, buttons = self._random, _buttons(blocks)
        buttons = [b for b in buttons if b["action_id"] != "extend" or self._would_extend(b)]
        if random.random() >= self._scenario.undo_chance:
            buttons = [each for each in buttons if each["action_id"] not in _UNDO_AND_KEEP]
        if not buttons:
            return
        weights = [
            6 if b.get("style") else 2 if b["action_id"] == "approve" else 0.3 for b in buttons
        ]
        (button,) = random.choices(buttons, weights)
        is_only_button = len(buttons) == 1 and button["action_id"] in ("dismiss", "answer")
        if is_only_button and random.random() < 0.8:
            return  # Few people cancel a fix that has been approved.
        (user,) = random.choices([*self._people], [*self._people.values()])
        is_guest = random.random() < 0.05
        if user == OUTSIDER or is_guest:
            self._event_log.faults["click by a non-approver"] += 1
        if button not in card.buttons:
            self._event_log.faults["stale click"] += 1
        self._press(card, blocks, button, user, is_guest)
        if random.random() < 0.3:
            self._event_log.faults["double click"] += 1
            self._press(card, blocks, button, user, is_guest)

    def _would_extend(self, button: Json) -> bool:
        """People mostly press Extend after the bot has asked, which highlights the button."""
        is_wanted = button["action_id"] == "extend" and (
            button.get("style") or self._random.random() < 0.02
        )
        if is_wanted and len(self._extensions) < self._scenario.extensions:
            self._extensions.add(button["value"])
        return button["action_id"] == "extend" and button["value"] in self._extensions

    def _press(
        self, card: Message, blocks: list[Json], button: Json, user: str, is_guest: bool = False
    ) -> None:
        who = user + " of another workspace" * is_guest
        moment = self._event_log.note(f"{who} clicks {button['text']['text']} {button['value']}")
        self._event_log.clicks.append(Click(moment, user, is_guest, button, blocks))
        self._box.slack.click(card, button, user, "T0OTHER" if is_guest else None)

    def _cards(self) -> list[Message]:
        return [each for each in self._box.slack.messages if each.metadata]


def _buttons(blocks: list[Json]) -> list[Json]:
    """Returns the buttons that decide something."""
    rows = (block["elements"] for block in blocks if block["type"] == "actions")
    return [each for row in rows for each in row if each["action_id"] != "dispute"]
