"""The chart of a sweep's objective against one of its parameters."""

import math
from typing import NamedTuple

from cmx_report.report.charts import palette
from cmx_report.report.charts.base import THIRD, Chart
from cmx_report.report.charts.plots import Axis, Line, LineChart
from cmx_report.report.charts.ruler import Ruler
from cmx_report.report.view import ResultView
from cmx_report.result import Estimate, Parameter

# A parameter with more values than this has a scale if they are numbers, and otherwise shows its best ones.
_MOST_VALUES = 5
_MOST_WHISKERS = 30
_OTHERS = palette.Look("#8a93a0", (), "o")


class ParameterPoint(NamedTuple):
    """One model's value of a parameter, and its objective. `number` is set if the parameter is numeric."""

    model: str
    value: str
    number: float | None
    estimate: Estimate


class ParameterSeries(NamedTuple):
    """What a chart of the objective against one parameter shows. The points are in the leaderboard's order."""

    parameter: Parameter
    points: list[ParameterPoint]


def parameter_chart(view: ResultView, series: ParameterSeries) -> Chart:
    """A dot for each model, with the candidate in its own colour."""
    metric, (x, places) = view.words.metric(view.primary.objective), _placed(series)
    points = [point for point in series.points if point.model in places]
    has_whiskers = len(points) <= _MOST_WHISKERS

    def dots(look: palette.Look, own: list[ParameterPoint], label: str) -> Line:
        whiskers = [(places[one.model], one.estimate.low, one.estimate.high) for one in own if has_whiskers]
        return Line(
            look, [], [], label if own else "", [(places[one.model], one.estimate.value) for one in own], whiskers
        )

    candidate = view.result.candidate
    lines = [
        dots(_OTHERS, [point for point in points if point.model != candidate], "Others"),
        dots(view.look(candidate), [point for point in points if point.model == candidate], "Candidate"),
    ]
    values = [point.estimate.value for point in points if point.estimate.value is not None]
    first = Ruler.around([points[0].estimate], *values)
    # An erratic model's interval runs off the chart, since it would squeeze all the rest.
    steady = (
        one.estimate for one in points if (one.estimate.high or 0) - (one.estimate.low or 0) <= first.high - first.low
    )
    ruler = Ruler.around(steady if has_whiskers else (), first.low, first.high)
    is_cut = len(points) < len(series.points)
    return LineChart(
        title=f"{metric.title} by {series.parameter.name}{', for its best values' if is_cut else ''}",
        size=(THIRD, 120),
        x=x,
        y=Axis(metric.title, (ruler.low, ruler.high), metric.is_percent),
        lines=lines,
    )


def _placed(series: ParameterSeries) -> tuple[Axis, dict[str, float]]:
    """The horizontal axis, and each model's place on it."""
    title, points = series.parameter.name, series.points
    values = list(dict.fromkeys(point.value for point in points))
    if series.parameter.is_numeric and len(values) > _MOST_VALUES:
        numbers = {point.model: point.number or 0.0 for point in points}
        low, high = min(numbers.values()), max(numbers.values())
        if low <= 0 or high < 100 * low:
            return Axis(title, (low, high)), numbers
        first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
        names = {float(power): f"{10.0**power:g}" for power in range(first, last + 1, math.ceil((last - first) / 3))}
        return Axis(title, (first, last), names=names), {name: math.log10(one) for name, one in numbers.items()}
    shown, places = [value for value in series.parameter.values if value in values[:_MOST_VALUES]], dict[str, float]()
    for column, value in enumerate(shown):
        # Models with the same value stand side by side, so that none hides another.
        own = sorted(point.model for point in points if point.value == value)
        places |= {model: column + 0.6 * ((at + 0.5) / len(own) - 0.5) for at, model in enumerate(own)}
    return Axis(title, (-0.5, len(shown) - 0.5), names={float(at): value for at, value in enumerate(shown)}), places
