"""Measures a scan. It runs beside the sandbox, because each of its waits must move that clock."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stderr
from datetime import datetime, timedelta
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.fleet.jobs import fleet
from benchmarks.rig import REGION, inside
from benchmarks.speed.figures import Figure
from benchmarks.speed.growth.tenfold import AT_MOST
from medic.cli.demo.setup import configure
from medic.cli.scan import command
from medic.sandbox import Sandbox

FAILURES = 20
_OF_VERTEX = ("Job", "Jobs", "Pipeline", "Pipelines", "Endpoint", "Endpoints", "Model")
_MINUTE = timedelta(minutes=1)


class _Scanned(NamedTuple):
    milliseconds: float
    vertex_calls: Counter[datetime]


def figures() -> Iterator[Figure]:
    _scan(2)  # This loads the modules.
    small, large = _scan(FAILURES), _scan(10 * FAILURES)
    name = f"`medic scan`, {10 * FAILURES} failures"
    times = [large.milliseconds], str(FAILURES), [small.milliseconds]
    yield Figure(f"{name}: CPU", "ms", *times, AT_MOST)
    each = large.vertex_calls.total() / (10 * FAILURES)
    yield Figure(f"{name}: Vertex calls for each", "", [each], at_most=1.5)
    # With no logs to read, their quota does not slow the scan.
    calls = _scan(10 * FAILURES, has_logs=False).vertex_calls
    most = max(sum(n for at, n in calls.items() if s <= at <= s + _MINUTE) for s in calls)
    yield Figure(f"{name} with expired logs: Vertex calls in a minute", "", [most], at_most=150)


def _in_this_thread(read: Callable[[Any], Any], projects: Iterable[Any], _: object) -> list[Any]:
    """The sandbox answers in other threads, so their time is then not counted."""
    return list(map(read, projects))


def _scan(failures: int, *, has_logs: bool = True) -> _Scanned:
    with tempfile.TemporaryDirectory() as folder, Sandbox() as box:
        environ = configure(box, Path(folder)) | {"XDG_CACHE_HOME": folder}
        for case in fleet(failures, 7, box):
            box.jobs.submit(REGION, case.job, case.needs)
        box.skip(timedelta(days=1 if has_logs else 40))
        calls = Counter[datetime]()

        def sleep(seconds: float) -> None:
            calls[box.now] += sum(method.endswith(_OF_VERTEX) for method, _ in box.calls)
            box.calls.clear()
            box.skip(timedelta(seconds=seconds))

        quiet = redirect_stderr(StringIO())
        here = patch.multiple(command, sleep=sleep, side_by_side=_in_this_thread)
        with patch.dict(os.environ, environ), here, quiet:
            began = time.thread_time()
            inside.medic(
                ["scan", "--region", REGION, "--since", "50d", "--html", f"{folder}/scan.html"]
            )
            took = time.thread_time() - began
        sleep(0)
        return _Scanned(1000 * took, calls)
