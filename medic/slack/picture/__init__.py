"""Renders a chart as a PNG that is readable on a phone. Importing this module loads Pillow."""

from dataclasses import dataclass
from datetime import datetime

from medic.model.chart import Chart, Panel, figure
from medic.slack.picture.canvas import GREY, Box, Canvas, fit, to_ascii, width_of
from medic.slack.picture.ticks import time_label, time_ticks, value_ticks

# Colour-blind readers can tell these colours apart. Only the threshold is dashed.
LINES = ("#1264a3", "#e69f00", "#8d8d8d", "#7b3294")
THRESHOLD = "#d6204b"
MARK = "#007a5a"
_GRID = "#e4e4e4"
_AXIS = "#9a9a9a"

WIDTH = 1000
_MARGIN = 28
_LEFT, _RIGHT = 116, 848
_TITLE_SIZE = 40
_HEADING, _TAGS, _LABEL, _FOOT = 112, 46, 72, 108
"""The heights of the title and name, the marks' tags, a panel's label, and the time axis."""


@dataclass(frozen=True)
class Plot:
    """Maps a panel's times and values to positions in the picture."""

    chart: Chart
    panel: Panel
    box: Box
    label_y: int
    ticks: list[float]

    def x(self, at: datetime) -> float:
        share = (at - self.chart.start) / (self.chart.end - self.chart.start)
        return self.box.left + share * (self.box.right - self.box.left)

    def y(self, value: float) -> float:
        return self.box.bottom - max(value, 0) / self.ticks[-1] * (self.box.bottom - self.box.top)


def lay_out(chart: Chart) -> list[Plot]:
    height = 340 if len(chart.panels) == 1 else 210
    plots: list[Plot] = []
    bottom = _HEADING
    for panel in chart.panels:
        label_y = bottom + 30
        top = bottom + _LABEL + (_TAGS if chart.marks and not plots else 0)
        bottom = top + height
        highest = max(panel.reach, panel.threshold.value if panel.threshold else 0, *panel.values)
        box = Box(_LEFT, top, _RIGHT, bottom)
        plots.append(Plot(chart, panel, box, label_y, value_ticks(highest)))
        bottom += 24
    return plots


def render(chart: Chart) -> bytes:
    plots = lay_out(chart)
    canvas, room = Canvas(WIDTH, plots[-1].box.bottom + _FOOT), WIDTH - _MARGIN * 2
    canvas.text((_MARGIN, 44), fit(chart.title, room, _TITLE_SIZE), size=_TITLE_SIZE)
    name = next(filter(None, map(to_ascii, chart.names)), "")
    canvas.text((_MARGIN, 90), fit(name, room), colour=GREY)
    for plot in plots:
        _axes(canvas, plot)
        _legend(canvas, plot)
        _data(canvas, plot)
    _times(canvas, plots[-1])
    _tags(canvas, plots[0])
    return canvas.png()


def _axes(canvas: Canvas, plot: Plot) -> None:
    box, panel = plot.box, plot.panel
    for at, _ in time_ticks(plot.chart.start, plot.chart.end):
        canvas.rule((plot.x(at), box.top), (plot.x(at), box.bottom), _GRID)
    for tick in plot.ticks:
        y = plot.y(tick)
        canvas.rule((box.left, y), (box.right, y), _GRID if tick else _AXIS, 1 if tick else 2)
        canvas.text((box.left - 14, y), figure(tick) + "%" * (panel.unit == "%"), "rm", GREY)


def _legend(canvas: Canvas, plot: Plot) -> None:
    panel, y = plot.panel, plot.label_y
    label = f"{panel.label} ({panel.unit})" if panel.unit else panel.label
    canvas.text((_MARGIN, y), label, size=30)
    x = _MARGIN + width_of(label, 30) + 36
    for line, colour in zip(panel.lines, LINES, strict=False):
        if line.name and line.points:
            canvas.rule((x, y), (x + 30, y), colour, 5)
            canvas.text((x + 40, y), line.name, colour=GREY)
            x += 40 + width_of(line.name) + 26


def _data(canvas: Canvas, plot: Plot) -> None:
    box, panel = plot.box, plot.panel
    if level := panel.threshold:
        y = plot.y(level.value)
        canvas.dashes(box.left, box.right + 8, y, THRESHOLD)
        # The label goes beside the plot, where no data can hide it.
        middle, room = min(y, box.bottom - 16), WIDTH - box.right - 20
        for text, shift in ((level.name, -15), (panel.amount(level.value), 15)):
            canvas.text((box.right + 16, middle + shift), fit(text, room), colour=THRESHOLD)
    for mark in plot.chart.marks:
        canvas.rule((plot.x(mark.at), box.top), (plot.x(mark.at), box.bottom), MARK, 3)
    # The first line matters most, so it lies on top.
    for line, colour in reversed(list(zip(panel.lines, LINES, strict=False))):
        curves = [[(plot.x(at), plot.y(value)) for at, value in each] for each in line.stretches]
        canvas.curves(box, curves, colour)
    if panel.blank and not panel.values:
        middle = (box.top + box.bottom) // 2
        half, centre = width_of(panel.blank) // 2 + 20, (box.left + box.right) // 2
        canvas.tag(Box(centre - half, middle - 24, centre + half, middle + 24), panel.blank, GREY)


def _times(canvas: Canvas, plot: Plot) -> None:
    chart, box = plot.chart, plot.box
    for at, label in time_ticks(chart.start, chart.end):
        canvas.rule((plot.x(at), box.bottom), (plot.x(at), box.bottom + 8), _AXIS, 2)
        canvas.text((plot.x(at), box.bottom + 32), label, "mm", GREY)
    middle = (box.left + box.right) / 2
    canvas.text((middle, box.bottom + 74), time_label(chart.start, chart.end), "mm")


def _tags(canvas: Canvas, plot: Plot) -> None:
    """Draws each mark's name above it. If names would overlap, the earlier ones move left."""
    edge, bottom = WIDTH - _MARGIN, plot.box.top - 16
    for mark in reversed(plot.chart.marks):
        text = f"{mark.name} at {mark.at:%H:%M}" if len(plot.chart.marks) == 1 else mark.name
        width = width_of(text) + 24
        right = min(max(round(plot.x(mark.at)) + width // 2, _MARGIN + width), edge)
        if right < width:
            return
        canvas.rule((right - width // 2, bottom), (plot.x(mark.at), plot.box.top), MARK, 3)
        canvas.tag(Box(right - width, bottom - 38, right, bottom), text, MARK)
        edge = right - width - 6
