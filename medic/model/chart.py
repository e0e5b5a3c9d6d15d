"""What a chart shows, which is never stored, and the record of getting one onto a card."""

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
    """Oldest first."""
    period: timedelta
    """Between two points, where none is missing."""

    def named(self, name: str) -> "ChartLine":
        return self._replace(name=name)

    def scaled(self, factor: float) -> "ChartLine":
        return self._replace(points=[Point(at, value * factor) for at, value in self.points])

    @property
    def peak(self) -> float:
        return max((point.value for point in self.points), default=0)

    @property
    def stretches(self) -> list[list[Point]]:
        """Its points, parted wherever some are missing."""
        stretches: list[list[Point]] = []
        for point in self.points:
            if not stretches or point.at - stretches[-1][-1].at > self.period * 1.5:
                stretches.append([])
            stretches[-1].append(point)
        return stretches


class Level(NamedTuple):
    name: str
    """About nine letters fit."""
    value: float


class Mark(NamedTuple):
    """A change that the bot made."""

    name: str
    at: datetime


class Panel(NamedTuple):
    label: str
    unit: str
    """Empty for a count of what the label names."""
    lines: Sequence[ChartLine]
    threshold: Level | None = None
    reach: float = 1
    """The axis goes from zero to at least this, so that a small value looks small."""
    blank: str = ""
    """What it means to have no points, where that is a finding."""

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
    """Of the resource, the best first. The picture has the first that its font can spell."""
    start: datetime
    end: datetime
    panels: Sequence[Panel]
    marks: Sequence[Mark] = ()

    def __str__(self) -> str:
        """For those who cannot see it."""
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
    """Short enough for an axis, like 0.25, 1,500 or 20k."""
    for size, suffix, least in ((1e9, "B", 1e9), (1e6, "M", 1e6), (1e3, "k", 1e4)):
        if value >= least:
            return figure(value / size) + suffix
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 3):.3g}"


class Picture(Model):
    """A chart that Slack holds."""

    file: str
    alt_text: str


class ChartRequest(Record):
    """One incident's chart on its way to the card. Its id is the incident's."""

    kind = "chart"
    version = 2

    moment: str = ""
    """How far the incident had got when a chart was last ordered."""
    tries: int = 0
    """Of the upload, and then of showing the file."""
    uploaded: Picture | None = None
    """Waiting for Slack to process it."""
    shown: Picture | None = None
    due_at: AwareDatetime | None = None
    kept_until: AwareDatetime | None = None

    def indexed(self) -> Indexed:
        return {"due_at": self.due_at, EXPIRES_AT: None if self.due_at else self.kept_until}
