"""What more reviewers would buy: the lowest cost at each review rate, on the tuning rows."""

import numpy as np

from cmx_report.result import ReviewCurve
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.tuner import tuner_class
from cmx_report.rules import DecisionRule
from cmx_report.stats.arrays import thinned

_MOST_POINTS = 60


def review_curve(context: ReviewContext, priority: Priority, rule: DecisionRule) -> ReviewCurve | None:
    """The Pareto front of review rate and cost. It ends where more reviews would save nothing."""
    rates, costs = tuner_class(type(rule))(context, rule.model).review_costs(priority, rule)
    if not len(order := np.lexsort((costs, rates))):
        return None
    least = np.minimum.accumulate(costs[order])
    kept = order[np.r_[True, least[1:] < least[:-1]]]
    kept = kept[thinned(len(kept), _MOST_POINTS)]
    return ReviewCurve(review_rate=rates[kept].round(8).tolist(), cost=[float(f"{cost:.6g}") for cost in costs[kept]])
