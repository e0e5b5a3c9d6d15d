"""Validates a message's blocks and metadata as Slack does."""

import json
import re
from collections.abc import Iterator
from typing import Any

from medic.sandbox.world import Json

_MOST_CHARACTERS = 13_200
_PLAIN = ("plain_text",)
_ANY = ("plain_text", "mrkdwn")
_CONTROLS = ("button", "static_select", "overflow")


class SlackError(Exception):
    """An error that Slack reports as HTTP 200 with `ok: false`."""

    def __init__(self, error: str, detail: str = "") -> None:
        super().__init__(error)
        self.error = error
        self.detail = detail


def controls(block: Json) -> list[Json]:
    if block["type"] == "actions":
        return list(block["elements"])
    return [block["accessory"]] if "accessory" in block else []


def images(block: Json) -> list[Json]:
    """Returns the block itself if it is an image, or else the images in it."""
    inner = block["elements"] if block["type"] == "context" else controls(block)
    return [each for each in (block, *inner) if each["type"] == "image"]


def check_blocks(blocks: Any) -> None:
    try:
        _need(isinstance(blocks, list) and len(blocks) <= 50, "blocks must be a list of at most 50")
        _check_ids(blocks, "block_id")
        for block in blocks:
            _check_block(block)
    except (KeyError, TypeError, AttributeError) as error:
        raise SlackError("invalid_blocks", f"missing or mistyped field: {error}") from None
    if sum(map(len, _texts(blocks))) > _MOST_CHARACTERS:
        raise SlackError("msg_blocks_too_long")


def check_metadata(metadata: Any) -> None:
    match metadata:
        case {"event_type": str(kind), "event_payload": dict()} if re.fullmatch(r"[\w-]+", kind):
            if len(json.dumps(metadata)) > 4000:
                raise SlackError("metadata_too_large")
        case _:
            raise SlackError("invalid_metadata_schema")


def _check_block(block: Json) -> None:
    match block["type"]:
        case "section":
            _need("text" in block or "fields" in block, "a section needs text or fields")
            if "text" in block:
                _check_text(block["text"], "section text", 3000, _ANY)
            if "fields" in block:
                for field in _sized(block["fields"], "fields", 10):
                    _check_text(field, "field", 2000, _ANY)
        case "header":
            _check_text(block["text"], "header", 150, _PLAIN)
        case "markdown":
            _sized(block["text"], "markdown", 12_000)
        case "context":
            for element in _sized(block["elements"], "context elements", 10):
                if element["type"] != "image":
                    _check_text(element, "context text", 3000, _ANY)
        case "actions":
            for element in _sized(block["elements"], "actions elements", 25):
                _need(element["type"] in _CONTROLS, f"unsupported element: {element['type']}")
        case kind:
            _need(kind in ("divider", "image", "rich_text"), f"unsupported block: {kind}")
    _check_ids(controls(block), "action_id")
    for control in controls(block):
        _check_control(control)
    for image in images(block):
        _check_image(image)


def _check_image(image: Json) -> None:
    _sized(image["alt_text"], "alt_text", 2000)
    _need(("image_url" in image) != ("slack_file" in image), "give image_url or slack_file")
    if "image_url" in image:
        _sized(image["image_url"], "image_url", 3000)
    else:
        _need(image["slack_file"].keys() in ({"id"}, {"url"}), "slack_file takes an id or a url")
    if "title" in image:
        _check_text(image["title"], "image title", 2000, _PLAIN)


def _check_control(control: Json) -> None:
    if control["type"] == "button":
        _check_text(control["text"], "button text", 75, _PLAIN)
        _need(control.get("style", "primary") in ("primary", "danger"), "unsupported button style")
        for key, limit in (("value", 2000), ("url", 3000)):
            if key in control:
                _sized(control[key], f"button {key}", limit)
    if "options" in control:
        for option in _sized(control["options"], "options", 100):
            _check_text(option["text"], "option label", 75, _PLAIN)
            _sized(option["value"], "option value", 150)
    if "confirm" in control:
        for key, limit in (("title", 100), ("text", 300), ("confirm", 30), ("deny", 30)):
            kinds = _ANY if key == "text" else _PLAIN
            _check_text(control["confirm"][key], f"confirm {key}", limit, kinds)
        style = control["confirm"].get("style", "primary")
        _need(style in ("primary", "danger"), "unsupported confirm style")


def _check_ids(items: list[Json], key: str) -> None:
    ids = [_sized(item[key], key, 255) for item in items if key in item]
    _need(len(ids) == len(set(ids)), f"{key} must be unique")


def _check_text(text: Json, what: str, limit: int, kinds: tuple[str, ...]) -> None:
    _need(text["type"] in kinds, f"{what} must be {' or '.join(kinds)}")
    _sized(text["text"], what, limit)


def _sized(value: Any, what: str, limit: int) -> Any:
    _need(0 < len(value) <= limit, f"{what} must have a length of 1 to {limit}")
    return value


def _need(holds: bool, detail: str) -> None:
    if not holds:
        raise SlackError("invalid_blocks", detail)


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get("text"), str):
            yield node["text"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _texts(child)
