"""A panel of how much of something is in use."""

from collections.abc import Mapping
from datetime import UTC, datetime

from medic.diagnosis.gauges import MINUTE, Gauge
from medic.model.chart import ChartLine, Level, Panel
from medic.model.evidence import Point


def share(label: str, *lines: ChartLine, threshold: Level | None = None, reach: float = 1) -> Panel:
    """In percent, from lines, a threshold and a reach that are all fractions."""
    percents = [line.scaled(100) for line in lines]
    level = threshold and threshold._replace(value=threshold.value * 100)
    return Panel(label, "%", percents, level, reach * 100)


def line_of(gauge: Gauge | None, name: str = "") -> ChartLine:
    """A gauge repeats a point for each minute that it covers. Here it is one point again."""
    by_minute: Mapping[int, float] = gauge.by_minute if gauge else {}
    period = gauge.period if gauge else MINUTE
    ends: list[int] = []
    for minute in sorted(by_minute, reverse=True):
        if not ends or (ends[-1] - minute) * MINUTE >= period:
            ends.append(minute)
    points = [Point(datetime.fromtimestamp(end * 60, UTC), by_minute[end]) for end in ends[::-1]]
    return ChartLine(name, points, period)
