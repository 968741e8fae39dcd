"""The SQL of the rules that name a class from a score for each."""

import math
from collections import Counter
from collections.abc import Sequence

from sqlglot import exp

from cmx_report.report.writers.sql.dialects import Database, Sql, case, double, joined, number

# Comparing each class with every other is easy to read, but grows with the square of their number.
_MOST_TO_COMPARE_IN_PAIRS = 10


def highest_score(database: Database, classes: Sequence[str], columns: Sequence[str]) -> Sql:
    """The first of the classes that tie is named, as in the review."""
    scores = [database.times(1, column) for column in columns]
    if len(classes) > _MOST_TO_COMPARE_IN_PAIRS:
        return database.name_of_greatest(classes, scores)
    beats = [
        [exp.GTE(this=own.copy(), expression=later.copy()) for later in scores[index + 1 :]]
        for index, own in enumerate(scores)
    ]
    return _first_to_beat_the_later(database, classes, beats)


def least_cost(
    database: Database, classes: Sequence[str], columns: Sequence[str], costs: Sequence[Sequence[float]]
) -> Sql:
    """`costs` has a row for each actual class. Expected costs within a rounding error of each other are a tie."""
    if len(classes) > _MOST_TO_COMPARE_IN_PAIRS:
        return database.name_of_greatest(classes, _savings(database, columns, costs))
    expected = [_weighted_sum(database, prices, columns) for prices in zip(*costs, strict=True)]
    tolerance = double(1 + 1e-12)
    beats = [
        [
            exp.LTE(this=own.copy(), expression=exp.Mul(this=exp.paren(later), expression=tolerance.copy()))
            for later in expected[index + 1 :]
        ]
        for index, own in enumerate(expected)
    ]
    return _first_to_beat_the_later(database, classes, beats)


def _savings(database: Database, columns: Sequence[str], costs: Sequence[Sequence[float]]) -> list[Sql]:
    """What each action saves against each row's commonest cost. That ranks them alike, and most terms are zero."""
    commonest = [Counter(row).most_common(1)[0][0] for row in costs]
    by_action = list(zip(*costs, strict=True))
    # No saving that can win is larger than this, so rounding keeps 13 digits of it.
    largest = max(*commonest, min(map(max, by_action))) or 1
    scale = double(10.0 ** (13 - math.ceil(math.log10(largest))))
    savings = ([usual - cost for usual, cost in zip(commonest, prices, strict=True)] for prices in by_action)
    return [database.rounded(exp.paren(_weighted_sum(database, own, columns), copy=False) * scale) for own in savings]


def _weighted_sum(database: Database, weights: Sequence[float], columns: Sequence[str]) -> Sql:
    terms = [database.times(weight, column) for weight, column in zip(weights, columns, strict=True) if weight]
    return joined(exp.Add, terms) if terms else number(0)


def _first_to_beat_the_later(database: Database, classes: Sequence[str], beats: Sequence[Sequence[Sql]]) -> Sql:
    *names, last = map(database.string, classes)
    return case([(joined(exp.And, tests), name) for tests, name in zip(beats, names, strict=False)], last)
