"""What a review returns: its records, and the evidence behind them that results do not store."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cmx_report.config import Config
from cmx_report.config.schema import PriorityConfig
from cmx_report.facts.findings import Finding
from cmx_report.facts.gates import GateOutcome
from cmx_report.result import Evaluation, Point, Recommendation, ReviewContent, SliceKey, flat_slice
from cmx_report.rules import DecisionRule
from cmx_report.tasks import Task

# On each dataset, each model's rule under the primary priority. They differ only where one dataset has folds.
RulesByDataset = dict[str, dict[str, DecisionRule | None]]
CASE_KINDS = ("false_negative", "false_positive", "confusion", "broken", "fixed")


@dataclass(frozen=True)
class ReviewFacts:
    """`result` has every record, with its prose still empty. `gates` and `findings` are in the order of its own."""

    result: ReviewContent
    config: Config
    task: Task
    gates: list[GateOutcome]
    findings: list[Finding]
    # The gates that decided the verdict, and the finding that did, if one did.
    deciding_gates: list[GateOutcome]
    deciding_finding: Finding | None
    # The datasets that the gates judge.
    judged: list[str]
    # The baseline, if it cannot be the candidate by default.
    incumbent: str | None
    reference_groups: list[dict[str, str]]
    rules: RulesByDataset
    # Set to word what is about one label of a multilabel task.
    label: str | None = None

    def evaluation(self, dataset: str | None, model: str | None, conditions: SliceKey) -> Evaluation | None:
        return self._by_place.get((dataset, model, flat_slice(conditions)))

    @cached_property
    def _by_place(self) -> dict[tuple[object, ...], Evaluation]:
        whole = (found for found in self.result.evaluations if not found.label)
        return {(found.dataset, found.model, flat_slice(found.slice)): found for found in whole}

    def point(self, dataset: str | None, model: str | None, conditions: SliceKey) -> Point | None:
        """A model's figures at the rule that the primary priority chose."""
        evaluation = self.evaluation(dataset, model, conditions)
        return evaluation.chosen(self.primary_name) if evaluation else None

    def reference_group(self, conditions: SliceKey) -> SliceKey:
        """The group that a slice is compared with."""
        return next((group for group in self.reference_groups if group.keys() == set(conditions or ())), None)

    def priority_config(self, name: str) -> PriorityConfig:
        return self.config.priorities.get(name) or PriorityConfig()

    @property
    def primary_name(self) -> str:
        """The name of the priority that governs the verdict."""
        return self.result.priorities[0].name

    @property
    def primary(self) -> PriorityConfig:
        return self.priority_config(self.primary_name)

    @property
    def recommendation(self) -> Recommendation:
        """The candidate's, under the primary priority."""
        return self.result.recommendations_of(self.primary_name)[self.result.candidate]


@dataclass(frozen=True)
class CaseRows:
    """The first column is each row's kind. Within a kind, the costliest and most confident rows come first."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
    # The datasets that the rows come from, and how many cases of each kind they hold, listed or not.
    datasets: list[str]
    totals: dict[str, int]
