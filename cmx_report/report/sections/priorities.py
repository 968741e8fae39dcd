"""This module has the section on the priorities, with its charts of cost against threshold and cost ratio."""

from functools import cached_property, partial

from markupsafe import Markup

from cmx_report.config.labels import Names
from cmx_report.metrics import Metric
from cmx_report.report.charts.axes import Axis
from cmx_report.report.charts.plots import Chart, Line, line_chart
from cmx_report.report.sections.base import DrawingView, Section
from cmx_report.report.wording.sections.priorities import PrioritiesWording
from cmx_report.result import Point, PriorityRecord

_MOST_CHARTS = 5
_MOST_COST_CLASSES = 16
_SIZE = (240, 128)


class PrioritiesSection(Section[PrioritiesWording]):
    """This section shows each recommendation, its cost curve and the cost ratios for which it holds."""

    name = "priorities"
    title = "Priorities"
    wording = PrioritiesWording

    @cached_property
    def charts(self) -> dict[str, list[tuple[str, Markup]]]:
        """Gives each priority's charts, with their titles."""
        return {
            priority.name: _threshold_charts(self.view, priority, self.say.metric(self.view.rule_objective(priority)))
            for priority in self.result.priorities
        }

    @property
    def charted_models(self) -> list[str]:
        return [name for name in self.view.models if not self.view.is_compound(name)]

    def cost_table(self, priority: PriorityRecord) -> tuple[list[str], list[list[float]]] | None:
        """A multiclass priority's classes and costs. Of many classes, it has those with the highest stated costs."""
        costs, classes = self.view.priority_config(priority).costs, self.result.classes
        if costs is None or costs.matrix is None:
            return None
        matrix, find = self.view.cost_matrix(priority), Names(classes).find
        stated = [(find(actual) or 0, find(said) or 0) for actual, row in costs.matrix.items() for said in row]
        dearest = dict.fromkeys(
            index for cell in sorted(stated, key=lambda at: -matrix[at[0]][at[1]]) for index in cell
        )
        shown = (
            range(len(classes)) if len(classes) <= _MOST_COST_CLASSES else sorted(list(dearest)[:_MOST_COST_CLASSES])
        )
        names = [self.say.words.class_names[index] for index in shown]
        return names, [[matrix[actual][said] for said in shown] for actual in shown]

    def review_chart(self, priority: PriorityRecord) -> tuple[Markup, list[str]] | None:
        """Gives the chart of cost against review rate, and the models in it."""
        view, lines = self.view, {}
        for name in view.models:
            if curve := view.recommendation(name, priority).review_curve:
                evaluation = self.result.evaluation(self.result.tuned_on, name)
                rate, cost = (view.estimate(evaluation, key, priority) for key in ("review_rate", "cost"))
                marked = [(rate.value, cost.value)] if rate and cost else []
                lines[name] = Line(view.look(name), curve.review_rate, curve.cost, marked)
        if not lines:
            return None
        points = [point for line in lines.values() for point in (*zip(line.x, line.y, strict=True), *line.marked)]
        right, top = (max(value or 0 for value in values) for values in zip(*points, strict=True))
        title = self.say.metric("cost").title
        axes = (
            Axis("Review rate", (0, right or 0.1), True),
            Axis(title + f" ({priority.unit})" * bool(priority.unit), (0, top)),
        )
        chart = Chart(f"{title} against review rate, under {priority.name}", *axes, list(lines.values()), _SIZE)
        return view.drawn_once((priority.name, "reviews"), partial(line_chart, chart)), list(lines)

    def group_tables(self, priority: PriorityRecord) -> dict[str, Point]:
        """Gives the point of each model that has a threshold for each group."""
        points = {name: self.view.point(name, priority) for name in self.view.models}
        return {name: point for name, point in points.items() if point and point.group_thresholds}


def _threshold_charts(view: DrawingView, priority: PriorityRecord, metric: Metric) -> list[tuple[str, Markup]]:
    dataset = view.result.tuned_on
    # Scores on different scales cannot share an axis.
    by_scale: dict[str, list[Line]] = {}
    for name in view.models:
        evaluation = view.result.evaluation(dataset, name)
        if not evaluation or not (curve := evaluation.curve) or not evaluation.distribution:
            continue
        point, values = evaluation.chosen(priority.name), curve.objective[priority.name]
        # The cost of one threshold says little about a rule that has several.
        if view.priority_config(priority).review_cost is not None or (point and point.decision_rule(name).is_compound):
            continue
        marked = (
            [(point.threshold, values[curve.threshold.index(point.threshold)])]
            if point and point.threshold is not None
            else []
        )
        edges = evaluation.distribution.edges
        scale = "" if edges[0] >= 0 and edges[-1] <= 1 else name
        if any(value is not None for value in values):
            by_scale.setdefault(scale, []).append(Line(view.look(name), curve.threshold, values, marked))
    charts = []
    for scale, lines in list(by_scale.items())[:_MOST_CHARTS]:
        title = f"{metric.title} at each threshold{scale and f', for {scale}'}"
        own = view.result.evaluation(dataset, scale)
        limits = (own.distribution.edges[0], own.distribution.edges[-1]) if own and own.distribution else (0, 1)
        heights = [value for line in lines for value in line.y if value is not None]
        top = max(heights)
        if metric.name == "cost":
            # The ends can cost many times the optimum, and would flatten the part that matters.
            lows = [min(value for value in line.y if value is not None) for line in lines]
            top = min(top, 3.5 * max([*lows, *(y or 0 for line in lines for _, y in line.marked)]) or top)
        y = Axis(
            metric.title + (f" ({priority.unit})" if priority.unit and metric.name == "cost" else ""),
            (min(0, *heights), top),
            metric.is_percent,
        )
        charts.append(
            (title, line_chart(Chart(f"{title}, under {priority.name}", Axis("Threshold", limits), y, lines, _SIZE)))
        )
    return charts
