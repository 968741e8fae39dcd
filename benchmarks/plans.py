"""Simulates reviews of the size that `plan` asks for, and plans from small pilots.

The table gives the cases that a plan asks for, and in brackets how often a review of that size passes. "In the range"
is how often the range from a small pilot holds the very large pilot's number.
"""

import numpy as np
from looks import Gated
from targets import Row, Table, at_least, at_most
from worlds import World

from cmx_report.config.expectations import read_expectations
from cmx_report.facts.plan import Plan
from cmx_report.review.planning.expected import plan_from_expectations
from cmx_report.review.planning.pilot import plan_from_pilot

LEAST_POWER, MOST_POWER, LEAST_IN_RANGE = 0.77, 0.88, 0.75
# So large a pilot has next to no error of its own.
LARGE_PILOT = 2_000_000


def from_pilot(case: Gated, random: np.random.Generator, rows: int) -> Plan:
    config = case.config(case.room)
    return plan_from_pilot(config, config.gates, case.world.context(config, random, rows).data, lambda *_: None)


def from_figures(case: Gated) -> Plan:
    config = case.config(case.room)
    options = [f"{key}={case.truth[key]}" for key in ("recall", "fpr", "prevalence", "auroc")]
    options += [f"slices[part]={case.world.slices}"] if case.in_each else []
    return plan_from_expectations(config, config.gates, read_expectations(config, options))


def _row(case: Gated, trials: int) -> Row:
    random, pilots = np.random.default_rng(16), max(1, trials // 10)
    needs_pilot = case.against_baseline or case.world.weighted or case.world.cluster_size > 1
    sizes = [from_pilot(case, random, LARGE_PILOT).cases, *([] if needs_pilot else [from_figures(case).cases])]
    powers = [case.passes(case.config(case.room), [size], trials) for size in sizes]
    ranges = [from_pilot(case, random, case.rows).cases_range for _ in range(pilots)]
    in_range = np.mean([bool(ends) and ends[0] <= sizes[0] <= (ends[1] or np.inf) for ends in ranges])
    cells = [f"{size:,} ({power:.0%})" for size, power in zip(sizes, powers, strict=True)]
    # A stated AUROC does not say how its scores are spread, and the assumed variance is too high for normal ones.
    capped = powers[:1] if case.metric == "auroc" else powers
    rates = at_least(LEAST_POWER, trials, powers) + at_most(MOST_POWER, trials, capped)
    return Row(
        [str(case.world), str(case), *[*cells, "–"][:2], f"{in_range:.0%}"],
        rates + at_least(LEAST_IN_RANGE, pilots, [in_range]),
    )


CASES = [
    Gated(World(200), "recall", 0.05),
    Gated(World(200), "precision", 0.03),
    Gated(World(200), "auroc", 0.03),
    Gated(World(200, auroc=0.95), "auroc", 0.02),
    Gated(World(200), "cost", 0.06),
    Gated(World(200), "cost", 0.08, against_baseline=True),
    Gated(World(200), "auroc", 0.03, against_baseline=True),
    Gated(World(800, slices=4), "recall", 0.08, in_each=True),
    Gated(World(600, cluster_size=5), "recall", 0.05),
    Gated(World(200, prevalence=0.05, weighted=True), "recall", 0.05),
]
TABLES = [Table("Pilot | Gate | From a very large pilot | From `--expect` | In the range", _row, CASES)]
