"""The section on the scores themselves: ranking, calibration and net benefit."""

from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from cmx_report import metrics
from cmx_report.report.charts.axes import Axis
from cmx_report.report.charts.plots import GUIDE, Chart, Line, distribution_chart, line_chart
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import Evaluation
from cmx_report.support import text

_UNIT = (0.0, 1.0)
_MOST_CALIBRATED = 4
_MOST_CLASS_PANELS = 6
_FOR_ANALYSTS = "This section is for analysts."


@dataclass(frozen=True)
class Panel:
    """A chart with its title and the note under it."""

    title: str
    chart: Markup
    note: str


class CurvesSection(Section):
    """Shows ROC, precision against recall, calibration, net benefit and the scores by class."""

    title = "Scores and curves"
    finding_codes = (
        "miscalibrated",
        "inverted-scores",
        "suspiciously-perfect",
        "thresholds-outside-scores",
        "certain-and-wrong",
        "stray-scores",
    )

    def applies(self, medium: str) -> bool:
        return bool(self.aurocs or self.class_panels)

    @property
    def _scored(self) -> list[Evaluation]:
        return [evaluation for evaluation in map(self.view.measured, self.view.models) if evaluation.curve]

    @property
    def aurocs(self) -> dict[str, float]:
        """The AUROC of each model that has one."""
        values = {evaluation.model: evaluation.metrics["auroc"].value for evaluation in self._scored}
        return {name: value for name, value in values.items() if value is not None}

    @cached_property
    def panels(self) -> list[Panel]:
        return [*self._ranking(), *self._calibration(), *self._net_benefit()]

    @cached_property
    def class_panels(self) -> list[tuple[str, Markup]]:
        """One-vs-rest ROC curves for the weakest classes of the candidate or, if it has no scores, of another model."""
        view, panels = self.view, []
        scored = {name: curves for name in view.models if (curves := view.measured(name).class_curves)}
        leader = self.result.candidate if self.result.candidate in scored else next(iter(scored), None)
        for of_class in list(scored[leader])[:_MOST_CLASS_PANELS] if leader else ():
            lines = [
                Line(view.look(name), curves[of_class].fpr, curves[of_class].recall)
                for name, curves in scored.items()
                if of_class in curves
            ]
            name = self.words.class_name(of_class)
            auroc = view.value(leader or "", metrics.class_key("auroc", of_class))
            axes = Axis("Others wrongly included", _UNIT, True), Axis("Found", _UNIT, True)
            chart = Chart(
                f"The ROC curve of {name} against the rest", *axes, [Line(GUIDE, _UNIT, _UNIT), *lines], (160, 120)
            )
            panels.append((f"{name}: AUROC {metrics.ALL['auroc'].show(auroc)}", line_chart(chart)))
        return panels

    @cached_property
    def distributions(self) -> list[tuple[str, Markup]]:
        """Each scoring model's name, with the histogram of its scores."""
        charts = []
        for evaluation in self._scored:
            name, rule = evaluation.model, self.view.decision_rule(evaluation.model)
            if evaluation.distribution:
                charts.append(
                    (name, distribution_chart(evaluation.distribution, rule.thresholds if rule else (), name))
                )
        return charts

    @property
    def class_curves_lead(self) -> str:
        drawn, total = len(self.class_panels), len(self.result.classes)
        which = (
            f"These are the {drawn} of the {total} classes with the lowest AUROC."
            if drawn < total
            else "The class with the lowest AUROC comes first."
        )
        return (
            f"{_FOR_ANALYSTS} Each chart sets one class against all the others, and its AUROC says how well the scores "
            f"tell them apart. {which} Nearer the top left is better."
        )

    @property
    def lead(self) -> str:
        aurocs, words = self.aurocs, self.words
        name = max(aurocs, key=aurocs.__getitem__)
        is_best = len(aurocs) > 1 and list(aurocs.values()).count(aurocs[name]) == 1
        off = dict.fromkeys(finding.model or "" for finding in self.result.findings if finding.code == "miscalibrated")
        return sentences(
            _FOR_ANALYSTS,
            f"Its charts judge the scores at every threshold, on {self.measured_on}.",
            is_best and f"{named(name)} ranks the {words.case.many} best.",
            f"Given one {words.positive.one} and one {words.negative.one} at random, "
            f"{'it' if is_best else named(name)} "
            f"puts them in the right order {text.percent(aurocs[name])} of the time.",
            bool(off) and f"The scores of {all_named(off)} should not be read as probabilities.",
        )

    @property
    def distributions_note(self) -> str:
        return (
            f"The dark bars above the line are the {self.words.positive.many}, and the pale bars below it are the "
            f"{self.words.negative.many}. Both have the same total area. A dashed line is a threshold."
        )

    def _ranking(self) -> list[Panel]:
        dataset, curve = self.result.measured_on, self._scored[0].curve
        assert curve
        prevalence = (curve.tp[0] + curve.fn[0]) / (curve.tp[0] + curve.fn[0] + curve.fp[0] + curve.tn[0])
        recall, fpr, precision = (Axis(metrics.ALL[key].title, _UNIT, True) for key in ("recall", "fpr", "precision"))
        roc = Chart(
            f"ROC curves on {dataset}", fpr, recall, [Line(GUIDE, _UNIT, _UNIT), *self._against("fpr", "recall")]
        )
        chance = Line(GUIDE, _UNIT, (prevalence, prevalence))
        by_recall = Chart(
            f"Precision-recall curves on {dataset}",
            recall,
            precision,
            [chance, *self._against("recall", "precision", is_stepped=True)],
        )
        reading = "is better, and the thin grey line is guessing."
        return [
            Panel(
                "ROC curve", line_chart(roc), f"Each point of a line is one threshold. Nearer the top left {reading}"
            ),
            Panel("Precision against recall", line_chart(by_recall), f"Nearer the top right {reading}"),
        ]

    def _against(self, x: str, y: str, is_stepped: bool = False) -> list[Line]:
        """Each model's curve of the metric `y` against the metric `x`, with its chosen point marked."""
        lines = []
        for evaluation in map(self.view.measured, self.view.models):
            point = evaluation.chosen(self.view.primary.name)
            marked = [(point.metrics[x].value, point.metrics[y].value)] if point and point.reviewed is None else []
            across, up = (getattr(evaluation.curve, x), getattr(evaluation.curve, y)) if evaluation.curve else ([], [])
            lines.append(Line(self.view.look(evaluation.model), across, up, marked, is_stepped=is_stepped))
        return lines

    def _calibration(self) -> list[Panel]:
        calibrated = sorted(
            (evaluation for evaluation in self._scored if evaluation.calibration),
            key=lambda evaluation: not self.view.role(evaluation.model),
        )
        lines = []
        for evaluation in calibrated[:_MOST_CALIBRATED]:
            bins = evaluation.calibration or []
            x, y = [score_bin.predicted for score_bin in bins], [score_bin.observed.value for score_bin in bins]
            whiskers = [(score_bin.predicted, score_bin.observed.low, score_bin.observed.high) for score_bin in bins]
            lines.append(Line(self.view.look(evaluation.model), x, y, list(zip(x, y, strict=True)), whiskers))
        if not lines:
            return []
        top = min(1.0, 1.1 * max(value or 0 for line in lines for whisker in line.whiskers for value in whisker))
        axes = Axis("Score", (0, top), True), Axis("Share that really is positive", (0, top), True)
        chart = Chart(f"Calibration on {self.result.measured_on}", *axes, [Line(GUIDE, _UNIT, _UNIT), *lines])
        note = sentences(
            "On the thin grey line, a score of 20% means that 20% of such "
            f"{self.words.case.many} are {self.words.positive.many}.",
            len(lines) < len(calibrated) and f"Only {len(lines)} models are drawn.",
        )
        return [Panel("Calibration", line_chart(chart), note)]

    def _net_benefit(self) -> list[Panel]:
        curves = {evaluation.model: evaluation.net_benefit for evaluation in self._scored if evaluation.net_benefit}
        if not curves:
            return []
        any_one = next(iter(curves.values()))
        lines = [Line(GUIDE, any_one.risk, any_one.flag_all), Line(GUIDE, any_one.risk, [0] * len(any_one.risk))]
        lines += [Line(self.view.look(name), curve.risk, curve.model) for name, curve in curves.items()]
        top = any_one.flag_all[0]
        axes = (
            Axis("Probability at which acting is worth it", (0, any_one.risk[-1]), True),
            Axis("Net benefit", (-0.1 * top, top)),
        )
        chart = Chart(f"Decision curves on {self.result.measured_on}", *axes, lines)
        note = "Higher is better. The thin grey lines show flagging everything and flagging nothing."
        return [Panel("Decision curve", line_chart(chart), note)]
