"""Converts Slack's mrkdwn to HTML. Any HTML in the input is escaped."""

import re
from collections.abc import Iterator

from markupsafe import Markup, escape

from medic.cli.demo.setup import APPROVER

_NAMES = {APPROVER: "on-call"}
_STYLES = {"*": "strong", "_": "em", "~": "s"}
_FENCE = re.compile(r"\n?```\n?(.*?)\n?```\n?", re.DOTALL)
_INLINE = re.compile(
    r"<(?P<target>[^<>|]+)(?:\|(?P<label>[^<>]*))?>"
    r"|`(?P<code>[^`\n]+)`"
    r"|(?<!\w)(?P<mark>[*_~])(?!\s)(?P<styled>[^\n]+?)(?<!\s)(?P=mark)(?!\w)"
)
_DEAD_LINK = Markup(
    '<span class="dead-link" title="Off in this demo. In Slack it opens {}">'
    '{}<span class="unseen"> (link, off in this demo)</span></span>'
)


def plain(text: str) -> str:
    """Unescapes the only three entities that Slack uses."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def mrkdwn(text: str) -> Markup:
    return Markup().join(
        Markup("<pre>{}</pre>").format(plain(part)) if position % 2 else _inline(part)
        for position, part in enumerate(_FENCE.split(text))
    )


def _inline(text: str) -> Markup:
    return Markup().join(_pieces(text))


def _pieces(text: str) -> Iterator[Markup]:
    done = 0
    for found in _INLINE.finditer(text):
        yield escape(plain(text[done : found.start()]))
        done = found.end()
        if found["target"]:
            yield _reference(plain(found["target"]), plain(found["label"] or ""))
        elif found["code"]:
            yield Markup("<code>{}</code>").format(plain(found["code"]))
        else:
            yield Markup("<{0}>{1}</{0}>").format(_STYLES[found["mark"]], _inline(found["styled"]))
    yield escape(plain(text[done:]))


def _reference(target: str, label: str) -> Markup:
    if target[0] not in "@#!":
        # The project is made up, so its pages in the Cloud console do not exist.
        return _DEAD_LINK.format(target, label or target)
    id = target[1:].removeprefix("subteam^")
    name = label.lstrip("@#") or _NAMES.get(id, id)
    return Markup('<span class="mention">{}{}</span>').format(target[0].replace("!", "@"), name)
