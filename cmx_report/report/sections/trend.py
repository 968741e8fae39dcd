"""This module has the section on earlier reviews, or on the periods of a date slice."""

from functools import cached_property
from itertools import pairwise

from markupsafe import Markup

from cmx_report.facts.trend import fixed_limits
from cmx_report.report.charts import palette
from cmx_report.report.charts.axes import Axis
from cmx_report.report.charts.plots import Chart, Line, line_chart
from cmx_report.report.charts.ruler import Ruler
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.sections.trend import TrendWording

_LIMIT = palette.Look(palette.WRONG, (3, 1.5), "")
_MOST_COLUMNS = 7


class TrendSection(Section[TrendWording]):
    """This section shows the candidate's metrics in the latest runs or periods."""

    name = "trend"
    title = "Since the last review"
    wording = TrendWording

    @property
    def heading(self) -> str:
        return self.say.title

    def applies(self, medium: str) -> bool:
        return len(self.say.points) > 1

    @cached_property
    def keys(self) -> list[str]:
        """Gives the metrics of the latest point that are known at some point."""
        points = self.say.points
        known = {key for point in points for key, estimate in point.metrics.items() if estimate.value is not None}
        return [key for key in points[-1].metrics if key in known] if len(points) > 1 else []

    @property
    def columns(self) -> list[str]:
        return self.keys[:_MOST_COLUMNS]

    @cached_property
    def charts(self) -> list[tuple[str, Markup]]:
        """Gives a chart of each metric over the points, with its title."""
        return [(self.say.metric(key).title, self._chart(key)) for key in self.keys]

    def _chart(self, key: str) -> Markup:
        points, say = self.say.points, self.say
        breaks = [index for index, point in enumerate(points) if index and point.changed]
        ticks = {index: say.tick(points[index]) for index in self._labelled()}
        margin = (0.2 if any("\n" in tick for tick in ticks.values()) else 0.12) * len(points)
        ends, limits = (-margin, len(points) - 1 + margin), fixed_limits(self.result, key)
        ruler = Ruler.around((point.metrics.get(key) for point in points), *limits)
        # No line joins runs that cannot be compared.
        lines = [self._line(key, range(start, end)) for start, end in pairwise([0, *breaks, len(points)])]
        return line_chart(
            Chart(
                say.description(key),
                Axis(say.axis, ends, names=ticks),
                Axis(" ", (ruler.low, ruler.high), say.metric(key).is_percent),
                [*(Line(_LIMIT, ends, (limit, limit)) for limit in limits), *lines],
                size=(160, 112),
                vertical_lines=[index - 0.5 for index in breaks],
            )
        )

    def _labelled(self) -> list[int]:
        """Gives the points that are named on the axis: all of them if they fit, and else the first and the last."""
        points = self.say.points
        fits = len(points) * (1 + max(len(self.say.tick(point)) for point in points)) <= 20
        return list(range(len(points))) if fits else [0, len(points) - 1]

    def _line(self, key: str, indexes: range) -> Line:
        """A figure that is not known leaves a gap."""
        found = {index: self.say.points[index].metrics.get(key) for index in indexes}
        known = {index: estimate for index, estimate in found.items() if estimate and estimate.value is not None}
        return Line(
            self.view.look(self.result.candidate)._replace(dashes=()),
            list(indexes),
            [known[index].value if index in known else None for index in indexes],
            [(index, estimate.value) for index, estimate in known.items()],
            [(index, estimate.low, estimate.high) for index, estimate in known.items()],
        )
