"""Writes SVG that can sit inside a page, with its text still text."""

import math
from collections.abc import Iterable
from typing import Literal

from markupsafe import Markup, escape

from cmx_report.report.charts import palette
from cmx_report.report.charts.text_width import text_width

FONT_SIZE = 7.5
Point = tuple[float, float]


def path_through(points: Iterable[Point]) -> str:
    """The path data of a line through these points."""
    return "M" + "L".join(f"{round(x, 2):g} {round(y, 2):g}" for x, y in points)


def fitting_size(words: str, room: float, largest: float, is_bold: bool = False) -> float:
    """The size of type at which a line fits, in quarter points, since each size loads its font anew."""
    size = room / text_width(words, 1, is_bold)
    return min(largest, math.floor(4 * size) / 4 or size)


class Drawing:
    """An SVG drawing, measured in points from its top left. `description` is what a screen reader says."""

    def __init__(self, width: float, height: float, description: str) -> None:
        self.width, self.height, self.description = width, height, description
        self._parts: list[str] = []

    def add(self, markup: str) -> None:
        """Adds SVG that holds no text of the user's."""
        self._parts.append(markup)

    def fill(self, path: str, colour: str) -> None:
        self.add(f'<path d="{path}" fill="{colour}"/>')

    def stroke(self, path: str, colour: str, width: float, dashes: Iterable[float] = (), opacity: float = 1) -> None:
        pattern = " ".join(f"{length:g}" for length in dashes)
        more = f' stroke-dasharray="{pattern}"' if pattern else ""
        if opacity < 1:
            more += f' stroke-opacity="{opacity:g}"'
        self.add(
            f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:g}" stroke-linejoin="round"{more}/>'
        )

    def write(
        self,
        x: float,
        y: float,
        words: str,
        size: float = FONT_SIZE,
        colour: str = palette.INK,
        anchor: Literal["start", "middle", "end"] = "middle",
        is_bold: bool = False,
        is_upright: bool = False,
    ) -> None:
        """Writes one line, whose baseline passes through the point. An upright one reads from the bottom up."""
        place = f'transform="translate({x:.2f} {y:.2f}) rotate(-90)"' if is_upright else f'x="{x:.2f}" y="{y:.2f}"'
        style = f'font-size="{size:.3g}" fill="{colour}" text-anchor="{anchor}"'
        if is_bold:
            style += ' font-weight="600"'
        if words.strip():
            self.add(f"<text {place} {style}>{escape(words)}</text>")

    def svg(self) -> Markup:
        width, height, title = self.width, self.height, escape(self.description)
        size = f'viewBox="0 0 {width:g} {height:g}" width="{width * 4 / 3:.0f}" height="{height * 4 / 3:.0f}"'
        opening = (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="Report" role="img" aria-label="{title}">'
        )
        return Markup(f"{opening}<title>{title}</title>{''.join(self._parts)}</svg>")
