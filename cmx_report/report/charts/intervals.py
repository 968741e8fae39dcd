"""Intervals against a line, such as a gate's limit or a change of zero. The worse side of the line is shaded."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from cmx_report.report.charts import palette
from cmx_report.report.charts.base import Chart, all_shortened, one_line
from cmx_report.report.charts.ruler import Bar

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WORSE = "#f8ece3"
CHANGE_ROW, GATE_ROW = 13, 27


@dataclass(frozen=True)
class Interval:
    """One row. Its bar and its line are placed from 0 to 100, since each row can have a scale of its own."""

    name: str
    bar: Bar | None = None
    line: float = 50
    worse_side: Literal["left", "right"] | None = None
    colour: str = palette.INK
    remark: str = ""


def _draw_rows(ax: "Axes", rows: list[Interval], ends: tuple[float, float], reach: float) -> None:
    """Draws the rows from the top down. `reach` is half the height of a row's line and shading, in rows."""
    ax.set(xlim=ends, ylim=(len(rows) - 0.5, -0.5), xticks=[], yticks=[])
    ax.set_axis_off()
    drawn = [(place, row, row.bar) for place, row in enumerate(rows) if row.bar]
    for place, row, _ in drawn:
        if row.worse_side:
            edge, top, bottom = ends[row.worse_side == "right"], place - reach, place + reach
            ax.fill([edge, row.line, row.line, edge], [top, top, bottom, bottom], color=_WORSE, lw=0, clip_on=False)
    for place, _, _ in drawn:
        ax.plot(ends, [place] * 2, color=palette.RULE, linewidth=0.5, clip_on=False)
    for place, row, _ in drawn:
        ax.plot([row.line] * 2, [place - reach, place + reach], color=palette.INK, linewidth=0.8, clip_on=False)
    for place, row, bar in drawn:
        look: dict[str, Any] = {"color": row.colour, "clip_on": False, "solid_capstyle": "butt"}
        ax.plot([bar.low, bar.value, bar.high], [place] * 3, linewidth=2.2, marker="o", markevery=[1], ms=5, **look)


@dataclass(frozen=True, kw_only=True)
class ChangeChart(Chart):
    """Changes around zero, each with its name before it and its figures after it. A row with no remark is a heading."""

    rows: list[Interval]

    # So that the lines at zero of several charts are in line.
    has_margins: ClassVar[bool] = False

    def draw(self, ax: "Axes") -> None:
        _draw_rows(ax, self.rows, (-4, 104), 0.5)
        ax.set(xlim=(-72, 205), ylim=(len(self.rows) + 0.4, -0.6))
        ax.text(50, len(self.rows), "0", ha="center", va="center", color=palette.MUTED)
        names = all_shortened((row.name for row in self.rows), 0.23 * self.size[0])
        for place, row in enumerate(self.rows):
            weight = "normal" if row.remark else "bold"
            ax.text(-7, place, names[place], ha="right", va="center", fontweight=weight)
            ax.text(107, place, one_line(row.remark), va="center")


@dataclass(frozen=True)
class GateBar(Interval):
    """A measured value with its bound, against a limit. Each has the text that is written at it."""

    value: str = ""
    bound: str = ""
    bound_place: float = 0
    limit: str = ""


@dataclass(frozen=True, kw_only=True)
class GateBars(Chart):
    """Gates without their names, which a table gives."""

    rows: list[GateBar]

    has_margins: ClassVar[bool] = False

    def draw(self, ax: "Axes") -> None:
        # The margins hold the texts, which lean away from each other so that they cannot meet.
        _draw_rows(ax, [*self.rows], (-52, 152), 0.14)
        for place, row in enumerate(self.rows):
            if bar := row.bar:
                is_right = bar.value >= row.line
                texts = (
                    (row.value, bar.value, "left" if is_right else "right", 4.5, row.colour),
                    (row.limit, row.line, "right" if is_right else "left", 4.5, palette.INK),
                    (row.bound, row.bound_place, "center", -11, palette.MUTED),
                )
                for words, x, side, rise, colour in texts:
                    offset = {"left": 1.5, "right": -1.5, "center": 0}[side], rise
                    ax.annotate(one_line(words), (x, place), offset, textcoords="offset points", ha=side, color=colour)


@dataclass(frozen=True, kw_only=True)
class GateChart(GateBars):
    """Gates with their names before them and their statuses after them."""

    def draw(self, ax: "Axes") -> None:
        super().draw(ax)
        ax.set_xlim(-290, 215)
        names = all_shortened((row.name for row in self.rows), 0.46 * self.size[0])
        for place, row in enumerate(self.rows):
            ax.text(-58, place, names[place], ha="right", va="center")
            ax.text(158, place, row.remark, va="center", color=row.colour, fontweight="bold")
