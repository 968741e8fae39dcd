"""The section on each priority: what each model offers, and the charts of cost against threshold and cost ratio."""

from markupsafe import Markup

from cmx_report import metrics, text
from cmx_report.render.plots import GUIDE, Axis, Chart, Line, line_chart
from cmx_report.render.view import View
from cmx_report.result import Priority, Recommendation

_MOST_CHARTS = 5
_SIZE = (240, 128)


def remarks(view: View, priority: Priority, record: Recommendation) -> str:
    def show(value: float | None) -> str:
        return view.with_unit(priority.objective, value, priority)

    def gain(amount: float) -> str:
        return (
            text.percent(amount).replace("%", " points")
            if metrics.lookup(priority.objective).is_percent
            else show(amount)
        )

    said = [record.reason] if record.status != "ok" else ["Fixed beforehand."] if record.origin == "fixed" else []
    for each in record.requirements if record.status == "ok" else ():
        metric = metrics.lookup(each.metric)
        value, bound = (
            end if end is None else text.apart(end, each.limit, metric.show) for end in (each.value, each.bound)
        )
        said.append(f"{metric.title} {value}" + (f", bound {bound}." if bound else "."))
    verb = "save" if priority.objective == "cost" else "add"
    if (other := record.best_of_all) and (other.gain is None or other.gain > 1e-12):
        outcome = "meets the requirements" if other.gain is None else f"would {verb} {gain(other.gain)}"
        said.append(f"The best of all thresholds, {text.exact(other.threshold)}, {outcome}.")
    if (other := record.by_estimate) and (other.gain is None or other.gain > 1e-12):
        outcome = f"give {show(other.value)}" if other.gain is None else f"{verb} {gain(other.gain)}"
        said.append(f"Without the safety margin, {text.exact(other.threshold)} would {outcome}.")
    if record.out_of_bag is not None:
        said.append(f"Out-of-bag cost {view.with_unit('cost', record.out_of_bag, priority)}.")
    return " ".join(said)


def priority_charts(view: View, priority: Priority) -> list[tuple[str, Markup]]:
    metric, dataset = metrics.lookup(priority.objective), view.result.tuned_on
    # Scores on different scales cannot share an axis.
    by_scale: dict[str, list[Line]] = {}
    for name in view.models:
        evaluation = view.result.evaluation(dataset, name)
        if not evaluation or not (curve := evaluation.curve) or not evaluation.distribution:
            continue
        point, values = evaluation.chosen(priority.name), curve.objective[priority.name]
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
        title = f"{metric.title} against threshold{scale and f', for {scale}'}"
        own = view.result.evaluation(dataset, scale)
        limits = (own.distribution.edges[0], own.distribution.edges[-1]) if own and own.distribution else (0, 1)
        heights = [value for line in lines for value in line.y if value is not None]
        top = max(heights)
        if priority.objective == "cost":
            # The ends can cost many times the optimum, and would flatten the part that matters.
            lows = [min(value for value in line.y if value is not None) for line in lines]
            top = min(top, 3.5 * max([*lows, *(y or 0 for line in lines for _, y in line.marked)]) or top)
        y = Axis(
            metric.title + (f" ({priority.unit})" if priority.unit and priority.objective == "cost" else ""),
            (min(0, *heights), top),
            metric.is_percent,
        )
        charts.append(
            (title, line_chart(Chart(f"{title}, under {priority.name}", Axis("Threshold", limits), y, lines, _SIZE)))
        )
    return charts + _stability_chart(view, priority)


def _stability_chart(view: View, priority: Priority) -> list[tuple[str, Markup]]:
    stability = priority.stability
    if stability is None or priority.cost_ratio is None:
        return []
    ratios = stability.ratios
    lines = [Line(view.look(name), ratios, costs) for name, costs in stability.retuned.items()]
    top = min(3.0, max(0.5, *(1.15 * (each or 0) for costs in stability.retuned.values() for each in costs)))
    chart = Chart(
        f"{stability.summary} Under {priority.name}.",
        Axis("Cost of a false negative, in false positives", (ratios[0], ratios[-1]), is_log=True),
        Axis("Cost above the lowest", (0, top), is_percent=True),
        [*lines, Line(GUIDE, ratios, stability.kept)],
        _SIZE,
        uprights=[priority.cost_ratio],
        band=(stability.rule_from or ratios[0], stability.rule_to or ratios[-1]),
    )
    return [("Each model at its best, as the cost ratio changes", line_chart(chart))]
