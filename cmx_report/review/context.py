"""The config and the loaded data, in the form that every step of a review uses."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

from cmx_report import metrics, result
from cmx_report.config import Config
from cmx_report.config.checks import Check
from cmx_report.config.schema import PriorityConfig
from cmx_report.data.loaded import LoadedData
from cmx_report.data.roles import amounts
from cmx_report.metrics import CELLS
from cmx_report.review.copies import TuningCopies
from cmx_report.review.evaluator import Evaluator
from cmx_report.review.known_columns import KnownColumn
from cmx_report.review.model_records import model_record
from cmx_report.review.multilabel import MultilabelEvaluator
from cmx_report.review.pending import PendingEvaluator
from cmx_report.review.priority_costs import cost_matrix
from cmx_report.review.selection import Selection
from cmx_report.review.strata import Strata, holds_true_labels
from cmx_report.review.tuning.tuner import Tuner, tuner_for
from cmx_report.rules import DecisionRule, HighestScore
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.power import boundary
from cmx_report.stats.summaries.repeats import Repeats
from cmx_report.stats.summaries.sample import FOLD, PROXY, Sample
from cmx_report.support.errors import Error
from cmx_report.tasks import Task, task_named

ASSUMED_PRIORITY = "equal costs"


@dataclass(frozen=True)
class Priority:
    """A priority of the config, with its costs as a matrix."""

    name: str
    config: PriorityConfig
    costs: CostMatrix

    @property
    def objective(self) -> str:
        return self.config.objective

    @property
    def rule_objective(self) -> str:
        return self.config.rule_objective

    @property
    def sign(self) -> int:
        """The sign that turns the rule's objective into a loss, which is minimised."""
        return metrics.ALL[self.rule_objective].sign


