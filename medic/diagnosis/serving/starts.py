"""Errors that come while replicas start, and go once they are up."""

from datetime import datetime, timedelta
from typing import NamedTuple

from medic.diagnosis.series import MINUTE
from medic.diagnosis.serving.code_classes import explained
from medic.diagnosis.serving.findings import failures, finding, replica_counts
from medic.diagnosis.serving.metrics import RECENT
from medic.diagnosis.serving.responses import FEW_ERRORS
from medic.diagnosis.serving.samples import Track
from medic.diagnosis.serving.traffic import RecentTraffic
from medic.model.diagnosis import Cause, Confidence, Diagnosis

_NEAR = timedelta(minutes=3)
"""A replica is counted a little before or after it first answers."""
_NEARLY_ALL = 0.9


class ReplicaStart(NamedTuple):
    minutes: list[datetime]
    """Those in which requests failed."""
    before: int
    after: int
    """The replicas that came up, or that the autoscaler wants."""


def bursts(traffic: RecentTraffic) -> list[list[datetime]]:
    """The minutes with errors, in runs."""
    runs: list[list[datetime]] = []
    for minute, responses in traffic.responses.items():
        if responses.has_errors:
            if not runs or minute - runs[-1][-1] > _NEAR:
                runs.append([])
            runs[-1].append(minute)
    return runs


def starts(traffic: RecentTraffic) -> list[ReplicaStart]:
    """The bursts of errors that a higher floor would have prevented."""
    found = filter(None, (_start(traffic, burst) for burst in bursts(traffic)))
    return [start for start in found if start.after > traffic.model.replicas.min]


def cold_start(traffic: RecentTraffic) -> Diagnosis | None:
    found = starts(traffic)
    minutes = [minute for start in found for minute in start.minutes]
    errors = traffic.during(minutes).errors
    all_errors = sum(
        traffic.during(burst).errors for burst in bursts(traffic) if _counts(traffic, burst)
    )
    if errors < max(FEW_ERRORS, _NEARLY_ALL * all_errors):
        return None
    if traffic.failing and minutes[-1] < traffic.failing[0]:
        return None
    last, from_zero = found[-1], any(start.before == 0 for start in found)
    is_blip = len(minutes) < 3 and not from_zero
    # With a floor of zero, it will happen again after every lull.
    is_past = len(found) == 1 and not from_zero and minutes[-1] < traffic.now - RECENT
    if is_blip or is_past:
        return None
    times = "once" if len(found) == 1 else f"{len(found)} times"
    figures = [
        f"while replicas started, {failures(traffic, minutes)}",
        f"It happened {times}, last at {last.minutes[0]:%H:%M} UTC, in scaling from "
        f"{last.before} to {last.after}",
        *explained(traffic.during(minutes)),
        *replica_counts(traffic),
    ]
    confidence = Confidence.HIGH if from_zero or len(found) > 1 else Confidence.MEDIUM
    return finding(traffic.model, Cause.COLD_START, confidence, figures)


def _counts(traffic: RecentTraffic, burst: list[datetime]) -> bool:
    """A stray error can be a hundredth of a quiet minute."""
    return traffic.during(burst).failing


def _start(traffic: RecentTraffic, burst: list[datetime]) -> ReplicaStart | None:
    first, last = burst[0], burst[-1]
    if last - first >= traffic.lines.start_minutes * MINUTE:
        return None
    later = _between(traffic.replicas, last, last + _NEAR)
    up = max([*_between(traffic.replicas, first, last)[-1:], *later], default=0)
    wanted = max(_between(traffic.targets, first, last + _NEAR), default=0)
    if _is_from_zero(traffic, burst):
        # Errors that outlast the replica's arrival have another cause.
        served_by = [at for at in burst if traffic.replicas.get(at)]
        is_over = not served_by or last - served_by[0] <= _NEAR or _has_ended(traffic, last)
        return ReplicaStart(burst, 0, round(max(up, wanted, 1))) if is_over else None
    before = min(_between(traffic.replicas, first - _NEAR, last), default=up)
    # While errors last, a shortage of replicas cannot be told from overload, and is treated as one.
    if up > before and (_has_ended(traffic, last) or _is_warming(traffic, burst, up)):
        return ReplicaStart(burst, round(before), round(up))
    return None


def _is_warming(traffic: RecentTraffic, burst: list[datetime], up: float) -> bool:
    """Whether the errors came with the new replicas, which are enough and have room."""
    came_with_them = up in _between(traffic.replicas, burst[0], burst[0] + MINUTE)
    loads = _between(traffic.loads, burst[0], burst[-1])
    has_room = bool(loads) and max(loads) < traffic.lines.saturated
    is_short = traffic.is_lagging or traffic.one_core_is_full(burst)
    return came_with_them and has_room and not is_short and not traffic.during(burst).mostly("504")


def _has_ended(traffic: RecentTraffic, last: datetime) -> bool:
    return sum(minute > last for minute in traffic.responses) >= 2 or traffic.now - last > 2 * _NEAR


def _is_from_zero(traffic: RecentTraffic, burst: list[datetime]) -> bool:
    first = burst[0]
    if counted := _between(traffic.replicas, first - MINUTE, first):
        return min(counted) == 0
    is_turned_away = traffic.during(burst).mostly("429") and not traffic.responses[first].served
    return is_turned_away and traffic.is_silent_at_zero(first)


def _between(track: Track, first: datetime, last: datetime) -> list[float]:
    minutes = (first + step * MINUTE for step in range((last - first) // MINUTE + 1))
    return [track[minute] for minute in minutes if minute in track]
