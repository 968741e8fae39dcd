"""Line charts and histograms. Legends are left to the page, where they cannot cover a line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from cmx_report import text
from cmx_report.render import palette
from cmx_report.render.palette import Look
from cmx_report.render.svg import drawn
from cmx_report.result import Distribution

Values = Sequence[float | None]
GUIDE = Look("#9aa3af", (1, 2), "")


@dataclass(frozen=True)
class Axis:
    title: str
    limits: tuple[float, float] | None = None
    is_percent: bool = False
    is_log: bool = False
    names: dict[int, str] | None = None


@dataclass(frozen=True)
class Line:
    look: Look
    x: Values
    y: Values
    marked: Sequence[tuple[float | None, float | None]] = ()
    # Each as x, low and high.
    whiskers: Sequence[tuple[float, float | None, float | None]] = ()
    steps: str = "default"


@dataclass(frozen=True)
class Chart:
    description: str
    x: Axis
    y: Axis
    lines: list[Line]
    size: tuple[float, float] = (240, 168)
    uprights: list[float] = field(default_factory=list)
    band: tuple[float, float] | None = None


def _numbers(values: Any) -> Any:
    return np.array(values, float)


def _tick_text(axis: Axis) -> Callable[[float, int], str]:
    if axis.names:
        return lambda value, _: (axis.names or {}).get(round(value), "")

    def shown(value: float, _: int) -> str:
        value = float(f"{value:.9g}") if abs(value) > 1e-14 else 0.0
        plain = (
            text.typed(value)
            if value == 0 or 1e-5 <= abs(value) < 1e7
            else text.number(value, 2 if abs(value) < 1 else 3)
        )
        return text.level(value) if axis.is_percent else plain if len(plain) < 10 else f"{value:.3g}"

    return shown


def _axes(figure: Figure, x: Axis, y: Axis) -> Axes:
    width, height = figure.bbox.width, figure.bbox.height
    left = 42 if y.title else 10
    axes = figure.add_axes((left / width, 27 / height, 1 - (left + 13) / width, 1 - 33 / height))
    if x.is_log:
        axes.set_xscale("log")
    for side, axis, ticks in ((axes.xaxis, x, 5 if width > 200 else 4), (axes.yaxis, y, 5 if height > 120 else 3)):
        spaced = LogLocator(numticks=6) if axis.is_log else MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10])
        side.set_major_locator(FixedLocator(list(axis.names)) if axis.names else spaced)
        side.set_minor_locator(NullLocator())
        side.set_major_formatter(FuncFormatter(_tick_text(axis)))
        side.set_label_text(axis.title)
    # Fixed places spare matplotlib from measuring every tick to find them.
    axes.xaxis.set_label_coords(0.5, -16 / (height - 33))
    axes.yaxis.set_label_coords(-32 / (width - left - 13), 0.5)
    axes.set_title("", y=1)
    return axes


def _limit(axes: Axes, x: Axis, y: Axis) -> None:
    for limits, apply, is_log in ((x.limits, axes.set_xlim, x.is_log), (y.limits, axes.set_ylim, False)):
        if limits:
            margin = 0 if is_log else 0.02 * (limits[1] - limits[0]) or 0.02 * abs(limits[0]) or 0.5
            apply(limits[0] - margin, limits[1] + margin)


def line_chart(chart: Chart) -> Markup:
    def draw(figure: Figure) -> None:
        axes = _axes(figure, chart.x, chart.y)
        if chart.band:
            axes.axvspan(*chart.band, color="#e3ebf4", linewidth=0, zorder=0)
        for place in chart.uprights:
            axes.axvline(place, color=palette.MUTED, linewidth=0.7, dashes=(2, 2))
        for line in chart.lines:
            colour, dashes, marker = line.look
            style: dict[str, Any] = {"dashes": dashes} if dashes else {}
            axes.plot(
                _numbers(line.x),
                _numbers(line.y),
                color=colour,
                drawstyle=line.steps,
                linewidth=1.3 if marker else 0.9,
                **style,
            )
            if line.whiskers:
                # One broken line is laid out much faster than a line for each.
                ends = [point for at, low, high in line.whiskers for point in ((at, low), (at, high), (at, None))]
                axes.plot(*_numbers(ends).T, color=colour, linewidth=0.8, alpha=0.6, solid_capstyle="butt")
            if line.marked:
                size = 5.5 if len(line.marked) == 1 else 3.8
                axes.plot(
                    *_numbers(line.marked).T,
                    marker,
                    color=colour,
                    markersize=size,
                    markeredgecolor="white",
                    markeredgewidth=0.6,
                    zorder=5,
                )
        _limit(axes, chart.x, chart.y)

    return drawn(*chart.size, chart.description, draw)


def distribution_chart(distribution: Distribution, threshold: float | None, model: str) -> Markup:
    """Positives rise from the axis and negatives hang below it, so that neither hides the other."""
    edges = distribution.edges

    def draw(figure: Figure) -> None:
        x, y = Axis("Score", (edges[0], edges[-1])), Axis("")
        axes = _axes(figure, x, y)
        axes.yaxis.set_major_locator(NullLocator())
        axes.spines["left"].set_visible(False)
        axes.stairs(distribution.positive, edges, fill=True, color=palette.INK, alpha=0.85)
        axes.stairs(-_numbers(distribution.negative), edges, fill=True, color="#a9b2be")
        if threshold is not None and edges[0] <= threshold <= edges[-1]:
            axes.axvline(threshold, color=palette.WRONG, linewidth=1, dashes=(3, 1.5))
        _limit(axes, x, y)

    return drawn(160, 104, f"The distribution of the scores of {model}, by actual class", draw)
