"""Chooses between the `HighestScore` and `MinExpectedCost` rules, which have nothing to tune."""

from cmx_report.result import RuleOrigin
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.assess import assess_fixed_rule
from cmx_report.review.tuning.result import TuningResult
from cmx_report.review.tuning.tuner import Tuner
from cmx_report.rules.class_scores import HighestScore, MinExpectedCost


class ClassScoresTuner(Tuner[HighestScore | MinExpectedCost]):
    """Applies to any multiclass model with scores that does not abstain."""

    def applies(self) -> bool:
        return self.context.models[self.model].kind == "scores"

    def fixed(self, priority: Priority) -> HighestScore | MinExpectedCost:
        return class_rule(self.context, priority, self.model)

    def tune(self, priority: Priority, origin: RuleOrigin, alpha: float) -> TuningResult:
        return assess_fixed_rule(self.context, priority, self.fixed(priority), alpha)


TUNERS = {HighestScore: ClassScoresTuner, MinExpectedCost: ClassScoresTuner}


def class_rule(context: ReviewContext, priority: Priority, model: str) -> HighestScore | MinExpectedCost:
    """The rule of least expected cost if the priority minimises a cost matrix and the scores are probabilities."""
    if (
        priority.config.costs
        and priority.config.costs.matrix is not None
        and priority.rule_objective == "cost"
        and priority.costs.matrix is not None
        and all(evaluator.sample.sums_to_one(model) for evaluator in context.evaluators.values())
    ):
        return MinExpectedCost(model, tuple(map(tuple, priority.costs.matrix.tolist())))
    return HighestScore(model)
