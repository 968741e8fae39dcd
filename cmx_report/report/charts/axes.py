"""Draws the frame of a chart: its grid, ticks and titles."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from cmx_report.report.charts import palette
from cmx_report.report.charts.svg import FONT_SIZE, Drawing, Point, path_through
from cmx_report.support import text

_TOP, _RIGHT, _BOTTOM = 6, 13, 27
# A point that is further off the chart than this, in the chart's own lengths, is drawn here.
_FAR = 1000


@dataclass(frozen=True)
class Axis:
    """An axis's title, range and tick format. `names` puts labels at fixed places instead."""

    title: str
    limits: tuple[float, float]
    is_percent: bool = False
    names: dict[int, str] | None = None

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The limits with a margin, so that a line on one of them stays whole."""
        low, high = self.limits
        margin = max(0.02 * high - 0.02 * low, 1e-9 * abs(low)) if high > low else 0.02 * abs(low) or 0.5
        return low - margin, high + margin

    def share(self, value: float) -> float:
        """A value's position on the axis, from 0 to 1. Values are halved first, since their span can overflow."""
        low, high = self.ends
        return max(-_FAR, min(_FAR, (value / 2 - low / 2) / (high / 2 - low / 2)))

    def ticks(self, most: int) -> dict[float, str]:
        """The round values that cut the axis into at most so many parts, each with its label.

        It is cut more finely if that would leave one value, which shows no scale.
        """
        low, high = self.ends
        if self.names is not None:
            return {float(place): name for place, name in self.names.items()}
        if not 1e-300 < (least := high / most - low / most) < 1e300:
            return {}
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(size * unit for size in (1, 2, 2.5, 5, 10, 20) if size * unit >= least)
        values = [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
        if len(values) < 2 and most < 5:
            return self.ticks(most + 1)
        return {value: self._label(float(f"{value:.9g}")) for value in values}

    def _label(self, value: float) -> str:
        is_plain = value == 0 or 1e-5 <= abs(value) < 1e7
        plain = text.typed(value) if is_plain else text.number(value, 2 if abs(value) < 1 else 3)
        return text.level(value) if self.is_percent else plain if len(plain) < 10 else f"{value:.3g}"


class Axes:
    """A drawing's two axes. The vertical one is drawn only if it has a title, which may be blank."""

    def __init__(self, drawing: Drawing, x: Axis, y: Axis) -> None:
        self.drawing, self._x, self._y = drawing, x, y
        self.left, self.right = 42 if y.title else 10, drawing.width - _RIGHT
        self.top, self.bottom = _TOP, drawing.height - _BOTTOM
        self._draw()

    def at(self, x: float, y: float) -> Point:
        """Converts data coordinates to the drawing's coordinates."""
        across, up = self._x.share(x), self._y.share(y)
        return self.left + across * (self.right - self.left), self.bottom - up * (self.bottom - self.top)

    @contextmanager
    def clipped(self) -> Iterator[None]:
        """Keeps what the body draws inside the frame."""
        name = "c" + hashlib.sha256(self.drawing.description.encode()).hexdigest()[:10]
        box = f'x="{self.left}" y="{self.top}" width="{self.right - self.left:g}" height="{self.bottom - self.top:g}"'
        self.drawing.add(f'<clipPath id="{name}"><rect {box}/></clipPath><g clip-path="url(#{name})">')
        yield
        self.drawing.add("</g>")

    def _draw(self) -> None:
        drawing, grid = self.drawing, []
        for value, label in self._x.ticks(5 if drawing.width > 200 else 4).items():
            x = self.at(value, 0)[0]
            grid.append(path_through([(x, self.top), (x, self.bottom)]))
            for row, line in enumerate(label.split("\n")):
                drawing.write(x, self.bottom + 10 + 1.2 * FONT_SIZE * row, line, colour=palette.MUTED)
        for value, label in self._y.ticks(5 if drawing.height > 120 else 3).items() if self._y.title else ():
            y = self.at(0, value)[1]
            grid.append(path_through([(self.left, y), (self.right, y)]))
            drawing.write(self.left - 3.5, y + 0.36 * FONT_SIZE, label, colour=palette.MUTED, anchor="end")
        drawing.stroke("".join(grid), palette.GRID, 0.6)
        corners = [(self.left, self.top), (self.left, self.bottom), (self.right, self.bottom)]
        drawing.stroke(path_through(corners[0 if self._y.title else 1 :]), palette.RULE, 0.6)
        drawing.write((self.left + self.right) / 2, self.bottom + 22, self._x.title, colour=palette.MUTED)
        drawing.write(
            self.left - 34, (self.top + self.bottom) / 2, self._y.title, colour=palette.MUTED, is_upright=True
        )
