"""`medic demo --web`: the sandbox's Slack channel in a browser."""

import os
import signal
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress

from medic.cli.demo import SIMULATED
from medic.cli.demo.play import Story
from medic.cli.demo.web.mailbox import Mailbox
from medic.cli.demo.web.runner import StoryRunner
from medic.cli.demo.web.server import serve
from medic.cli.output import say

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def show(stories: Sequence[Story], port: int, *, opens_browser: bool) -> None:
    """Runs until it is interrupted."""
    desk = Mailbox()
    with suppress(KeyboardInterrupt), serve(desk, port) as url:
        # The functions are in sessions of their own, so a closed terminal would leave them running.
        for each in _ENDINGS:
            signal.signal(each, _interrupt_once)
        say(f"The demo is at {url} until you press Ctrl-C.")
        say(SIMULATED)
        if opens_browser and sys.stdout.isatty() and _has_desktop():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        StoryRunner(desk).run(stories)


def _interrupt_once(*_: object) -> None:
    """A second Ctrl-C must not cut short the clearing up."""
    for each in _ENDINGS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


def _has_desktop() -> bool:
    """Without one, `webbrowser` hands the terminal to a text browser."""
    hints = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(map(os.environ.get, hints))
