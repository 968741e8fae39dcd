"""How often a model that only just reaches a limit is cleared, which 95% confidence holds to 5%."""

from bisect import bisect_left

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from support import FROZEN, cells, costs, counts, review

TRIALS = 5000
# In that many trials, this is 3 standard errors above a true rate of 5%, and 5 below one of 8%.
MOST_FALSE_PASSES = 0.06
# A gate that never passed would keep the promise too.
FEWEST_FALSE_PASSES = 0.02


def passes(rows, check, models=FROZEN, **config):
    return review(rows, models=models, gates=[check], **config).gates[0].status == "pass"


def share_passing(first, second, passes_with):
    """The share of trials that pass, given two counts for each, where more of either can only harm.

    Only the edge between passing and not is reviewed, so thousands of trials take some fifty runs.
    """
    passed, most = 0, int(second.max())
    for count in np.unique(first).tolist():
        drawn = second[first == count]
        while most >= drawn.min() and not passes_with(count, most):
            most -= 1
        passed += np.count_nonzero(drawn <= most)
    return passed / len(first)


@pytest.mark.parametrize("cases", [60, 400])
@pytest.mark.parametrize(("check", "error_rate"), [("recall >= 0.9", 0.1), ("fpr <= 0.2", 0.2)])
def test_a_gate_on_a_proportion_passes_at_its_limit_at_most_one_time_in_twenty(check, error_rate, cases):
    def is_held_back(errors):
        return not passes(cells(cases - errors, errors, errors, cases - errors), check)

    fewest_held_back = bisect_left(range(cases + 1), True, key=is_held_back)
    passing, with_one_more = stats.binom.cdf([fewest_held_back - 1, fewest_held_back], cases, error_rate)
    assert passing <= 0.05 < with_one_more


@pytest.mark.slow
def test_a_paired_gate_rarely_passes_at_its_limit():
    positives, models = 200, {"old": {"prediction": "old"}, "new": {"prediction": "new"}}

    def passes_with(new_misses, old_catches):
        """No case is missed by both."""
        old = [1] * old_catches + [0] * (positives - old_catches)
        new = [0] * new_misses + [1] * (positives - new_misses)
        rows = {"y": [1] * positives + [0] * 50, "old": old + [0] * 50, "new": new + [0] * 50}
        return passes(rows, "recall >= baseline - 0.02", models, baseline="old")

    new_misses, old_misses, _ = np.random.default_rng(0).multinomial(positives, [0.12, 0.1, 0.78], TRIALS).T
    assert FEWEST_FALSE_PASSES < share_passing(new_misses, positives - old_misses, passes_with) < MOST_FALSE_PASSES


@pytest.mark.slow
def test_a_cost_gate_rarely_passes_at_its_limit():
    cases = 500

    def passes_with(misses, false_alarms):
        """Right decisions cost nothing, so how they divide between the classes is of no account."""
        rows = cells(100, false_alarms, misses, cases - 100 - misses - false_alarms)
        return passes(rows, "cost <= 0.28", priorities=costs(3))

    # The true cost per case is 3 × 0.06 + 0.1.
    misses, false_alarms, _ = np.random.default_rng(0).multinomial(cases, [0.06, 0.1, 0.84], TRIALS).T
    assert FEWEST_FALSE_PASSES < share_passing(misses, false_alarms, passes_with) < MOST_FALSE_PASSES


@pytest.mark.parametrize("confidence", [0.9, 0.95])
def test_a_precision_requirement_has_half_the_error_rate_when_its_first_sequence_stops(confidence):
    # With one model and one requirement, nothing else divides the error rate. A false alarm ranks first.
    labels = [0] + [1] * 59 + [1, 0] * 70 + [0] * 200
    priority = {"maximize": "recall", "require": ["precision >= 0.7"]}
    result = review({"y": labels, "s": np.linspace(1, 0, 400)}, priorities={"p": priority}, confidence=confidence)
    (chosen,) = result.recommendations
    (requirement,) = chosen.requirements
    tp, fp, _, _ = counts(result, chosen.threshold)
    assert requirement.confidence == pytest.approx((1 + confidence) / 2)
    assert requirement.bound == pytest.approx(
        proportion_confint(tp, tp + fp, 2 * (1 - requirement.confidence), "beta")[0]
    )
    assert chosen.status == "ok" and requirement.met and requirement.bound >= 0.7


def test_a_precision_that_passes_only_after_both_sequences_have_stopped_is_not_trusted():
    labels = [1, 0] * 15 + [1] * 170 + [0] * 200
    assert proportion_confint(185, 200, 0.1, "beta")[0] > 0.7
    priority = {"maximize": "recall", "require": ["precision >= 0.7"]}
    (chosen,) = review({"y": labels, "s": np.linspace(1, 0, 400)}, priorities={"p": priority}).recommendations
    assert chosen.status == "infeasible" and not all(requirement.met for requirement in chosen.requirements)
