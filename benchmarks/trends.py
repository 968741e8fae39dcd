"""Simulates a run of weekly reviews, and counts how often they raise `declining`."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from cmx_report.record.history.changes import find_decline
from cmx_report.result import Estimate, TrendPoint
from cmx_report.tasks import task_named

NEGATIVES_PER_POSITIVE, FALSE_POSITIVE_RATE = 4, 0.1


@dataclass(frozen=True)
class Weeks:
    """The true recall of each week, and the standard deviation by which a week's recall also varies at random."""

    name: str
    recalls: tuple[float, ...]
    positives: int
    scatter: float = 0


def _share(hits: int, cases: int) -> Estimate:
    low, high = stats.beta.ppf([0.025, 0.975], [hits, hits + 1], [cases - hits + 1, cases - hits])
    return Estimate(
        value=hits / cases, low=low if hits else 0, high=high if hits < cases else 1, method="clopper-pearson"
    )


def how_often_declining(weeks: Weeks, trials: int) -> float:
    """The share of trials in which the last week's review raises the finding, with recall and precision watched."""
    random, task, raised = np.random.default_rng(9), task_named("binary", ["0", "1"]), 0
    for _ in range(trials):
        caught = random.binomial(weeks.positives, random.normal(weeks.recalls, weeks.scatter).clip(0, 1))
        alarms = random.binomial(NEGATIVES_PER_POSITIVE * weeks.positives, FALSE_POSITIVE_RATE, len(caught))
        points = [
            TrendPoint(
                run_id="",
                created="",
                verdict=None,
                confidence=0.95,
                changed=[],
                period=str(week),
                metrics={"recall": _share(hits, weeks.positives), "precision": _share(hits, hits + false)},
            )
            for week, (hits, false) in enumerate(zip(caught.tolist(), alarms.tolist(), strict=True))
        ]
        raised += find_decline(points, ["recall", "precision"], task) is not None
    return raised / trials
