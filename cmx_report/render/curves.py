"""The section on the scores themselves: ranking, calibration and net benefit."""

from dataclasses import dataclass

from markupsafe import Markup

from cmx_report import metrics, text
from cmx_report.render.plots import GUIDE, Axis, Chart, Line, distribution_chart, line_chart
from cmx_report.render.view import View
from cmx_report.result import Evaluation

_UNIT = (0.0, 1.0)
_MOST_CALIBRATED = 4


@dataclass(frozen=True)
class Panel:
    title: str
    chart: Markup
    note: str


def _scored(view: View) -> list[Evaluation]:
    return [each for each in map(view.measured, view.models) if each.curve]


def curves_lead(view: View) -> str:
    ranked = [
        (each.metrics["auroc"].value or 0, each.model)
        for each in _scored(view)
        if each.metrics["auroc"].value is not None
    ]
    if not ranked:
        return ""
    value, name = max(ranked, key=lambda each: each[0])
    best = "ranks cases best" if len(ranked) > 1 else "is the one model with scores" if len(view.models) > 1 else ""
    opening = (
        f"On {view.result.measured_on}, {name} {best}: it puts"
        if best
        else f"On {view.result.measured_on}, {name} puts"
    )
    off = list(dict.fromkeys(each.model or "" for each in view.result.findings if each.code == "miscalibrated"))
    calibration = f" The scores of {text.listed(off)} should not be read as probabilities." if off else ""
    return f"{opening} a positive case ahead of a negative one {text.percent(value)} of the time.{calibration}"


def _against(view: View, x: str, y: str, steps: str = "default") -> list[Line]:
    lines = []
    for each in map(view.measured, view.models):
        point = each.chosen(view.governing.name)
        marked = [(point.metrics[x].value, point.metrics[y].value)] if point else []
        across, up = (getattr(each.curve, x), getattr(each.curve, y)) if each.curve else ([], [])
        lines.append(Line(view.look(each.model), across, up, marked, steps=steps))
    return lines


def curve_panels(view: View) -> list[Panel]:
    dataset = view.measured(view.result.candidate)
    curve = _scored(view)[0].curve
    assert curve
    prevalence = (curve.tp[0] + curve.fn[0]) / (curve.tp[0] + curve.fn[0] + curve.fp[0] + curve.tn[0])
    recall, fpr, precision = (Axis(metrics.ALL[key].title, _UNIT, True) for key in ("recall", "fpr", "precision"))
    roc = Chart(
        f"ROC curves on {dataset.dataset}", fpr, recall, [Line(GUIDE, _UNIT, _UNIT), *_against(view, "fpr", "recall")]
    )
    chance = Line(GUIDE, _UNIT, (prevalence, prevalence))
    by_recall = Chart(
        f"Precision-recall curves on {dataset.dataset}",
        recall,
        precision,
        [chance, *_against(view, "recall", "precision", "steps-pre")],
    )
    return [
        Panel("ROC curve", line_chart(roc), "Nearer the top left is better. The thin grey line is chance."),
        Panel(
            "Precision against recall",
            line_chart(by_recall),
            "Nearer the top right is better. The thin grey line is chance.",
        ),
        *_calibration(view),
        *_net_benefit(view),
    ]


def _calibration(view: View) -> list[Panel]:
    calibrated = sorted(
        (each for each in _scored(view) if each.calibration), key=lambda each: not view.role(each.model)
    )
    lines = []
    for each in calibrated[:_MOST_CALIBRATED]:
        bins = each.calibration or []
        x, y = [one.predicted for one in bins], [one.observed.value for one in bins]
        whiskers = [(one.predicted, one.observed.low, one.observed.high) for one in bins]
        lines.append(Line(view.look(each.model), x, y, list(zip(x, y, strict=True)), whiskers))
    if not lines:
        return []
    top = min(1.0, 1.1 * max(value or 0 for line in lines for whisker in line.whiskers for value in whisker))
    axes = Axis("Mean predicted probability", (0, top), True), Axis("Share that is positive", (0, top), True)
    chart = Chart(f"Calibration on {view.result.measured_on}", *axes, [Line(GUIDE, _UNIT, _UNIT), *lines])
    capped = f" Only {len(lines)} models are drawn." if len(calibrated) > len(lines) else ""
    return [
        Panel("Calibration", line_chart(chart), f"On the thin grey line, probabilities mean what they say.{capped}")
    ]


def _net_benefit(view: View) -> list[Panel]:
    curves = {each.model: each.net_benefit for each in _scored(view) if each.net_benefit}
    if not curves:
        return []
    any_one = next(iter(curves.values()))
    lines = [Line(GUIDE, any_one.risk, any_one.flag_all), Line(GUIDE, any_one.risk, [0] * len(any_one.risk))]
    lines += [Line(view.look(name), curve.risk, curve.model) for name, curve in curves.items()]
    top = any_one.flag_all[0]
    axes = (
        Axis("Probability at which acting is worth it", (0, any_one.risk[-1]), True),
        Axis("Net benefit", (-0.1 * top, top)),
    )
    chart = Chart(f"Decision curves on {view.result.measured_on}", *axes, lines)
    return [
        Panel("Decision curve", line_chart(chart), "Higher is better. The thin grey lines flag everything and nothing.")
    ]


def distributions(view: View) -> list[tuple[str, Markup]]:
    found = []
    for each in _scored(view):
        point = each.chosen(view.governing.name)
        if each.distribution:
            found.append(
                (each.model, distribution_chart(each.distribution, point.threshold if point else None, each.model))
            )
    return found
