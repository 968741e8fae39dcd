"""A rule that was settled before any data was seen: which it is, and how it does on the tuning rows."""

from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.assess import assess_rule
from cmx_report.review.tuning.result import TuningResult
from cmx_report.rules import DecisionRule


def fixed_rule(context: ReviewContext, priority: Priority, model: str) -> DecisionRule | None:
    """The model's rule under this priority, if it needs no tuning."""
    return context.tuner(model, priority).fixed(priority)


def assess_fixed_rule(context: ReviewContext, priority: Priority, rule: DecisionRule, alpha: float) -> TuningResult:
    """Nothing was searched, so each requirement's bound is taken at `alpha` with no correction."""
    return assess_rule(context, priority, rule, "fixed", dict.fromkeys(priority.config.require, alpha))
