"""Checks the statistical promises by seeded simulation, and prints the tables that docs/simulation.md sums up.

Exits with 1 if a rate misses its target.
"""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from itertools import product
from statistics import mean, median

import auroc_differences
import choices
import folds
import groups
import intervals
import judges
import late_labels
import looks
import measures
import plans
import requested_metrics
import sites
import trends
from intervals import Performance
from judges import Judged
from late_labels import Backlog, Week
from measures import Calls
from multilabel_worlds import Labels
from multilabel_worlds import coverage as label_coverage
from requested_metrics import Grades, Probabilities
from sites import Network
from sweeps import Sweep, kept_and_ruled_out
from targets import ALPHA, LEAST_COVERAGE, MOST_FALSE_PASSES, Row, Table, at_least, at_most
from worlds import World

MEDIAN_COVERAGE = (0.94, 0.97)
SIZES = (30, 100, 300, 1000)
# At each of the sizes.
LEAST_POWER = {
    "auroc": (0.5, 0.55, 0.6, 0.7),
    "change in auroc": (0.5, 0.6, 0.7, 0.75),
    "average_precision": (0.5, 0.45, 0.65, 0.7),
}
MOST_EXCESS_COST = (0.05, 0.035, 0.01, 0.005)

POWER_AUROCS = (0.85, 0.95)
POWER_WORLDS = [World(size, auroc=auroc) for auroc, size in product(POWER_AUROCS, SIZES)]
INTERVAL_WORLDS = [
    *POWER_WORLDS,
    World(30, auroc=0.7),
    World(30, auroc=0.99),
    World(300, auroc=0.99),
    World(30, prevalence=0.01, auroc=0.95),
    World(100, auroc=0.95, correlation=0.9),
    World(30, auroc=0.97, hard_share=0.1),
    World(100, auroc=0.97, hard_share=0.05, baseline_auroc=0.9),
    World(100, auroc=0.9, ties=1),
    World(100, auroc=0.7, large_amounts=0.01),
    World(30, prevalence=0.05, weighted=True),
    World(300, prevalence=0.05, auroc=0.95, weighted=True),
    World(150, auroc=0.95, cluster_size=5),
    World(600, cluster_size=20),
    World(1000, prevalence=0.05, auroc=0.95, weighted=True, cluster_size=5),
    World(30, auroc=0.95, classes=3),
    World(8, auroc=0.97, classes=25),
]
REQUIREMENTS = [
    (World(30, models=1), ["recall >= 0.8"]),
    (World(100, models=1), ["recall >= 0.9"]),
    (World(100, models=3), ["recall >= 0.9"]),
    (World(300, models=12), ["recall >= 0.9"]),
    (World(2000, auroc=0.99, models=3), ["recall >= 0.99"]),
    (World(100, prevalence=0.01, models=1), ["recall >= 0.9"]),
    (World(300, ties=1, models=3), ["recall >= 0.9"]),
    (World(30, auroc=0.99, models=1), ["precision >= 0.8"]),
    (World(100, prevalence=0.33, auroc=0.95, models=1), ["precision >= 0.8"]),
    (World(300, auroc=0.95, models=3), ["precision >= 0.8"]),
    (World(300, prevalence=0.02, auroc=0.95, models=1), ["precision >= 0.5"]),
    (World(300, auroc=0.95, models=1), ["npv >= 0.97"]),
    (World(300, auroc=0.95, models=3), ["recall >= 0.8", "fpr <= 0.15"]),
    (World(300, prevalence=0.05, weighted=True, models=1), ["recall >= 0.9"]),
    (World(300, prevalence=0.05, auroc=0.95, weighted=True, models=1), ["precision >= 0.5"]),
    (World(600, cluster_size=5, models=1), ["recall >= 0.9"]),
]
BANDS = [
    (World(100, models=1), ["review_rate <= 0.1"]),
    (World(1000, models=1), ["review_rate <= 0.05"]),
    (World(300, models=3), ["review_rate <= 0.1"]),
    (World(300, ties=0.1, models=1), ["review_rate <= 0.1"]),
    (World(300, prevalence=0.05, weighted=True, models=1), ["review_rate <= 0.1"]),
    (World(600, cluster_size=5, models=1), ["review_rate <= 0.1"]),
    (World(100, models=1), ["recall >= 0.9"]),
    (World(100, auroc=0.95, models=1), ["precision >= 0.85"]),
    (World(1000, auroc=0.95, models=1), ["precision >= 0.85"]),
    (World(300, auroc=0.95, models=1), ["automatic_accuracy >= 0.95"]),
    (World(300, auroc=0.95, models=1), ["review_rate <= 0.2", "automatic_accuracy >= 0.92"]),
]
CALLS = [
    *(Calls(cases, 0.5) for cases in (30, 300)),
    *(Calls(cases, 1) for cases in (100, 300, 2000)),
    Calls(300, 1.5),
    Calls(1000, 0.5, cluster_size=10),
    Calls(500, 1, weighted=True),
]
GRADES = [
    Grades(cases=30, noise=1.5),
    Grades(cases=100, noise=0.6),
    Grades(cases=500, noise=0.6),
    Grades(cases=100, noise=0.2),
    Grades(cases=500, noise=0.2, blunders=0.02),
    Grades(cases=300, noise=0.6, weighted=True),
    Grades(cases=2000, noise=0.6, cluster_size=10),
]
FEW_GRADES = [Grades(cases=cases, noise=0.8, is_slice=True) for cases in (40, 300)]
PROBABILITIES = [
    *(Probabilities(cases=cases, fault="calibrated") for cases in (100, 1000, 5000)),
    *(Probabilities(cases=cases, fault="far too low") for cases in (100, 5000)),
    *(Probabilities(cases=2000, fault=fault) for fault in ("slightly too low", "too extreme", "off in the top bin")),
    Probabilities(cases=500, fault="too extreme", centre=-5),
    *(Probabilities(cases=2000, fault=fault, weighted=True) for fault in ("calibrated", "far too low")),
    *(Probabilities(cases=5000, fault=fault, cluster_size=10) for fault in ("calibrated", "far too low")),
]
LEAST_NEW_SITE_COVERAGE = 0.9
NETWORKS = [
    Network(3, 150, 0.3),
    *(Network(8, 150, spread) for spread in (0.1, 0.3, 0.6)),
    Network(8, 20, 0.3),
    Network(8, 150, 0.3, weighted=True),
    Network(12, 100, 0.3, cluster_size=4),
    Network(30, 100, 0.2),
    Network(30, 15, 0.3),
    Network(30, 60, 0.5, recall=0.97),
]
LABELS = [Labels(3, 300), Labels(3, 3000), Labels(20, 300), Labels(50, 1000)]
SMOOTHING_WORLDS = [
    *(World(size, auroc=0.95, models=1) for size in SIZES),
    World(100, prevalence=0.02, auroc=0.95, models=1),
    World(100, auroc=0.99, hard_share=0.2, models=1),
    World(300, auroc=0.9, ties=0.5, models=1),
]
SLICE_WORLDS = [
    World(400, auroc=0.95, slices=2),
    World(400, auroc=0.95, slices=4),
    World(30, auroc=0.95, slices=4),
    World(2000, auroc=0.95, slices=60),
    World(400, prevalence=0.05, auroc=0.95, weighted=True, slices=4),
    World(1000, auroc=0.95, cluster_size=5, slices=4),
    World(1000, auroc=0.95, slices=3, columns=2),
    World(2000, auroc=0.95, slices=4, columns=5),
    World(2000, auroc=0.95, cluster_size=5, slices=3, columns=3),
]
GROUP_WORLDS = [
    World(30, auroc=0.95, slices=2, weakness=0.5),
    World(100, auroc=0.99, slices=2, weakness=0.5),
    World(1000, slices=2, weakness=0.5),
    World(200, prevalence=0.05, weighted=True, slices=2, weakness=0.5),
    World(600, cluster_size=5, slices=2, weakness=0.5),
]
SWEEPS = [
    Sweep("cost", 30, 2),
    Sweep("cost", 300, 12),
    Sweep("f1", 300, 3),
    Sweep("auroc", 30, 12),
    Sweep("auroc", 300, 50),
    Sweep("average_precision", 100, 12),
    Sweep("auroc", 300, 3, cluster_size=10),
    Sweep("auroc", 300, 4, repeats=3),
    Sweep("auroc", 300, 4, repeats=3, luck=0.2),
    Sweep("cost", 300, 4, repeats=3, luck=0.2),
    Sweep("auroc", 100, 2, folds=5),
    Sweep("cost", 300, 2, folds=5),
]
WEEKS = [
    *(Week(3000, 0.2, labelling) for labelling in late_labels.LABELLING),
    Week(400, 0.2, "its flags, and 15% of the rest"),
    Week(20_000, 0.01, "its flags, and 15% of the rest"),
    Week(50_000, 0.2, "ever more as the score rises"),
]
BACKLOGS = [Backlog(rows, habit) for rows in (20_000, 3000) for habit in late_labels.HABITS]
JUDGES = [
    Judged("a good judge"),
    Judged("a judge that seldom errs", backs=(0.995, 0.05)),
    Judged("a judge that shares the model's blind spot", backs=(0.99, 0.8)),
    Judged("a useless judge", backs=(0.5, 0.5)),
    Judged("the model as its own judge", backs=(1, 1)),
    Judged("disputed rows labelled 10 times as often", picking="disputes 10 times as often"),
    Judged("disputed rows avoided, and 2% with no verdict", picking="disputes a third as often", silent=0.02),
    Judged("60 labels", labels=60),
    Judged("2,000 labels", labels=2000),
    Judged("a prevalence of 10%, and an accuracy of 95%", prevalence=0.1, accuracy=0.95),
    Judged("weights, and clusters of 10", weighted=True, cluster_size=10),
    Judged("scores", has_scores=True),
    Judged("scores, and a useless judge", backs=(0.5, 0.5), has_scores=True),
    Judged("10 classes", classes=10),
    Judged("10 classes, and a useless judge", backs=(0.1, 0.1), classes=10),
]
JUDGED_FALSE_PASSES, JUDGED_WIDTH = 0.07, 0.065
# The most that a judge may widen accuracy's interval, where the labels are drawn at random.
JUDGED_WIDENING = 1.05
# How far the scores move, in standard deviations, and the cases of each sample.
SHIFTS = [(0, 300), (0.32, 300), (0.47, 300), (0.8, 300), (0, 3000), (0.32, 3000), (0.47, 3000), (2, 3000)]

