"""Totals of a month's jobs by family. A long list is read in parts, whose totals add up."""

import base64
import zlib
from collections.abc import Mapping
from datetime import timedelta
from typing import Self, TypeVar

from pydantic import AwareDatetime, Field

from medic.model.base import Model
from medic.model.record import EXPIRES_AT, Indexed, Record
from medic.model.survey import Item

_MOST_BYTES = 200_000


class Runs(Model):
    count: int = 0
    hours: float = 0
    usd: float | None = None
    """The list price of the runs that have one."""

    def __add__(self, other: Self) -> Self:
        priced = [each.usd for each in (self, other) if each.usd is not None]
        count, hours = self.count + other.count, self.hours + other.hours
        return self.but(count=count, hours=hours, usd=sum(priced) if priced else None)


class Busy(Model):
    """The time between `start` and `end` in which at least one of `count` runs ran."""

    start: AwareDatetime
    end: AwareDatetime
    time: timedelta
    count: int = 1

    def __add__(self, other: Self) -> Self:
        """Where the two overlap, both are taken to be busy. So the sum is never too high."""
        overlap = max(min(self.end, other.end) - max(self.start, other.start), timedelta())
        return self.but(
            start=min(self.start, other.start),
            end=max(self.end, other.end),
            time=self.time + other.time - min(overlap, self.time, other.time),
            count=self.count + other.count,
        )


class NewestRun(Model):
    item: Item
    start: AwareDatetime
    usd_per_hour: float | None
    on_demand: bool
    could_use_spot: bool
    """Whether it ran on demand, and is set to resume from checkpoints."""
    lacks_checkpoints: bool
    """Whether it ran on Spot, and has nowhere to save them."""


class Family(Model):
    newest: NewestRun
    end: AwareDatetime
    longest_hours: float
    is_slow: bool
    """Whether one of its jobs is slow now."""
    ended_on_demand: Runs
    days: frozenset[int]
    """The days on which one of those runs started."""
    has_succeeded: bool
    """Whether one of those runs succeeded."""
    runs_on_spot: int
    preempted: Runs
    busy: dict[str, Busy]
    """The runs on demand, by their price an hour."""

    def __add__(self, other: Self) -> Self:
        return self.but(
            newest=max(self.newest, other.newest, key=lambda each: each.start),
            end=max(self.end, other.end),
            longest_hours=max(self.longest_hours, other.longest_hours),
            is_slow=self.is_slow or other.is_slow,
            ended_on_demand=self.ended_on_demand + other.ended_on_demand,
            days=self.days | other.days,
            has_succeeded=self.has_succeeded or other.has_succeeded,
            runs_on_spot=self.runs_on_spot + other.runs_on_spot,
            preempted=self.preempted + other.preempted,
            busy=_added(self.busy, other.busy),
        )


class Success(Model):
    name: str
    """A digest of the job's name, without its dates and counters."""
    at: AwareDatetime

    def __add__(self, other: Self) -> Self:
        return max(self, other, key=lambda each: each.at)


class JobHistory(Model):
    families: dict[str, Family] = Field(default_factory=dict)
    successes: dict[str, Success] = Field(default_factory=dict)
    """When each family's latest success was submitted. The bot's reruns do not count."""
    failed_names: frozenset[str] = frozenset()
    """The same digests as `Success.name`, for the jobs that failed or were cancelled."""

    def __add__(self, other: Self) -> Self:
        return self.but(
            families=_added(self.families, other.families),
            successes=_added(self.successes, other.successes),
            failed_names=self.failed_names | other.failed_names,
        )

    def packed(self) -> str:
        """Returns text that fits in a record. Some families may have to be left out."""
        text = base64.b64encode(zlib.compress(self.model_dump_json().encode())).decode()
        if len(text) <= _MOST_BYTES:
            return text
        share = 0.9 * _MOST_BYTES / len(text)
        families = sorted(self.families.items(), key=lambda each: _worth(each[1]), reverse=True)
        successes = sorted(self.successes.items(), key=lambda each: each[1].at, reverse=True)
        names = sorted(self.failed_names)
        return self.but(
            families=dict(families[: int(share * len(families))]),
            successes=dict(successes[: int(share * len(successes))]),
            failed_names=frozenset(names[: int(share * len(names))]),
        ).packed()

    @classmethod
    def unpacked(cls, text: str) -> Self:
        return cls.model_validate_json(zlib.decompress(base64.b64decode(text)))


class JobsSoFar(Record):
    """What the daily check has read of one region's jobs, while it waits for its next calls."""

    kind = "jobs_so_far"

    token: str
    """The token of the first page that is not included."""
    history: str
    """A packed `JobHistory`."""
    kept_until: AwareDatetime

    def indexed(self) -> Indexed:
        return {EXPIRES_AT: self.kept_until}


T = TypeVar("T", Busy, Family, Success)


def _added(some: Mapping[str, T], more: Mapping[str, T]) -> dict[str, T]:
    return {
        **some,
        **{key: some[key] + each if key in some else each for key, each in more.items()},
    }


def _worth(family: Family) -> tuple[bool, float]:
    """Ranks first the families that may get advice on Spot, and then the costliest."""
    usd = (family.ended_on_demand.usd or 0) + (family.preempted.usd or 0)
    return family.newest.could_use_spot or family.newest.lacks_checkpoints, usd
