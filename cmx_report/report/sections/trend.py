"""The section on earlier reviews, or on the periods of a date slice."""

import math
from functools import cached_property
from itertools import pairwise

from cmx_report.facts.trend import fixed_limits
from cmx_report.report.charts import palette
from cmx_report.report.charts.base import FULL, THIRD, Chart
from cmx_report.report.charts.plots import LIMIT, Axis, Line, LineChart
from cmx_report.report.charts.ruler import Ruler
from cmx_report.report.sections.base import Scope, Section, file_name
from cmx_report.report.wording.terms import named, sentences
from cmx_report.report.wording.trend import TrendWording, period_noun, verdict_remarks
from cmx_report.result import TrendPoint
from cmx_report.support import text

_MOST_COLUMNS = 7
_TITLE_CHARACTERS = 15


class TrendSection(Section):
    """Shows the candidate's metrics in the latest runs or periods."""

    title = "Since the last review"
    finding_codes = ("same-data-as-previous", "declining", "gate-loosened")

    @property
    def heading(self) -> str:
        return f"{text.capital(self.step)} by {self.step}" if self.column else self.title

    def applies(self, medium: str) -> bool:
        return len(self.points) > 1

    @cached_property
    def keys(self) -> list[str]:
        """The metrics of the latest point that are known at some point."""
        points = self.points
        known = {key for point in points for key, estimate in point.metrics.items() if estimate.value is not None}
        return [key for key in points[-1].metrics if key in known] if len(points) > 1 else []

    @property
    def columns(self) -> list[str]:
        return self.keys[:_MOST_COLUMNS]

    def named_charts(self, scope: Scope) -> dict[str, Chart]:
        result, charts = self.result, dict[str, Chart]()
        if scope.model in (None, result.candidate) and scope.dataset in (None, result.measured_on):
            for key in self.keys:
                name = f"trend_{file_name(key)}"
                charts[f"{name}_{len(charts) + 1}" if name in charts else name] = self.chart(key)
            charts |= {"cusum": self.cusum} if self.cusum else {}
        return charts

    @cached_property
    def cusum(self) -> Chart | None:
        """The running sums that find a decline, with the limit and the last period before the change."""
        tests = self.result.trend.tests if self.result.trend else None
        if not (tests and tests.cusum):
            return None
        places, limit = {point.period: index for index, point in enumerate(self.points)}, tests.cusum.limit
        lines = [
            Line(palette.look(index + 1), [*map(places.get, sums)], [*sums.values()], self.metric(key).title)
            for index, (key, sums) in enumerate(tests.cusum.sums.items())
        ]
        top = max(limit, *(total for sums in tests.cusum.sums.values() for total in sums.values()))
        axis = self._time_axis(FULL, 0.05)
        return LineChart(
            title=f"The evidence of a decline, which is {'over' if tests.decline else 'not now over'} its limit",
            size=(FULL, 130),
            x=axis,
            y=Axis("Running sum (CUSUM)", (0, 1.1 * top)),
            lines=[Line(LIMIT, axis.limits, (limit, limit), "Limit"), *lines],
            vertical_lines=[places[tests.decline.since.period]] if tests.decline else [],
        )

    @property
    def cusum_note(self) -> str:
        is_declining = bool(self.result.trend and self.result.trend.tests and self.result.trend.tests.decline)
        return sentences(
            f"A sum grows with each {self.step} that is clearly worse than those before it.",
            is_declining and f"The upright line is the last {self.step} before the decline.",
        )

    def chart(self, key: str, width: float = THIRD) -> Chart:
        points = self.points
        breaks = [index for index, point in enumerate(points) if index and point.changed]
        axis, limits = self._time_axis(width, 0.15 * THIRD / width), fixed_limits(self.result, key)
        ruler = Ruler.around((point.metrics.get(key) for point in points), *limits)
        # No line joins runs that cannot be compared.
        lines = [self._line(key, range(start, end)) for start, end in pairwise([0, *breaks, len(points)])]
        return LineChart(
            title=self.description(key),
            size=(width, 108),
            x=axis,
            y=Axis("", (ruler.low, ruler.high), self.metric(key).is_percent),
            lines=[*(Line(LIMIT, axis.limits, (limit, limit)) for limit in limits), *lines],
            vertical_lines=[index - 0.5 for index in breaks],
        )

    def _time_axis(self, width: float, margin: float) -> Axis:
        """Names as many evenly spaced points as fit, and at least the first and the last. `margin` is a share."""
        ticks = list(map(self.tick, self.points))
        room, last = int(20 * width / THIRD) // (1 + max(map(len, ticks))), len(ticks) - 1
        indexes = range(last, -1, -math.ceil(len(ticks) / room)) if room > 2 else (0, last)
        ends = -margin * len(ticks), last + margin * len(ticks)
        return Axis(text.capital(self.step), ends, names={index: ticks[index] for index in sorted(indexes)})

    def _line(self, key: str, indexes: range) -> Line:
        """The line through these points, with a gap wherever a figure is not known."""
        found = {index: self.points[index].metrics.get(key) for index in indexes}
        known = {index: estimate for index, estimate in found.items() if estimate and estimate.value is not None}
        return Line(
            self.view.look(self.result.candidate)._replace(dashes=()),
            list(indexes),
            [known[index].value if index in known else None for index in indexes],
            marked=[(index, estimate.value) for index, estimate in known.items()],
            whiskers=[(index, estimate.low, estimate.high) for index, estimate in known.items()],
        )

    @property
    def points(self) -> list[TrendPoint]:
        return self.result.trend.points if self.result.trend else []

    @property
    def column(self) -> str | None:
        return self.result.trend.column if self.result.trend else None

    @property
    def beyond_findings(self) -> str:
        """The summary, without what the list of findings says too."""
        trend = self.result.trend
        return TrendWording(self.result, self.words).summary(trend, with_decline=False) if trend else ""

    @property
    def step(self) -> str:
        """What one point is, such as a week or a run."""
        periods = [point.period for point in self.points]
        return period_noun(periods[-1] or "") if periods and all(periods) else "run"

    def label(self, point: TrendPoint) -> str:
        """A point's period, or its title and date where it has none."""
        return point.period or ", ".join(filter(None, [point.title, point.created[:10]]))

    def tick(self, point: TrendPoint) -> str:
        """The label, short enough for a chart. A title keeps its end, which is where a week's number tends to be."""
        if point.period or not point.title:
            return self.label(point)
        is_long = len(point.title) > _TITLE_CHARACTERS
        return "…" + point.title[1 - _TITLE_CHARACTERS :] if is_long else point.title

    remarks = staticmethod(verdict_remarks)

    def description(self, key: str) -> str:
        """What a screen reader says of a chart."""
        latest = self.shown(key, self.points[-1].metrics[key].value)
        return f"{self.metric(key).title} over the last {text.counted(len(self.points), self.step)}, ending at {latest}"

    def limit_note(self, key: str) -> str:
        limits = [text.limit(limit, self.metric(key).is_percent) for limit in fixed_limits(self.result, key)]
        return f"limit {text.listed(limits)}" if limits else ""

    @property
    def key(self) -> str:
        return sentences(
            self.column and f"The {self.words.case.many} are divided by the date in the column {named(self.column)}.",
            self.range_note if self.view.has_rough_intervals else f"The bars are {self.confidence} intervals.",
            any(point.changed for point in self.points) and "An upright line marks a change, which the table names.",
            any(estimate.value is None for point in self.points for estimate in point.metrics.values())
            and "There is no dot where a figure is not known.",
        )
