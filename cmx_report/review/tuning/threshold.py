"""Chooses, freezes and tunes a `Threshold` rule."""

from dataclasses import replace

import numpy as np

from cmx_report.result import Alternative, RuleOrigin
from cmx_report.review.context import Priority
from cmx_report.review.evaluator import finite
from cmx_report.review.tuning import requirements
from cmx_report.review.tuning.assess import assess_fixed_rule
from cmx_report.review.tuning.result import Choice, TuningResult, sort_keys
from cmx_report.review.tuning.search import BestThreshold, ThresholdSearch
from cmx_report.review.tuning.tuner import Tuner
from cmx_report.rules.threshold import Threshold


class ThresholdTuner(Tuner[Threshold]):
    """Applies to any binary score that asks for no other kind of rule."""

    def applies(self) -> bool:
        return self.context.task.has_threshold

    def frozen(self) -> Threshold | None:
        return None if self.stated_threshold is None else Threshold(self.model, self.stated_threshold)

    def tune(self, priority: Priority, origin: RuleOrigin, alpha: float) -> TuningResult:
        """Finds the best threshold among those that meet the requirements or, if none does, how close one comes."""
        if rule := self.frozen():
            return self._assess(priority, rule, alpha)
        context, model, candidates = self.context, self.model, self.candidates(priority)
        search = ThresholdSearch(context, priority, model, alpha, candidates, priority.config.evidence == "bound")
        best, index = search.best, search.index
        choice = Choice(model, origin, "chosen", None, n_candidates=len(candidates) if candidates else None)
        if index is None and search.allowed.any():
            return TuningResult(replace(choice, cause="objective_undefined"))
        choice = self._with_alternatives(priority, choice, alpha, candidates, best)
        if best is None or index is None:
            closest, lacks_only_data = requirements.at_closest(context, search), choice.by_estimate is not None
            return TuningResult(
                replace(choice, cause="requirements_unmet", requirements=closest, lacks_only_data=lacks_only_data)
            )
        met, chosen = requirements.at_index(context, search, index), search.sweep.take(np.array([index]))
        return TuningResult(
            replace(choice, rule=Threshold(model, best.threshold), value=best.value, requirements=met),
            [float(key[0]) for key in sort_keys(context, priority, chosen)],
            search.ranked.take(np.array([index])),
            replace(search.ranked, repeats=()).take(search.allowed),
            search.sweep.thresholds,
            search.smoother,
        )

    def _assess(self, priority: Priority, rule: Threshold, alpha: float) -> TuningResult:
        """Assesses a fixed threshold. One that was listed and not frozen is also compared with the best of all."""
        result = assess_fixed_rule(self.context, priority, rule, alpha)
        if self.spec.frozen_threshold is not None or result.choice.value is None or self.may_review:
            return result
        best = BestThreshold(rule.value, result.choice.value)
        return replace(result, choice=self._with_alternatives(priority, result.choice, alpha, [rule.value], best))

    def _with_alternatives(
        self,
        priority: Priority,
        choice: Choice,
        alpha: float,
        candidates: list[float] | None,
        best: BestThreshold | None,
    ) -> Choice:
        """Adds the thresholds that a search of all values, and one by point estimates, would have chosen."""

        def alternative(among: list[float] | None, by_bound: bool) -> Alternative | None:
            if (other := ThresholdSearch(self.context, priority, self.model, alpha, among, by_bound).best) is None:
                return None
            gain = finite(priority.sign * (best.value - other.value)) if best else None
            return Alternative(threshold=other.threshold, value=other.value, gain=gain)

        by_bound = priority.config.evidence == "bound" and bool(priority.config.require)
        return replace(
            choice,
            best_of_all=alternative(None, by_bound) if candidates else None,
            by_estimate=alternative(candidates, False) if by_bound else None,
        )


TUNERS = {Threshold: ThresholdTuner}
