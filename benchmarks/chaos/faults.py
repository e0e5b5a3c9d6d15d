"""Decides which faults strike. Each schedule has its own mix, so that no kind drowns another."""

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
"""The chance of each, at ordinary strength, when a point is first reached."""
_FREEZES = (20, 45, 100, 130, 130, 200, 400, 750)
"""In seconds: on both sides of a sender's deadline, of a lease, and of the search for a job."""
CHANGING = re.compile(r"jobs\.(create|cancel)|\.set_|\.(un)?deploy|notebooks\.(stop|start)")
"""The calls that change Google Cloud."""
_DELICATE = re.compile(rf"{CHANGING.pattern}|sending|slack\.(post|update)")
"""These get more than their share, above all of freezes at the wire."""


@cache
def is_changing(call: str) -> bool:
    return bool(CHANGING.search(call))


@cache
def _weight(kind: str, point: str) -> float:
    more = 8 if kind == "freeze" and point.startswith("before") else 2
    return (0.15 if "store.get" in point else 0.6) * (more if _DELICATE.search(point) else 1)


class FaultMix:
    def __init__(self, random: Random, until: datetime, aim: str = "") -> None:
        self.random = random
        self.until = until
        self.is_calm = False
        self._aim = re.compile(aim) if aim else None
        self.workers = random.choice([2, 3, 4])
        self.switching = random.choice([0.1, 0.3, 0.7])
        """The chance that a worker gives up the baton at any one point."""
        self._chances = {
            kind: chance * random.choice([0, 0.4, 1, 1, 2]) for kind, chance in _KINDS.items()
        }
        self._seen: Counter[tuple[str, str]] = Counter()
        self._outages: dict[str, datetime] = {}

    def strikes(self, kind: str, point: str = "") -> bool:
        """A point grows safer as it recurs, so that polls do not take all the faults."""
        if self.is_calm:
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
        return not self.is_calm and now < self._outages.get(service, now)

    def starts_outage(self, service: str, now: datetime) -> bool:
        """Whether the error that has just struck goes on for some minutes."""
        if lasts := self.random.random() < 0.07:
            self._outages[service] = now + timedelta(minutes=self.random.choice([1, 3, 8]))
        return lasts
