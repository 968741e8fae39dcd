"""Draws line charts and histograms. Legends are left to the page, where they cannot cover a line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from markupsafe import Markup

from cmx_report.report.charts import palette
from cmx_report.report.charts.axes import Axes, Axis
from cmx_report.report.charts.palette import Look
from cmx_report.report.charts.svg import Drawing, Point, path_through
from cmx_report.result import Distribution

Values = Sequence[float | None]
GUIDE = Look("#9aa3af", (1, 2), "")
# A point that is nearer than this to the one before it could not be seen, and is left out.
_RESOLUTION = 0.35


def _polygon(corners: int, turn: float = 0, radii: Sequence[float] = (1.2,)) -> list[Point]:
    angles = (math.tau * (index + turn) / corners for index in range(corners))
    return [
        (radii[at % len(radii)] * math.sin(angle), -radii[at % len(radii)] * math.cos(angle))
        for at, angle in enumerate(angles)
    ]


# The outline of each marker, for a size of 2.
_MARKERS = {
    "square": _polygon(4, 0.5, [1.35]),
    "circle": _polygon(12, radii=[1.05]),
    "diamond": _polygon(4, radii=[1.4]),
    "up": _polygon(3, radii=[1.4]),
    "down": _polygon(3, 0.5, [1.4]),
    "plus": _polygon(8, radii=[1.5, 0.65]),
    "cross": _polygon(8, 1, [1.5, 0.65]),
}


@dataclass(frozen=True)
class Line:
    """One series of a chart, with the points to mark and the intervals to draw on it."""

    look: Look
    x: Values
    y: Values
    marked: Sequence[tuple[float | None, float | None]] = ()
    # Each as x, low and high.
    whiskers: Sequence[tuple[float, float | None, float | None]] = ()
    # Set if each value holds from the point before it.
    is_stepped: bool = False


@dataclass(frozen=True)
class Chart:
    """A line chart. `size` is in points."""

    description: str
    x: Axis
    y: Axis
    lines: list[Line]
    size: tuple[float, float] = (240, 168)
    vertical_lines: Sequence[float] = ()


def line_chart(chart: Chart) -> Markup:
    axes = Axes(drawing := Drawing(*chart.size, chart.description), chart.x, chart.y)
    with axes.clipped():
        for x, _ in (axes.at(place, 0) for place in chart.vertical_lines):
            drawing.stroke(path_through([(x, axes.top), (x, axes.bottom)]), palette.MUTED, 0.7, (2, 2))
        for line in chart.lines:
            if path := _path(axes, line):
                drawing.stroke(path, line.look.colour, 1.3 if line.look.marker else 0.9, line.look.dashes)
            bars = [
                (axes.at(x, low), axes.at(x, high))
                for x, low, high in line.whiskers
                if low is not None and high is not None
            ]
            if bars:
                drawing.stroke("".join(map(path_through, bars)), line.look.colour, 0.8, opacity=0.6)
    for line in chart.lines:
        _mark(axes, line)
    return drawing.svg()


def _path(axes: Axes, line: Line) -> str:
    """A line's SVG path data, with a gap wherever a value is missing."""
    places = (None if x is None or y is None else axes.at(x, y) for x, y in zip(line.x, line.y, strict=True))
    stretches = (_visible([*filter(None, stretch)]) for _, stretch in groupby(places, bool))
    if line.is_stepped:
        stretches = (
            [*own[:1], *(at for (x, _), end in pairwise(own) for at in ((x, end[1]), end))] for own in stretches
        )
    return "".join(path_through(stretch) for stretch in stretches if len(stretch) > 1)


def _visible(points: list[Point]) -> list[Point]:
    kept = points[:1]
    for point in points[1:-1]:
        if math.dist(point, kept[-1]) >= _RESOLUTION:
            kept.append(point)
    return kept + points[1:][-1:]


def _mark(axes: Axes, line: Line) -> None:
    radius, outlines = 2.75 if len(line.marked) == 1 else 1.9, []
    for x, y in (axes.at(x, y) for x, y in line.marked if x is not None and y is not None):
        if axes.left <= x <= axes.right and axes.top <= y <= axes.bottom:
            outlines.append(
                path_through((x + radius * dx, y + radius * dy) for dx, dy in _MARKERS[line.look.marker]) + "z"
            )
    if outlines:
        axes.drawing.add(f'<path d="{"".join(outlines)}" fill="{line.look.colour}" stroke="white" stroke-width="0.6"/>')


def distribution_chart(distribution: Distribution, thresholds: Sequence[float], model: str) -> Markup:
    """Draws histograms of the scores, with positives above the axis and negatives below it."""
    edges = distribution.edges
    drawing = Drawing(160, 104, f"The distribution of the scores of {model}, by actual class")
    y = Axis("", (-max(distribution.negative), max(distribution.positive)))
    axes = Axes(drawing, Axis("Score", (edges[0], edges[-1])), y)
    for shares, side, colour in ((distribution.positive, 1, "#3d454f"), (distribution.negative, -1, "#a9b2be")):
        tops = (
            axes.at(edge, side * share) for ends, share in zip(pairwise(edges), shares, strict=True) for edge in ends
        )
        drawing.fill(path_through([axes.at(edges[0], 0), *tops, axes.at(edges[-1], 0)]) + "z", colour)
    for x, _ in (axes.at(threshold, 0) for threshold in thresholds if edges[0] <= threshold <= edges[-1]):
        drawing.stroke(path_through([(x, axes.top), (x, axes.bottom)]), palette.WRONG, 1, (3, 1.5))
    return drawing.svg()
