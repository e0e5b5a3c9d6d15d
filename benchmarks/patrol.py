"""What one round of the patrol costs on a large fleet: python -m benchmarks.patrol

The sandbox runs in this process and the patrol in another, whose time and memory are its own.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.rig import REGION, T4
from benchmarks.rig.store import CountedStore
from medic.app.wiring import Bot
from medic.engine.advance import advance
from medic.engine.patrol.rounds import patrol
from medic.engine.patrol.schedule import patrol_id
from medic.errors import TemporaryError
from medic.model.incident import Incident, State
from medic.model.patrol import Patrol
from medic.model.survey import Survey, survey_id
from medic.store import queries

if TYPE_CHECKING:
    from medic.sandbox import Sandbox

PROJECT = "acme-ml"
Figures = dict[str, float]
_PEAKS = ("Vertex calls in one minute", "peak MB")


def populate(box: "Sandbox", endpoints: int, jobs: int, notebooks: int) -> None:
    """Creates the resources. One in 20 is idle or underused, and one in 500 is failing or hung."""
    from medic.cli.demo.stories import custom_job
    from medic.sandbox import Needs, NotebookNeeds, Traffic

    week = timedelta(days=9)
    for n in range(endpoints):
        traffic = Traffic(per_minute=500 * bool(n % 20), slow_share=0.5 * (n % 500 == 1))
        box.endpoints.deploy(REGION, f"scorer-{n}", traffic=traffic, age=week)
    for n in range(jobs):
        needs = Needs(
            minutes=6000,
            log_every_minutes=6000,
            io_limit=1 if n % 20 else 0.1,
            hangs_at_minute=5 if n % 500 == 1 else None,
        )
        box.jobs.submit(REGION, custom_job(f"trainer-{n}", T4, []), needs)
    for n in range(notebooks):
        use = NotebookNeeds(in_use=bool(n % 20))
        box.notebooks.create(f"{REGION}-a", f"desk-{n}", needs=use, age=timedelta(days=1))


@cache
def _bot(*environ: tuple[str, str]) -> tuple[Bot, CountedStore]:
    bot = Bot(dict(environ))
    assert bot.sqlite_path
    bot.store = store = CountedStore(bot.sqlite_path)
    return bot, store


def work(environ: dict[str, str], task: str) -> Figures:
    """Runs one task in the worker process, and returns its measurements."""
    bot, store = _bot(*environ.items())
    before = {each.id for each in store.query(Incident, queries.INCIDENTS)}
    store.counts.clear()
    began, used = time.monotonic(), time.process_time()
    if task == "start":
        bot.start()
    elif task == "round":
        patrol(bot.context, patrol_id(PROJECT))
    else:
        for id in before:
            with suppress(TemporaryError):  # It has to wait for its share of the log reads.
                advance(bot.context, id)
    figures: Figures = {
        **{name: store.counts[name] for name in ("store reads", "store writes")},
        "CPU seconds": time.process_time() - used,
        "seconds, with the sandbox's": time.monotonic() - began,
        # getrusage would report a peak that is inherited from the parent process.
        "peak MB": int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
        / 1024,
        "incidents opened": len(list(store.query(Incident, queries.INCIDENTS))) - len(before),
    }
    if task == "incidents":
        figures["left"] = sum(
            each.state is State.WATCHING for each in store.query(Incident, queries.INCIDENTS)
        )
    if task == "round":
        survey = store.get(Survey, survey_id(PROJECT, REGION))
        figures["left"] = len(store.require(Patrol, patrol_id(PROJECT)).todo)
        assert figures["left"] or not (survey and survey.gaps), survey.gaps
    return figures


def _minute(box: "Sandbox", worker: Executor, environ: dict[str, str], task: str) -> Figures:
    box.calls.clear()
    series = box.metrics.series_billed
    figures = worker.submit(work, environ, task).result()
    metrics = sum(name == "ListTimeSeries" for name, _ in box.calls)
    return {
        "minutes": 1,
        "metric queries": metrics,
        "time series": box.metrics.series_billed - series,
        "other API calls": len(box.calls) - metrics,
        "Vertex calls in one minute": sum(
            "aiplatform" in type(request).__module__ for _, request in box.calls
        ),
    } | figures


def main() -> None:
    from medic.cli.demo.setup import configure
    from medic.sandbox import Sandbox

    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("endpoints", 1000), ("jobs", 5000), ("notebooks", 100)):
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    columns: dict[str, Figures] = {}
    fresh: Any = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(PROJECT) as box,
        ProcessPoolExecutor(1, fresh) as worker,
    ):
        environ = configure(box, Path(folder), projects=[{"id": PROJECT, "regions": [REGION]}])
        worker.submit(work, environ, "start").result()
        populate(box, size.endpoints, size.jobs, size.notebooks)
        for title, minutes, task in (
            ("With the long look", 120, "round"),
            ("Its incidents", 0, "incidents"),
            ("The next round", 10, "round"),
        ):
            box.skip(timedelta(minutes=minutes))
            each_minute = [_minute(box, worker, environ, task)]
            while each_minute[-1].pop("left"):
                box.skip(timedelta(minutes=1))
                each_minute.append(_minute(box, worker, environ, task))
            columns[title] = {
                name: (max if name in _PEAKS else sum)(each[name] for each in each_minute)
                for name in each_minute[0]
            }
    print(" " * 28, *(f"{title:>20}" for title in columns))
    for row in next(iter(columns.values())):
        print(f"{row:28}", *(f"{column[row]:20,.0f}" for column in columns.values()))


if __name__ == "__main__":
    main()
