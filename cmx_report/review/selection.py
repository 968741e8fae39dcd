"""What tuning settled: the model that the gates judge, and how every model runs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from cmx_report.rules import DecisionRule
from cmx_report.stats.intervals.combined import AcrossFolds
from cmx_report.stats.intervals.statistic import Statistic

# By priority and then by model. None stands where no rule meets the requirements.
Rules = Mapping[str, Mapping[str, DecisionRule | None]]


@dataclass(frozen=True)
class Folds:
    """How the dataset that has folds is judged."""

    dataset: str
    # Each decides a fold as the other folds would have it.
    rules: Rules
    # For each fold, the model that the other folds would have made the candidate.
    candidates: Mapping[str, str]


@dataclass(frozen=True)
class Selection:
    """The candidate, the baseline and each model's rules."""

    candidate: str
    # In a sweep that names none, it is the runner-up.
    baseline: str
    # Set if the tuning rows picked the candidate from among several models.
    was_picked: bool
    rules: Rules
    folds: Folds | None = None
    # The models that the report shows in detail. None stands for all.
    featured: list[str] | None = None

    def rule(self, model: str) -> DecisionRule | None:
        """The model's rule under the primary priority."""
        return next(iter(self.rules.values()))[model]

    def on(self, dataset: str) -> "Selection":
        """The selection for one dataset. Only the dataset that has folds keeps `folds`, with its held-out rules."""
        if self.folds is None:
            return self
        return replace(self, rules=self.folds.rules) if dataset == self.folds.dataset else replace(self, folds=None)

    def is_featured(self, model: str) -> bool:
        return self.featured is None or model in self.featured

    def corrected(self, difference: Statistic) -> Statistic:
        """A difference between two models, with the Nadeau-Bengio correction where there are folds."""
        return AcrossFolds((difference,), len(self.folds.candidates)) if self.folds else difference
