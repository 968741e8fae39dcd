"""The bounds of a cost that varies by case."""

import numpy as np
import pytest
from scipy import stats
from support import FROZEN, cells, costs, refusal, review, review_file
from worlds import World

from cmx_report.rules import Threshold


@pytest.mark.slow
def test_the_upper_bound_on_a_cost_of_skewed_amounts_is_rarely_too_low():
    world, random = World(1000, prevalence=0.5, auroc=0.95), np.random.default_rng(0)
    config = world.config(priorities=costs({"column": "amount"}))
    rule, rates = Threshold("m1", 0.5), world.rates(0.5)
    truth = ((1 - rates["recall"]) * stats.lognorm.mean(1, scale=np.exp(2.5)) + rates["fpr"]) / 2
    too_low = 0
    for _ in range(2000):
        context = world.context(config, random)
        cost = context.tuning.decisions(context.tuning.table(rule)).statistic("cost", context.primary.costs)
        too_low += cost.bounds(0.05)[1] < truth
    assert too_low / 2000 <= 0.05


@pytest.mark.parametrize("misses", [0, 1, 5, 40])
@pytest.mark.parametrize("stated", [{}, {"max": 7}], ids=str)
def test_equal_amounts_give_garwoods_interval(misses, stated):
    data = cells(50, 0, misses, 19_950 - misses) | {"amount": [7] * 20_000}
    result = review(data, models=FROZEN, priorities=costs({"column": "amount"} | stated))
    found = result.measured("m").estimate("cost", "p")
    garwood = [stats.gamma.ppf(0.025, misses) if misses else 0, stats.gamma.isf(0.025, misses + 1)]
    assert [found.low, found.high] == pytest.approx(np.array(garwood) * 7 / 20_000, rel=0.01, abs=1e-6)


def test_a_stated_max_covers_rare_large_amounts():
    world, random = World(100, large_amounts=0.01), np.random.default_rng(0)
    rates = world.rates(0.5)
    truth = 0.2 * (1 - rates["recall"]) * 1.99 + 0.8 * rates["fpr"]

    def too_low(**stated):
        config = world.config(priorities=costs({"column": "amount"} | stated))
        contexts = (world.context(config, random) for _ in range(300))
        found = (one.tuning.statistic("cost", "m1", Threshold("m1", 0.5), one.primary.costs) for one in contexts)
        return np.mean([cost.bounds(0.05)[1] < truth for cost in found])

    assert too_low(max=100) <= 0.05 < too_low()


def test_max_is_the_amount_before_times_and_plus():
    def high(amount, **cost):
        data = cells(50, 5, 5, 50) | {"amount": [amount] * 110}
        result = review(data, models=FROZEN, priorities=costs({"column": "amount"} | cost))
        return result.measured("m").estimate("cost", "p").high

    assert high(1, times=3, plus=2, max=100) == pytest.approx(high(5, max=302))


def test_an_amount_above_max_is_an_error_that_names_its_line():
    priorities = costs({"column": "amount", "max": 100})
    review_file("y,s,amount\n1,0.9,100\n0,0.1,500\n", priorities=priorities)
    message = refusal(review_file, "y,s,amount\n1,0.9,100\n0,0.1,5\n1,0.9,100.5\n", priorities=priorities)
    assert "line 4" in message and "`max` of 100" in message
