"""What a chart says must be what its pixels show."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from io import BytesIO
from itertools import pairwise

import pytest
from PIL import Image, ImageChops, ImageColor

from medic.model.chart import Chart, ChartLine, Level, Mark, Panel, figure
from medic.model.evidence import Point
from medic.slack.picture import LINES, MARK, THRESHOLD, lay_out, render
from medic.slack.picture.ticks import time_label, time_ticks, value_ticks

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def hour_of(values, threshold=None, **fields):
    points = [Point(NOON + minute * MINUTE, value) for minute, value in values.items()]
    panel = Panel("Load", "%", [ChartLine("", points, MINUTE)], threshold, reach=100)
    fields = {"title": "Overloaded", "names": ["scorer"], "panels": [panel]} | fields
    return Chart(start=NOON, end=NOON + 60 * MINUTE, **fields)


def pixels(chart):
    return Image.open(BytesIO(render(chart)))


def extent(chart, colour):
    """The first and last minute and the least and greatest percent that have the colour."""
    box = lay_out(chart)[0].box
    plot = pixels(chart).crop(box)
    apart = ImageChops.difference(plot, Image.new("RGB", plot.size, ImageColor.getrgb(colour)))
    left, top, right, bottom = apart.convert("L").point(lambda far: far == 0).getbbox()
    minutes = [x / plot.width * 60 for x in (left, right)]
    return pytest.approx([*minutes, *(100 - y / plot.height * 100 for y in (bottom, top))], abs=1.6)


@pytest.mark.parametrize("value", [30, 80])
def test_the_threshold_is_a_line_at_its_value(value):
    assert extent(hour_of({0: 5}, Level("limit", value)), THRESHOLD) == [0, 60, value, value]


@pytest.mark.parametrize("minute", [12, 45])
def test_a_change_is_a_line_at_its_time(minute):
    chart = hour_of({0: 5}, marks=[Mark("Fix", NOON + minute * MINUTE)])
    assert extent(chart, MARK) == [minute, minute, 0, 100]


def test_a_line_runs_through_its_points_and_no_further():
    chart = hour_of({minute: minute * 2 for minute in range(10, 41)})
    assert extent(chart, LINES[0]) == [10, 40, 20, 80]


def test_missing_minutes_are_neither_bridged_nor_drawn_as_zero():
    chart = hour_of(dict.fromkeys([*range(10), *range(50, 60)], 60))
    plot, empty = lay_out(chart)[0], hour_of({0: 60})
    gap = (plot.x(NOON + 11 * MINUTE), 0, plot.x(NOON + 48 * MINUTE), plot.box.bottom + 9)
    assert pixels(chart).crop(gap) == pixels(empty).crop(gap)


def test_a_lone_point_shows():
    assert extent(hour_of({30: 70}), LINES[0]) == [30, 30, 70, 70]


@pytest.mark.parametrize(
    ("name", "shown"),
    [("Modèle\nde  Zoë", "Modele de Zoe"), ("推荐模型", "42"), ("a\u202e\0🔥", "42"), (" ", "42")],
    ids=["accents", "chinese", "controls", "blank"],
)
def test_a_name_that_the_font_lacks_gives_way_to_the_id(name, shown):
    drawn = render(hour_of({0: 5}, names=[name, "42"]))
    assert drawn == render(hour_of({0: 5}, names=[shown])) != render(hour_of({0: 5}))


def test_long_names_huge_values_and_crowded_marks_stay_inside_the_picture():
    marks = [Mark(f"Fix {n}", NOON + (50 + n) * MINUTE) for n in range(11)]
    chart = hour_of({0: 8e11}, Level("saturated", 1e5), names=["W" * 5000], marks=marks)
    image = pixels(replace(chart, title="M" * 200))
    drawn = ImageChops.difference(image, Image.new("RGB", image.size, "white")).getbbox()
    assert min(*drawn[:2], image.width - drawn[2], image.height - drawn[3]) > 2


@pytest.mark.parametrize(
    ("highest", "labels"),
    [
        (100, "0 25 50 75 100"),
        (37, "0 10 20 30 40"),
        (1, "0 0.5 1"),
        (2, "0 1 2"),
        (3, "0 1 2 3"),
        (0.3, "0 0.1 0.2 0.3"),
        (52_000, "0 20k 40k 60k"),
    ],
)
def test_values_on_an_axis_are_round(highest, labels):
    assert " ".join(map(figure, value_ticks(highest))) == labels


def test_an_hour_is_told_in_utc_minutes_and_a_week_in_dates():
    start = datetime(2026, 3, 3, 5, 5, tzinfo=timezone(timedelta(hours=5.5)))
    hour = [label for _, label in time_ticks(start, start + 60 * MINUTE)]
    assert hour == ["23:40", "23:50", "3 Mar", "00:10", "00:20", "00:30"]
    assert time_label(start, start + 60 * MINUTE) == "Time (UTC), 2 Mar to 3 Mar"
    week = [label for _, label in time_ticks(NOON, NOON + timedelta(days=7))]
    assert week == ["4 Mar", "6 Mar", "8 Mar"]


def test_any_span_has_a_few_times_with_room_between_them():
    for span in (MINUTE * 10 * 1.3**n for n in range(40)):
        times = [at for at, _ in time_ticks(NOON, NOON + span)]
        assert len(times) >= 2
        assert all(later - at >= span / 6 for at, later in pairwise(times))
