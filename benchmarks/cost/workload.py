"""A day's usage, at any multiple of the fleet."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.cost import burst, incidents, pace, routine
from benchmarks.cost.incidents import STORIES, Played
from benchmarks.cost.pace import Pace
from benchmarks.cost.routine import FAILING_A_DAY, JOBS_A_DAY, ROUND_MINUTES, Routine
from benchmarks.cost.usage import Usage, total
from benchmarks.rig.process import Process

MINUTES = 24 * 60
SMALL = 0.2
"""A second fleet size for the routine work, to separate fixed costs from those that grow."""
LARGE = 3
"""A fleet size for the digest's memory. Below the usual size, its pages of records still grow."""

_WARMED = ("on_slack", "on_click", "on_log")
_WARMING: Usage = defaultdict(
    float,
    {"requests": len(_WARMED)}
    | {f"{name} requests": 1 for name in _WARMED}
    | {f"{name} seconds": 0.1 for name in _WARMED},
)
"""The requests that keep instances running. Each makes at most one call."""


class Workload(NamedTuple):
    played: Sequence[Played]
    small: Routine
    usual: Routine
    large_digest: Usage
    pace: Pace
    sweep_minute: float
    """The most calls to Vertex AI that a large sweep causes in one minute."""

    def incidents(self, multiple: float) -> Usage:
        return total(*((each.story.a_day * multiple, each.usage) for each in self.played))

    def routine(self, multiple: float) -> Routine:
        """Estimates the usage linearly from the two fleet sizes that were measured."""
        weight = (multiple - SMALL) / (1 - SMALL)
        pairs = zip(self.small, self.usual, strict=True)
        line = Routine(*(total((1 - weight, small), (weight, usual)) for small, usual in pairs))
        return line._replace(idle_tick=self.usual.idle_tick, tick=self.usual.tick)

    def day(self, multiple: float) -> Usage:
        each, of_incidents = self.routine(multiple), self.incidents(multiple)
        rounds = MINUTES / ROUND_MINUTES * each.round["requests"] + each.long_round["requests"]
        # At worst, no two records are due in the same minute.
        busy_ticks = min(MINUTES, of_incidents["due records"] + rounds)
        return total(
            (1, of_incidents),
            (busy_ticks, each.tick),
            (MINUTES - busy_ticks, each.idle_tick),
            (MINUTES / 5, _WARMING),
            (MINUTES / ROUND_MINUTES - 1, each.round),
            (1, each.long_round),
            (1 / 7, each.digest),
            ((JOBS_A_DAY - FAILING_A_DAY) * multiple, each.healthy_job),
        )


def measure() -> Workload:
    with Process() as process:
        for story in STORIES:  # This first run loads the modules, as a cold start does.
            incidents.play(process, story)
        played = [incidents.play(process, story) for story in STORIES]
        routine.play(process, played, SMALL / 10)
        small, usual = (routine.play(process, played, each) for each in (SMALL, 1))
        large_digest = routine.play_digest(process, played, LARGE)
        sweep_minute = burst.busiest_minute(process)
    return Workload(played, small, usual, large_digest, pace.play(), sweep_minute)
