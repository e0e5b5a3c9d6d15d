"""Draws text, straight lines and smooth curves on a white image."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

INK = "#1d1c1d"
GREY = "#616061"
SIZE = 28
"""The default font size. A phone shows the picture at about a third of its size."""

_CURVE_WIDTH = 5
_SUPERSAMPLING = 2
"""Pillow does not smooth a line, so curves are drawn this much larger and then reduced."""
_DASH = 12

Position = tuple[float, float]


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (width, height), "white")
        self._pen = ImageDraw.Draw(self._image)

    def text(
        self, at: Position, text: str, anchor: str = "lm", colour: str = INK, size: int = SIZE
    ) -> None:
        self._pen.text(at, text, colour, _font(size), anchor)

    def rule(self, start: Position, end: Position, colour: str, width: int = 1) -> None:
        self._pen.line((start, end), colour, width)

    def dashes(self, left: int, right: int, y: float, colour: str) -> None:
        for x in range(left, right, _DASH * 2 - 4):
            self.rule((x, y), (min(x + _DASH, right), y), colour, 3)

    def tag(self, box: Box, text: str, colour: str) -> None:
        self._pen.rounded_rectangle(box, 8, colour)
        self.text(((box.left + box.right) / 2, (box.top + box.bottom) / 2), text, "mm", "white")

    def curves(self, box: Box, curves: Sequence[Sequence[Position]], colour: str) -> None:
        """Draws curves. Each ends in a dot, so that a curve with only one point is visible too."""
        left, top = box.left - _CURVE_WIDTH * 2, box.top - _CURVE_WIDTH * 2
        width, height = box.right + _CURVE_WIDTH * 2 - left, box.bottom + _CURVE_WIDTH * 2 - top
        mask = Image.new("L", (width * _SUPERSAMPLING, height * _SUPERSAMPLING))
        pen = ImageDraw.Draw(mask)
        for curve in curves:
            points = [
                (round((x - left) * _SUPERSAMPLING), round((y - top) * _SUPERSAMPLING))
                for x, y in curve
            ]
            pen.line(points, 255, _CURVE_WIDTH * _SUPERSAMPLING)
            for point in points:
                pen.circle(point, _CURVE_WIDTH * _SUPERSAMPLING / 2 - 1, 255)
            pen.circle(points[-1], _CURVE_WIDTH * _SUPERSAMPLING, 255)
        self._image.paste(colour, (left, top), mask.reduce(_SUPERSAMPLING))

    def png(self) -> bytes:
        encoded = BytesIO()
        self._image.save(encoded, "PNG", compress_level=1)
        return encoded.getvalue()


def width_of(text: str, size: int = SIZE) -> int:
    return round(_font(size).getlength(text))


def fit(text: str, width: int, size: int = SIZE) -> str:
    """Shortens text by removing its middle, because related names differ at their ends."""
    kept, fitted = min(len(text), width // (size // 4)), text[: width + 1]
    while kept and width_of(fitted, size) > width:
        kept -= 1 + kept // 20
        fitted = f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"
    return fitted


def to_ascii(text: str) -> str | None:
    """Returns the text on one line without accents, or None if the result is not ASCII.

    Pillow's font has few other characters.
    """
    letters = unicodedata.normalize("NFKD", " ".join(text.split()))
    plain = "".join(each for each in letters if not unicodedata.combining(each))
    return plain if plain.isascii() and plain.isprintable() else None


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
