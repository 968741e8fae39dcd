"""What each priority chose: a rule for each model, and the best model."""

from dataclasses import dataclass, field

from cmx_report.result import (
    Alternative,
    ChoiceCause,
    ChoiceStatus,
    Requirement,
    ReviewCurve,
    RuleOrigin,
)
from cmx_report.rules import DecisionRule


@dataclass(frozen=True)
class Choice:
    """What one model offers under one priority."""

    model: str
    origin: RuleOrigin
    cause: ChoiceCause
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
