"""Simulates reviews in which a judge labels every row, and only a few rows have a true label.

Accuracy, recall, precision, F1, a fixed cost, a cost by case and the changes in accuracy and cost are tested. Scores
add AUROC, average precision and the Brier score. With 10 classes the figures are accuracy, its change, macro F1 and one
class's recall. The table's width and power are those of accuracy. In brackets is what as many labels give without a
judge, if they are drawn at random. A row that names no judge has the good one, which is the default of `Judged`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from late_labels import context_of
from scipy import special

from cmx_report.config import Config, load
from cmx_report.data.keys import CLUSTER, LABEL, LABELLED_KEY, RAW_AMOUNT, WEIGHT, Key
from cmx_report.data.roles import amounts
from cmx_report.rules import DecisionRule, PredictedLabel, Threshold
from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.cell_statistics import bounds_of_all
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.summaries.sample import HAS_LABEL, LABELLED, NO_PROXY, PROXY
from cmx_report.support.methods import METHODS

# Each gives a row's relative chance of a true label, from whether the judge disputes the model.
PICKING: dict[str, Callable[[Array], Array]] = {
    "at random": lambda disputed: np.ones(len(disputed)),
    "disputes 10 times as often": lambda disputed: np.where(disputed, 10, 1),
    "disputes a third as often": lambda disputed: np.where(disputed, 1, 3),
}


@dataclass(frozen=True)
class Judged:
    """A model and its baseline, which share some of their errors, and a judge of them."""

    name: str
    # How often the judge backs the model where that is right, and where it is wrong.
    backs: tuple[float, float] = (0.97, 0.25)
    labels: int = 300
    rows: int = 10_000
    accuracy: float = 0.85
    prevalence: float = 0.4
    picking: str = "at random"
    classes: int = 2
    has_scores: bool = False
    weighted: bool = False
    # The rows of a cluster are all hard or all easy, for the model and for the judge.
    cluster_size: int = 1
    # The share of rows for which the judge gives no verdict.
    silent: float = 0

    def columns(self, random: np.random.Generator) -> dict[Key, Array]:
        rows, classes, cluster = self.rows, self.classes, np.arange(self.rows) // self.cluster_size
        labels = 1 * (random.random(rows) < self.prevalence) if classes == 2 else random.integers(0, classes, rows)

        def noise() -> Array:
            return np.asarray((random.normal(size=rows) + random.normal(size=rows)[cluster]) / np.sqrt(2))

        def another(said: Array) -> Array:
            return np.asarray((said + random.integers(1, classes, rows)) % classes)

        ease = noise()
        margins = {"new": ease + special.ndtri(self.accuracy)}
        margins["old"] = 0.8 * ease + 0.6 * noise() + special.ndtri(self.accuracy - 0.03)
        said = {name: np.where(margin > 0, labels, another(labels)) for name, margin in margins.items()}
        is_right = margins["new"] > 0
        is_backed = special.ndtr(noise()) < np.where(is_right, *self.backs)
        is_blind = self.backs[0] == self.backs[1]
        verdicts = np.where(is_backed, said["new"], np.where(is_right | is_blind, another(said["new"]), labels))
        chance = PICKING[self.picking](verdicts != said["new"])
        is_in = random.random(rows) < chance * self.labels / chance.sum() + (self.labels >= rows)
        columns: dict[Key, Array] = {LABEL: (labels * is_in).astype(np.int8), LABELLED_KEY: is_in.astype(np.int8)}
        columns["slice", PROXY] = np.where(random.random(rows) < self.silent, classes, verdicts)
        for name, margin in margins.items():
            if self.has_scores:
                columns["score", name, 1] = special.expit(2 * margin * (2 * labels - 1))
            else:
                columns["decision", name] = said[name].astype(np.int8)
        if classes == 2:
            columns[RAW_AMOUNT, "amount"] = amount = random.uniform(1, 20, rows)
            columns["amount", next(iter(amounts(self.config(True))))] = amount * columns[LABEL]
        columns |= {WEIGHT: random.uniform(1, 4, rows)} if self.weighted else {}
        return columns | ({CLUSTER: cluster} if self.cluster_size > 1 else {})

    @cache  # noqa: B019 (there are only a few worlds)
    def config(self, has_judge: bool) -> Config:
        output = {"score": "s", "threshold": 0.5} if self.has_scores else {"prediction": "p"}
        by_case = {"false_negative": {"column": "amount", "max": 20}, "false_positive": 1}
        priorities = {"fixed": {"costs": {"false_negative": 5, "false_positive": 1}}, "by case": {"costs": by_case}}
        stated = {"label": "y", "unlabelled": "pending", "datasets": {"test": "none"}}
        stated |= {"priorities": priorities} if self.classes == 2 else {"classes": list(range(self.classes))}
        judge = {"proxy_label": "judge"} if has_judge else {}
        return load(stated | judge | {"models": dict.fromkeys(("old", "new"), output), "baseline": "old"}).config

    def statistics(self, columns: dict[Key, Array], has_judge: bool) -> dict[str, Statistic]:
        names = {LABELLED: list(HAS_LABEL), PROXY: [*map(str, range(self.classes)), NO_PROXY]}
        context = context_of(self.config(has_judge), columns, names, METHODS, self.classes)
        rules: list[DecisionRule] = [
            Threshold(name, 0.5) if self.has_scores else PredictedLabel(name) for name in ("new", "old")
        ]
        rows, costs = context.tuning, context.primary.costs
        own, paired = rows.at_rules(rules[0]), rows.at_rules(*rules)
        keys = ("accuracy", "recall", "precision", "f1", "cost") if self.classes == 2 else ("accuracy", "macro_f1")
        found = {key: own.statistic(key, costs) for key in keys}
        found["change in accuracy"] = paired.difference("accuracy", costs)
        if self.classes == 2:
            found["change in cost"] = paired.difference("cost", costs)
            found["cost by case"] = own.statistic("cost", context.priorities[1].costs)
        else:
            found["recall"] = own.statistic("recall[0]", costs)
        return found | rows.of_scores("new", ["auroc", "average_precision", "brier"] if self.has_scores else [])


class Outcome(NamedTuple):
    """How one figure's interval does, as shares of the trials in which it is defined."""

    coverage: float
    # Of a gate whose limit is the true figure.
    false_passes: float
    power: float
    width: float
    defined: float


