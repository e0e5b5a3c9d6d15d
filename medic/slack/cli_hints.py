"""A card for an install that Slack cannot reach, where a button would lead nowhere."""

import json
from collections.abc import Iterator

from medic.model.base import Json
from medic.slack import blocks
from medic.slack.card import SlackMessage
from medic.slack.clicks import ButtonAction

_COMMANDS = (
    ButtonAction.APPROVE,
    ButtonAction.DISMISS,
    ButtonAction.UNDO,
    ButtonAction.KEEP,
    ButtonAction.EXTEND,
)


def with_commands(drawing: SlackMessage) -> SlackMessage:
    """Each row of buttons gives way to the commands that do the same."""
    return SlackMessage(drawing.text, [new for block in drawing.blocks for new in _replaced(block)])


def _replaced(block: Json) -> Iterator[Json]:
    if block["type"] != "actions":
        yield block
    elif commands := [_command(b) for b in block["elements"] if b["action_id"] in _COMMANDS]:
        yield blocks.context(["At a terminal", *commands])


def _command(button: Json) -> str:
    action, value = button["action_id"], json.loads(button["value"])
    if value.get("shared"):
        return f"`medic {action} ID` for each, from `medic incidents`"
    # Like the button, the command must not act on a plan that has replaced the one shown.
    plan = "" if action == ButtonAction.DISMISS else f" --plan {value['offer']}"
    above = " --above-limit" if value.get("above_limit") else ""
    return f"`medic {action} {value['incident']}{plan}{above}`"
