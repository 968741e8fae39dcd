"""Simulates cross-validated thresholds, and how often the intervals hold the figures of the one that is deployed.

Each cell of the table gives recall, precision and cost. The width is the largest of the three.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special
from targets import ALPHA, LEAST_COVERAGE, MOST_FALSE_PASSES, Row, Table, at_least, at_most
from worlds import World

from cmx_report import metrics
from cmx_report.review.held_out import at_deployed_rules
from cmx_report.review.selection import Selection
from cmx_report.review.tuning.folds import cross_validate
from cmx_report.review.tuning.models import tune_models
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.cell_statistics import bounds_of_all

KEYS = ("recall", "precision", "cost")


@dataclass(frozen=True)
class Tuning:
    """A world with folds, and what a miss costs in false alarms."""

    world: World
    miss: float


def outcomes(case: Tuning, trials: int) -> tuple[Array, Array, Array, Array]:
    """For each of `KEYS`: the coverage, that of the held-out interval alone, the false passes, and the width."""
    world, random, truths, statistics = case.world, np.random.default_rng(12), [], []
    config = world.config(fold="k", priorities={"p": {"costs": {"false_negative": case.miss, "false_positive": 1}}})
    for _ in range(trials):
        context = world.context(config, random)
        deployed = tune_models(context, context.primary)["m0"].choice.rule
        rule = cross_validate(context, Selection("m0", "m0", False, {"p": {"m0": deployed}}), ["m0"])[1]["m0"]
        true = world.rates(*deployed.thresholds)
        true["cost"] = case.miss * world.prevalence * (1 - true["recall"]) + (1 - world.prevalence) * true["fpr"]
        truths.append([true[key] for key in KEYS])
        ways = at_deployed_rules(context.tuning, rule), context.tuning.at_rules(rule)
        statistics += [way.statistic(key, context.primary.costs) for way in ways for key in KEYS]
    # Each as [way, trial, key].
    values = np.reshape([one.value for one in statistics], (trials, 2, -1)).swapaxes(0, 1)
    (low, high), (floor, ceiling) = (
        np.reshape(bounds_of_all(statistics, level), (trials, 2, -1, 2)).transpose(3, 1, 0, 2)
        for level in (ALPHA / 2, ALPHA)
    )
    covered = ((low <= truths) & (truths <= high)).mean(axis=1)
    is_higher_better = [metrics.ALL[key].better == "higher" for key in KEYS]
    false_passes = np.where(is_higher_better, floor[0] > truths, ceiling[0] < truths).mean(axis=0)
    ideal = 2 * special.ndtri(1 - ALPHA / 2) * np.nanstd(values[0] - truths, axis=0)
    return covered[0], covered[1], false_passes, np.nanmedian(high[0] - low[0], axis=0) / ideal


def _row(case: Tuning, trials: int) -> Row:
    covered, alone, false_passes, width = outcomes(case, trials)
    cells = [" / ".join(f"{100 * rate:.1f}" for rate in rates) + "%" for rates in (covered, alone, false_passes)]
    rates = at_least(LEAST_COVERAGE, trials, covered) + at_most(MOST_FALSE_PASSES, trials, false_passes)
    return Row([str(case.world), f"{case.miss:g}", *cells, f"{width.max():.2f}"], rates)


CASES = [
    *(Tuning(World(positives, models=1, folds=5), 5) for positives in (50, 300, 3000)),
    Tuning(World(300, models=1, folds=5), 1),
    Tuning(World(300, auroc=0.95, models=1, folds=10), 20),
    Tuning(World(300, models=1, folds=3), 5),
]
TABLES = [Table("Data | A miss costs | Coverage | Held out alone | False passes | Width", _row, CASES)]