Performances = dict[World, dict[str, Performance]]


def world_row(world: World, trials: int) -> Row:
    found = intervals.performance(world, trials, intervals.true_values(world))
    coverage, false_passes = (
        {key: getattr(one, name) for key, one in found.items()} for name in ("coverage", "false_passes")
    )
    least, worst = min(coverage, key=coverage.__getitem__), max(false_passes, key=false_passes.__getitem__)
    cells = [
        f"{coverage[least]:.1%} ({least})",
        f"{median(coverage.values()):.1%}",
        f"{false_passes[worst]:.1%} ({worst})",
        f"{median(false_passes.values()):.1%}",
    ]
    rates = at_least(LEAST_COVERAGE, trials, coverage.values()) + at_most(
        MOST_FALSE_PASSES, trials, false_passes.values()
    )
    return Row([str(world), *cells], rates, detail=found)


def all_worlds(performances: Performances) -> Row:
    every = [one for found in performances.values() for one in found.values()]
    coverage, false_passes = median(one.coverage for one in every), median(one.false_passes for one in every)
    holds = MEDIAN_COVERAGE[0] <= coverage <= MEDIAN_COVERAGE[1] and false_passes <= ALPHA
    return Row([f"All {len(every):,} cells", "", f"{coverage:.1%}", "", f"{false_passes:.1%}"], holds=holds)


