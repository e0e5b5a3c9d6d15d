"""The code that runs in the bot's process. It imports nothing from the sandbox."""

import gc
import os
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Request
from werkzeug.test import EnvironBuilder

from benchmarks.rig.store import CountedStore
from handlers import signals, slack, work
from medic.app.wiring import Bot


class _Instance:
    now: datetime

    def __init__(self, *environ: tuple[str, str]) -> None:
        self.bot = Bot(dict(environ))
        assert self.bot.sqlite_path
        self.bot.store = self.store = CountedStore(self.bot.sqlite_path)
        self.bot.clock = lambda: self.now  # A deployed bot does not ask a server for the time.


_instance = lru_cache(maxsize=4)(_Instance)


def serve(environ: dict[str, str], now: datetime, function: str, payload: Any) -> Counter[str]:
    """Serves one request to one function, and returns its use of the store."""
    instance = _instance(*environ.items())
    instance.now = now
    instance.store.counts = Counter()
    if function == "on_slack":
        body, headers = payload
        request = Request(EnvironBuilder(data=body, headers=headers).get_environ())
        _, status = slack.answer(instance.bot, request)
        assert status == 200, status
    elif function == "on_work":
        work_or_raise(instance.bot, payload)
    else:
        signals.receive(instance.bot, payload)
    return instance.store.counts


def work_or_raise(bot: Bot, push: Any) -> None:
    """Raises the error of failed work, which `on_work` would acknowledge as if it were done."""
    if error := work.work(bot, push):
        raise error


def medic(words: Sequence[str]) -> None:
    from medic.cli.root import app

    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        status = app(list(words), standalone_mode=False)
    assert not status, f"medic {' '.join(words)} exited with {status}"


def timed(task: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    began = time.process_time()
    return task(*args), time.process_time() - began


def begin(*, tracing: bool) -> None:
    gc.collect()
    if tracing:
        tracemalloc.start()


def end_trace() -> int:
    """Returns the peak of the bytes that Python has allocated since `begin`."""
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
