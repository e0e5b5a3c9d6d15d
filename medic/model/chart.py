"""The content of a chart, which is never stored, and the record that tracks its upload."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import AwareDatetime

from medic.model.base import Model, when
from medic.model.evidence import Point
from medic.model.record import EXPIRES_AT, Indexed, Record


class ChartLine(NamedTuple):
    name: str
    points: Sequence[Point]
    """The points, oldest first."""
    period: timedelta
    """The time between two points when none is missing."""

    def named(self, name: str) -> "ChartLine":
        return self._replace(name=name)

    def scaled(self, factor: float) -> "ChartLine":
        return self._replace(points=[Point(at, value * factor) for at, value in self.points])

    @property
    def peak(self) -> float:
        return max((point.value for point in self.points), default=0)

    @property
    def stretches(self) -> list[list[Point]]:
        """The line's points, split into a new list wherever some are missing."""
        stretches: list[list[Point]] = []
        for point in self.points:
            if not stretches or point.at - stretches[-1][-1].at > self.period * 1.5:
                stretches.append([])
            stretches[-1].append(point)
        return stretches


class Level(NamedTuple):
    name: str
    """The label of this horizontal line. About nine letters fit."""
    value: float


class Mark(NamedTuple):
    """Marks the time of a change that the bot made."""

    name: str
    at: datetime


class Panel(NamedTuple):
    label: str
    unit: str
    """The unit. It is empty if the values are a count of what the label names."""
    lines: Sequence[ChartLine]
    threshold: Level | None = None
    reach: float = 1
    """The axis goes from zero to at least this, so that a small value looks small."""
    blank: str = ""
    """The text to show when there are no points, if their absence means something."""

    @property
    def values(self) -> list[float]:
        return [point.value for line in self.lines for point in line.points]

    def amount(self, value: float) -> str:
        number = figure(value)
        unit = "core" if (number, self.unit) == ("1", "cores") else self.unit
        return number + unit if unit == "%" else f"{number} {unit}".strip()


@dataclass(frozen=True, kw_only=True)
class Chart:
    title: str
    names: Sequence[str]
    """The resource's names, best first. The picture uses the first that its font can show."""
    start: datetime
    end: datetime
    panels: Sequence[Panel]
    marks: Sequence[Mark] = ()

    def __str__(self) -> str:
        """Returns the chart's alt text."""
        sentences = [f"{self.title}, from {when(self.start)} to {when(self.end)}"]
        for panel in self.panels:
            figures = [
                f"{line.name} latest {panel.amount(line.points[-1].value)}, "
                f"peak {panel.amount(line.peak)}".strip()
                for line in panel.lines
                if line.points
            ] or [panel.blank.lower()]
            if level := panel.threshold:
                figures.append(f"{level.name} {panel.amount(level.value)}")
            sentences.append(f"{panel.label}: {'; '.join(figures)}")
        sentences += [f"{mark.name} at {when(mark.at)}" for mark in self.marks]
        return ". ".join(sentences) + "."


def figure(value: float) -> str:
    """Formats a number short enough for an axis, like 0.25, 1,500 or 20k."""
    for size, suffix, least in ((1e9, "B", 1e9), (1e6, "M", 1e6), (1e3, "k", 1e4)):
        if value >= least:
            return figure(value / size) + suffix
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 3):.3g}"


class Picture(Model):
    """A chart that has been uploaded to Slack."""

    file: str
    alt_text: str


class ChartRequest(Record):
    """Tracks one incident's chart until it is on the card. It has the same id as the incident."""

    kind = "chart"
    version = 2

    moment: str = ""
    """How far the incident had got when a chart was last requested."""
    tries: int = 0
    """The number of tries to upload the file, and after that to show it."""
    uploaded: Picture | None = None
    """A picture that has been uploaded, and that Slack is still processing."""
    shown: Picture | None = None
    due_at: AwareDatetime | None = None
    kept_until: AwareDatetime | None = None

    def indexed(self) -> Indexed:
        return {"due_at": self.due_at, EXPIRES_AT: None if self.due_at else self.kept_until}