def by_statistic(performances: Performances) -> Iterator[Row]:
    shown = [
        "recall",
        "precision",
        "f1",
        "mcc",
        "cost (50:1)",
        "cost (by case)",
        "auroc",
        "average_precision",
        "ks",
        "brier",
        "log_loss",
    ]
    changes = [f"change in {label}" for label in shown if label not in ("f1", "ks")]
    for label in [*shown, "calibration_slope", "macro_f1", *changes]:
        found = [by_label[label] for by_label in performances.values() if label in by_label]
        coverage, false_passes, width, power = (
            median(getattr(one, name) for one in found) for name in ("coverage", "false_passes", "width", "power")
        )
        yield Row([label, f"{coverage:.1%}", f"{false_passes:.1%}", f"{width:.2f}", f"{power:.0%}"])


def power_by_size(performances: Performances) -> Iterator[Row]:
    """Power, with the width in brackets, in each world. The targets apply to the mean of the worlds."""
    for label, targets in LEAST_POWER.items():
        found = [[performances[World(size, auroc=auroc)][label] for size in SIZES] for auroc in POWER_AUROCS]
        for auroc, by_size in zip(POWER_AUROCS, found, strict=True):
            yield Row([label, str(auroc), *(f"{one.power:.0%} ({one.width:.2f})" for one in by_size), ""])
        means = [mean(one.power for one in of_size) for of_size in zip(*found, strict=True)]
        holds = all(power >= target for power, target in zip(means, targets, strict=True))
        wanted = " / ".join(f"{100 * target:.0f}" for target in targets)
        yield Row([label, "mean", *(f"{power:.0%}" for power in means), f"{wanted}%"], holds=holds)


