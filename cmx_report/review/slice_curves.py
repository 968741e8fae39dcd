"""Each slice's counts along the curve of its dataset, from which the explorer shows a slice at any threshold."""

from itertools import chain, zip_longest

from cmx_report import result
from cmx_report.review.context import ReviewContext
from cmx_report.review.curves import rising_thresholds, steps_of, varying_costs
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subset, shown_slices
from cmx_report.rules import ThresholdBins
from cmx_report.stats.summaries.sample import by_slices
from cmx_report.stats.summaries.sorted_scores import ScoreKey, ThresholdSweep

# Each slice of each model takes room in the results and in the HTML.
_MOST_SLICED_MODELS = 4
_MOST_SLICES = 40
_SLICE_BYTES = 400_000
_USUAL_THRESHOLDS = 300
_BYTES_OF_COUNT, _BYTES_OF_FRACTION = 2.5, 10


class SliceCurves:
    """Collects one dataset's slice counts, at the thresholds of the curves that are among `evaluations`."""

    def __init__(
        self, context: ReviewContext, selection: Selection, dataset: str, evaluations: list[result.Evaluation]
    ) -> None:
        in_order = dict.fromkeys([selection.candidate, selection.baseline, *(selection.featured or context.models)])
        models = [name for name in in_order if context.models[name].kind == "score"][:_MOST_SLICED_MODELS]
        self._context, self._whole = context, context.evaluators[dataset].sample
        # A slice is reweighted on its own for pending labels, so the whole dataset's weights would not give its counts.
        self._kept = _kept_slices(context, dataset, models) if models and not context.config.has_pending_labels else []
        self._thresholds = {
            found.model: rising_thresholds(self._whole, found.model, found.curve.threshold)
            for found in evaluations
            if self._kept and found.curve and found.dataset == dataset and found.model in models
        }
        self._sweeps: dict[tuple[str, str, str], ThresholdSweep] = {}

    def visit(self, subset: Subset) -> None:
        """Counts a slice from its own sorted scores, which spares a pass over the dataset. A grid cannot do that."""
        for column, value in (subset.conditions or {}).items() if len(subset.columns) == 1 else ():
            for model, oriented in self._thresholds.items() if (column, value) in self._kept else ():
                if self._whole.sorted_scores(ScoreKey(model)).grid is None:
                    self._sweeps[model, column, value] = subset.evaluator.sweep(model, oriented)

    def added_to(self, evaluation: result.Evaluation) -> result.Evaluation:
        """An evaluation of the dataset, with the slices in its curve."""
        if not (evaluation.curve and evaluation.model in self._thresholds):
            return evaluation
        slices = [self._steps(evaluation.model, column, value) for column, value in self._kept]
        return evaluation.with_fields(curve=evaluation.curve.with_fields(slices=slices))

    def _steps(self, model: str, column: str, value: str) -> result.SliceSteps:
        if (model, column, value) not in self._sweeps:
            self._count(model, column)
        rising = self._sweeps[model, column, value]
        return result.SliceSteps(
            slice={column: value},
            positive=steps_of(rising.counts, 1),
            negative=steps_of(rising.counts, 0),
            varying_costs=varying_costs(self._context, rising),
        )

    def _count(self, model: str, column: str) -> None:
        """Counts all the slices of a column in one pass."""
        whole, oriented = self._whole, self._thresholds[model]
        table = whole.table([ThresholdBins(model, tuple(oriented.tolist())), *by_slices(whole, [column])], groups=1)
        for value in (value for own, value in self._kept if own == column):
            is_own = table.actions[1] == whole.slice_names[column].index(value)
            amounts = {name: sums.total * is_own for name, sums in table.amounts.items()}
            self._sweeps[model, column, value] = table.sweep(oriented, table.weight.total * is_own, amounts)


def _kept_slices(context: ReviewContext, dataset: str, models: list[str]) -> list[tuple[str, str]]:
    """The slices that there is room for, as a column and a value. The columns take turns."""
    config, loaded = context.config, context.data.datasets[dataset]
    per_count = _BYTES_OF_FRACTION if loaded.is_weighted else _BYTES_OF_COUNT
    per_threshold = 2 * per_count + _BYTES_OF_FRACTION * len(context.primary.costs.varying)
    per_slice = per_threshold * sum(_USUAL_THRESHOLDS + len(config.thresholds_of(name)) for name in models)
    room = min(_MOST_SLICES, int(_SLICE_BYTES / len(context.evaluators) / per_slice))
    slicings = [slicing for slicing in context.data.slicings if len(slicing.columns) == 1]
    by_column = [[(one.column, own[one.column]) for own in shown_slices(loaded, one)] for one in slicings]
    kept = list(filter(None, chain(*zip_longest(*by_column))))[:room]
    return [condition for condition in chain(*by_column) if condition in kept]
