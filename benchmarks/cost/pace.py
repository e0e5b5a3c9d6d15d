"""Counts the patrol's calls to Vertex AI in each minute, for a fleet that is 100 times as large.

The calls depend only on how many pages each list has. So this plays the usual fleet with one
resource on each page, in place of 100. `benchmarks.patrol` checks that with a really large fleet.
"""

import tempfile
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.chaos.channel import direct_channels
from benchmarks.cost.incidents import JOB_MINUTES
from benchmarks.cost.routine import FAILING_A_DAY, JOBS_A_DAY, ROUND_MINUTES, add_fleet, submit
from benchmarks.rig import REGION
from medic.app.wiring import Bot
from medic.cli.demo.setup import configure
from medic.cloud import inventory
from medic.engine.patrol.rounds import patrol
from medic.engine.patrol.schedule import patrol_id
from medic.model.patrol import Patrol
from medic.sandbox import Crash, Needs, Sandbox

MULTIPLE = inventory.PAGE_SIZE
ROUNDS = 12
_MINUTES_A_DAY = 24 * 60


class Pace(NamedTuple):
    busiest_minute: int
    round: float
    """The mean calls of a regular round."""
    round_minutes: int
    """The longest that a regular round took."""
    long_check: float
    """The further calls of the first daily check, and of the first search for failed jobs."""
    long_check_minutes: int


def play() -> Pace:
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox() as box,
        direct_channels(box),
        patch.object(inventory, "PAGE_SIZE", 1),
    ):
        projects = [{"id": box.project, "regions": [REGION]}]
        bot = Bot(configure(box, Path(folder), projects=projects, patrol={"metrics": False}))
        add_fleet(box, 1)
        for minute in range(2 * JOB_MINUTES):
            _live(box, minute)
        bot.start()
        calls: list[int] = []
        id, long_check_minutes = patrol_id(box.project), 0
        while not long_check_minutes or len(calls) < long_check_minutes + ROUNDS * ROUND_MINUTES:
            assert len(calls) < _MINUTES_A_DAY, "the daily check must finish within a day"
            _live(box, 2 * JOB_MINUTES + len(calls))
            box.calls.clear()
            patrol(bot.context, id)
            calls.append(len(box.calls))
            record = bot.store.require(Patrol, id)
            if record.long_due and not record.todo and not long_check_minutes:
                long_check_minutes = len(calls)
    regular = calls[long_check_minutes:]
    mean = sum(regular) / ROUNDS
    return Pace(
        busiest_minute=max(calls),
        round=mean,
        round_minutes=max(len(list(row)) for has_calls, row in groupby(regular, bool) if has_calls),
        long_check=sum(calls[:long_check_minutes]) - mean * (long_check_minutes // ROUND_MINUTES),
        long_check_minutes=long_check_minutes - ROUND_MINUTES,
    )


def _live(box: Sandbox, minute: int) -> None:
    """Submits a minute's jobs, and lets the minute pass. No event reaches the bot."""
    for n in range(*(each * JOBS_A_DAY // _MINUTES_A_DAY for each in (minute, minute + 1))):
        crash = Crash() if n * FAILING_A_DAY % JOBS_A_DAY < FAILING_A_DAY else None
        box.logs.lose(submit(box, n, Needs(minutes=JOB_MINUTES, crash=crash)))
    box.skip(timedelta(minutes=1))
