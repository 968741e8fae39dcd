"""The config and the data, in the terms that every step of a review shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmx_report import metrics, result, text
from cmx_report.config import Config
from cmx_report.config.checks import Check
from cmx_report.config.labels import Names
from cmx_report.config.schema import CaseCost, Priority
from cmx_report.data.parts import Data
from cmx_report.data.roles import Amount, score_column
from cmx_report.review.assess import Assessor
from cmx_report.stats.pricing import CELLS, Pricing

ASSUMED_PRIORITY = "equal costs"


@dataclass(frozen=True)
class Goal:
    name: str
    spec: Priority
    pricing: Pricing

    @property
    def objective(self) -> str:
        return self.spec.maximize or "cost"

    @property
    def is_assumed(self) -> bool:
        return not self.spec.costs and not self.spec.maximize

    @property
    def sign(self) -> int:
        """Turns the objective into something to make small."""
        return -1 if self.spec.maximize else 1

    def show(self, key: str, value: float | None, extra_digits: int = 0) -> str:
        unit = self.spec.costs.unit if self.spec.costs and key == "cost" and value is not None else None
        return metrics.lookup(key).show(value, extra_digits) + (f" {unit}" if unit else "")


class Study:
    def __init__(self, config: Config, data: Data) -> None:
        self.config, self.data, self.classes = config, data, data.classes
        self.tail = round(1 - config.confidence, 12)
        self.is_binary = not config.is_multiclass
        priorities = config.priorities or {ASSUMED_PRIORITY: Priority()}
        self.goals = [Goal(name, spec, self._pricing(spec)) for name, spec in priorities.items()]
        self.governing = self.goals[0]
        self.assessors = {name: Assessor(part.sample, self.classes, config.seed) for name, part in data.parts.items()}
        self.tuning = self.assessors[data.tuning]
        self.judged = [name for name in data.parts if config.tune_on is None or name != data.tuning]
        self.measured_on = next((name for name in self.judged if name != data.tuning), data.tuning)

    def helped_choose(self, dataset: str) -> bool:
        return dataset == self.data.tuning or self.data.parts[dataset].shared_rows > 0

    def is_fixed(self, model: str, goal: Goal) -> bool:
        """Whether the model's rule was settled before any data was seen."""
        spec = self.config.models[model]
        if not self.is_binary or spec.prediction or spec.threshold is not None:
            return True
        return len(self.config.thresholds_of(model)) == 1 and goal.spec.search != "all"

    def key(self, check: Check) -> str:
        if check.of_class is None:
            return check.metric
        return f"{check.metric}[{self.classes[Names(self.classes).find(check.of_class) or 0]}]"

    @cached_property
    def words(self) -> result.Words:
        def noun(forms: list[str]) -> result.Noun:
            return result.Noun(one=forms[0], many=forms[1] if len(forms) > 1 else text.plural(forms[0]))

        given = self.config.report.words
        return result.Words(false_negative=noun(given.false_negative), false_positive=noun(given.false_positive))

    @cached_property
    def models(self) -> dict[str, result.Model]:
        return {
            name: result.Model(
                name=name,
                kind="prediction" if spec.prediction else "score" if self.is_binary else "scores",
                columns=[score_column(self.config, name, spec)] if spec.scores and self.is_binary else spec.columns,
                positive_when=spec.positive_when,
                frozen_threshold=spec.threshold,
                about=spec.about,
            )
            for name, spec in self.config.models.items()
        }

    def _pricing(self, spec: Priority) -> Pricing:
        if spec.maximize and not spec.costs:
            return Pricing(prevalence=spec.prevalence)
        matrix, varying, names = 1 - np.eye(len(self.classes)), {}, Names(self.classes)
        for cell, cost in spec.costs.by_outcome.items() if spec.costs else ():
            matrix[CELLS[cell]] = 0 if isinstance(cost, CaseCost) else cost
            if isinstance(cost, CaseCost):
                varying[cell] = Amount(cost, CELLS[cell][0]).name
        for actual, row in (spec.costs.matrix or {}).items() if spec.costs else ():
            for decided, cost in row.items():
                matrix[names.find(actual), names.find(decided)] = cost
        return Pricing(matrix, varying, spec.prevalence)

    def mean_cost(self, goal: Goal, cell: str) -> float:
        """What one such outcome costs on average in the tuning data."""
        pricing, labels = goal.pricing, self.tuning.scores.labels
        if cell not in pricing.varying:
            return 0.0 if pricing.matrix is None else float(pricing.matrix[CELLS[cell]])
        weight = labels.by_class(labels.weight.total)[CELLS[cell][0]]
        return float(labels.amounts[pricing.varying[cell]].total.sum() / weight) if weight else 0.0
