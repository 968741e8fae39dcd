"""Which classes a model gets wrong, and which cases it leaves to review."""

from typing import NamedTuple

from cmx_report.result import Point


class Confusion(NamedTuple):
    """The cases of one true class that were given another."""

    actual: int
    predicted: int
    cases: float
    of_class: float


def confusions(point: Point) -> list[Confusion]:
    """The non-empty off-diagonal cells of a multiclass matrix, the largest first."""
    rows = [(row, sum(row)) for row in point.matrix or []]
    found = (
        Confusion(actual, predicted, cases, total)
        for actual, (row, total) in enumerate(rows)
        for predicted, cases in enumerate(row)
        if cases and actual != predicted
    )
    return sorted(found, key=lambda confusion: -confusion.cases)


def cells_apart(point: Point) -> dict[str, float]:
    """The counts of the cases that the model decides itself, and the reviewed positives and negatives as "rp" and "rn".

    With more classes, every right decision is a "tp", every wrong one an "fp" and every reviewed case an "rp".
    """
    if counts := point.counts:
        negatives, positives = point.reviewed or (0, 0)
        decided = {"tp": _less(counts.tp, positives), "tn": _less(counts.tn, negatives)}
        return dict(counts) | decided | {"rp": positives, "rn": negatives}
    right, reviewed = sum(row[index] for index, row in enumerate(point.matrix or [])), sum(point.reviewed or ())
    wrong = sum(confusion.cases for confusion in confusions(point))
    return {"tp": _less(right, reviewed), "fp": wrong, "fn": 0, "tn": 0, "rp": reviewed, "rn": 0}


def _less(total: float, part: float) -> float:
    """Subtracts, and returns 0 where two sums of weights differ only by rounding."""
    return 0 if total - part < 1e-12 * total else total - part
