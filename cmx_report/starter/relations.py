"""Measures how columns relate: whether one predicts another, or is derived from it.

Arrays of numbers, ranks or codes have the shape (rows,). A missing number is NaN, and a missing code is -1.
"""

from collections.abc import Sequence

import numpy as np

from cmx_report.starter import names
from cmx_report.starter.columns import Column, Group
from cmx_report.stats.arrays import Array

# In fewer rows than this, an exact relation may well hold by chance.
FEWEST_ROWS = 30
# How many standard errors are taken off a measured relation, so that chance alone rarely shows one.
_DOUBT = 2


def direction(ranks: Array, codes: Array) -> float:
    """Returns Somers' D (2 AUROC - 1) of a score's ranks for the code 1, shrunk towards 0 by two standard errors."""
    is_ranked = ~np.isnan(ranks)
    positives, negatives = ranks[is_ranked & (codes == 1)], ranks[is_ranked & (codes >= 0) & (codes != 1)]
    if not len(positives) or not len(negatives):
        return 0.0
    measured = 2 * (positives.mean() - negatives.mean()) / is_ranked.sum()
    chance = _DOUBT * np.sqrt((len(positives) + len(negatives) + 1) / (3 * len(positives) * len(negatives)))
    return float(np.sign(measured) * max(0.0, abs(measured) - chance))


def cross_table(first: Array, second: Array, size: int) -> Array:
    """Returns the contingency table of two codes, of shape (size, size), without the rows that lack either."""
    rows = (first >= 0) & (second >= 0)
    return np.bincount(first[rows] * size + second[rows], minlength=size * size).reshape(size, size)


def best_matching(table: Array) -> list[int]:
    """Returns the column to pair with each row of a square table, by the assignment that maximises agreement."""
    from scipy.optimize import linear_sum_assignment

    # Agreement is counted beyond chance, or a model that rarely flags would be matched to the commonest class.
    beyond_chance = table - np.outer(table.sum(axis=1), table.sum(axis=0)) / max(1, table.sum())
    return [int(index) for index in linear_sum_assignment(beyond_chance, maximize=True)[1]]


def kappa(table: Array) -> float:
    """Returns Cohen's kappa of a square table less two standard errors, and at least 0."""
    cases = max(1, table.sum())
    expected = table.sum(axis=0) @ table.sum(axis=1) / cases**2
    if expected >= 1:
        return 0.0
    chance = _DOUBT / np.sqrt(cases * max(1, len(table) - 1))
    return max(0.0, float((np.trace(table) / cases - expected) / (1 - expected) - chance))


def association(first: Array, second: Array) -> float:
    """Returns the `kappa` of two codes, under the pairing of their values that suits them best."""
    table = cross_table(first, second, int(max(first.max(), second.max(), 1)) + 1)
    return kappa(table[:, best_matching(table)])


def separates(numbers: Array, codes: Array) -> bool:
    """Says whether a threshold on the numbers gives the two codes. Rounding may have made ties at the threshold."""
    low, high = (numbers[(codes == code) & ~np.isnan(numbers)] for code in (0, 1))
    if not len(low) or not len(high):
        return False
    low, high = (low, high) if low.mean() < high.mean() else (high, low)
    ties = (low == high.min()).mean() * (high == low.max()).mean()
    return bool(low.max() <= high.min() and ties < 0.05)


def is_cut_from(numbers: Array, codes: Array) -> bool:
    """Says whether the codes are the numbers at a threshold, with numbers close to it on both sides.

    A perfect model's scores separate the label too, but leave a gap.
    """
    if len(numbers) < FEWEST_ROWS or not separates(numbers, codes):
        return False
    low, high = sorted((numbers[(codes == code) & ~np.isnan(numbers)] for code in (0, 1)), key=np.mean)
    return bool(high.min() - low.max() < 0.1 * (high.max() - low.min()))


def are_renamed(first: Array, second: Array) -> bool:
    """Says whether two arrays of codes map one to one onto each other."""
    size = int(first.max()) + 1
    if size != second.max() + 1 or not size:
        return False
    is_occupied = cross_table(first, second, size) > 0
    return bool((is_occupied.sum(axis=0) == 1).all() and (is_occupied.sum(axis=1) == 1).all())


def is_thresholded(decision: Column, score: Column) -> bool:
    return len(decision.values) == 2 and score.is_fractional and separates(score.numbers, decision.codes)


def is_largest_of(decision: Column, group: Group) -> bool:
    """Says whether a column is always the group's argmax, under some pairing of its values with the columns."""
    size = len(group.columns)
    rows = (decision.codes >= 0) & (group.largest >= 0)
    if not 1 <= len(decision.values) <= size or decision in group.columns or not rows.any():
        return False
    named = np.array(best_matching(cross_table(decision.codes, group.largest, size)))[decision.codes[rows]]
    matrix = group.matrix[rows]
    return bool((matrix[np.arange(len(named)), named] >= matrix.max(axis=1)).all())


def is_maximum_of(column: Column, group: Group) -> bool:
    return bool(np.allclose(column.numbers, group.matrix.max(axis=1), rtol=0, atol=0.0051, equal_nan=True))


def ranks_alike(first: Column, second: Column) -> bool:
    """Says whether one score is a non-decreasing function of the other, as a rounded probability is of its logit."""
    rows = ~np.isnan(first.numbers + second.numbers)
    ordered = second.numbers[rows][np.lexsort((second.numbers[rows], first.numbers[rows]))]
    return (
        len(np.unique(first.numbers[rows])) > 2 and len(np.unique(ordered)) > 2 and bool((np.diff(ordered) >= 0).all())
    )


def is_confidence_in(score: Column, decision: Column, classes: int) -> bool:
    """Says whether a column could be the probability of whichever class a decision names."""
    if not score.is_probability or (score.words and not score.is_named(names.SCORE, names.OUTPUT)):
        return False
    if classes > 2:
        return bool(score.known_numbers.min() >= 1 / classes - 0.0051)
    if is_thresholded(decision, score):
        return False
    # Under a threshold other than a half, the confidence can be below a half, and the decision still follows from it.
    return bool(score.known_numbers.min() >= 0.5) or separates(as_score(score, decision), decision.codes)


def as_score(confidence: Column, decision: Column) -> Array:
    """Returns the probability of a binary decision's first value, given the confidence in each row's value."""
    return np.where(decision.codes == 0, confidence.numbers, 1 - confidence.numbers)


def owner_of(confidence: Column, decisions: Sequence[Column]) -> Column:
    """Returns the column of predicted classes that a confidence most likely belongs to."""

    def likelihood(column: Column) -> tuple[float, ...]:
        shared = len(set(column.words.split()) & set(confidence.words.split()))
        # Hugging Face and PyCaret 2 both call the decision `label`, and its confidence `score`.
        is_paired = column.words.replace("label", "score") == confidence.words != ""
        return (
            column.is_named(names.DECISION) or column.has_placeholders,
            not column.is_named(names.TRUTH),
            shared,
            is_paired,
            -abs(column.position + 0.5 - confidence.position),
        )

    return max(decisions, key=likelihood)
