"""Searches the reported slices and the pairs of their columns for weak ones, and drops those that others explain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, pairwise

import numpy as np
from scipy import special

from cmx_report import metrics
from cmx_report.config.labels import EMPTY, folded
from cmx_report.data.loaded import crossed_name
from cmx_report.data.slicing import OTHER, pool_limit
from cmx_report.facts.findings import MATERIAL, WeakSlice
from cmx_report.result import flat_slice
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import Evaluator
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subset, Subsets, narrowed, subset_of
from cmx_report.review.weak_slices.calibration import RATIO, calibration_test
from cmx_report.review.weak_slices.slice_test import SliceTest, Weakness
from cmx_report.rules import DecisionRule
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.sample import Regrouping, Sample, by_slices
from cmx_report.stats.summaries.sorted_scores import ScoreKey

# A dataset, and the conditions of one of its slices.
Place = tuple[str, dict[str, str]]

# Each takes a copy of its rows, and one fault can make very many suspects.
_MOST_TESTED = 40
_REST = "\0rest"
# In bands of a useful score, positives are at least this many times as common at one end as at the other.
_RISE = 1.5


class WeakSliceSearch:
    """The reported slices share half of alpha by Bonferroni's method, and all others that are tried the other half."""

    def __init__(self, context: ReviewContext, selection: Selection) -> None:
        self._context, self._selection, self._found = context, selection, list[Weakness]()
        columns = [spec.column for spec in context.config.all_slices]
        self._reported = {frozenset(slicing.columns) for slicing in context.data.slicings}
        searched = (own for size in (1, 2) for own in combinations(columns, size))
        self._unreported = [own for own in searched if frozenset(own) not in self._reported]
        self._alpha = context.alpha / (2 if self._unreported else 1)
        self._n_reported = sum(map(Subsets(context).slice_count, context.watched))
        self._tests: dict[str, SliceTest | None] = {}

    def _test_on(self, dataset: str) -> SliceTest | None:
        # A `cache` of the bound method would be a reference cycle, which keeps the rows in memory after the review.
        if dataset not in self._tests:
            self._tests[dataset] = self._new_test(dataset)
        return self._tests[dataset]

    def _new_test(self, dataset: str) -> SliceTest | None:
        context, selection, whole = self._context, self._selection.on(dataset), self._context.evaluators[dataset]
        own, base = selection.rule(selection.candidate), selection.rule(selection.baseline)
        if own is None or dataset not in context.watched or whole.lacks_labels or not context.data.slicings:
            return None
        calibration = calibration_test(whole, own.model) if context.models[own.model].kind == "score" else None
        return SliceTest(context, own, base if base and base.model != own.model else None, calibration)

    def test(self, subset: Subset) -> None:
        """Tests one of the reported slices."""
        if subset.conditions and (test := self._test_on(subset.dataset)):
            self._found += test.weaknesses(subset, self._alpha / self._n_reported)

    def conclude(self) -> tuple[list[WeakSlice], list[Place]]:
        """Returns the findings, and the weak slices that are not among the reported ones."""
        is_band = cache(partial(_is_band_of_score, self._context, model=self._selection.candidate))
        by_kind: dict[tuple[str, str], list[Weakness]] = {}
        for weakness in [*self._found, *self._among_unreported()]:
            finding, dataset = weakness.finding, weakness.finding.dataset or ""
            if not any(is_band(dataset, column) for column in finding.slice or ()):
                by_kind.setdefault((dataset, finding.metric), []).append(weakness)
        miscalibrated = {dataset: by_kind.pop((dataset, key)) for dataset, key in list(by_kind) if key == RATIO}
        findings = [finding for (dataset, _), alike in by_kind.items() for finding in self._explaining(dataset, alike)]
        for dataset, alike in miscalibrated.items():
            findings = self._with_calibration(dataset, findings, alike)
        places = {(one.dataset, flat_slice(one.slice)): (one.dataset or "", one.slice or {}) for one in findings}
        return _ranked_by_cost(findings), [
            place for place in places.values() if frozenset(place[1]) not in self._reported
        ]

    def _among_unreported(self) -> Iterator[Weakness]:
        context, keys = self._context, self._context.task.weak_slice_metrics
        tests = {dataset: test for dataset in context.watched if (test := self._test_on(dataset))}
        screenings = [
            (
                dataset,
                Screening(
                    context.evaluators[dataset],
                    columns,
                    [*filter(None, (test.own, test.base))],
                    self._least_cases(columns),
                ),
            )
            for dataset, test in tests.items()
            for columns in self._unreported
        ]
        alpha = self._alpha / max(1, sum(len(screening) for _, screening in screenings))
        suspects = [
            (z, dataset, own) for dataset, screening in screenings for z, own in screening.suspects(keys, alpha)
        ]
        for _, dataset, conditions in sorted(suspects, key=lambda suspect: -suspect[0])[:_MOST_TESTED]:
            yield from tests[dataset].weaknesses(subset_of(context, dataset, conditions), alpha)

    def _least_cases(self, columns: tuple[str, ...]) -> int:
        """The largest `pool_below` of any slice that has one of these columns."""
        return max(pool_limit(self._context.config, column) for column in columns)

    def _with_calibration(self, dataset: str, findings: list[WeakSlice], off: list[Weakness]) -> list[WeakSlice]:
        """A slice that is weak already gains its shift. Any other must be off without the rows of those that are."""
        shifts = {flat_slice(one.finding.slice): one.finding.intercept_shift for one in off}
        weak = [one.slice or {} for one in findings if one.dataset == dataset]
        findings = [
            replace(one, intercept_shift=shifts.pop(flat_slice(one.slice), None)) if one.dataset == dataset else one
            for one in findings
        ]
        others = [one for one in off if flat_slice(one.finding.slice) in shifts]
        return [*findings, *(self._explaining(dataset, others, weak) if others else ())]

    def _explaining(
        self, dataset: str, weaknesses: list[Weakness], set_aside: Sequence[dict[str, str]] = ()
    ) -> list[WeakSlice]:
        """Keeps slices greedily by scan statistic. A later one must still be weak without the rows of those kept.

        The slices that are `set_aside` are left out of the calibration that the others are compared with, too.
        """
        context, kept, test = self._context, list[WeakSlice](), self._test_on(dataset)
        assert test
        if (rows := self._without(context.data.datasets[dataset].sample, set_aside)) is None:
            return []
        if set_aside:
            test = replace(test, calibration=calibration_test(context.evaluator_of(rows), test.own.model))
        for weakness in sorted(
            weaknesses, key=lambda one: (-round(one.concentration, 9), len(one.finding.slice or ()))
        ):
            finding, conditions = weakness.finding, weakness.finding.slice or {}
            overlapping = [one.slice or {} for one in kept if _can_overlap(one.slice or {}, conditions)]
            if overlapping or set_aside:
                if (rest := self._without(narrowed(context, rows, conditions), overlapping)) is None:
                    continue
                again = test.weaknesses(
                    Subset(dataset, conditions, context.evaluator_of(rest)), self._alpha / len(weaknesses)
                )
                if all(other.finding.metric != finding.metric for other in again):
                    continue
            kept.append(finding)
        return kept

    def _without(self, sample: Sample | None, slices: Sequence[dict[str, str]]) -> Sample | None:
        """The rows outside these slices, or None if there are none. Slices of the same columns go in one step."""
        by_columns: dict[tuple[str, ...], list[list[str]]] = {}
        for conditions in slices:
            if frozenset(conditions) in self._reported:
                conditions = {crossed_name([*conditions]): crossed_name([*conditions.values()])}
            by_columns.setdefault(tuple(conditions), []).append([*conditions.values()])
        for columns, taken in by_columns.items():
            if sample is None:
                break
            names = [sample.slice_names[column] for column in columns]
            inside = {tuple(map(list.index, names, values)): 0 for values in taken}
            marked = sample.regrouped(Regrouping(_REST, ["inside", "outside"], columns, inside))
            sample = marked.where(_REST, "outside") if "outside" in marked.slice_values(_REST) else None
        return sample


