"""Chooses, freezes and tunes a `GroupThresholds` rule. Its cost is a sum over the groups, so each is tuned alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cmx_report.config.labels import EMPTY, loose, value_key
from cmx_report.config.spellings import typed_spellings
from cmx_report.data.slicing import OTHER, by_slice, pool_limit
from cmx_report.result import RuleOrigin, RulePart
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.curves import rising_thresholds
from cmx_report.review.evaluator import Evaluator
from cmx_report.review.tuning.assess import assess_fixed_rule, assess_rule
from cmx_report.review.tuning.result import TuningResult
from cmx_report.review.tuning.search import ThresholdSearch
from cmx_report.review.tuning.sliders import binary_part, slider_stops
from cmx_report.review.tuning.tuner import Tuner
from cmx_report.rules import ThresholdBins
from cmx_report.rules.group_thresholds import GroupThresholds
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.summaries.sample import by_slices
from cmx_report.stats.summaries.sorted_scores import ScoreKey
from cmx_report.support.errors import Error, quoted


class GroupThresholdsTuner(Tuner[GroupThresholds]):
    """Applies to a model that has `threshold_by`."""

    def applies(self) -> bool:
        return self.spec.threshold_by is not None

    def frozen(self) -> GroupThresholds | None:
        groups = self.spec.threshold_by
        if groups is None or groups.thresholds is None or self.stated_threshold is None:
            return None
        return GroupThresholds(self.model, groups.column, tuple(groups.thresholds.items()), self.stated_threshold)

    def tune(self, priority: Priority, origin: RuleOrigin, alpha: float) -> TuningResult:
        """The fall-back is the model's frozen threshold, or else the one that is best for all the rows together."""
        context, spec, whole, listed = self.context, self.spec, self.context.tuning, self.candidates(priority)
        if rule := self.frozen():
            return assess_fixed_rule(context, priority, rule, alpha)
        assert spec.threshold_by
        of_part = replace(priority, costs=_costs_of_part(priority.costs, whole))

        def cheapest(rows: ReviewContext) -> float:
            best = ThresholdSearch(rows, of_part, self.model, context.alpha, listed, by_bound=False).best
            assert best
            return best.threshold

        column, groups = spec.threshold_by.column, []
        unnamed = (EMPTY, OTHER) if pool_limit(context.config, column) else (EMPTY,)
        for value in (value for value in whole.sample.slice_values(column) if value not in unnamed):
            if min((rows := whole.where(column, value)).class_cases) >= spec.threshold_by.min_cases:
                groups.append((value, cheapest(context.tuned_on(rows))))
        fallback = cheapest(context) if spec.frozen_threshold is None else spec.frozen_threshold
        result = assess_rule(
            context, priority, GroupThresholds(self.model, column, tuple(groups), fallback), origin, {}
        )
        return replace(result, choice=replace(result.choice, n_candidates=len(listed) if listed else None))

    def sliders(self, rule: GroupThresholds | None, dataset: str) -> Iterator[RulePart]:
        """Counts all the groups in one pass. Where that would show a pooled or a withheld group, there are no parts."""
        context, sample = self.context, self.context.evaluators[dataset].sample
        if rule is None or any(set(one.conditions) == {rule.column} for one in context.data.datasets[dataset].withheld):
            return
        indexes, present = {name: at for at, (name, _) in enumerate(rule.groups)}, sample.slice_values(rule.column)
        has_pool = pool_limit(context.config, rule.column) and OTHER in present
        if has_pool and set(indexes.values()) - set(by_slice(present, indexes, -1)):
            return
        owners = by_slice(sample.slice_names[rule.column], indexes, len(indexes))
        shared, parts = slider_stops(context, [ScoreKey(self.model)]), [*rule.groups, (None, rule.fallback)]
        every = sorted(shared.union(value for _, value in parts), key=sample.scale(self.model).oriented)
        oriented = rising_thresholds(sample, self.model, every[::-1])
        bins = ThresholdBins(self.model, tuple(oriented.tolist()))
        table = sample.table([bins, *by_slices(sample, [rule.column])], groups=1)
        places, owner = {stop: at for at, stop in enumerate(every)}, np.array(owners)[table.actions[1]]
        for index, (name, value) in enumerate(parts):
            amounts = {key: sums.total * (owner == index) for key, sums in table.amounts.items()}
            rising = table.sweep(oriented, table.weight.total * (owner == index), amounts)
            yield binary_part(context, name, rising, places, shared | {value})


TUNERS = {GroupThresholds: GroupThresholdsTuner}


def _costs_of_part(costs: CostMatrix, whole: Evaluator) -> CostMatrix:
    """The costs within one group. A stated prevalence is that of all the cases, and not of each group."""
    return replace(costs, scales_of_whole=costs.class_scales(*whole.class_weights))


def refuse_respelt_groups(context: ReviewContext) -> None:
    """Raises `Error` if a frozen group such as 01 is in no dataset, while 1 is and has no threshold."""
    for name, model in context.config.models.items():
        if not (model.threshold_by and (frozen := model.threshold_by.thresholds)):
            continue
        seen = context.models[name].group_values or {}
        in_data, in_rule = set(map(value_key, seen)), set(map(value_key, frozen))
        absent = typed_spellings({group: group for group in frozen if value_key(group) not in in_data})
        for spelling in (spelling for spelling in seen if value_key(spelling) not in in_rule):
            if meant := absent.get(spelling) or absent.get(loose(spelling)):
                raise Error(
                    f"models.{name}.threshold_by: no row is of the group {quoted(min(meant))}, and some are of "
                    f"{quoted(spelling)}. Write the group as the data does, or give that one a threshold too."
                )
