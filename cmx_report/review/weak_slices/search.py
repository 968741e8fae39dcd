"""Searches the reported slices, and the pairs of their columns, and keeps the slices that explain the rest."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

from cmx_report.data.loaded import crossed_name
from cmx_report.data.pooling import pool_limit
from cmx_report.facts.findings import WeakSlice
from cmx_report.result import flat_slice
from cmx_report.review.context import ReviewContext
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subset, Subsets, narrowed, subset_of
from cmx_report.review.weak_slices.score_bands import is_band_of_score
from cmx_report.review.weak_slices.screening import Screening
from cmx_report.review.weak_slices.slice_test import SliceTest, Weakness
from cmx_report.stats.summaries.sample import Regrouping, Sample

# A dataset, and the conditions of one of its slices.
Place = tuple[str, dict[str, str]]

# Each takes a copy of its rows, and one fault can make very many suspects.
_MOST_TESTED = 40
_REST = "\0rest"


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

    def _test_on(self, dataset: str) -> SliceTest | None:
        selection = self._selection.on(dataset)
        own, base = selection.rule(selection.candidate), selection.rule(selection.baseline)
        if own is None or dataset not in self._context.watched or self._context.evaluators[dataset].lacks_labels:
            return None
        return SliceTest(self._context, own, base if base and base.model != own.model else None)

    def test(self, subset: Subset) -> None:
        """Tests one of the reported slices."""
        if subset.conditions and (test := self._test_on(subset.dataset)):
            self._found += test.weaknesses(subset, self._alpha / self._n_reported)

    def conclude(self) -> tuple[list[WeakSlice], list[Place]]:
        """The findings, and those of their slices that are not among the reported ones."""
        is_band = cache(partial(is_band_of_score, self._context, model=self._selection.candidate))
        by_kind: dict[tuple[str, str], list[Weakness]] = {}
        for weakness in [*self._found, *self._among_unreported()]:
            finding, dataset = weakness.finding, weakness.finding.dataset or ""
            if not any(is_band(dataset, column) for column in finding.slice or ()):
                by_kind.setdefault((dataset, finding.metric), []).append(weakness)
        findings = [finding for (dataset, _), alike in by_kind.items() for finding in self._explaining(dataset, alike)]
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

    def _explaining(self, dataset: str, weaknesses: list[Weakness]) -> list[WeakSlice]:
        """Takes the most concentrated first. Another is kept if it is still weak without the rows of those taken."""
        kept, test = list[WeakSlice](), self._test_on(dataset)
        assert test
        for weakness in sorted(
            weaknesses, key=lambda one: (-round(one.concentration, 9), len(one.finding.slice or ()))
        ):
            finding, conditions = weakness.finding, weakness.finding.slice or {}
            if overlapping := [one.slice or {} for one in kept if _can_overlap(one.slice or {}, conditions)]:
                rest = narrowed(self._context, self._context.data.datasets[dataset].sample, conditions)
                for taken in overlapping:
                    rest = rest and self._without(rest, taken)
                if rest is None:
                    continue
                again = test.weaknesses(
                    Subset(dataset, conditions, self._context.evaluator_of(rest)), self._alpha / len(weaknesses)
                )
                if all(other.finding.metric != finding.metric for other in again):
                    continue
            kept.append(finding)
        return kept

    def _without(self, sample: Sample, conditions: dict[str, str]) -> Sample | None:
        if frozenset(conditions) in self._reported:
            conditions = {crossed_name([*conditions]): crossed_name([*conditions.values()])}
        inside = tuple(sample.slice_names[column].index(value) for column, value in conditions.items())
        marked = sample.regrouped(Regrouping(_REST, ["inside", "outside"], tuple(conditions), {inside: 0}))
        return marked.where(_REST, "outside") if "outside" in marked.slice_values(_REST) else None


def _can_overlap(first: dict[str, str], second: dict[str, str]) -> bool:
    return all(second.get(column, value) == value for column, value in first.items())


def _ranked_by_cost(findings: list[WeakSlice]) -> list[WeakSlice]:
    """Findings are listed by severity first, so one that costs more than a serious one is serious too."""
    serious = [one.excess_cost for one in findings if one.severity == "serious" and one.excess_cost is not None]
    return [
        replace(one, severity="serious") if serious and (one.excess_cost or 0) > min(serious) else one
        for one in findings
    ]
