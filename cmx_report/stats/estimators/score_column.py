"""The input of every estimator of a metric of scores: one score's sorted values, with cached derived arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from cmx_report.stats.arrays import Array, starts_run
from cmx_report.stats.summaries.lookup import Ranker
from cmx_report.stats.summaries.sorted_scores import ScoreKey, SortedScores

Found = TypeVar("Found")


@dataclass(frozen=True)
class Steps:
    """The scores binned by the positives' m distinct values, which is all that a rank statistic needs.

    Of the 2m + 1 rising steps, the odd ones are those values, and the even ones are the gaps around them.
    """

    # The 2m edges between the steps.
    thresholds: Array
    # Σw and Σw², as [class, step].
    weights: Array
    squares: Array
    # A [step] mask of a grid's bins that hold several scores, whose order is not known.
    is_coarse: Array

    @classmethod
    def of(cls, sorted_scores: SortedScores) -> "Steps":
        negatives, positives = sorted_scores.classes
        starts = np.flatnonzero(starts_run(positives.scores))
        marks = positives.scores[starts]
        tops = sorted_scores.grid.high_of(marks) if sorted_scores.grid else marks
        is_coarse = np.zeros(2 * len(marks) + 1, bool)
        is_coarse[1::2] = tops > marks
        above = np.nextafter(tops, sorted_scores.typed([np.inf]))
        # Each mark's place among the negatives. Only where one ties with it is a second search needed.
        of_negatives = np.repeat(below := negatives.scores.searchsorted(marks), 2)
        if len(negatives.scores):
            tied = np.flatnonzero(negatives.scores.take(below, mode="clip") == marks)
            of_negatives[2 * tied + 1] = negatives.scores.searchsorted(above[tied])
        places = of_negatives, np.repeat(np.append(starts, len(positives.scores)), 2)[1:-1]

        def by_step(values: Array | None, others: Array | None) -> Array:
            return np.array([negatives.between_places(places[0], values), positives.between_places(places[1], others)])

        weights = by_step(negatives.weights, positives.weights)
        squares = weights if positives.squares is None else by_step(negatives.squares, positives.squares)
        return cls(np.stack([marks, above], axis=1).ravel(), weights, squares, is_coarse)

    @cached_property
    def has_ties(self) -> bool:
        """Whether any negative has the score of a positive."""
        return bool(self.weights[0, 1::2].any())

    @cached_property
    def ranker(self) -> Ranker:
        """Finds each score's step. Without ties a class needs only every other edge, and those are faster to search."""
        return Ranker(self.thresholds if self.has_ties else self.thresholds[::2].copy())

    def variance(self, influence: Array) -> float:
        """Returns Σ (w × influence)², for influences as [class, step]."""
        return float(np.einsum("ij,ij,ij->", self.squares, influence, influence))


@dataclass(frozen=True)
class ScoreColumn:
    """A score's sorted values, with what several estimators derive from them. It is large, so it is short-lived."""

    key: ScoreKey
    sorted_scores: SortedScores

    _found: dict[object, Any] = field(default_factory=dict, init=False)

    def once(self, estimator: Callable[["ScoreColumn"], Found]) -> Found:
        """Returns an estimator's result, memoised for others that build on it."""
        if estimator not in self._found:
            self._found[estimator] = estimator(self)
        found: Found = self._found[estimator]
        return found

    # Before Python 3.12, `cached_property` has one lock for all instances, so threads would take turns here.
    @property
    def steps(self) -> Steps:
        return self.once(_steps)

    def method(self, name: str) -> str:
        """Returns the method's name, with ", approximate" added if the cases are weighted."""
        classes = (of_class for of_class in self.sorted_scores.classes if of_class.total)
        return name if all(math.isclose(of_class.typical_weight, 1) for of_class in classes) else f"{name}, approximate"


def _steps(score: ScoreColumn) -> Steps:
    return Steps.of(score.sorted_scores)
