"""This module has the section on the scores themselves: ranking, calibration and net benefit."""

from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from cmx_report import metrics
from cmx_report.report.charts.axes import Axis
from cmx_report.report.charts.plots import GUIDE, Chart, Line, distribution_chart, line_chart
from cmx_report.report.sections.base import DrawingView, Section
from cmx_report.report.wording.sections.curves import CurvesWording
from cmx_report.result import Evaluation

_UNIT = (0.0, 1.0)
_MOST_CALIBRATED = 4
_MOST_CLASS_PANELS = 6


@dataclass(frozen=True)
class Panel:
    """A panel is a chart with its title and the note under it."""

    title: str
    chart: Markup
    note: str


def _scored(view: DrawingView) -> list[Evaluation]:
    return [evaluation for evaluation in map(view.measured, view.models) if evaluation.curve]


class CurvesSection(Section[CurvesWording]):
    """This section shows ROC, precision against recall, calibration, net benefit and the scores by class."""

    name = "curves"
    title = "Scores and curves"
    wording = CurvesWording

    def applies(self, medium: str) -> bool:
        return bool(self.aurocs or self.class_panels)

    @property
    def aurocs(self) -> dict[str, float]:
        """Gives the AUROC of each model that has one."""
        values = {evaluation.model: evaluation.metrics["auroc"].value for evaluation in _scored(self.view)}
        return {name: value for name, value in values.items() if value is not None}

    @cached_property
    def panels(self) -> list[Panel]:
        return [*_ranking(self.view, self.say), *_calibration(self.view, self.say), *_net_benefit(self.view, self.say)]

    @cached_property
    def class_panels(self) -> list[tuple[str, Markup]]:
        """One class against the rest, for the weakest classes of the candidate, or of a model that has scores."""
        view, panels = self.view, []
        scored = {name: curves for name in view.models if (curves := view.measured(name).class_curves)}
        leader = self.result.candidate if self.result.candidate in scored else next(iter(scored), None)
        for of_class in list(scored[leader])[:_MOST_CLASS_PANELS] if leader else ():
            lines = [
                Line(view.look(name), curves[of_class].fpr, curves[of_class].recall)
                for name, curves in scored.items()
                if of_class in curves
            ]
            name, auroc = (
                self.say.words.class_name(of_class),
                view.value(leader or "", metrics.class_key("auroc", of_class)),
            )
            axes = Axis("Others wrongly included", _UNIT, True), Axis("Found", _UNIT, True)
            chart = Chart(
                f"The ROC curve of {name} against the rest", *axes, [Line(GUIDE, _UNIT, _UNIT), *lines], (160, 120)
            )
            panels.append((f"{name}: AUROC {metrics.ALL['auroc'].show(auroc)}", line_chart(chart)))
        return panels

    @cached_property
    def distributions(self) -> list[tuple[str, Markup]]:
        """Gives each scoring model's name, with the histogram of its scores."""
        return _distributions(self.view)


def _against(view: DrawingView, x: str, y: str, is_stepped: bool = False) -> list[Line]:
    lines = []
    for evaluation in map(view.measured, view.models):
        point = evaluation.chosen(view.primary.name)
        marked = [(point.metrics[x].value, point.metrics[y].value)] if point and point.reviewed is None else []
        across, up = (getattr(evaluation.curve, x), getattr(evaluation.curve, y)) if evaluation.curve else ([], [])
        lines.append(Line(view.look(evaluation.model), across, up, marked, is_stepped=is_stepped))
    return lines


def _ranking(view: DrawingView, say: CurvesWording) -> list[Panel]:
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
        [chance, *_against(view, "recall", "precision", is_stepped=True)],
    )
    return [
        Panel("ROC curve", line_chart(roc), say.roc_note),
        Panel("Precision against recall", line_chart(by_recall), say.precision_note),
    ]


def _calibration(view: DrawingView, say: CurvesWording) -> list[Panel]:
    calibrated = sorted(
        (evaluation for evaluation in _scored(view) if evaluation.calibration),
        key=lambda evaluation: not view.role(evaluation.model),
    )
    lines = []
    for evaluation in calibrated[:_MOST_CALIBRATED]:
        bins = evaluation.calibration or []
        x, y = [score_bin.predicted for score_bin in bins], [score_bin.observed.value for score_bin in bins]
        whiskers = [(score_bin.predicted, score_bin.observed.low, score_bin.observed.high) for score_bin in bins]
        lines.append(Line(view.look(evaluation.model), x, y, list(zip(x, y, strict=True)), whiskers))
    if not lines:
        return []
    top = min(1.0, 1.1 * max(value or 0 for line in lines for whisker in line.whiskers for value in whisker))
    axes = Axis("Score", (0, top), True), Axis("Share that really is positive", (0, top), True)
    chart = Chart(f"Calibration on {view.result.measured_on}", *axes, [Line(GUIDE, _UNIT, _UNIT), *lines])
    return [Panel("Calibration", line_chart(chart), say.calibration_note(len(lines), len(calibrated)))]


def _net_benefit(view: DrawingView, say: CurvesWording) -> list[Panel]:
    curves = {evaluation.model: evaluation.net_benefit for evaluation in _scored(view) if evaluation.net_benefit}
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
    return [Panel("Decision curve", line_chart(chart), say.net_benefit_note)]


def _distributions(view: DrawingView) -> list[tuple[str, Markup]]:
    found = []
    for evaluation in _scored(view):
        rule = view.decision_rule(evaluation.model)
        if evaluation.distribution:
            found.append(
                (
                    evaluation.model,
                    distribution_chart(evaluation.distribution, rule.thresholds if rule else (), evaluation.model),
                )
            )
    return found
