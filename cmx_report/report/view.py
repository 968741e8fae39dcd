"""Look-ups in a finished result, which the reports, the history and `verify` share."""

from functools import cached_property
from itertools import chain, product
from typing import Any

from cmx_report import metrics
from cmx_report.config.checks import parse_check
from cmx_report.config.labels import Names
from cmx_report.config.schema import DecidePerConfig, PriorityConfig, ReportConfig
from cmx_report.config.values import one_or_many
from cmx_report.facts.gates import WORST_FIRST
from cmx_report.report.charts.palette import UNFEATURED, Look, look
from cmx_report.report.rules import full_rule
from cmx_report.report.wording.vocabulary import Vocabulary, measure_units, repeat_word
from cmx_report.result import (
    Comparison,
    Dataset,
    Difference,
    Estimate,
    Evaluation,
    Gate,
    Point,
    PriorityRecord,
    Recommendation,
    Result,
)
from cmx_report.rules import DecisionRule
from cmx_report.tasks import task_named

_MOST_HEADLINE_KEYS = 5


class ResultView:
    """Unless a method is told otherwise, it answers for the primary priority on the dataset of page one."""

    def __init__(self, result: Result) -> None:
        self.result, self.task = result, task_named(result.task, result.classes)
        self.every_model = {model.name: model for model in result.models}
        # The models that are shown in detail.
        self.models = {name: self.every_model[name] for name in result.featured or self.every_model}
        self.primary = result.priorities[0]

    @cached_property
    def options(self) -> ReportConfig:
        return ReportConfig.model_validate(self.result.config.get("report", {}))

    @cached_property
    def words(self) -> Vocabulary:
        entries = self.result.config.get("models", {}).values()
        units = measure_units(
            (name, own.get("unit")) for one in entries for name, own in one.get("measures", {}).items()
        )
        repeat = repeat_word(self.result.models)
        return Vocabulary(self.options.words, self.label, self.task, self.periods, repeat, units, self.decide_per)

    @cached_property
    def decide_per(self) -> DecidePerConfig | None:
        stored = self.result.config.get("decide_per")
        return DecidePerConfig.model_validate(stored) if stored else None

    @property
    def actual_rows(self) -> bool:
        """Whether the rows of a confusion matrix are the actual classes."""
        return self.options.orientation == "actual_rows"

    def look(self, model: str) -> Look:
        """The colour, dashes and marker that stand for a model in every chart."""
        if model not in self.models:
            return UNFEATURED
        # The first look is a baseline's grey dashes, which a lone model has no use for.
        return look(list(self.models).index(model) + (len(self.models) == 1))

    @property
    def label(self) -> str:
        """The name of the label column. One-hot labels have no name of their own."""
        return "label" if self.one_hot_columns or self.task.labels else str(self.result.config.get("label", ""))

    @property
    def one_hot_columns(self) -> dict[str, str]:
        """Each class's column, if the labels are one-hot."""
        label = self.result.config.get("label")
        return label if isinstance(label, dict) else {}

    @property
    def dataset(self) -> Dataset:
        return next(dataset for dataset in self.result.datasets if dataset.name == self.result.measured_on)

    @property
    def primary_config(self) -> PriorityConfig:
        return self.priority_config(self.primary)

    def priority_config(self, priority: PriorityRecord) -> PriorityConfig:
        return PriorityConfig.model_validate(self.result.config.get("priorities", {}).get(priority.name, {}))

    def rule_objective(self, priority: PriorityRecord) -> str:
        """The metric that set the rules, which is the cost where a metric of scores ranks the models."""
        return priority.objective if metrics.needs_rule(priority.objective) else "cost"

    def dataset_config(self, dataset: str) -> dict[str, Any]:
        """A dataset's stored config. The tuning side of a split has the first dataset's."""
        datasets: dict[str, dict[str, Any]] = self.result.config.get("datasets", {})
        return datasets.get(dataset, next(iter(datasets.values()), {}))

    def model_config(self, model: str) -> dict[str, Any]:
        """A model's stored config. A model of a sweep has the sweep's."""
        stored: dict[str, Any] = self.result.config.get("models", {}).get(self.every_model[model].sweep or model, {})
        return stored

    @cached_property
    def has_chosen_here(self) -> bool:
        """Whether the rows on page one, or others of their clusters, also chose the model or its rule."""
        is_exploratory = any(finding.code == "exploratory" for finding in self.result.findings)
        return (is_exploratory and self.result.tuned_on == self.result.measured_on) or self._found_here(
            "tune-test-overlap"
        )

    @cached_property
    def has_rough_intervals(self) -> bool:
        """Whether the intervals on page one may cover the truth less often than their level says."""
        return self.has_chosen_here or self._found_here("few-clusters", "dominant-weights")

    def _found_here(self, *codes: str) -> bool:
        here = self.result.measured_on
        return any(one.code in codes and one.dataset == here and not one.slice for one in self.result.findings)

    @property
    def has_baseline(self) -> bool:
        """Whether there is a true baseline. In a sweep that names none, the runner-up takes its place."""
        return self.every_model[self.result.baseline].sweep is None or "baseline" in self.result.config

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """The evaluations on whole datasets of the models that are shown in detail."""
        places = product((dataset.name for dataset in self.result.datasets), self.models)
        return [found for place in places if (found := self.result.evaluation(*place))]

    def measured(self, model: str) -> Evaluation:
        return self.result.measured(model)

    def point(self, model: str, priority: PriorityRecord | None = None) -> Point | None:
        return self.measured(model).chosen((priority or self.primary).name)

    @staticmethod
    def has_matrix(point: Point | None) -> bool:
        """Whether a point has a confusion matrix. It has none while too many labels are pending."""
        return bool(point and (point.counts or point.matrix or point.label_counts))

    def decision_rule(self, model: str) -> DecisionRule | None:
        point = self.point(model)
        return point.decision_rule(model).with_costs(self.cost_matrix(self.primary)) if point else None

    def rule_in_words(self, model: str) -> str | None:
        """The model's rule, exactly enough to apply it."""
        rule = self.decision_rule(model)
        return full_rule(rule, self.models[model], self.result.classes, self.decide_per) if rule else None

    def cost_matrix(self, priority: PriorityRecord) -> list[list[float]]:
        """A multiclass priority's costs, by actual class and then by the class that is named."""
        costs, classes, find = (
            self.priority_config(priority).costs,
            self.result.classes,
            Names(self.result.classes).find,
        )
        matrix = [[float(actual != said) for said in classes] for actual in classes]
        for actual, row in (costs.matrix or {}).items() if costs else ():
            for said, cost in row.items():
                matrix[find(actual) or 0][find(said) or 0] = cost
        return matrix

    def is_compound(self, model: str) -> bool:
        """Whether the model's rule is more than one threshold, or one choice among the classes."""
        point = self.point(model)
        return point is not None and point.decision_rule(model).is_compound

    @cached_property
    def has_review(self) -> bool:
        """Whether a model that is shown can send cases to review under the primary priority."""
        points = {name: self.point(name) for name in self.models}
        return any(point.decision_rule(name).can_review for name, point in points.items() if point)

    def recommendation(self, model: str, priority: PriorityRecord | None = None) -> Recommendation:
        return self._recommendations[model, (priority or self.primary).name]

    @cached_property
    def _recommendations(self) -> dict[tuple[str, str], Recommendation]:
        return {(record.model, record.priority): record for record in self.result.recommendations if not record.label}

    @property
    def recommended_model(self) -> str | None:
        return next((name for name in self.models if self.recommendation(name).best), None)

    @cached_property
    def rival(self) -> str | None:
        """The baseline or, where the candidate is the baseline, the best of the other models."""
        if self.result.candidate != self.result.baseline:
            return self.result.baseline
        sign = metrics.ALL[self.primary.objective].sign
        others = [self.recommendation(name) for name in self.models if name != self.result.candidate]
        best = min(others, key=lambda record: (record.value is None, sign * (record.value or 0)), default=None)
        return best.model if best else None

    @property
    def candidate_and_rival(self) -> list[str]:
        """The models that page one compares. A lone model has no rival."""
        return [self.result.candidate, self.rival] if self.rival else [self.result.candidate]

    def estimate(
        self, evaluation: Evaluation | None, key: str, priority: PriorityRecord | None = None
    ) -> Estimate | None:
        return evaluation.estimate(key, (priority or self.primary).name) if evaluation else None

    def value(self, model: str, key: str) -> float | None:
        estimate = self.estimate(self.measured(model), key)
        return estimate.value if estimate else None

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """Each shown model's comparison with the baseline, if it has one."""
        found = self.comparisons_on(self.result.measured_on)
        return {name: found[name] for name in self.models if name in found}

    def comparisons_on(self, dataset: str) -> dict[str, Comparison]:
        here = (one for one in self.result.comparisons if (one.dataset, one.priority) == (dataset, self.primary.name))
        return {one.model: self._without_invalid_tests(one) for one in here if one.differences}

    @property
    def changes_on_page_one(self) -> Comparison | None:
        """The comparison of page one's two models, which it draws where it has no gates to draw."""
        found = (self.comparisons.get(name) for name in self.candidate_and_rival if name != self.result.baseline)
        return None if self.result.gates else next(found, None)

    def _without_invalid_tests(self, comparison: Comparison) -> Comparison:
        """Drops the interval and p-value of a difference between rules that were tuned on these same rows."""
        # Results of earlier releases do not mark such differences.
        is_tuned_here = "exploratory" in (
            self.recommendation(name).origin for name in (comparison.model, comparison.baseline)
        )
        differences = {
            key: gap
            if gap.valid_for_inference and not (is_tuned_here and metrics.needs_rule(key))
            else Difference(value=gap.value, valid_for_inference=False)
            for key, gap in comparison.differences.items()
        }
        return comparison.with_fields(differences=differences)

    def headline_keys(self) -> list[str]:
        """The few metrics that sum a model up."""
        if self.options.metrics:
            return list(dict.fromkeys(self.options.metrics))[:_MOST_HEADLINE_KEYS]
        keys = ["cost"] if self.primary.has_costs else []
        keys.append(self.primary.objective)
        if self.has_review:
            keys.append("review_rate")
        keys += self.task.headline_metrics
        if any(model.kind != "prediction" for model in self.result.models):
            keys.append(self.task.ranking_metric)
        return list(dict.fromkeys(keys))[:_MOST_HEADLINE_KEYS]

    @cached_property
    def metric_keys(self) -> list[str]:
        """The metrics that some model has, apart from those of single classes, or those that the config chooses."""
        if self.options.metrics:
            return list(dict.fromkeys([*self.options.metrics, *self.measure_keys]))
        keys = [*self.task.metrics, *self.task.metrics_on_request, *(metrics.OF_REVIEW if self.has_review else ())]
        keys = [key for key in keys if not metrics.ALL[key].is_specialist or key in self.asked_for]
        present = (key for key in keys if any(self.estimate(self.measured(name), key) for name in self.models))
        return [key for key in [*present, *self.measure_keys] if key != "cost" or self.primary.has_costs]

    @cached_property
    def measure_keys(self) -> list[str]:
        """The metrics of the models' measures, after the rate of unreadable answers if any model has some."""
        whole = (one for one in self.result.evaluations if not one.slice)
        found = [(key, own) for one in whole for key, own in one.metrics.items() if metrics.is_of_measure(key)]
        keys = dict.fromkeys(key for key, own in found if own.value or key != "unreadable_rate")
        return sorted(keys, key=lambda key: key != "unreadable_rate")

    @property
    def asked_for(self) -> set[str]:
        """The metrics that the config names, and those of the sections that it brings in."""
        result = self.result
        return {
            *(gate.metric for gate in result.gates),
            *(priority.objective for priority in result.priorities),
            *(required.metric for record in result.recommendations for required in record.requirements),
            *self.slice_keys,
            *(self.task.disparity_metrics if result.disparities else ()),
            *(("gini", "ks") if "gains" in (self.options.sections or ()) else ()),
        }

    def is_shown(self, dataset: str) -> bool:
        """Whether a dataset's matrices and slices are shown. Those of the rows that only tuned are not."""
        result = self.result
        return dataset != result.tuned_on or dataset == result.measured_on or "tune_on" not in result.config

    @cached_property
    def sliced_columns(self) -> set[frozenset[str]]:
        """The columns of each way of slicing that the config asks for, by `slices`, `sites`, a gate or a rule."""
        config = self.result.config
        listed = ([spec["column"] for spec in entry.get("columns", [entry])] for entry in config.get("slices", []))
        gated = (one_or_many(gate.get("in_each", [])) for gate in config.get("gates", []))
        grouping = ([model["threshold_by"]["column"]] for model in config["models"].values() if "threshold_by" in model)
        sites = [[config["sites"]]] if isinstance(config.get("sites"), str) else []
        return set(map(frozenset, chain(listed, gated, grouping, sites)))

    @cached_property
    def periods(self) -> dict[str, str]:
        """For each column of dates that is sliced, its calendar period."""
        specs = (spec for entry in self.result.config.get("slices", []) for spec in entry.get("columns", [entry]))
        return {spec["column"]: spec["by"] for spec in specs if "by" in spec}

    @property
    def slice_keys(self) -> list[str]:
        return self.options.slice_metrics or list(self.task.slice_metrics)

    def role(self, model: str) -> str:
        roles = {
            "candidate": self.result.candidate,
            "baseline" if self.has_baseline else "runner-up": self.result.baseline,
        }
        return "" if len(self.models) == 1 else next((role for role, name in roles.items() if name == model), "")


def urgency(gate: Gate) -> tuple[int, float]:
    """A sort key for gates: the worst status first, and then the smallest margin to the limit."""
    value, limit = (
        (gate.reweighted.estimate.value, gate.reweighted.limit) if gate.reweighted else (gate.value, gate.limit)
    )
    margin = 0.0 if value is None or limit is None else value - limit
    return WORST_FIRST.index(gate.status), margin if parse_check(gate.check).is_floor else -margin
