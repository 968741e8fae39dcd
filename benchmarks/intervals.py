"""Simulates every interval and bound: how often it holds, how wide it is, and how often it lets a good model pass.

Every metric is tested, with paired changes, a cost of 50 to 1, a log-normal cost by case, and figures restated for a
prevalence of 2%. The truth comes from a sample of millions of rows. A cell is one figure in one world.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special
from targets import ALPHA
from worlds import World

from cmx_report import metrics
from cmx_report.review.context import ReviewContext
from cmx_report.rules import HighestScore, Threshold
from cmx_report.stats.arrays import Array, blocks
from cmx_report.stats.intervals.cell_statistics import bounds_of_all
from cmx_report.stats.intervals.statistic import Statistic

POPULATION_ROWS = 8_000_000
_PRIORITIES = {
    "50:1": {"costs": {"false_negative": 50, "false_positive": 1}},
    "by case": {"costs": {"false_negative": {"column": "amount"}, "false_positive": 1}},
    "restated": {"costs": {"false_negative": 5, "false_positive": 1}, "prevalence": 0.02},
}


@dataclass(frozen=True)
class Performance:
    """How one statistic's bounds did in one world."""

    coverage: float
    # How often a one-sided bound excluded the truth, on the side that would pass a gate, and on the other.
    false_passes: float
    false_failures: float
    # The median width, over that of an interval that knew the statistic's standard deviation.
    width: float
    # How often a gate passed at the limit where a z-test that knew the standard deviation passes 80% of the time.
    power: float


def _statistics(context: ReviewContext, threshold: float | None) -> Iterator[tuple[str, str, Statistic]]:
    """Each statistic with its label and its metric."""
    evaluator, task = context.tuning, context.task
    own, base = (HighestScore(model) if threshold is None else Threshold(model, threshold) for model in ("m1", "m0"))
    keys = [key for key in task.metrics if key != "cost"]
    keys += [f"{name}[0]" for name in metrics.PER_CLASS if task.positive is None]
    for key, statistic in evaluator.scores.statistics(
        "m1", [key for key in keys if not metrics.needs_rule(key)]
    ).items():
        yield key, key, statistic
    for key in (task.ranking_metric, "average_precision", "brier", "log_loss"):
        if key in task.metrics:
            yield f"change in {key}", key, evaluator.scores.differences(key, ["m1"], "m0")[0]
    alone, paired = evaluator.decisions(evaluator.table(own)), evaluator.decisions(evaluator.table(own, base))
    for priority in context.priorities:
        yield f"cost ({priority.name})", "cost", alone.statistic("cost", priority.costs)
        yield f"change in cost ({priority.name})", "cost", paired.difference("cost", priority.costs)
        if priority is context.primary:
            yield from ((key, key, alone.statistic(key, priority.costs)) for key in keys if metrics.needs_rule(key))
            changes = [*task.compared_metrics[1:], "mcc"]
            yield from ((f"change in {key}", key, paired.difference(key, priority.costs)) for key in changes)
        elif priority.config.prevalence:
            yield from (
                (f"restated {key}", key, alone.statistic(key, priority.costs)) for key in ("precision", "alert_rate")
            )


def _setting(world: World) -> tuple[dict[str, object], float | None]:
    if world.classes > 2:
        return {}, None
    capped = {"by case": {"costs": {"false_negative": {"column": "amount", "max": 100}, "false_positive": 1}}}
    return {"priorities": _PRIORITIES | capped if world.large_amounts else _PRIORITIES}, float(
        world.probability(world.gap / 2 + 0.01)
    )


def true_values(world: World, rows: int = POPULATION_ROWS) -> dict[str, float]:
    keys, threshold = _setting(world)
    population = world.context(world.config(**keys), np.random.default_rng(0), rows * 2 // world.classes)
    return {
        label: 0.0 if label.startswith("change") and not world.baseline_auroc else statistic.value
        for label, _, statistic in _statistics(population, threshold)
    }


def performance(world: World, trials: int, truth: dict[str, float]) -> dict[str, Performance]:
    keys, threshold = _setting(world)
    config, random, found = world.config(**keys), np.random.default_rng(1), []
    for block in blocks(trials, 50):
        drawn = [list(_statistics(world.context(config, random), threshold)) for _ in range(block.start, block.stop)]
        statistics = [statistic for trial in drawn for _, _, statistic in trial]
        values = [statistic.value for statistic in statistics]
        found.append(np.column_stack([values, bounds_of_all(statistics, ALPHA / 2), bounds_of_all(statistics, ALPHA)]))
    by_statistic = np.concatenate(found).reshape(trials, len(truth), 5).transpose(1, 2, 0)
    return {
        label: scored(outcomes, truth[label], metrics.lookup(key).better)
        for (label, key, _), outcomes in zip(drawn[0], by_statistic, strict=True)
    }


def scored(outcomes: Array, truth: float, better: str | None) -> Performance:
    """A gate whose limit is the truth is one that the truth just misses, so a bound past the truth is an error."""
    values, shown_low, shown_high, low, high = outcomes
    too_high, too_low, deviation = float(np.mean(low > truth)), float(np.mean(high < truth)), float(np.nanstd(values))
    margin = deviation * float(special.ndtri(1 - ALPHA) + special.ndtri(0.8))
    # A metric with no better side can be gated on either.
    errors = {"higher": (too_high, too_low), "lower": (too_low, too_high), None: (max(too_high, too_low), 0.0)}[better]
    return Performance(
        coverage=1 - float(np.mean((shown_low > truth) | (shown_high < truth))),
        false_passes=errors[0],
        false_failures=errors[1],
        width=float(np.nanmedian(shown_high - shown_low) / (2 * special.ndtri(1 - ALPHA / 2) * deviation)),
        power=float(np.mean(high <= truth + margin if better == "lower" else low >= truth - margin)),
    )