def requirement_row(case: tuple[World, list[str]], trials: int, is_band: bool = False) -> Row:
    recommendations = choices.band_recommendations if is_band else choices.recommendations
    (world, require), (bound, naive) = (
        case,
        (recommendations(*case, trials, evidence) for evidence in ("bound", "estimate")),
    )
    rates = [f"{bound.broken:.1%}", f"{bound.offered:.0%}", f"{bound.recall:.0%}", f"{naive.broken:.0%}"]
    return Row([str(world), str(world.models), ", ".join(require), *rates], at_most(ALPHA, trials, [bound.broken]))


def smoothing_row(world: World, trials: int) -> Row:
    exact, smooth = (choices.excess_cost(world, 10, search, trials) for search in ("all", "smooth"))
    targets = dict(zip(SMOOTHING_WORLDS, MOST_EXCESS_COST, strict=False))
    return Row([str(world), f"{exact:.1%}", f"{smooth:.1%}"], holds=smooth <= targets.get(world, exact))


def weak_slice_row(world: World, trials: int) -> Row:
    false_alarms, power = choices.weak_slices(world, trials)
    return Row(
        [str(world), str(world.columns), str(world.slices), f"{false_alarms:.1%}", f"{power:.0%}"],
        at_most(ALPHA, trials, [false_alarms]),
    )


def group_row(world: World, trials: int) -> Row:
    found = groups.coverage(world, trials)
    return Row([str(world), *(f"{rate:.1%}" for rate in found)], at_least(LEAST_COVERAGE, trials, found))


def sweep_row(sweep: Sweep, trials: int) -> Row:
    kept, ruled_out = kept_and_ruled_out(sweep, trials)
    return Row(
        [str(sweep), sweep.objective, str(sweep.equals), f"{kept:.1%}", f"{ruled_out:.0%}"],
        at_least(LEAST_COVERAGE, trials, [kept]),
    )


