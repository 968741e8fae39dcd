"""Line charts, histograms and bar charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cmx_report.report.charts import palette
from cmx_report.report.charts.base import HALF, Chart, all_shortened, shortened
from cmx_report.report.charts.palette import Look
from cmx_report.result import Distribution
from cmx_report.support import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Values = Sequence[float | None]
GUIDE = Look("#8a93a0", (1, 2), "")
LIMIT = Look(palette.WRONG, (3, 1.5), "")
# Beyond this, the span of an axis would overflow.
_LARGEST = 1e290


@dataclass(frozen=True)
class Axis:
    """An axis's title, range and tick format. `names` puts labels at fixed places instead."""

    title: str
    limits: tuple[float, float]
    is_percent: bool = False
    names: dict[float, str] | None = None

    @property
    def ends(self) -> tuple[float, float]:
        """The limits with a margin, so that a line on one of them stays whole."""
        low, high = map(float, np.clip(self.limits, -_LARGEST, _LARGEST))
        margin = max(0.02 * (high - low), 1e-9 * abs(low)) if high > low else 0.02 * abs(low) or 0.5
        return low - margin, high + margin

    def near(self, values: Values) -> Any:
        """The values as an array, in which a missing one is NaN and none is so far off that drawing it overflows."""
        low, high = self.ends
        return np.array(values, dtype=float).clip(low - 1000 * (high - low), high + 1000 * (high - low))

    def label(self, value: float, _position: float = 0) -> str:
        low, high = self.ends
        value = 0.0 if abs(value) < 1e-9 * (high - low) else float(f"{value:.9g}")
        is_plain = value == 0 or 1e-5 <= abs(value) < 1e7
        plain = text.typed(value) if is_plain else text.number(value, 2 if abs(value) < 1 else 3)
        return text.level(value) if self.is_percent else plain if len(plain) < 10 else f"{value:.3g}"

    def set_up(self, ax: "Axes", which: str, room: float) -> None:
        """Gives the x or the y axis of `ax` its range, title and ticks. `room` is its length."""
        from matplotlib.ticker import MaxNLocator

        axis = ax.xaxis if which == "x" else ax.yaxis
        (ax.set_xlim if which == "x" else ax.set_ylim)(self.ends)
        axis.set_label_text(shortened(self.title, room))
        if self.names is None:
            parts = 6 if room > (200 if which == "x" else 120) else 4
            axis.set_major_locator(MaxNLocator(parts, steps=[1, 2, 2.5, 5, 10]))
            axis.set_major_formatter(self.label)
        else:
            each = (0.9 * room / max(1, len(self.names))) if which == "x" else 60
            axis.set_ticks(list(self.names), all_shortened(self.names.values(), each))


def _frame(ax: "Axes", x: Axis, y: Axis, size: tuple[float, float]) -> None:
    x.set_up(ax, "x", size[0])
    y.set_up(ax, "y", size[1])
    ax.grid(color=palette.GRID, linewidth=0.6)
    ax.set_axisbelow(True)


@dataclass(frozen=True)
class Line:
    """One series of a chart, with the points to mark and the intervals to draw on it."""

    look: Look
    x: Values
    y: Values
    # The legend shows it if it has one.
    label: str = ""
    marked: Sequence[tuple[float | None, float | None]] = ()
    # Each as x, low and high.
    whiskers: Sequence[tuple[float, float | None, float | None]] = ()
    # Set if each value holds from the point before it.
    is_stepped: bool = False


@dataclass(frozen=True, kw_only=True)
class LineChart(Chart):
    x: Axis
    y: Axis
    lines: list[Line]
    vertical_lines: Sequence[float] = ()
    size: tuple[float, float] = (HALF, 150)

    @property
    def legend(self) -> list[str]:
        named = sorted((line for line in self.lines if line.label), key=lambda line: not line.look.marker)
        return list(dict.fromkeys(line.label for line in named))

    def draw(self, ax: "Axes") -> None:
        _frame(ax, self.x, self.y, self.size)
        for place in self.vertical_lines:
            ax.axvline(place, color=palette.MUTED, linewidth=0.7, dashes=(3, 3))
        for line in self.lines:
            self._draw_line(ax, line)

    def _draw_line(self, ax: "Axes", line: Line) -> None:
        look, across, up = line.look, self.x.near, self.y.near
        marker: dict[str, Any] = {"marker": look.marker, "markeredgecolor": "white", "markeredgewidth": 0.6}
        if line.x:
            ax.plot(
                across(line.x),
                up(line.y),
                color=look.colour,
                linewidth=1.3 if look.marker else 0.9,
                linestyle=(0, look.dashes) if look.dashes else "solid",
                drawstyle="steps-pre" if line.is_stepped else "default",
                label=line.label or None,
            )
        if line.whiskers:
            places, low, high = zip(*line.whiskers, strict=True)
            ax.vlines(across(places), up(low), up(high), color=look.colour, linewidth=0.8, alpha=0.6)
        if line.marked or (line.label and not line.x):
            x, y = ([point[side] for point in line.marked] for side in (0, 1))
            size, label = 6 if len(line.marked) == 1 else 4.5, None if line.x else line.label or None
            ax.plot(across(x), up(y), linestyle="", color=look.colour, markersize=size, zorder=3, label=label, **marker)


@dataclass(frozen=True, kw_only=True)
class ScoreHistogram(Chart):
    """The scores of the positives above the axis, and those of the negatives below it."""

    distribution: Distribution
    # The positives' and then the negatives'.
    names: tuple[str, str]
    thresholds: Sequence[float]

    @property
    def _marked(self) -> list[float]:
        edges = self.distribution.edges
        return [threshold for threshold in self.thresholds if edges[0] <= threshold <= edges[-1]]

    @property
    def legend(self) -> list[str]:
        return [*self.names, "Threshold"] if self._marked else list(self.names)

    def draw(self, ax: "Axes") -> None:
        found = self.distribution
        x = Axis("Score", (found.edges[0], found.edges[-1]))
        _frame(ax, x, Axis("Share", (-max(found.negative), max(found.positive)), names={}), self.size)
        sides = (np.array(found.positive), "#3d454f"), (-np.array(found.negative), "#a9b2be")
        for name, (shares, colour) in zip(self.names, sides, strict=True):
            ax.stairs(shares, x.near(found.edges), fill=True, color=colour, linewidth=0, label=name)
        for threshold in x.near(self._marked):
            ax.axvline(threshold, color=LIMIT.colour, linewidth=1, dashes=LIMIT.dashes, label="Threshold")


@dataclass(frozen=True, kw_only=True)
class PairedBars(Chart):
    """Two shares side by side in each of some named bands."""

    bands: list[str]
    band_title: str
    share_title: str
    # Each as its label, its colour and its shares.
    series: list[tuple[str, str, list[float]]]

    @property
    def legend(self) -> list[str]:
        return [label for label, _, _ in self.series]

    def draw(self, ax: "Axes") -> None:
        places = np.arange(len(self.bands))
        top = max(share for _, _, shares in self.series for share in shares)
        Axis(self.share_title, (0, 1.1 * top), True).set_up(ax, "x", self.size[0])
        ax.set_yticks(places, all_shortened(self.bands, self.size[0] / 2))
        ax.set(ylim=(len(places) - 0.5, -0.5), ylabel=self.band_title, xlim=(0, 1.1 * top))
        for offset, (label, colour, shares) in zip((-0.22, 0.22), self.series, strict=True):
            bars = ax.barh(places + offset, shares, 0.42, color=colour, label=label)
            ax.bar_label(bars, list(map(text.percent, shares)), padding=3)
