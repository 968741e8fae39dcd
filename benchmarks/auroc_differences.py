"""Simulates the difference between two models' AUROC, where DeLong's interval is most at risk.

The table's false passes are those of the worse of the two directions.
"""

import numpy as np
from intervals import POPULATION_ROWS, Performance, scored
from targets import ALPHA, LEAST_COVERAGE, MOST_FALSE_PASSES, Row, Table, at_least, at_most
from worlds import World

from cmx_report.stats.intervals.statistic import Statistic

SKEWED = World(40, auroc=0.9, ties=1, is_skewed=True, correlation=0.8)
WIDEST_WHERE_SKEWED = 1.25


def performance(world: World, trials: int, rows: int = POPULATION_ROWS) -> Performance:
    config, random = world.config(), np.random.default_rng(13)

    def difference(rows: int | None = None) -> Statistic:
        return world.context(config, random, rows).tuning.scores.differences("auroc", ["m1"], "m0")[0]

    truth, drawn = difference(rows).value if world.baseline_auroc else 0.0, (difference() for _ in range(trials))
    found = [(one.value, *one.bounds(ALPHA / 2), *one.bounds(ALPHA)) for one in drawn]
    return scored(np.transpose(found), truth, "higher")


def _row(world: World, trials: int) -> Row:
    found = performance(world, trials)
    errors = max(found.false_passes, found.false_failures)
    rates = at_least(LEAST_COVERAGE, trials, [found.coverage]) + at_most(MOST_FALSE_PASSES, trials, [errors])
    cells = [f"{found.coverage:.1%}", f"{errors:.1%}", f"{found.width:.2f}", f"{found.power:.0%}"]
    return Row([str(world), *cells], rates, world != SKEWED or found.width <= WIDEST_WHERE_SKEWED)


CASES = [
    SKEWED,
    World(40, auroc=0.9, ties=1, is_skewed=True, baseline_auroc=0.85),
    World(40, auroc=0.9, correlation=0.9),
    World(100, auroc=0.95),
    World(40, auroc=0.95, baseline_auroc=0.9),
    World(40, auroc=0.99, baseline_auroc=0.95),
    World(100, auroc=0.99, baseline_auroc=0.95),
    World(300, auroc=0.99, baseline_auroc=0.98),
    World(100, prevalence=0.02, auroc=0.9, ties=2, baseline_auroc=0.85),
]
TABLES = [Table("Data | Coverage | False passes | Width | Power", _row, CASES)]
