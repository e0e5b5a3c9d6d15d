"""Chooses the scenario for a seed. The kinds rotate, so any 2,000 seeds have the same mix."""

from random import Random

from benchmarks.chaos.limit_scenarios import TIGHT
from benchmarks.chaos.overruns import overrun
from benchmarks.chaos.scenario import Scenario, invent, lingering
from benchmarks.chaos.stories import STORIES, tell


def scenario_of(seed: int, random: Random) -> Scenario:
    turn, place = divmod(seed, 20)
    if place in (3, 8, 13, 18):
        return tell(list(STORIES)[seed // 5 % len(STORIES)], random)
    if place == 7 or (place == 17 and turn % 2):
        return tell("relapse", random)
    if place in (11, 17):
        return tell("rebound", random)
    if place in (5, 10, 15):
        return overrun(random)
    if place == 19:
        return list(TIGHT.values())[turn % len(TIGHT)]
    return lingering(random) if place == 0 and turn % 2 else invent(random)
