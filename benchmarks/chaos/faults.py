"""Decides which faults occur. Each schedule has its own mix, so that no kind hides another."""

import re
from collections import Counter
from datetime import datetime, timedelta
from functools import cache
from random import Random

_KINDS = {
    "crash": 0.05,
    "freeze": 0.035,
    "error": 0.07,
    "timeout": 0.07,
    "duplicate": 0.3,
    "late": 0.12,
}
"""The base chance of each fault at the first visit to a point (before, in or after a call)."""
_FREEZES = (20, 45, 100, 130, 130, 200, 400, 750)
"""Freezes in seconds, both shorter and longer than a send deadline, a lease and a job search."""
CHANGING = re.compile(r"jobs\.(create|cancel)|\.set_|\.(un)?deploy|notebooks\.(stop|start)")
"""The calls that change Google Cloud."""
_CRITICAL = re.compile(rf"{CHANGING.pattern}|sending|slack\.(post|update)")
"""These calls get extra faults, especially freezes just before the call is sent."""


@cache
def is_changing(call: str) -> bool:
    return bool(CHANGING.search(call))


@cache
def _weight(kind: str, point: str) -> float:
    more = 8 if kind == "freeze" and point.startswith("before") else 2
    return (0.15 if "store.get" in point else 0.6) * (more if _CRITICAL.search(point) else 1)


class FaultMix:
    def __init__(self, random: Random, until: datetime, aim: str = "") -> None:
        self.random = random
        self.until = until
        self.is_off = False
        self._aim = re.compile(aim) if aim else None
        self.workers = random.choice([2, 3, 4])
        self.switching = random.choice([0.1, 0.3, 0.7])
        """The chance that a worker lets another worker run at any one point."""
        self._chances = {
            kind: chance * random.choice([0, 0.4, 1, 1, 2]) for kind, chance in _KINDS.items()
        }
        self._seen: Counter[tuple[str, str]] = Counter()
        self._outages: dict[str, datetime] = {}

    def occurs(self, kind: str, point: str = "") -> bool:
        """A fault is less likely at each visit to a point, so that polls do not get them all."""
        if self.is_off:
            return False
        chance = self._chances[kind]
        if point:
            self._seen[kind, point] += 1
            chance *= _weight(kind, point) / self._seen[kind, point]
            if self._aim and self._aim.search(point):
                chance = max(chance, 3 * self._chances[kind])
        return self.random.random() < chance

    def freeze(self) -> timedelta:
        return timedelta(seconds=self.random.choice(_FREEZES))

    def is_down(self, service: str, now: datetime) -> bool:
        return not self.is_off and now < self._outages.get(service, now)

    def starts_outage(self, service: str, now: datetime) -> bool:
        """Decides whether the error that has just occurred goes on for some minutes."""
        if lasts := self.random.random() < 0.07:
            self._outages[service] = now + timedelta(minutes=self.random.choice([1, 3, 8]))
        return lasts
