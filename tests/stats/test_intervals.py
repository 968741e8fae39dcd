"""What holds for the intervals of all metrics."""

import intervals
import numpy as np
import pytest
import targets
from statsmodels.stats.proportion import proportion_confint
from support import FROZEN, cells, costs, point, review
from worlds import World


@pytest.mark.parametrize(("hits", "total"), [(0, 10), (10, 10), (1, 3), (27, 30), (900, 1000)])
def test_proportions_have_clopper_pearson_intervals(hits, total):
    recall = point(review(cells(hits, 1, total - hits, 1), models=FROZEN)).metrics["recall"]
    assert (recall.low, recall.high) == pytest.approx(proportion_confint(hits, total, method="beta"))


def test_no_interval_shrinks_to_nothing_on_a_perfect_sample():
    result = review(cells(20, 0, 0, 20), models=FROZEN, priorities=costs(50))
    for key in ("recall", "mcc", "cost", "auroc", "average_precision"):
        estimate = result.measured("m").estimate(key, "p")
        assert estimate.high - estimate.low > 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    "world", [World(30, auroc=0.99), World(100, prevalence=0.1, weighted=True, cluster_size=3)], ids=str
)
def test_intervals_cover_and_gates_rarely_pass_wrongly(world):
    found = intervals.performance(world, 300, intervals.true_values(world, 400_000))
    assert {
        label for label, one in found.items() if not targets.is_rare(max(one.false_passes, 1 - one.coverage), 300)
    } == set()
    assert np.median([one.false_passes for one in found.values()]) <= 0.05
