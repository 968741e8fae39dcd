"""The forest plot: named rows of intervals, with a panel for each metric."""

import textwrap
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from cmx_report.report.charts import palette
from cmx_report.report.charts.base import CHARACTER, FULL, Chart, all_shortened, length, one_line
from cmx_report.report.charts.palette import Look
from cmx_report.report.charts.panels import GAP, HEADING, TICKS, in_points, placed, strokes, write
from cmx_report.report.charts.plots import LIMIT, Axis, Values
from cmx_report.result import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE = 9


def _ticks(axis: Axis, most: int) -> list[float]:
    from matplotlib.ticker import MaxNLocator

    low, high = axis.ends
    return [tick for tick in MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high]


@dataclass(frozen=True)
class ForestRow:
    """A row's name, and whether it has a measured interval, a pooled one, or a range with no value."""

    name: str
    kind: Literal["measured", "pooled", "range"] = "measured"


@dataclass(frozen=True)
class ForestPanel:
    """One metric. `estimates` is [series][row], and `figures` has what is written after each row."""

    axis: Axis
    estimates: list[list[Estimate | None]]
    figures: list[str]
    # An upright line, such as an ideal value, and the limits of any gates.
    guide: float | None = None
    limits: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ForestChart(Chart):
    """Named rows of intervals, with a panel for each metric and a series for each model."""

    rows: list[ForestRow]
    panels: list[ForestPanel]
    series: dict[str, Look]
    # The room for the names, which the pieces of one chart share.
    margin: float

    has_margins: ClassVar[bool] = False

    @classmethod
    def of(cls, title: str, rows: list[ForestRow], panels: list[ForestPanel], series: dict[str, Look]) -> "ForestChart":
        names = all_shortened((row.name for row in rows), 0.22 * FULL)
        rows = [ForestRow(name, row.kind) for name, row in zip(names, rows, strict=True)]
        return cls._sized(title, rows, panels, series, 1.1 * CHARACTER * max(map(length, names)) + GAP)

    @classmethod
    def _sized(
        cls, title: str, rows: list[ForestRow], panels: list[ForestPanel], series: dict[str, Look], margin: float
    ) -> "ForestChart":
        height = HEADING + TICKS + len(rows) * (8 + 3 * len(series)) + _LINE * (_most_lines(panels, margin) - 1)
        return cls(title=title, size=(FULL, height), rows=rows, panels=panels, series=series, margin=margin)

    def in_pieces(self, most_rows: int) -> list["ForestChart"]:
        """The chart cut between rows, so that a page can break there."""
        pieces = []
        for indexes in np.array_split(range(len(self.rows)), -(-len(self.rows) // most_rows)):
            cut = slice(indexes[0], indexes[-1] + 1)
            panels = [
                replace(one, estimates=[own[cut] for own in one.estimates], figures=one.figures[cut])
                for one in self.panels
            ]
            pieces.append(self._sized(self.title, self.rows[cut], panels, self.series, self.margin))
        return pieces

    @property
    def legend(self) -> list[str]:
        return list(self.series) if len(self.series) > 1 else []

    def draw(self, ax: "Axes") -> None:
        in_points(ax, self.size)
        top = HEADING + _LINE * (_most_lines(self.panels, self.margin) - 1)
        edges = np.linspace(top, self.size[1] - TICKS, len(self.rows) + 1)
        middles, width = (edges[:-1] + edges[1:]) / 2, (self.size[0] - self.margin) / len(self.panels)
        for row, y in zip(self.rows, middles, strict=True):
            write(ax, self.margin - GAP, y, row.name, ha="right", weight="normal" if row.kind == "measured" else "bold")
        lines = [edges[at] for at, row in enumerate(self.rows) if at == 0 or row.kind == "pooled"] + [edges[-1]]
        strokes(ax, [(0, y) for y in lines], [(self.size[0], y) for y in lines], color=palette.RULE, lw=0.6)
        for place, panel in enumerate(self.panels):
            self._draw_panel(ax, panel, self.margin + place * width, width, middles, (edges[0], edges[-1]))

    def _draw_panel(
        self, ax: "Axes", panel: ForestPanel, left: float, width: float, middles: Any, span: tuple[float, float]
    ) -> None:
        axis, figures = panel.axis, CHARACTER * max(map(len, panel.figures), default=0)
        right = left + width - GAP - (figures + 4 if figures else 2)

        def upright(values: Values, **look: Any) -> None:
            places = placed(axis, values, left, right)
            if len(places):
                strokes(ax, [(x, span[0]) for x in places], [(x, span[1]) for x in places], **look)

        for place, words in enumerate(reversed(_title_lines(axis.title, width))):
            write(ax, left, span[0] - 7 - _LINE * place, words, ha="left", weight="bold")
        ticks = _ticks(axis, 3 if right - left < 110 else 5)
        ticks = ticks[:: 1 + (len(ticks) * CHARACTER * max(map(len, map(axis.label, ticks)), default=0) > right - left)]
        upright(ticks, color=palette.GRID, lw=0.6)
        upright([] if panel.guide is None else [panel.guide], color=palette.MUTED, lw=0.7, dashes=(1, 2))
        upright(panel.limits, color=LIMIT.colour, lw=0.8, dashes=LIMIT.dashes)
        for tick, x in zip(ticks, placed(axis, ticks, left, right), strict=True):
            # A label at an end is moved inwards, or it would run into the next panel's.
            overhang = CHARACTER * len(label := axis.label(tick)) / 2 - 3
            x = min(max(x, left + overhang), right - overhang)
            write(ax, x, span[1] + TICKS / 2 + 1, label, color=palette.MUTED)
        for figure, y in zip(panel.figures, middles, strict=False):
            if figure:
                write(ax, left + width - GAP, y, figure, ha="right")
        for index, ((name, look), estimates) in enumerate(zip(self.series.items(), panel.estimates, strict=True)):
            heights = middles + 4.4 * (index - (len(self.series) - 1) / 2)
            for kind, thickness, marker in (("measured", 1, look.marker), ("pooled", 1.6, "D"), ("range", 4, "")):
                rows = zip(heights, estimates, self.rows, strict=True)
                own = [(y, *_ends(one)) for y, one, row in rows if one and row.kind == kind]
                y, *ends = np.array(own, dtype=float).reshape(-1, 4).T
                low, value, high = (placed(axis, values, left, right) for values in ends)
                strokes(ax, np.c_[low, y], np.c_[high, y], color=look.colour, lw=thickness)
                marks: dict[str, Any] = {"ls": "", "mew": 0, "color": look.colour, "clip_on": False}
                ax.plot(value, y, marker=marker, ms=3.6, label=name if kind == "measured" else None, **marks)
                # An arrowhead marks an interval that runs off the axis.
                for x, is_off, head in ((low, ends[0] < axis.ends[0], "<"), (high, ends[2] > axis.ends[1], ">")):
                    if is_off.any():
                        ax.plot(x[is_off], y[is_off], marker=head, ms=3 + thickness, **marks)


def _title_lines(title: str, width: float) -> list[str]:
    return textwrap.wrap(one_line(title), int(width / CHARACTER / 1.1), max_lines=2, placeholder="…")


def _most_lines(panels: list[ForestPanel], margin: float) -> int:
    return max(len(_title_lines(one.axis.title, (FULL - margin) / len(panels))) for one in panels)


def _ends(estimate: Estimate) -> Values:
    """The lower bound, the value and the upper bound. An interval that lacks one bound is open on that side."""
    if estimate.low is None and estimate.high is None:
        return [estimate.value] * 3
    low, high = estimate.low, estimate.high
    return -np.inf if low is None else low, estimate.value, np.inf if high is None else high
