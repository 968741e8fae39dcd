"""A chart of one figure over time that is small enough for a row of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from cmx_report.report.charts import palette
from cmx_report.report.charts.base import Chart
from cmx_report.report.charts.plots import LIMIT, Axis
from cmx_report.report.charts.ruler import Ruler
from cmx_report.result import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class Sparkline(Chart):
    """A line through the values, a bar for each interval and a dashed line at each limit, with no axes."""

    estimates: Sequence[Estimate | None]
    limits: Sequence[float]
    size: tuple[float, float] = (96, 30)

    has_margins: ClassVar[bool] = False

    def draw(self, ax: "Axes") -> None:
        ruler, places = Ruler.around(self.estimates, *self.limits), range(len(self.estimates))
        margin = 0.08 * (ruler.high - ruler.low)
        axis = Axis("", (ruler.low - margin, ruler.high + margin))
        values, low, high = (
            axis.near([getattr(one, name, None) for one in self.estimates]) for name in ("value", "low", "high")
        )
        ax.vlines(places, low, high, color="#b9c1cc", linewidth=1.6)
        for limit in axis.near(self.limits):
            ax.axhline(limit, color=LIMIT.colour, linewidth=0.9, dashes=LIMIT.dashes)
        ax.plot(places, values, color=palette.INK, linewidth=0.9, marker="o", markersize=1.2)
        ax.plot(places[-1], values[-1], color=palette.INK, marker="o", markersize=3.4)
        side = 0.5 + 0.02 * len(places)
        ax.set(xlim=(-side, places[-1] + side), ylim=axis.ends)
        ax.set_axis_off()
