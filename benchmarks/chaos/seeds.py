"""Chooses the scenario for a seed. The kinds rotate, so any 2,000 seeds have the same mix."""

from random import Random

from benchmarks.chaos.limit_scenarios import LIMIT_SCENARIOS
from benchmarks.chaos.overruns import overrun
from benchmarks.chaos.scenario import Scenario, lasting_overload, random_scenario
from benchmarks.chaos.stories import STORIES, random_story_scenario


def scenario_of(seed: int, random: Random) -> Scenario:
    turn, place = divmod(seed, 20)
    if place in (3, 8, 13, 18):
        return random_story_scenario(list(STORIES)[seed // 5 % len(STORIES)], random)
    if place == 7 or (place == 17 and turn % 2):
        return random_story_scenario("relapse", random)
    if place in (11, 17):
        return random_story_scenario("rebound", random)
    if place in (5, 10, 15):
        return overrun(random)
    if place == 19:
        return list(LIMIT_SCENARIOS.values())[turn % len(LIMIT_SCENARIOS)]
    return lasting_overload(random) if place == 0 and turn % 2 else random_scenario(random)