class Screening:
    """Counts the errors in every slice of some columns in one pass, to pick the few that are worth a full test."""

    def __init__(
        self, rows: Evaluator, columns: Sequence[str], rules: Sequence[DecisionRule], least_cases: int
    ) -> None:
        """A combination of fewer than `least_cases` is passed over, since no output may name it."""
        # There is one group, since a screening needs no variance by cluster.
        self._table = table = rows.sample.table([*rules, *by_slices(rows.sample, columns)], groups=1)
        actions, self._names = table.actions[: len(rules)], {name: rows.sample.slice_names[name] for name in columns}
        self._is_wrong = (actions != table.actual) & (actions != table.n_classes)
        self._combinations, self._places = np.unique(table.actions[len(rules) :].T, axis=0, return_inverse=True)
        self._is_named = self._summed(table.cases) >= least_cases

    def __len__(self) -> int:
        return int(self._is_named.sum())

    def _summed(self, values: Array) -> Array:
        return np.bincount(self._places.ravel(), values)

    def suspects(self, keys: Sequence[str], alpha: float) -> Iterator[tuple[float, dict[str, str]]]:
        """Yields the slices that a z-test finds weak, each after its z-score. That test is laxer than the full one."""
        z = np.max([scores for key in keys for scores in self._z_scores(key)], axis=0)
        for index in np.flatnonzero(self._is_named & (z > -0.8 * special.ndtri(alpha))):
            pairs = zip(self._names.items(), self._combinations[index], strict=True)
            yield float(z[index]), {column: names[code] for (column, names), code in pairs}

    def _z_scores(self, key: str) -> Iterator[Array]:
        """Yields z-scores in shape (slices,) against the other rows, then the baseline. An immaterial gap scores 0."""
        of_class, table = metrics.ALL[key].actual_class, self._table
        counted = np.ones(len(table.actual)) if of_class is None else table.actual == of_class
        weights, squares = table.weight.total * counted, table.weight.squares * counted
        totals, (own, *base) = self._summed(weights), self._is_wrong
        errors, everywhere = self._summed(weights * own), max(float(weights.sum()), 1e-300)
        rate, share = float(weights @ own) / everywhere, totals / everywhere
        excess = errors - rate * totals
        is_material = errors * (everywhere - totals) >= MATERIAL * (errors.sum() - errors) * totals
        yield is_material * excess / np.sqrt((rate * (1 - rate) * self._summed(squares) * (1 - share)).clip(1e-300))
        for theirs in base:
            gap = own.astype(float) - theirs
            excess = self._summed(weights * gap) - max(0.0, float(weights @ gap) / everywhere) * totals
            is_material = excess >= (MATERIAL - 1) * self._summed(weights * theirs)
            yield is_material * excess / np.sqrt(self._summed(squares * gap**2).clip(1e-300))