def outcomes(world: Judged, trials: int) -> tuple[dict[str, Outcome], dict[str, Outcome]]:
    """Each figure's outcome with the judge, and without it from as many labels that are drawn at random."""
    random, whole = np.random.default_rng(11), replace(world, rows=2_000_000, labels=2_000_000)
    truths = {key: one.value for key, one in whole.statistics(whole.columns(random), has_judge=False).items()}
    truth, is_loss = np.array([*truths.values()]), np.array(["cost" in key or key == "brier" for key in truths])

    def bounds(own: Judged, has_judge: bool, count: int) -> Array:
        """As [trial, figure, the interval's two ends and then the bound that a gate would use]."""
        found = [one for _ in range(count) for one in own.statistics(own.columns(random), has_judge).values()]
        ends, of_gate = (np.reshape(bounds_of_all(found, alpha), (count, -1, 2)) for alpha in (0.025, 0.05))
        return np.dstack([ends, np.where(is_loss, of_gate[..., 1], of_gate[..., 0])])

    judged, plain = bounds(world, True, trials), bounds(replace(world, picking="at random"), False, min(trials, 250))
    # Power is that of a gate whose room is half of the interval without a judge.
    room = np.nanmedian(plain @ [-1, 1, 0], axis=0) / 2

    def summed_up(found: Array) -> dict[str, Outcome]:
        low, high, bound = found.transpose(2, 0, 1)
        shortfall, is_defined = np.where(is_loss, bound - truth, truth - bound), ~np.isnan(low)
        hits = (low <= truth) & (truth <= high), shortfall <= 0, shortfall <= room
        shares = [own.sum(axis=0) / is_defined.sum(axis=0).clip(1) for own in hits]
        widths = np.ma.median(np.ma.masked_invalid(high - low), axis=0).filled(np.nan)
        return dict(zip(truths, map(Outcome._make, np.c_[*shares, widths, is_defined.mean(axis=0)]), strict=True))

    return summed_up(judged), summed_up(plain)
