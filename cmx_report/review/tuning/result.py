"""What tuning gives for one model under one priority, and how two models are ranked by it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cmx_report.result import (
    Alternative,
    ChoiceCause,
    ChoiceStatus,
    Requirement,
    ReviewCurve,
    RuleOrigin,
)
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.rules import DecisionRule
from cmx_report.stats.arrays import Array
from cmx_report.stats.search.optimum import lowest
from cmx_report.stats.search.smoothing import Smoother
from cmx_report.stats.summaries.sorted_scores import ThresholdSweep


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


@dataclass(frozen=True)
class TuningResult:
    """A model's choice, with the counts that ranking and the checks of robustness need."""

    choice: Choice
    # The objective and its tie-breakers, each as a loss.
    sort_keys: list[float] = field(default_factory=list)
    # The counts at the chosen rule, and at every rule that meets the requirements.
    chosen: ThresholdSweep | None = None
    allowed: ThresholdSweep | None = None
    # The oriented thresholds that the search tried.
    tried: Array | None = None
    # Set if the search compared smoothed counts, which `chosen` and `allowed` then hold.
    smoother: Smoother | None = None


def sort_keys(context: ReviewContext, priority: Priority, sweep: ThresholdSweep) -> list[Array]:
    """The objective as a loss, and then its tie-breakers, each as [threshold].

    A tie in cost goes to fewer of the costlier error, and then to fewer alerts. A tie in a maximised metric goes to the
    lower cost if costs are given, then to fewer false alarms, and then to fewer misses.
    """
    counts, keys = sweep.counts, [priority.sign * priority.costs.along(sweep, priority.rule_objective)]
    if priority.rule_objective != "cost":
        return [*keys, *([priority.costs.along(sweep, "cost")] if priority.config.costs else []), counts.fp, counts.fn]
    miss, false_alarm = context.mean_cost(priority, "fn"), context.mean_cost(priority, "fp")
    if miss != false_alarm:
        keys.append(counts.fn if miss > false_alarm else counts.fp)
    return [*keys, counts.tp + counts.fp]


def best_of(results: Mapping[str, TuningResult]) -> str | None:
    """The best model among those that meet the requirements."""
    # Reversed, so that a complete tie goes to the model that is listed first.
    usable = [name for name in reversed(list(results)) if results[name].choice.status == "ok"]
    if not usable:
        return None
    keys = list(np.array([results[name].sort_keys for name in usable]).T)
    return usable[lowest(keys, np.ones(len(usable), bool)) or 0]