def _is_band_of_score(context: ReviewContext, dataset: str, column: str, model: str) -> bool:
    """Whether a slice column only restates the model's output, so that more errors in one slice are to be expected.

    It does if it is one of the model's own columns, or if its slices are ranges of the score that do not overlap.
    A slice whose scores are merely on the wrong scale has such a range too, but its share of positives is ordinary.
    """
    if folded(column) in map(folded, context.config.models[model].columns):
        return True
    if context.models[model].kind != "score":
        return False
    whole, bands = context.evaluators[dataset].sample, list[tuple[float, float, float]]()
    for value in (value for value in whole.slice_values(column) if value not in (EMPTY, OTHER)):
        scores = whole.where(column, value).sorted_scores(ScoreKey(model))
        bands = sorted([*bands, (*scores.extremes, scores.positives.total / scores.total)])
        # Bands that were cut before the scores were rounded can share an end.
        if any(lower[1] > upper[0] for lower, upper in pairwise(bands)):
            return False
    return len(bands) > 1 and max(share for _, _, share in bands) > _RISE * bands[0][2]


def _can_overlap(first: dict[str, str], second: dict[str, str]) -> bool:
    return all(second.get(column, value) == value for column, value in first.items())


def _ranked_by_cost(findings: list[WeakSlice]) -> list[WeakSlice]:
    """Findings are listed by severity first, so one that costs more than a serious one is serious too."""
    serious = [one.excess_cost for one in findings if one.severity == "serious" and one.excess_cost is not None]
    return [
        replace(one, severity="serious") if serious and (one.excess_cost or 0) > min(serious) else one
        for one in findings
    ]
