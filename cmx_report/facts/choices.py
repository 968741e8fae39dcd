"""What each priority chose: a rule for each model, and the best model."""

from dataclasses import dataclass, field
from typing import Literal

from cmx_report.config.schema import PriorityConfig
from cmx_report.result import Alternative, ChoiceStatus, Requirement, ReviewCurve, RuleOrigin, Series, Winner
from cmx_report.rules import DecisionRule


@dataclass(frozen=True)
class Choice:
    """What one model offers under one priority."""

    model: str
    origin: RuleOrigin
    cause: Literal["chosen", "no_labels", "one_class", "requirements_unmet", "objective_undefined"]
    # How the model runs. A rule that was fixed beforehand runs whether or not it meets the requirements.
    rule: DecisionRule | None
    # The objective on the tuning rows.
    value: float | None = None
    # At the chosen rule or, if none meets them, at the closest.
    requirements: tuple[Requirement, ...] = ()
    lacks_only_data: bool = False
    # How many thresholds were on offer. None stands for all.
    n_candidates: int | None = None
    undefined_reason: str | None = None
    # What looking beyond the candidates, and what trusting the estimates, would have chosen.
    best_of_all: Alternative | None = None
    by_estimate: Alternative | None = None
    out_of_bag: float | None = None
    review_curve: ReviewCurve | None = None
    # In a multilabel task, what it offers for each label.
    labels: dict[str, "Choice"] = field(default_factory=dict)

    @property
    def status(self) -> ChoiceStatus:
        return "ok" if self.cause == "chosen" else "infeasible" if self.cause == "requirements_unmet" else "undefined"

    @property
    def recommended_rule(self) -> DecisionRule | None:
        return self.rule if self.status == "ok" else None


@dataclass(frozen=True)
class CostStability:
    """The ratios of a miss's cost to a false alarm's over which a choice stays near the lowest cost."""

    # For the rule as it is, and for the model with its rule chosen again. An open end is 0 or infinite.
    rule_range: tuple[float, float]
    model_range: tuple[float, float]
    # Set if only some rules were on offer, and not every threshold.
    is_among_listed: bool
    ratios: list[float]
    # The share by which cost exceeds the lowest at each ratio: for each model tuned again, and for the rule as it is.
    retuned: dict[str, Series]
    kept: Series
    winners: list[Winner]


@dataclass(frozen=True)
class PriorityOutcome:
    """One priority, with what it chose."""

    name: str
    config: PriorityConfig
    choices: dict[str, Choice]
    best: str | None
    runner_up: str | None
    # What one outcome costs on average in the tuning rows, for each cell that the priority prices.
    mean_costs: dict[str, float]
    cost_ratio: float | None
    stability: CostStability | None
