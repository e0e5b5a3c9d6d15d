"""Renders a Slack message in a terminal, from the blocks that Slack received."""

import html
import re
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.rule import Rule
from rich.text import Text

from medic.model.base import Json


def panel(blocks: list[Json], title: str) -> Panel:
    parts = [part for block in blocks for part in _block(block)]
    return Panel(Group(*parts), title=title, title_align="left", border_style="dim")


def _block(block: Json) -> Iterator[RenderableType]:
    match block["type"]:
        case "header":
            yield Text(html.unescape(block["text"]["text"]), style="bold")
        case "section" if block["text"]["type"] == "plain_text":
            yield Text(html.unescape(block["text"]["text"]))
        case "section":
            for position, part in enumerate(block["text"]["text"].split("```")):
                if position % 2:
                    yield Padding(Text(html.unescape(part), style="cyan"), (0, 0, 0, 4))
                elif part.strip():
                    yield _mrkdwn(part.strip())
        case "context":
            yield from (_mrkdwn(element["text"], "dim") for element in block["elements"])
        case "actions":
            labels = (f"[ {button['text']['text']} ]" for button in block["elements"])
            yield Text("  ".join(labels), style="bold green")
        case "image":
            caption = html.unescape(block["alt_text"]).partition(". ")[0]
            yield Text(f"📈 A chart is attached here: {caption}", style="magenta")
        case "divider":
            yield Rule(style="dim")


def _mrkdwn(source: str, style: str = "") -> Text:
    text = Text(style=style)
    for part in re.split(r"(<[^>]*>|^\*[^*]*\*)", source):
        if part.startswith("<"):
            target, _, label = part[1:-1].partition("|")
            text.append(label or target, style="underline")
        elif part.startswith("*"):
            text.append(part.strip("*"), style="bold")
        else:
            text.append(html.unescape(part))
    return text
