"""Simulates weeks in which only some labels are in, and pairs of weeks whose scores have drifted.

The width of recall is in percentage points. A `Backlog`'s figure is precision where its labels follow a queue, and
otherwise a cost that varies with the amount.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from cmx_report.config import Config, load
from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.sample import LocalSample
from cmx_report.data.keys import CLUSTER, LABEL, LABELLED_KEY, RAW_AMOUNT, WEIGHT, Key
from cmx_report.data.loaded import LoadedData, LoadedDataset, LoadedModel
from cmx_report.data.roles import amounts
from cmx_report.review.context import ReviewContext
from cmx_report.rules import Threshold
from cmx_report.stats.arrays import Array
from cmx_report.stats.estimators.stability_index import StabilityIndex
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.summaries.sample import HAS_LABEL, LABELLED
from cmx_report.support.methods import METHODS

FIGURES = ("recall", "precision", "fpr", "prevalence", "cost", "auroc", "average_precision")
# Each gives a row's chance of having a label, from the candidate's and the baseline's scores.
LABELLING: dict[str, Callable[[Array, Array], Array]] = {
    "every label": lambda new, old: np.ones(len(new)),
    "30% at random": lambda new, old: np.full(len(new), 0.3),
    "its flags, and 15% of the rest": lambda new, old: np.where(new >= 0.5, 1, 0.15),
    "its flags, and 3% of the rest": lambda new, old: np.where(new >= 0.5, 1, 0.03),
    "the baseline's flags, and 15% of the rest": lambda new, old: np.where(old >= 0.5, 1, 0.15),
    "ever more as the score rises": lambda new, old: 0.05 + 0.9 * new**2,
}
_CONFIG = {
    "label": "y",
    "unlabelled": "pending",
    "datasets": {"test": "none"},
    "models": {name: {"score": name, "threshold": 0.5} for name in ("old", "new")},
    "priorities": {"p": {"costs": {"false_negative": 5, "false_positive": 1}}},
}


def context_of(
    config: Config, columns: dict[Key, Array], names: dict[str, list[str]], methods: int, classes: int = 2
) -> ReviewContext:
    sample = LocalSample([Batch(Store(), columns)], classes, dict.fromkeys(config.models, ">="), names, 0)
    models = {name: LoadedModel(model) for name, model in config.models.items()}
    dataset = LoadedDataset("test", sample, [], sample.rows, {}, WEIGHT in columns, sample.cluster_count())
    data = LoadedData([*map(str, range(classes))], {"test": dataset}, "test", models, [], methods=methods)
    return ReviewContext(config, data)


@dataclass(frozen=True)
class Week:
    rows: int
    prevalence: float
    labelling: str

    def figures(self, random: np.random.Generator) -> Array:
        """Each of `FIGURES` and then the change in cost, as its value and its two-sided interval."""
        config, labels = load(_CONFIG).config, (random.random(self.rows) < self.prevalence).astype(np.int8)
        shared = random.normal(size=self.rows)
        old, new = (
            special.expit(gap * labels + 0.7 * (shared + random.normal(size=self.rows)) - 1.8) for gap in (2.0, 2.5)
        )
        is_in = (random.random(self.rows) < LABELLING[self.labelling](new, old)).astype(np.int8)
        columns: dict[Key, Array] = {LABEL: labels * is_in, LABELLED_KEY: is_in}
        columns |= {("score", "old", 1): old, ("score", "new", 1): new}
        context = context_of(config, columns, {LABELLED: list(HAS_LABEL)}, METHODS)
        rows, costs, rule = context.tuning, context.primary.costs, Threshold("new", 0.5)
        statistics = [rows.statistic(key, "new", rule, costs) for key in FIGURES]
        statistics.append(rows.at_rules(rule, Threshold("old", 0.5)).difference("cost", costs))
        return np.array([(statistic.value, *statistic.bounds(0.025)) for statistic in statistics])


def coverage(week: Week, trials: int) -> tuple[dict[str, float], float, float]:
    """Each figure's coverage where it is defined, how often recall is, and the median width of recall's interval."""
    random = np.random.default_rng(7)
    truth = Week(4_000_000, week.prevalence, "every label").figures(random)[:, 0]
    value, low, high = np.array([week.figures(random) for _ in range(trials)]).transpose(2, 0, 1)
    covered = ((low <= truth) & (truth <= high)).sum(axis=0) / (~np.isnan(value)).sum(axis=0)
    by_figure = dict(zip([*FIGURES, "change in cost"], covered.tolist(), strict=True))
    return by_figure, float(np.mean(~np.isnan(value[:, 0]))), float(np.nanmedian((high - low)[:, 0]))


class Claims(NamedTuple):
    """What is known of each claim before its label."""

    new: Array
    old: Array
    amount: Array
    weight: Array
    site: Array
    # A uniform draw that each 20 claims of one customer share.
    luck: Array


def _top(scores: Array, share: float) -> Array:
    return np.asarray(scores >= np.quantile(scores, 1 - share))


# Each gives a claim's chance of having a label, and the figure that it flatters.
HABITS: dict[str, tuple[Callable[[Claims], Array], str]] = {
    "30% at random": (lambda rows: np.full(len(rows.new), 0.3), "cost"),
    "30% of customers": (lambda rows: rows.luck < 0.3, "cost"),
    "the top 2.5%, and 3% of the rest": (lambda rows: np.where(_top(rows.new, 0.025), 1, 0.03), "precision"),
    "the top 1%, and 10% of the rest": (lambda rows: np.where(_top(rows.new, 0.01), 1, 0.1), "precision"),
    "the baseline's top 2.5%, and 10% of the rest": (lambda rows: np.where(_top(rows.old, 0.025), 1, 0.1), "precision"),
    "95% of small claims, and 15% of the rest": (lambda rows: np.where(rows.amount < 150, 0.95, 0.15), "cost"),
    "from 90% to 10% as the amount rises": (lambda rows: 0.9 - rows.amount / 500, "cost"),
    "from 35% to 25% as the amount rises": (lambda rows: 0.35 - rows.amount / 4000, "cost"),
    "large claims if flagged, and small ones if not": (
        lambda rows: np.where((rows.amount < 150) == (rows.new < _FLAGGED), 0.8, 0.15),
        "cost",
    ),
    "80% at the safer sites, and 10% elsewhere": (lambda rows: np.where(rows.site < 3, 0.8, 0.1), "cost"),
    "80% of light rows, and 10% of heavy ones": (lambda rows: np.where(rows.weight < 2, 0.8, 0.1), "cost"),
}
# About 5% of the scores reach it.
_FLAGGED = 1.645
# A gate with this much room, as a share of the true figure, should pass.
_ROOM = 0.4


@dataclass(frozen=True)
class Backlog:
    """Claims whose labels follow a habit. The site, the weight and the baseline each tell of fraud beyond the score."""

    rows: int
    habit: str

    def context(self, random: np.random.Generator, methods: int, is_complete: bool = False) -> ReviewContext:
        new, other, customer = *random.normal(size=(2, self.rows)), np.arange(self.rows) // 20
        amount, site = random.uniform(1, 400, self.rows), random.integers(0, 6, self.rows)
        weight = random.uniform(1, 3, self.rows) if "rows" in self.habit else np.ones(self.rows)
        claims = Claims(new, 0.8 * new + 0.6 * other, amount, weight, site, random.random(self.rows)[customer])
        is_fraud = random.random(self.rows) < special.expit(2 * new + 0.7 * other + (site >= 3) + 0.5 * weight - 5.5)
        is_in = is_complete | (random.random(self.rows) < HABITS[self.habit][0](claims))
        costs = {"false_negative": {"column": "amount", "max": 400}, "false_positive": 5}
        models = {name: {"score": name, "threshold": _FLAGGED} for name in ("old", "new")}
        stated = {"models": models, "priorities": {"p": {"costs": costs}}, "weight": "weight"}
        stated |= {"slices": ["site"]} if "sites" in self.habit else {}
        config = load(_CONFIG | stated).config
        columns: dict[Key, Array] = {LABEL: (is_fraud & is_in).astype(np.int8), LABELLED_KEY: is_in.astype(np.int8)}
        columns |= {("score", "old", 1): claims.old, ("score", "new", 1): new, ("slice", "site"): site}
        columns |= {("amount", *amounts(config)): amount * columns[LABEL], (RAW_AMOUNT, "amount"): amount}
        columns |= {WEIGHT: weight} if "rows" in self.habit else {}
        columns |= {CLUSTER: customer} if "customers" in self.habit else {}
        names = {LABELLED: list(HAS_LABEL), "site": list("abcdef")}
        return context_of(config, columns, names, methods)

    def statistic(self, context: ReviewContext) -> Statistic:
        return context.tuning.statistic(HABITS[self.habit][1], "new", Threshold("new", _FLAGGED), context.primary.costs)


class Verdicts(NamedTuple):
    """Shares of the trials, and the mean estimate over the true figure."""

    false_passes: float
    power: float
    # The figure is undefined, or a column is unexplained.
    withheld: float
    bias: float


def verdicts(backlog: Backlog, trials: int, methods: int = METHODS) -> Verdicts:
    """How often a gate passes whose limit is the true figure, and one with room to spare."""
    random, whole = np.random.default_rng(9), replace(backlog, rows=3_000_000)
    truth, found = whole.statistic(whole.context(random, methods, is_complete=True)).value, []
    for _ in range(trials):
        statistic = backlog.statistic(context := backlog.context(random, methods))
        is_withheld = np.isnan(statistic.value) or context.tuning.unexplained is not None
        low, high = statistic.bounds(0.05)
        shortfall = (
            np.inf if is_withheld else high / truth - 1 if HABITS[backlog.habit][1] == "cost" else 1 - low / truth
        )
        found.append((shortfall <= 0, shortfall <= _ROOM, is_withheld, statistic.value / truth))
    return Verdicts(*np.nanmean(found, axis=0).tolist())


def drift(shift: float, cases: int, trials: int) -> tuple[float, float, float, float]:
    """For scores that move by `shift`: the true index, its coverage, and how often `psi <= 0.2` passes and fails."""
    random, found = np.random.default_rng(8), []

    def index(edges: Array) -> float:
        before, now = (np.diff(special.ndtr(edges - mean), prepend=0, append=1) for mean in (0, shift))
        return float((now - before) @ np.log(now / before))

    for _ in range(trials):
        samples = random.normal(size=cases), random.normal(shift, size=cases)
        edges = np.quantile(samples[0], np.arange(1, 10) / 10)
        before, now = (np.bincount(np.searchsorted(edges, scores), minlength=10) / cases for scores in samples)
        statistic = StabilityIndex(before, cases, now, cases)
        (low, high), (at_least, at_most) = statistic.bounds(0.025), statistic.bounds(0.05)
        found.append((low <= index(edges) + 1e-12 <= high, at_most <= 0.2, at_least > 0.2))
    covered, passed, failed = np.mean(found, axis=0).tolist()
    return index(special.ndtri(np.arange(1, 10) / 10)), covered, passed, failed
