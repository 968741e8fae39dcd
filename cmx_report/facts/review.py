"""Everything that a review found, before any of it is put into words."""

from dataclasses import dataclass
from functools import cached_property

from cmx_report.config import Config
from cmx_report.facts.choices import Choice, PriorityOutcome
from cmx_report.facts.doubts import Doubt
from cmx_report.facts.findings import Finding
from cmx_report.facts.gates import ExceptionOutcome, GateOutcome
from cmx_report.facts.verdict import Verdict
from cmx_report.result import (
    Basis,
    Comparison,
    Dataset,
    Disparity,
    Evaluation,
    Model,
    Precedent,
    SkippedRun,
    SliceKey,
    Standing,
    flat_slice,
)
from cmx_report.rules import DecisionRule
from cmx_report.tasks import Task

# On each dataset, each model's rule under the primary priority. They differ only where one dataset has folds.
RulesByDataset = dict[str, dict[str, DecisionRule | None]]


@dataclass(frozen=True)
class ReviewFacts:
    """What `run_review` returns. The parts that hold only numbers and names are already records of the result."""

    config: Config
    task: Task
    tuned_on: str
    measured_on: str
    # The datasets that the gates judge.
    judged: list[str]
    candidate: str
    baseline: str
    # The baseline, if it cannot be the candidate by default.
    incumbent: str | None
    basis: Basis
    models: list[Model]
    datasets: list[Dataset]
    priorities: list[PriorityOutcome]
    gates: list[GateOutcome]
    findings: list[Finding]
    comparisons: list[Comparison]
    evaluations: list[Evaluation]
    leaderboard: list[Standing]
    featured: list[str] | None
    fold_candidates: dict[str, str] | None
    skipped_runs: list[SkippedRun]
    verdict: Verdict
    exceptions: list[ExceptionOutcome]
    disparities: list[Disparity]
    reference_groups: list[dict[str, str]]
    rules: RulesByDataset
    precedents: list[Precedent]
    # Set to word what is about one label of a multilabel task.
    label: str | None = None

    def evaluation(self, dataset: str | None, model: str | None, conditions: SliceKey) -> Evaluation | None:
        return self._by_place.get((dataset, model, flat_slice(conditions)))

    @cached_property
    def _by_place(self) -> dict[tuple[object, ...], Evaluation]:
        return {
            (found.dataset, found.model, flat_slice(found.slice)): found
            for found in self.evaluations
            if not found.label
        }

    def reference_group(self, conditions: SliceKey) -> SliceKey:
        """The group that a slice is compared with."""
        return next((group for group in self.reference_groups if group.keys() == set(conditions or ())), None)

    @property
    def accepted(self) -> dict[str, str]:
        """The reason for each doubt that touches a gate and is let through."""
        raised = {one.code for one in self.findings if isinstance(one, Doubt) and one.status == "accepted"}
        return {code: reason for code, reason in self.config.accept.items() if code in raised}

    @property
    def primary(self) -> PriorityOutcome:
        """The priority that governs the verdict."""
        return self.priorities[0]

    @property
    def choice(self) -> Choice:
        """The candidate's, under the primary priority."""
        return self.primary.choices[self.candidate]
