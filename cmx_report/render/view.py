"""What every section needs from a result: look-ups, looks and number formats."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from cmx_report import metrics, text
from cmx_report.config.schema import Report
from cmx_report.render.palette import Look, look
from cmx_report.result import Estimate, Evaluation, Model, Point, Priority, Recommendation, Result


@dataclass(frozen=True)
class Bar:
    """An interval on a common scale, as percentages of the scale's length."""

    low: float
    value: float
    high: float


@dataclass(frozen=True)
class Ruler:
    low: float
    high: float

    @classmethod
    def around(cls, estimates: Iterable[Estimate | None], *also: float) -> "Ruler":
        ends = [end for each in estimates if each for end in (each.low, each.value, each.high) if end is not None]
        return cls(min([*ends, *also], default=0), max([*ends, *also], default=1))

    def place(self, value: float) -> float:
        return (
            round(100 * min(1, max(0, (value - self.low) / (self.high - self.low))), 1) if self.high > self.low else 50
        )

    def bar(self, estimate: Estimate | None) -> Bar | None:
        if estimate is None or estimate.value is None:
            return None
        low, high = (
            self.low if estimate.low is None else estimate.low,
            self.high if estimate.high is None else estimate.high,
        )
        return Bar(self.place(low), self.place(estimate.value), self.place(high))


class View:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.models = {model.name: model for model in result.models}
        self.governing = result.priorities[0]
        self.is_binary = result.task == "binary"
        self.confidence = text.level(result.confidence)
        # The first look is a baseline's grey dashes, which a lone model has no use for.
        self._looks = {name: look(index) for index, name in enumerate(self.models, len(self.models) == 1)}

    @cached_property
    def options(self) -> Report:
        return Report.model_validate(self.result.config.get("report", {}))

    @property
    def actual_rows(self) -> bool:
        return self.options.orientation == "actual_rows"

    def look(self, model: str) -> Look:
        return self._looks[model]

    def measured(self, model: str) -> Evaluation:
        return self.result.measured(model)

    def point(self, model: str, priority: Priority | None = None) -> Point | None:
        return self.measured(model).chosen((priority or self.governing).name)

    def recommendation(self, model: str, priority: Priority | None = None) -> Recommendation:
        place = (model, (priority or self.governing).name)
        return next(each for each in self.result.recommendations if (each.model, each.priority) == place)

    def estimate(self, evaluation: Evaluation | None, key: str, priority: Priority | None = None) -> Estimate | None:
        return evaluation.estimate(key, (priority or self.governing).name) if evaluation else None

    def headline_keys(self) -> list[str]:
        keys = (
            ["recall", "precision", "fpr", "auroc"]
            if self.is_binary
            else ["accuracy", "macro_recall", "macro_f1", "macro_auroc"]
        )
        keys = keys if any(model.kind != "prediction" for model in self.result.models) else keys[:-1]
        return list(dict.fromkeys([*["cost"] * self.governing.has_costs, self.governing.objective, *keys]))[:5]

    def with_unit(self, key: str, value: float | None, priority: Priority | None = None) -> str:
        unit = (priority or self.governing).unit if key == "cost" and value is not None else None
        return metrics.lookup(key).show(value) + (f" {unit}" if unit else "")

    def role(self, model: str) -> str:
        is_alone = len(self.models) == 1
        roles = {"candidate": self.result.candidate, "baseline": self.result.baseline}
        return "" if is_alone else next((role for role, name in roles.items() if name == model), "")


def short_rule(model: Model, point: Point | None) -> str:
    if point is None:
        return "none"
    if point.threshold is not None:
        return f"{model.positive_when.replace('>=', '≥').replace('<=', '≤')} {text.exact(point.threshold)}"
    return {"least_cost": "least cost", "highest_score": "highest score"}.get(point.rule or "", "as given")


def change(key: str, value: float | None) -> str:
    """A difference: in points for a percentage, since a percentage of one would be ambiguous."""
    if value is None:
        return text.UNDEFINED
    return text.signed(text.percent(value).replace("%", "") if metrics.lookup(key).is_percent else text.number(value))


def span(estimate: Estimate, key: str, is_change: bool = False) -> str:
    if estimate.low is None and estimate.high is None:
        return ""
    low, high = (
        None if end is None else change(key, end) if is_change else metrics.lookup(key).show(end)
        for end in (estimate.low, estimate.high)
    )
    if low is None or high is None:
        return f"up to {high}" if low is None else f"from {low}"
    return f"{low.removesuffix('%')} to {high}" if is_change or text.MINUS in low else f"{low.removesuffix('%')}–{high}"