def late_labels_row(week: Week, trials: int) -> Row:
    by_figure, defined, width = late_labels.coverage(week, trials)
    least = min(by_figure, key=by_figure.__getitem__)
    rates = [
        f"{by_figure[least]:.1%} ({least})",
        f"{median(by_figure.values()):.1%}",
        f"{defined:.0%}",
        f"{100 * width:.0f}",
    ]
    return Row(
        [f"{week.rows:,}, {week.prevalence:.0%}", week.labelling, *rates],
        at_least(LEAST_COVERAGE, trials, by_figure.values()),
    )


def backlog_row(backlog: Backlog, trials: int) -> Row:
    found = late_labels.verdicts(backlog, trials)
    rates = [f"{found.false_passes:.1%}", f"{found.power:.0%}", f"{found.withheld:.0%}", f"{found.bias:.2f}"]
    return Row([f"{backlog.rows:,}", backlog.habit, *rates], at_most(ALPHA, trials, [found.false_passes]))


def judge_row(world: Judged, trials: int) -> Row:
    found, unaided = judges.outcomes(world, trials)
    least, worst = min(found, key=lambda key: found[key].coverage), max(found, key=lambda key: found[key].false_passes)
    own, other = found["accuracy"], unaided["accuracy"]
    cells = [
        f"{found[least].coverage:.1%} ({least})",
        f"{found[worst].false_passes:.1%} ({worst})",
        " / ".join(f"{found[key].false_passes:.1%}" for key in ("accuracy", "recall", "cost") if key in found),
        f"{own.width:.3f} ({other.width:.3f})",
        f"{own.power:.0%} ({other.power:.0%})",
        f"{own.defined:.0%}",
    ]
    widest = JUDGED_WIDTH if world == JUDGES[0] else JUDGED_WIDENING * other.width
    rates = at_least(LEAST_COVERAGE, trials, (one.coverage for one in found.values()))
    rates += at_most(JUDGED_FALSE_PASSES, trials, (one.false_passes for one in found.values()))
    return Row([world.name, *cells], rates, own.width <= widest or world.picking != "at random")


def drift_row(case: tuple[float, int], trials: int) -> Row:
    index, covered, passed, failed = late_labels.drift(*case, trials)
    rates = at_least(LEAST_COVERAGE, trials, [covered]) + at_most(ALPHA, trials, [passed if index > 0.2 else failed])
    return Row([f"{case[1]:,}", f"{index:.2f}", f"{covered:.1%}", f"{passed:.1%}", f"{failed:.1%}"], rates)


def multilabel_row(world: Labels, trials: int) -> Row:
    found = label_coverage(world, trials)
    least = min(found, key=found.__getitem__)
    rates = [f"{found[least]:.1%} ({least})", f"{median(found.values()):.1%}"]
    return Row([str(world.labels), f"{world.cases:,}", *rates], at_least(LEAST_COVERAGE, trials, found.values()))


def measure_row(calls: Calls, trials: int) -> Row:
    found = measures.rates(calls, trials).values()
    cells = (" / ".join(f"{rate:.1%}" for rate in rates) for rates in zip(*found, strict=True))
    errors = (rate for own in found for rate in (own.false_passes, own.false_passes_paired))
    covered = at_least(LEAST_COVERAGE, trials, (own.coverage for own in found))
    return Row([str(calls), *cells], covered + at_most(MOST_FALSE_PASSES, trials, errors))


def requested_row(world: Grades | Probabilities, trials: int) -> Row:
    found = requested_metrics.rates(world, trials).values()
    truths, *rates = zip(*found, strict=True)
    cells = [" / ".join(f"{truth:.3f}" for truth in truths)]
    cells += [" / ".join(f"{100 * rate:.1f}" for rate in own) + "%" for own in rates]
    errors = (rate for own in found for rate in (own.false_passes, own.false_passes_paired, own.false_failures))
    covered = at_least(LEAST_COVERAGE, trials, (own.coverage for own in found))
    return Row([str(world), *cells], covered + at_most(MOST_FALSE_PASSES, trials, errors))


