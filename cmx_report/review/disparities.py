"""Each group's rates against those of the reference group."""

from cmx_report.result import Disparity, flat_slice
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import estimates
from cmx_report.review.held_out import at_deployed_rules
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subset
from cmx_report.stats.costs import AS_OBSERVED
from cmx_report.stats.intervals.two_groups import group_difference, group_ratio


def disparities(context: ReviewContext, selection: Selection, group: Subset, reference: Subset) -> list[Disparity]:
    """One for each model that is shown in detail and has a rule."""
    keys, found = context.task.disparity_metrics, []
    for model in filter(selection.is_featured, context.models):
        if (rule := selection.rule(model)) is None:
            continue
        sides = [at_deployed_rules(subset.evaluator, rule) for subset in (group, reference)]
        pairs = [[side.statistic(key, AS_OBSERVED) for side in sides] for key in keys]
        both = estimates([of(*pair) for of in (group_ratio, group_difference) for pair in pairs], context.alpha)
        found.append(
            Disparity(
                dataset=group.dataset,
                model=model,
                slice=group.conditions or {},
                reference=flat_slice(reference.conditions)[1] or "",
                ratios=dict(zip(keys, both, strict=False)),
                differences=dict(zip(keys, both[len(keys) :], strict=True)),
            )
        )
    return found