class ReviewContext:
    """The task, the priorities, and an evaluator and a role for each dataset."""

    def __init__(self, config: Config, data: LoadedData) -> None:
        """`self.config` has each model of a sweep in place of the sweep's entry."""
        self.config = config.model_copy(update={"models": {name: model.config for name, model in data.models.items()}})
        self.data, self.task = data, task_named(config.task.name, data.classes)
        self.stated_baseline, self.incumbent, self._entries = config.baseline_name, config.incumbent, config.models
        self._has_review = self.config.has_review
        if self._has_review and "review" in self.task.classes:
            raise Error("a class is named 'review', which would be taken for a case that is sent to review. Rename it.")
        self.alpha = round(1 - config.confidence, 12)
        stated = config.priorities or {ASSUMED_PRIORITY: PriorityConfig()}
        self.priorities = [
            Priority(name, priority, cost_matrix(self.task, priority, data.methods))
            for name, priority in stated.items()
        ]
        self.primary = self.priorities[0]
        self.repeats = Repeats(
            {name: [*model.repeats.values()] for name, model in data.models.items() if model.repeats}
        )
        # The datasets that gates judge, and those that findings are about.
        self.judged = [name for name in data.datasets if config.tune_on is None or name != data.tuning]
        self.watched = self.judged or [data.tuning]
        self.measured_on = next((name for name in self.judged if name != data.tuning), data.tuning)
        self.strata = self._strata_before_tuning()
        self.evaluators = {name: self.evaluator_of(dataset.sample) for name, dataset in data.datasets.items()}
        self.tuning = self.evaluators[data.tuning]
        scored = (name for name, model in self.models.items() if model.kind != "prediction")
        self._copies = TuningCopies(data, [self.repeats.name(name, 0) for name in scored])
        self.folds = self.tuning.sample.slice_values(FOLD) if config.fold else []

    def task_in(self, conditions: result.SliceKey) -> Task:
        """The task in a slice or, with no conditions, on a whole dataset."""
        return replace(self.task, averages_own_classes=True) if conditions and self.data.methods >= 4 else self.task

    def evaluator_of(self, sample: Sample, conditions: result.SliceKey = None) -> Evaluator:
        """`conditions` are those of the slice that the sample is, if it is one."""
        task = self.task_in(conditions)
        if self.config.has_pending_labels:
            return PendingEvaluator(sample, task, self.repeats, self.strata)
        return (MultilabelEvaluator if task.labels else Evaluator)(sample, task, self.repeats)

    def _strata_before_tuning(self) -> Strata:
        """The strata for pending labels, from the untuned rules of the likely candidate and the baseline."""
        others = (name for name in self.models if name != self.stated_baseline)
        candidate = self.config.candidate or next(others, next(iter(self.models)))

        def known_rule(name: str) -> DecisionRule | None:
            return HighestScore(name) if self.models[name].kind == "scores" else self.stated_rule(name)

        return self._strata(candidate, [known_rule(candidate), known_rule(self.stated_baseline or candidate)])

    def _strata(self, candidate: str, rules: list[DecisionRule | None]) -> Strata:
        banded = candidate if self.models[candidate].kind == "score" else None
        columns = tuple(dict.fromkeys(self._known_columns(banded))) if self.config.may_lack_labels else ()
        own = tuple(dict.fromkeys(filter(None, rules)))
        return Strata(banded, own, columns if self.data.methods >= 4 else None, self.uses_judge)

    @cached_property
    def uses_judge(self) -> bool:
        """Whether there is a judge, and the true labels can show how it errs."""
        samples = (dataset.split_from or dataset.sample for dataset in self.data.datasets.values())
        return bool(self.config.proxy_label) and not holds_true_labels(samples)

    def _known_columns(self, banded: str | None) -> Iterator[KnownColumn]:
        """Yields each column that could predict which rows are labelled, apart from the score of the model `banded`."""
        for amount in amounts(self.config).values():
            yield KnownColumn(amount.cost.column, "amount", amount.cost.column)
        weights = (self.config.column(dataset, "weight") for dataset in self.config.datasets)
        if weight := next(filter(None, weights), None):
            yield KnownColumn(weight, "weight", "")
        names = {slicing.column: " and ".join(slicing.columns) for slicing in self.data.slicings}
        for column in dict.fromkeys([*(spec.column for spec in self.config.all_slices), *names]):
            yield KnownColumn(names.get(column, column), "slice", column)
        if self.config.proxy_label and not self.uses_judge:
            yield KnownColumn(self.config.proxy_label, "judge", PROXY)
        for name, model in self.models.items():
            if name != banded:
                yield KnownColumn(name, model.kind, self.repeats.name(name, 0))

    def strata_at(self, selection: Selection) -> Strata:
        return self._strata(selection.candidate, [*map(selection.rule, (selection.candidate, selection.baseline))])

    def at(self, selection: Selection) -> "ReviewContext":
        """The same review once tuning is done. Pending labels are then reweighted by the chosen rules."""
        strata = self.strata_at(selection)
        if not self.config.has_pending_labels or strata == self.strata:
            return self
        settled = copy(self)
        settled.strata = strata
        settled.evaluators = {name: settled.evaluator_of(part.sample) for name, part in self.data.datasets.items()}
        settled.tuning = settled.evaluators[self.data.tuning]
        return settled

    def without_fold(self, fold: str) -> "ReviewContext":
        """The same review, tuned on the other folds."""
        return self.tuned_on(self.tuning.in_folds(set(self.folds) - {fold}))

    def helped_choose(self, dataset: str) -> bool:
        """Whether rows that are judged here also chose the rule that they are judged by."""
        return (dataset == self.data.tuning and not self.folds) or self.shared_rows(dataset) > 0

    def shared_rows(self, dataset: str) -> int:
        """How many of a dataset's rows are also tuning rows. If no id or file shows that, equal scores estimate it."""
        own, tuning = self.data.datasets[dataset], self.data.datasets[self.data.tuning]
        if own.shared_rows or own is tuning or own.split_from:
            return own.shared_rows
        return round(self._copies.share(dataset) * self.evaluators[dataset].cases)

    def is_split_off(self, dataset: str) -> bool:
        """Whether this is the tuning side of a dataset that `tune_on` splits."""
        return dataset == self.data.tuning and self.config.tuning_fraction is not None

    def collected(self, dataset: str) -> int:
        """The cases that a plan counts: those with a label, on both sides of any split."""
        is_split = self.data.datasets[dataset].split_from is not None
        sides = {self.whole_of(dataset), self.data.tuning} if is_split else {dataset}
        return sum(self.evaluators[name].labelled_cases for name in sides)

    def whole_of(self, dataset: str) -> str:
        """The config's name for a dataset. The tuning side of a split is part of the first."""
        return next(iter(self.config.datasets)) if self.is_split_off(dataset) else dataset

    @cached_property
    def plan(self) -> dict[str, result.PlanProgress]:
        return {
            name: result.PlanProgress(
                planned_cases=planned,
                cases=(cases := self.collected(name)),
                alpha=boundary(self.alpha, cases / planned),
            )
            for name in self.config.datasets
            if (planned := self.config.plan_of(name))
        }

    def progress(self, dataset: str) -> result.PlanProgress | None:
        return self.plan.get(self.whole_of(dataset))

    def growth_planned(self, dataset: str) -> float:
        """The factor by which a dataset's rows will grow by the end of its plan. Pending labels add no rows."""
        progress = self.progress(dataset)
        return max(1, progress.planned_cases / max(progress.cases, self.evaluators[dataset].cases)) if progress else 1

    def level(self, dataset: str, alpha: float) -> float:
        """The level for a one-sided test that may err with `alpha`. Under a plan, that is for all the looks."""
        return boundary(alpha, progress.share) if (progress := self.progress(dataset)) else alpha

    def tuner(self, model: str, priority: Priority) -> Tuner[DecisionRule]:
        """The tuner of the kind of rule that the model runs with under this priority."""
        return tuner_for(self, model, not priority.config.searches_everywhere, priority.costs.review is not None)

    def stated_rule(self, name: str, may_be_listed: bool = True) -> DecisionRule | None:
        """The rule that the config alone settles, if it does. A lone listed threshold may stand for a frozen one."""
        return tuner_for(self, name, may_be_listed, may_review=False).frozen()

    def is_fixed(self, model: str, priority: Priority) -> bool:
        """Whether the model's rule was settled before any data was seen."""
        return self.tuner(model, priority).fixed(priority) is not None

    def tuned_on(self, rows: Evaluator) -> "ReviewContext":
        """The same review, tuned on other rows."""
        other = copy(self)
        other.tuning = rows
        return other

    @cached_property
    def requested_keys(self) -> list[str]:
        """The metrics that are computed only on request, and that the config names."""
        report, priorities = self.config.report, [priority.config for priority in self.priorities]
        named = {
            *(gate.check.metric for gate in self.config.gates),
            *(priority.objective for priority in priorities),
            *(check.metric for priority in priorities for check in priority.require),
            *(report.metrics or ()),
            *(report.slice_metrics or ()),
        }
        return [key for key in self.task.metrics_on_request if key in named]

    @property
    def decision_keys(self) -> list[str]:
        """The metrics that are reported at each rule, apart from cost. One label's metric is included only if gated."""
        gated = (self.key(gate.check) for gate in self.config.gates if self.task.labels and gate.check.of_class)
        of_review = metrics.OF_REVIEW if self._has_review else ()
        named = filter(metrics.needs_rule, dict.fromkeys([*gated, *self.requested_keys]))
        return [*self.task.decision_keys(), *of_review, *named]

    def key(self, check: Check) -> str:
        """The check's metric, with its class spelt as the task spells it."""
        return check.key(self.task.classes)

    @cached_property
    def models(self) -> dict[str, result.Model]:
        return {name: model_record(self.config, self._entries, self.data, name) for name in self.config.models}

    def mean_cost(self, priority: Priority, cell: str, rows: Evaluator | None = None) -> float:
        """The mean cost of one outcome in a cell such as "fn", in `rows` or by default in the tuning rows."""
        costs, rows = priority.costs, rows or self.tuning
        if cell not in costs.varying:
            return 0.0 if costs.matrix is None else float(costs.matrix[CELLS[cell]])
        weight = rows.class_weights[CELLS[cell][0]]
        return float(rows.scores.labels.amounts[costs.varying[cell]].total.sum() / weight) if weight else 0.0