def site_row(network: Network, trials: int) -> Row:
    found = sites.coverage(network, trials := max(1, 3 * trials // 10))
    held, widths, typical = zip(*found.values(), strict=True)
    cells = [f"{min(held):.1%}", f"{median(held):.1%}", f"{median(widths):.2f}"]
    return Row(
        [str(network), *cells, f"{min(typical):.0%}", f"{median(typical):.0%}"],
        at_least(LEAST_NEW_SITE_COVERAGE, trials, held),
    )


_OF_WORLDS = Table("Data | Lowest coverage | Median | Most false passes | Median", world_row, INTERVAL_WORLDS)
_OF_REQUIREMENTS = "Data | Models | Requirement | Broken | Offered | True recall | Broken by `estimate`"
_OF_GATES = "False passes | The same, against the baseline"
PARTS = {
    "intervals": [_OF_WORLDS],
    "auroc": auroc_differences.TABLES,
    "requirements": [Table(_OF_REQUIREMENTS, requirement_row, REQUIREMENTS)],
    "bands": [Table(_OF_REQUIREMENTS, partial(requirement_row, is_band=True), BANDS)],
    "smoothing": [Table("Data | `all` | `smooth`", smoothing_row, SMOOTHING_WORLDS)],
    "slices": [Table("Data | Columns | Slices of each | False alarms | Power", weak_slice_row, SLICE_WORLDS)],
    "groups": [Table("Data | Ratios | Differences", group_row, GROUP_WORLDS)],
    "sweeps": [Table("Data | Ranked by | Best models | Kept | Worse one ruled out", sweep_row, SWEEPS)],
    "folds": folds.TABLES,
    "labels": [
        Table(
            "Rows and prevalence | Labelled | Lowest coverage | Median | Defined | Width of recall",
            late_labels_row,
            WEEKS,
        ),
        Table("Rows | Labelled | False passes | Power | Withheld | Estimate over truth", backlog_row, BACKLOGS),
    ],
    "judges": [
        Table(
            "Data | Lowest coverage | Most false passes | Of accuracy / recall / cost | Width | Power | Defined",
            judge_row,
            JUDGES,
        )
    ],
    "plans": plans.TABLES,
    "looks": looks.TABLES,
    "drift": [Table("Cases | True index | Coverage | Passes | Fails", drift_row, SHIFTS)],
    "trends": trends.TABLES,
    "multilabel": [Table("Labels | Cases | Lowest coverage | Median", multilabel_row, LABELS)],
    "measures": [Table(f"Data | Coverage | {_OF_GATES} | Power", measure_row, CALLS)],
    "requested": [
        Table(
            f"Data | Truth | Coverage | {_OF_GATES} | False failures | Power",
            requested_row,
            [*GRADES, *FEW_GRADES, *PROBABILITIES],
        )
    ],
    "sites": [
        Table(
            "Data | New site: lowest coverage | Median | Width | Typical site: lowest coverage | Median",
            site_row,
            NETWORKS,
        )
    ],
}


def _tables(pool: Executor, trials: int, parts: list[str]) -> Iterator[tuple[str, Iterable[Row]]]:
    for table in (table for part in parts for table in PARTS[part]):
        rows = table.simulated(pool, trials)
        if table is not _OF_WORLDS:
            yield table.header, rows
            continue
        found = {world: row.detail for world, row in zip(table.cases, rows, strict=True)}
        yield table.header, [*rows, all_worlds(found)]
        yield "Figure | Coverage | False passes | Width | Power", by_statistic(found)
        yield "Figure | AUROC | 30 positives | 100 | 300 | 1,000 | Target", power_by_size(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*PARTS], help=f"Any of {', '.join(PARTS)}.")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options, holds = parser.parse_args(), True
    with ProcessPoolExecutor(options.jobs) as pool:
        for header, rows in _tables(pool, options.trials, options.parts):
            print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
            for row in rows:
                print(f"| {' | '.join(row.cells)} |{'' if row.holds else ' MISSED'}", flush=True)
                holds &= row.holds
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
