"""Simulates the ratio and the difference of a rate between two groups."""

import numpy as np
from worlds import World

from cmx_report.rules import Threshold
from cmx_report.stats.costs import AS_OBSERVED
from cmx_report.stats.intervals.cell_statistics import bounds_of_all
from cmx_report.stats.intervals.two_groups import group_difference, group_ratio


def coverage(world: World, trials: int) -> tuple[float, float]:
    """The lowest coverage, over the rates, of the ratio and of the difference. The first group's recall is lower."""
    config, random = world.config(), np.random.default_rng(6)
    rule = Threshold("m1", float(world.probability(world.gap / 2)))

    def figures(rows: int | None) -> list[list[tuple[float, float, float]]]:
        context = world.context(config, random, rows)
        groups = [context.tuning.where("part", name).at_rules(rule) for name in "01"]
        pairs = [[group.statistic(key, AS_OBSERVED) for group in groups] for key in context.task.disparity_metrics]
        by_kind = ([of(*pair) for pair in pairs] for of in (group_ratio, group_difference))
        return [
            [(one.value, *ends) for one, ends in zip(own, bounds_of_all(own, 0.025), strict=True)] for own in by_kind
        ]

    truth, drawn = np.array(figures(4_000_000))[..., 0], np.array([figures(None) for _ in range(trials)])
    misses = ((drawn[..., 1] > truth) | (drawn[..., 2] < truth)).mean(axis=0).max(axis=1)
    return 1 - float(misses[0]), 1 - float(misses[1])
