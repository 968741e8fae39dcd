"""All that the built-in templates ask of a result. Each chart is drawn once, for both the HTML and the PDF."""

import hashlib
from collections.abc import Callable, Hashable
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from markupsafe import Markup

from cmx_report import metrics, text
from cmx_report.config.schema import SECTIONS
from cmx_report.render import choices, curves, matrices, slices, trend
from cmx_report.render.decision import Decision
from cmx_report.result import Comparison, Evaluation, Point, Priority, Result

Drawn = TypeVar("Drawn")

TITLES = {
    "gates": "Gates and findings",
    "notes": "Reviewer’s notes",
    "models": "Models compared",
    "priorities": "Priorities",
    "explorer": "What if",
    "matrices": "Confusion matrices",
    "curves": "Scores and curves",
    "slices": "Slices",
    "trend": "Since the last review",
    "data": "Data and provenance",
    "glossary": "Glossary",
}
_LONG_WORD = 13
_MONTHS = "January February March April May June July August September October November December"


class Report(Decision):
    def __init__(self, result: Result, stored: bytes) -> None:
        """`stored` is the results.json that this report stands for."""
        super().__init__(result)
        self.stored, self.results_sha256 = stored, hashlib.sha256(stored).hexdigest()
        self.created = datetime.fromisoformat(result.provenance.created)
        # Not strftime, whose month names follow the machine's locale.
        self.date = f"{self.created.day} {_MONTHS.split()[self.created.month - 1]} {self.created.year}"
        self._drawn: dict[Hashable, Any] = {}

    def _once(self, key: Hashable, draw: Callable[[], Drawn]) -> Drawn:
        if key not in self._drawn:
            self._drawn[key] = draw()
        return self._drawn[key]  # type: ignore[no-any-return]

    def sections(self, medium: str, is_themed: bool) -> dict[str, str]:
        """The titles of the sections that were asked for and have something to say."""
        applies = {
            "gates": bool(self.result.gates or self.result.findings),
            "notes": bool(self.options.notes),
            "explorer": medium == "html" and any(each.curve for each in self.result.evaluations),
            "matrices": bool(self.blocks),
            "curves": bool(self.curves_lead),
            "slices": bool(self.slice_tables),
            "trend": self.result.trend is not None,
            "decision": False,
        }
        names = self.options.sections or SECTIONS
        # A section of a theme is left out when the results are drawn without that theme.
        return {
            name: TITLES.get(name, name.replace("_", " ").replace("-", " ").capitalize())
            for name in names
            if applies.get(name, name in TITLES or is_themed)
        }

    @cached_property
    def word_breaking(self) -> str:
        """Letting a cell break inside any word makes tables several times slower to lay out, so only long names do."""
        result = self.result
        names = [*self.models, *result.classes, *(each.name for each in result.datasets)]
        names += [each.name for each in result.priorities]
        names += [value for each in result.evaluations for item in (each.slice or {}).items() for value in item]
        names += [name for each in result.models for name in (*each.columns, *each.about, *each.about.values())]
        names += [*self.options.sign_off, result.words.false_negative.many, result.words.false_positive.many]
        return "anywhere" if any(len(word) > _LONG_WORD for name in names for word in name.split()) else "break-word"

    def heatmap(self, evaluation: Evaluation, point: Point, on_page_one: bool = False) -> Markup:
        return self._once((id(point), on_page_one), lambda: matrices.heatmap(self, evaluation, point, on_page_one))

    def overview(self, evaluation: Evaluation, point: Point) -> Markup:
        return self._once((id(point), "overview"), lambda: matrices.overview(self, evaluation, point))

    def priority_charts(self, priority: Priority) -> list[tuple[str, Markup]]:
        return self._once(priority.name, lambda: choices.priority_charts(self, priority))

    remarks = choices.remarks
    weakest_classes = matrices.weakest_classes
    slices_lead = slices.slices_lead
    page_one_classes = property(matrices.page_one_classes)
    matrices_lead = property(matrices.matrices_lead)
    blocks = cached_property(matrices.blocks)
    curves_lead = cached_property(curves.curves_lead)
    curve_panels = cached_property(curves.curve_panels)
    distributions = cached_property(curves.distributions)
    slice_tables = cached_property(slices.slice_tables)
    trend_charts = cached_property(trend.trend_charts)

    @property
    def comparisons(self) -> list[Comparison]:
        place = (self.result.measured_on, self.governing.name)
        return [each for each in self.result.comparisons if (each.dataset, each.priority) == place and each.differences]

    @property
    def models_lead(self) -> str:
        key, dataset = self.governing.objective, self.result.measured_on
        values = {
            name: found.value
            for name in self.models
            if (found := self.estimate(self.measured(name), key)) and found.value is not None
        }
        if len(values) < 2:
            return self.outcome or self.governing.summary
        best = (min if key == "cost" else max)(values, key=values.__getitem__)
        most = f"{'lowest' if key == 'cost' else 'highest'} {metrics.lookup(key).phrase}"
        lead = f"On {dataset}, {best} has the {most}, {self.with_unit(key, values[best])}"
        lead += "." if self.recommendation(best).status == "ok" else ", but it does not meet the requirements."
        chosen = next((name for name in self.models if self.recommendation(name).best), best)
        if chosen != best and dataset != self.result.tuned_on:
            lead += f" The choice was made on {self.result.tuned_on}, where {chosen} came first."
        tested = {
            each.model: gap
            for each in self.comparisons
            if (gap := each.differences.get(key)) and gap.p_adjusted is not None
        }
        clear = {
            name: ((gap.value or 0) < 0) == (key == "cost")
            for name, gap in tested.items()
            if (gap.p_adjusted or 0) < 1 - self.result.confidence
        }
        for is_better, word in ((True, "Better"), (False, "Worse")):
            if names := [name for name in clear if clear[name] == is_better]:
                lead += f" {word} than {self.result.baseline} beyond chance: {text.listed(names)}."
        return (
            lead
            if clear or not tested
            else f"{lead} No model differs from {self.result.baseline} by more than chance explains."
        )

    @cached_property
    def metric_keys(self) -> list[str]:
        """The metrics that some model has, apart from those of single classes."""
        known = metrics.BINARY if self.is_binary else metrics.MULTICLASS
        present = (key for key in known if any(self.estimate(self.measured(name), key) for name in self.models))
        return [key for key in present if key != "cost" or self.governing.has_costs]

    @property
    def metric_tables(self) -> list[tuple[list[str], list[str]]]:
        """The models and metrics of each table. Three models fill a page's width, and a lone one fills half."""
        names, keys = list(self.models), self.metric_keys
        if len(names) == 1:
            half = (len(keys) + 1) // 2
            return [(names, keys[:half]), (names, keys[half:])]
        across = 2 if len(names) == 4 else 3
        return [(names[start : start + across], keys) for start in range(0, len(names), across)]

    @property
    def methods(self) -> dict[str, list[str]]:
        by_method: dict[str, dict[str, None]] = {}
        for key in self.metric_keys:
            for name in self.models:
                if (found := self.estimate(self.measured(name), key)) and found.method:
                    by_method.setdefault(found.method, {})[metrics.lookup(key).phrase] = None
        return {method: list(phrases) for method, phrases in by_method.items()}

    @property
    def caveats(self) -> list[str]:
        """Why a figure is undefined, or what it leaves out, with the figures that share each reason."""
        by_reason: dict[str, dict[str, None]] = {}
        for key in self.metric_keys:
            for name in self.models:
                if (found := self.estimate(self.measured(name), key)) and found.reason:
                    reason = f"undefined where {found.reason}" if found.value is None else found.reason
                    by_reason.setdefault(reason, {})[metrics.lookup(key).phrase] = None
        return [f"{text.capital(text.listed(phrases, 6))}: {reason}." for reason, phrases in by_reason.items()]

    @property
    def explorer_data(self) -> dict[str, Any]:
        result, found = self.result, []
        for each in result.evaluations:
            if each.curve:
                point, model = each.chosen(self.governing.name), self.models[each.model]
                found.append(
                    each.curve.model_dump(include={"threshold", "tp", "fp", "fn", "tn"})
                    | {
                        "dataset": each.dataset,
                        "model": each.model,
                        "column": model.columns[0],
                        "when": model.positive_when,
                    }
                    | {"chosen": point and point.threshold, "colour": self.look(each.model).colour}
                )
        return {
            "curves": found,
            "dataset": result.measured_on,
            "model": result.candidate,
            "ratio": self.governing.cost_ratio or 1,
        }
