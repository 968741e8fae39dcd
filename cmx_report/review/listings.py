"""What a list of cases needs to know of a review: each model's rule, and the costs."""

from cmx_report.data.listing import Listing, PooledColumn
from cmx_report.data.pooling import OTHER, column_key, crossed_limit, pool_limit
from cmx_report.review.context import ReviewContext
from cmx_report.review.labels import label_context, rules_of_label
from cmx_report.review.selection import Selection


def listings(context: ReviewContext, selection: Selection) -> list[Listing]:
    """One listing or, in a multilabel task, one for each label. A model's first repeat stands for it in the kinds."""
    if not context.task.labels:
        return [_listing(context, selection, context.task.classes)]
    return [
        _listing(label_context(context, label), rules_of_label(selection, label), (f"not {label}", label))
        for label in context.task.labels
    ]


def _listing(context: ReviewContext, selection: Selection, classes: tuple[str, ...]) -> Listing:
    repeats, models = context.repeats, context.models
    rules = {
        name: (rule := selection.rule(model)) and repeats.rule(rule, index)
        for model in models
        for index, name in enumerate(repeats.of(model))
    }
    return Listing(
        classes=classes,
        rules=rules,
        with_scores=[
            name for model in models.values() if model.kind != "prediction" for name in repeats.of(model.name)
        ],
        candidate=repeats.name(selection.candidate, 0),
        baseline=repeats.name(selection.baseline, 0),
        costs=context.primary.costs,
        pooled={
            name: _pooled(context, name) for name in context.config.listed_columns if pool_limit(context.config, name)
        },
    )


def _pooled(context: ReviewContext, name: str) -> PooledColumn:
    """Two listed columns of a crossed slice would name a pooled combination, so its pool hides them too."""
    config, key = context.config, column_key(name)
    specs = [spec for spec in config.all_slices if column_key(spec.column) == key]
    pools, listed = [(spec.column, OTHER) for spec in specs], set(map(column_key, config.listed_columns))
    for slicing in context.data.slicings:
        shown = listed.intersection(map(column_key, slicing.columns))
        if key in shown and len(shown) > 1 and crossed_limit(config, slicing.columns):
            pools.append((slicing.column, slicing.pool))
    return PooledColumn(pools, None if any(spec.bins or spec.by for spec in specs) else specs[0].column)
