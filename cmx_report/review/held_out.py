"""Figures from cross-validation, with intervals that hold for the rule that is deployed."""

import math
from dataclasses import dataclass

from cmx_report.review.evaluator import Decisions, Evaluator
from cmx_report.rules import DecisionRule
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.intervals.combined import HeldOut
from cmx_report.stats.intervals.statistic import Statistic


def at_deployed_rules(rows: Evaluator, *rules: DecisionRule) -> Decisions:
    """The metrics of the first rule, and its differences from the second. Without folds, they are the evaluator's."""
    deployed = tuple(rule.as_deployed for rule in rules)
    held_out = rows.at_rules(*rules)
    return held_out if deployed == rules else _BothWays(held_out, rows.at_rules(*deployed))


@dataclass(frozen=True)
class _BothWays:
    held_out: Decisions
    deployed: Decisions

    def statistic(self, key: str, costs: CostMatrix) -> Statistic:
        return _joined(self.held_out.statistic(key, costs), self.deployed.statistic(key, costs))

    def difference(self, key: str, costs: CostMatrix, factor: float = 1) -> Statistic:
        return _joined(self.held_out.difference(key, costs, factor), self.deployed.difference(key, costs, factor))


def _joined(held_out: Statistic, deployed: Statistic) -> Statistic:
    return held_out if math.isnan(held_out.value + deployed.value) else HeldOut((held_out, deployed))
