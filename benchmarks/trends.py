"""Simulates a run of weekly reviews, and finds the first that raises `declining`.

With a scatter, each week's true recall varies at random by that standard deviation, and its false positive rate by half
of it. A slide starts from a recall of 90%.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special
from targets import Row, Table, at_most

from cmx_report.record.history.decline import FEWEST_PERIODS, watch
from cmx_report.record.history.trend import TREND_RUNS
from cmx_report.result import Estimate, TrendPoint
from cmx_report.stats.arrays import Array
from cmx_report.tasks import task_named

NEGATIVES_PER_POSITIVE, FALSE_POSITIVE_RATE = 9, 0.1
MOST_FALSE_ALARMS, LONGEST_DELAY = 0.1, 4
# In the order in which a row takes them.
_WATCHED = ("recall", "precision", "accuracy", "fpr", "npv")


@dataclass(frozen=True)
class Weeks:
    """The true recall of each week, and the standard deviation by which a week's recall also varies at random."""

    name: str
    recalls: tuple[float, ...]
    positives: int
    scatter: float = 0
    watched: int = 3

    @property
    def steady(self) -> int:
        """The number of weeks before any change."""
        return self.recalls.count(self.recalls[0])


def _shares(hits: Array, misses: Array) -> list[Estimate]:
    low, high = special.betaincinv(hits, misses + 1, 0.025), special.betaincinv(hits + 1, misses, 0.975)
    ends = zip(hits / (hits + misses), np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1), strict=True)
    return [Estimate(value=value, low=low, high=high) for value, low, high in ends]


def _points(weeks: Weeks, random: np.random.Generator) -> list[TrendPoint]:
    negatives, count = NEGATIVES_PER_POSITIVE * weeks.positives, len(weeks.recalls)
    tp = random.binomial(weeks.positives, random.normal(weeks.recalls, weeks.scatter).clip(0, 1))
    fp = random.binomial(negatives, random.normal(FALSE_POSITIVE_RATE, weeks.scatter / 2, count).clip(0, 1))
    fn, tn = weeks.positives - tp, negatives - fp
    figures = _shares(tp, fn), _shares(tp, fp), _shares(tp + tn, fp + fn), _shares(fp, tn), _shares(tn, fn)
    plain = {"run_id": "", "created": "", "verdict": None, "confidence": 0.95, "changed": []}
    return [
        TrendPoint(**plain, period=str(week), metrics=dict(zip(_WATCHED[: weeks.watched], own, strict=False)))
        for week, own in enumerate(zip(*figures, strict=True))
    ]


def first_alarms(weeks: Weeks, trials: int, after: int = 0) -> Array:
    """For each trial, how many weeks past the first `after` it takes to raise the finding, or infinity."""
    random, task, keys = np.random.default_rng(9), task_named("binary", ["0", "1"]), list(_WATCHED[: weeks.watched])

    def first(points: list[TrendPoint]) -> float:
        ends = range(max(after + 1, FEWEST_PERIODS), len(points) + 1)
        return next((end - after for end in ends if watch(points[:end][-TREND_RUNS:], keys, task)[1]), np.inf)

    return np.array([first(_points(weeks, random)) for _ in range(trials)])


def _steady_row(weeks: Weeks, trials: int) -> Row:
    rate = float(np.isfinite(first_alarms(weeks, trials := max(1, trials // 2))).mean())
    cells = [weeks.name, f"{weeks.positives:,}", str(weeks.watched), f"{rate:.1%}"]
    return Row(cells, at_most(MOST_FALSE_ALARMS, trials, [rate]))


def _falling_row(weeks: Weeks, trials: int) -> Row:
    delays = first_alarms(weeks, trials, weeks.steady)
    median = np.quantile(delays, 0.5, method="inverted_cdf")
    cells = [
        weeks.name,
        f"{weeks.positives:,}",
        str(weeks.watched),
        f"{median:.0f}",
        f"{np.isfinite(delays).mean():.0%}",
    ]
    return Row(cells, holds=weeks.recalls != DROP or weeks.scatter > 0 or median <= LONGEST_DELAY)


YEAR, DROP = (0.85,) * 52, (0.85,) * 16 + (0.8,) * 12
STEADY = [
    *(Weeks("steady", YEAR, 300, watched=watched) for watched in (1, 3, 5)),
    *(Weeks("steady", YEAR, positives) for positives in (30, 30_000)),
    Weeks("a scatter of 1.5 points", YEAR, 300, scatter=0.015),
    *(Weeks("a scatter of 3 points", YEAR, positives, scatter=0.03) for positives in (300, 3000)),
]
FALLING = [
    *(Weeks("5 points lower, after 16 weeks", DROP, 300, watched=watched) for watched in (3, 5)),
    Weeks("the same, with a scatter of 1.5 points", DROP, 300, scatter=0.015),
    Weeks("10 points lower, after 4 weeks", (0.85,) * 4 + (0.75,) * 12, 300),
    Weeks("falling 2 points a week from the start", tuple(0.9 - 0.02 * week for week in range(13)), 300),
    Weeks("falling 1 point a week from the start", tuple(0.9 - 0.01 * week for week in range(13)), 300),
]
TABLES = [
    Table("Recall | Positives a week | Metrics | Years with an alarm", _steady_row, STEADY),
    Table("Recall | Positives a week | Metrics | Median weeks to find it | Found in 12", _falling_row, FALLING),
]
