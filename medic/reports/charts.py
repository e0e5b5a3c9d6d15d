"""Lays out a page's charts in percent, so that they fit any width without scaling their text."""

import math
from collections.abc import Iterable
from typing import NamedTuple


class Segment(NamedTuple):
    series: str
    start: float
    length: float


class Bar(NamedTuple):
    label: str
    figure: str
    segments: list[Segment]


class BarChart(NamedTuple):
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    """The position of each tick on the axis, and its label."""


Datum = tuple[str, str, dict[str, float]]
"""A bar's label, its figure in words, and the size of each series in it."""


def chart(given: Iterable[Datum], unit: str = "") -> BarChart:
    data = list(given)
    most = max((sum(sizes.values()) for _, _, sizes in data), default=0)
    step = _step(most)
    steps = max(1, math.ceil(most / step))
    ticks = [(100 * n / steps, unit + _short(step * n)) for n in range(steps + 1)]
    bars = [Bar(label, figure, _stack(sizes, step * steps)) for label, figure, sizes in data]
    return BarChart(bars, ticks)


def _step(most: float) -> int:
    """Returns a round, whole step for the axis, such that four steps cover the longest bar."""
    power: int = 10 ** math.floor(math.log10(max(most / 4, 1)))
    return next(power * n for n in (1, 2, 5, 10) if power * n * 4 >= most)


def _short(number: int) -> str:
    for size, suffix in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            return f"{number / size:g}{suffix}"
    return str(number)


def _stack(sizes: dict[str, float], top: float) -> list[Segment]:
    segments, start = [], 0.0
    for series, size in sizes.items():
        if size > 0:
            segments.append(Segment(series, round(start, 3), round(100 * size / top, 3)))
            start += 100 * size / top
    return segments
