"""What a check may look at."""

from dataclasses import dataclass

from cmx_report.facts.doubts import Chosen
from cmx_report.facts.findings import Finding, WeakSlice
from cmx_report.result import Precedent, Recommendation
from cmx_report.review.context import ReviewContext
from cmx_report.review.gates import GateEvaluator
from cmx_report.review.measure import Measurements
from cmx_report.review.selection import Selection


@dataclass(frozen=True)
class CheckInputs:
    """A review whose models are measured and whose gates are judged, before any doubt or exception applies."""

    context: ReviewContext
    selection: Selection
    # The candidate's, under the primary priority.
    choice: Recommendation
    gate_evaluator: GateEvaluator
    measured: Measurements
    weak_slices: list[WeakSlice]
    # What the checks of each subset found, while its rows were at hand.
    of_subsets: list[Finding]
    precedents: list[Precedent]

    @property
    def chosen(self) -> Chosen:
        """What the tuning rows chose."""
        return Chosen(self.choice.origin != "fixed", self.selection.was_picked)
