"""The section on earlier reviews."""

from markupsafe import Markup

from cmx_report import metrics
from cmx_report.render.plots import Axis, Chart, Line, line_chart
from cmx_report.render.view import Ruler, View


def trend_charts(view: View) -> list[tuple[str, Markup]]:
    points = view.result.trend.points if view.result.trend else []
    breaks = [index for index, point in enumerate(points) if index and point.changed]
    dates = {index: points[index].created[:10] for index in (0, len(points) - 1)} if points else {}
    charts = []
    for key, latest in points[-1].metrics.items() if len(points) > 1 else ():
        found = [
            (index, each)
            for index, point in enumerate(points)
            if (each := point.metrics.get(key)) and each.value is not None
        ]
        if not found:
            continue
        lines = []
        # No line joins runs that cannot be compared.
        for start, end in zip([0, *breaks], [*breaks, len(points)], strict=True):
            run = [(index, each) for index, each in found if start <= index < end]
            x, y = [index for index, _ in run], [each.value for _, each in run]
            whiskers = [(index, each.low, each.high) for index, each in run]
            lines.append(
                Line(view.look(view.result.candidate)._replace(dashes=()), x, y, list(zip(x, y, strict=True)), whiskers)
            )
        metric, ruler, margin = metrics.lookup(key), Ruler.around(each for _, each in found), 0.12 * len(points)
        chart = Chart(
            f"{metric.title} over the last {len(points)} runs, ending at {metric.show(latest.value)}",
            Axis("Runs, in order", (-margin, len(points) - 1 + margin), names=dates),
            Axis(" ", (ruler.low, ruler.high), metric.is_percent),
            lines,
            size=(160, 112),
            uprights=[index - 0.5 for index in breaks],
        )
        charts.append((metric.title, line_chart(chart)))
    return charts
