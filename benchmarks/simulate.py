"""Checks the statistical promises by seeded simulation, and prints the tables of docs/simulation.md.

Exits with 1 if a rate misses its target by more than simulation error.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special
from worlds import World

from cmx_report import metrics
from cmx_report.review.assess import TABLE_DRAWS, Assessor, Setting, estimate
from cmx_report.review.gates import Scene
from cmx_report.review.recommend import best_of, recommend
from cmx_report.review.study import Study
from cmx_report.review.weak_slices import SliceWatch
from cmx_report.stats.figure import Figure

COVERAGE, ERROR_RATE = 0.93, 0.05
_POPULATION_ROWS = 12_000_000

FIGURE_WORLDS = [
    World(30),
    World(30, auroc=0.7),
    World(30, auroc=0.95),
    World(30, auroc=0.99),
    World(30, prevalence=0.01, auroc=0.95),
    World(100, auroc=0.9, ties=1),
    World(100, auroc=0.92),
    World(300, auroc=0.99),
    World(2000, auroc=0.95),
    World(30, prevalence=0.05, weighted=True),
    World(300, prevalence=0.05, auroc=0.95, weighted=True),
    World(150, auroc=0.95, cluster_size=5),
    World(600, cluster_size=20),
    World(1000, prevalence=0.05, auroc=0.95, weighted=True, cluster_size=5),
    World(30, auroc=0.95, classes=3),
    World(8, auroc=0.97, classes=25),
]
CHOICES = [
    (World(30, models=1), ["recall >= 0.8"]),
    (World(100, models=1), ["recall >= 0.9"]),
    (World(100, models=3), ["recall >= 0.9"]),
    (World(300, models=12), ["recall >= 0.9"]),
    (World(2000, auroc=0.99, models=3), ["recall >= 0.99"]),
    (World(100, prevalence=0.01, models=1), ["recall >= 0.9"]),
    (World(300, ties=1, models=3), ["recall >= 0.9"]),
    (World(300, auroc=0.95, models=3), ["precision >= 0.8"]),
    (World(300, auroc=0.95, models=1), ["npv >= 0.97"]),
    (World(300, auroc=0.95, models=3), ["recall >= 0.8", "fpr <= 0.15"]),
    (World(300, prevalence=0.05, weighted=True, models=1), ["recall >= 0.9"]),
    (World(600, cluster_size=5, models=1), ["recall >= 0.9"]),
]
SLICE_WORLDS = [
    World(400, auroc=0.95, slices=2),
    World(400, auroc=0.95, slices=4),
    World(30, auroc=0.95, slices=4),
    World(2000, auroc=0.95, slices=60),
    World(400, prevalence=0.05, auroc=0.95, weighted=True, slices=4),
    World(1000, auroc=0.95, cluster_size=5, slices=4),
]


@dataclass(frozen=True)
class Row:
    cells: list[str]
    holds: bool


def _allowance(rate: float, trials: int, figures: int = 1) -> float:
    """How far chance alone could push the worst of this many rates, one time in a thousand."""
    return -float(special.ndtri(0.001 / figures)) * math.sqrt(rate * (1 - rate) / trials)


def _figures(study: Study, threshold: float | None) -> Iterator[tuple[str, Figure]]:
    assessor = study.tuning
    rule = None if study.is_binary else "highest_score"
    own, base = Setting("m1", threshold, rule), Setting("m0", threshold, rule)
    keys = [key for key in (metrics.BINARY if study.is_binary else metrics.MULTICLASS) if key != "cost"]
    keys += [] if study.is_binary else ["recall[0]", "precision[0]", "f1[0]", "auroc[0]"]
    yield from assessor.scores.figures("m1", [key for key in keys if not metrics.needs_threshold(key)]).items()
    ranking = "auroc" if study.is_binary else "macro_auroc"
    yield f"change in {ranking}", assessor.scores.differences(ranking, ["m1"], "m0")[0]
    for goal in study.goals:
        alone, paired = (
            assessor.decisions(assessor.table(*rules), goal.pricing, TABLE_DRAWS) for rules in ([own], [own, base])
        )
        yield f"cost ({goal.name})", alone.figure("cost")
        yield f"change in cost ({goal.name})", paired.difference("cost")
        if goal is study.governing:
            yield from ((key, alone.figure(key)) for key in keys if metrics.needs_threshold(key))
            changes = ("recall", "precision", "fpr") if study.is_binary else ("accuracy", "macro_f1")
            yield from ((f"change in {key}", paired.difference(key)) for key in changes)
        elif goal.spec.prevalence:
            yield from ((f"restated {key}", alone.figure(key)) for key in ("precision", "alert_rate"))


def intervals_and_gates(world: World, trials: int, population_rows: int = _POPULATION_ROWS) -> Row:
    """A gate whose limit is the truth is one that the truth just misses, so its bound passing the truth is an error."""
    priorities = {
        "50:1": {"costs": {"false_negative": 50, "false_positive": 1}},
        "by case": {"costs": {"false_negative": {"column": "amount"}, "false_positive": 1}},
        "restated": {"costs": {"false_negative": 5, "false_positive": 1}, "prevalence": 0.02},
    }
    config = world.config(priorities=priorities if world.classes == 2 else {})
    threshold = float(world.probability(world.gap / 2 + 0.01)) if world.classes == 2 else None
    random = np.random.default_rng(1)
    population = world.study(config, random, population_rows * 2 // world.classes)
    truth = {key: 0.0 if key.startswith("change") else figure.value for key, figure in _figures(population, threshold)}
    missed, passed_low, passed_high = (dict.fromkeys(truth, 0) for _ in range(3))
    floor, powered = "recall" if world.classes == 2 else "accuracy", 0
    for _ in range(trials):
        for key, figure in _figures(world.study(config, random), threshold):
            shown, (low, high) = estimate(figure, 0.05), figure.bounds(0.05)
            missed[key] += shown.low is not None and shown.low > truth[key]
            missed[key] += shown.high is not None and shown.high < truth[key]
            passed_low[key] += low > truth[key]
            passed_high[key] += high < truth[key]
            powered += key == floor and low >= truth[key] - 0.1
    wrong = {key: max(passed_low[key], passed_high[key]) for key in truth}
    least, worst = max(missed, key=missed.__getitem__), max(wrong, key=wrong.__getitem__)
    coverage, false_passes = 1 - missed[least] / trials, wrong[worst] / trials
    typical = 1 - float(np.median(list(missed.values()))) / trials
    return Row(
        [
            str(world),
            f"{coverage:.1%} ({least})",
            f"{typical:.1%}",
            f"{false_passes:.1%} ({worst})",
            f"{powered / trials:.0%}",
        ],
        coverage >= COVERAGE - _allowance(COVERAGE, trials)
        and false_passes <= ERROR_RATE + _allowance(ERROR_RATE, trials, len(truth)),
    )


def recommendations(choice: tuple[World, list[str]], trials: int) -> Row:
    world, require = choice
    # Costs that push the threshold against the requirement.
    miss, alarm = (50, 1) if "precision" in require[0] else (1, 1)
    outcomes = {}
    for evidence in ("bound", "estimate"):
        priority = {
            "costs": {"false_negative": miss, "false_positive": alarm},
            "require": require,
            "evidence": evidence,
        }
        config, random, broken, offered = world.config(priorities={"p": priority}), np.random.default_rng(2), 0, 0
        for _ in range(trials):
            study = world.study(config, random)
            options = recommend(study, study.governing)
            if (best := best_of(options)) is not None:
                rates = world.rates(options[best].record.threshold or 0)
                offered += 1
                broken += not all(
                    check.met_by(rates[check.metric], check.offset) for check in study.governing.spec.require
                )
        outcomes[evidence] = broken / trials, offered / trials
    (broken_share, offered_share), (naive, _) = outcomes.values()
    cells = [
        str(world),
        str(world.models),
        ", ".join(require),
        f"{broken_share:.1%}",
        f"{offered_share:.0%}",
        f"{naive:.0%}",
    ]
    return Row(cells, broken_share <= ERROR_RATE + _allowance(ERROR_RATE, trials))


def weak_slices(world: World, trials: int) -> Row:
    config, threshold = world.config(slices=["part"]), float(world.probability(world.gap - special.ndtri(0.9)))

    def firing_rate(world: World, trials: int, watched: int) -> float:
        random, fired = np.random.default_rng(3), 0
        for _ in range(trials):
            study = world.study(config, random)
            sample = study.tuning.sample
            watch = SliceWatch(study, Setting("m1", threshold), Setting("m0", threshold), world.slices)
            parts = zip(sample.slice_values("part")[:watched], sample.slices("part"), strict=False)
            scenes = (
                Scene(Assessor(part, study.classes, study.config.seed), "test", {"part": name}) for name, part in parts
            )
            fired += any(True for scene in scenes for _ in watch.findings(scene))
        return fired / trials

    false_alarms = firing_rate(world, trials, world.slices)
    power = firing_rate(replace(world, weakness=float(special.ndtri(0.9) - special.ndtri(0.6))), min(trials, 400), 1)
    cells = [str(world), str(world.slices), f"{false_alarms:.1%}", f"{power:.0%}"]
    return Row(cells, false_alarms <= ERROR_RATE + _allowance(ERROR_RATE, trials))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--jobs", type=int, default=None)
    options = parser.parse_args()
    tables: list[tuple[list[str], Callable[..., Row], list[object]]] = [
        (
            ["Data", "Lowest coverage", "Median coverage", "Most false passes", "Power"],
            intervals_and_gates,
            [*FIGURE_WORLDS],
        ),
        (["Data", "Models", "Requirement", "Broken", "Offered", "Broken by `estimate`"], recommendations, [*CHOICES]),
        (["Data", "Slices", "False alarms", "Power"], weak_slices, [*SLICE_WORLDS]),
    ]
    holds = True
    with ProcessPoolExecutor(options.jobs) as pool:
        for header, simulate, cases in tables:
            print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
            for row in pool.map(partial(simulate, trials=options.trials), cases):
                print(f"| {' | '.join(row.cells)} |{'' if row.holds else ' MISSED'}", flush=True)
                holds &= row.holds
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
