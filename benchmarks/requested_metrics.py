"""Simulates grades and probabilities, and counts how often the bounds of the metrics that a config asks for hold.

A row of `Grades` gives linear kappa, quadratic kappa and top-2 accuracy or, in a slice of two grades, macro F1. A row
of `Probabilities` gives `ece`. Power is that of a gate whose limit is `ROOM` worse than the truth.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special
from sklearn.metrics import cohen_kappa_score, f1_score, top_k_accuracy_score

from cmx_report import metrics
from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.sample import LocalSample
from cmx_report.data.keys import CLUSTER, LABEL, WEIGHT
from cmx_report.review.evaluator import Evaluator
from cmx_report.rules import HighestScore
from cmx_report.stats.costs import AS_OBSERVED
from cmx_report.stats.intervals.cell_statistics import bounds_of_all
from cmx_report.stats.intervals.statistic import Statistic
from cmx_report.stats.summaries.repeats import Repeats
from cmx_report.tasks import BinaryTask, MulticlassTask, Task

ALPHA = 0.05
# True values are those of so many cases.
POPULATION = 2_000_000
MODELS = ("m", "old")
GRADE_SHARES = (0.4, 0.25, 0.2, 0.1, 0.05)
# A slice holds only so many of the grades.
GRADES_IN_SLICE = 2

# From a score to the true rate of positives.
RATES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "calibrated": lambda scores: scores,
    "slightly too low": lambda scores: special.expit(special.logit(scores) + 0.2),
    "far too low": lambda scores: special.expit(special.logit(scores) + 0.7),
    "too extreme": lambda scores: special.expit(0.6 * special.logit(scores)),
    "off in the top bin": lambda scores: np.where(scores > np.quantile(scores, 0.9), 0.6 * scores, scores),
}


@dataclass(frozen=True, kw_only=True)
class Design:
    """How the cases are sampled."""

    cases: int
    cluster_size: int = 1
    weighted: bool = False

    def __str__(self) -> str:
        clusters = f", clusters of {self.cluster_size}" if self.cluster_size > 1 else ""
        return f"{self.cases:,} cases{clusters}{', weighted' if self.weighted else ''}"

    @property
    def clusters(self) -> np.ndarray:
        return np.arange(self.cases) // self.cluster_size

    def normal(self, random: np.random.Generator, *shape: int) -> np.ndarray:
        """Standard normal draws as [..., case], of which a cluster shares half the variance."""
        shared, own = random.normal(size=(2, *shape, self.cases))
        return (shared[..., self.clusters] + own) / 2**0.5

    def evaluator(self, random: np.random.Generator, task: Task, labels: np.ndarray, scores: dict) -> Evaluator:
        columns = {LABEL: labels.astype(np.int8), **scores}
        columns |= {CLUSTER: self.clusters} if self.cluster_size > 1 else {}
        columns |= {WEIGHT: random.lognormal(0, 0.7, self.cases)} if self.weighted else {}
        sample = LocalSample([Batch(Store(), columns)], len(task.classes), dict.fromkeys(MODELS, ">="), {}, 0)
        return Evaluator(sample, task, Repeats())


@dataclass(frozen=True, kw_only=True)
class Grades(Design):
    """Five grades, which a model sees with a normal error of `noise` grades. The baseline's error is a fifth larger."""

    noise: float
    # The share of the cases in which the model sees any grade at random.
    blunders: float = 0
    is_slice: bool = False

    def __str__(self) -> str:
        blunders = f", {self.blunders:.0%} blunders" if self.blunders else ""
        grades = f", only {GRADES_IN_SLICE} grades" if self.is_slice else ""
        return f"{super().__str__()}, noise {self.noise:g}{blunders}{grades}"

    @property
    def keys(self) -> tuple[str, ...]:
        return ("macro_f1",) if self.is_slice else ("linear_kappa", "quadratic_kappa", "top_2_accuracy")

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The labels as [case], and each model's scores as [class, case]."""
        shares = np.array(GRADE_SHARES[: GRADES_IN_SLICE if self.is_slice else None])
        labels = random.choice(len(shares), self.cases, p=shares / shares.sum())[self.clusters]
        shared, grades, scores = self.normal(random), np.arange(len(GRADE_SHARES))[:, np.newaxis], {}
        for model, noise in zip(MODELS, (self.noise, 1.2 * self.noise), strict=True):
            seen = labels + noise * (shared + self.normal(random)) / 2**0.5
            seen = np.where(random.random(self.cases) < self.blunders, random.uniform(-0.5, 4.5, self.cases), seen)
            scores[model] = -np.abs(grades - seen)
        return labels, scores

    def truths(self) -> dict[str, list[float]]:
        """Each metric's true value for each model."""
        labels, scores = replace(self, cases=POPULATION).draw(np.random.default_rng(0))

        def truth(key: str, own: np.ndarray) -> float:
            if key == "macro_f1":
                return f1_score(labels, own.argmax(axis=0), labels=range(GRADES_IN_SLICE), average="macro")
            if key == "top_2_accuracy":
                return top_k_accuracy_score(labels, own.T, k=2)
            return cohen_kappa_score(labels, own.argmax(axis=0), weights=key.removesuffix("_kappa"))

        return {key: [truth(key, scores[model]) for model in MODELS] for key in self.keys}

    def statistics(self, random: np.random.Generator) -> Iterator[tuple[Statistic, Statistic]]:
        """Each metric, with its difference from the baseline's."""
        labels, scores = self.draw(random)
        columns = {("score", model, index): own for model in MODELS for index, own in enumerate(scores[model])}
        task = MulticlassTask(tuple("abcde"), averages_own_classes=self.is_slice)
        rows, rules = self.evaluator(random, task, labels, columns), list(map(HighestScore, MODELS))
        for key in self.keys:
            own = rows.statistic(key, "m", rules[0], AS_OBSERVED)
            if metrics.needs_rule(key):
                yield own, rows.at_rules(*rules).difference(key, AS_OBSERVED)
            else:
                yield own, rows.score_differences(key, ["m"], "old")[0]


@dataclass(frozen=True, kw_only=True)
class Probabilities(Design):
    """Logit-normal scores, whose true rates `RATES` gives. The baseline's scores are those rates, and so calibrated."""

    fault: str
    # The mean of the scores' logits.
    centre: float = -1

    keys = ("ece",)

    def __str__(self) -> str:
        return f"{super().__str__()}, {self.fault}{', rare positives' if self.centre < -3 else ''}"

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The scores and the true rates, as [case]."""
        scores = special.expit(self.centre + 1.5 * self.normal(random))
        return scores, RATES[self.fault](scores)

    def truths(self) -> dict[str, list[float]]:
        scores, rates = replace(self, cases=POPULATION).draw(np.random.default_rng(0))
        return {"ece": [float(np.abs((rates - scores)[scores.argsort()].reshape(10, -1).mean(axis=1)).mean()), 0]}

    def statistics(self, random: np.random.Generator) -> Iterator[tuple[Statistic, Statistic]]:
        scores, rates = self.draw(random)
        labels = special.ndtr(self.normal(random)) < rates
        columns = {("score", "m", 1): scores, ("score", "old", 1): rates}
        rows = self.evaluator(random, BinaryTask(("0", "1")), labels, columns)
        yield rows.of_scores("m", ["ece"])["ece"], rows.score_differences("ece", ["m"], "old")[0]


# A gate's power is measured where its limit is this much worse than the truth.
ROOM = {"ece": 0.05, "top_2_accuracy": 0.05, "linear_kappa": 0.1, "quadratic_kappa": 0.1, "macro_f1": 0.1}


class Rates(NamedTuple):
    """One metric's true value, and shares of the trials."""

    truth: float
    coverage: float
    # Of a gate whose limit is the truth: on the metric itself, and on its difference from the baseline's.
    false_passes: float
    false_passes_paired: float
    false_failures: float
    power: float


def rates(world: Grades | Probabilities, trials: int) -> dict[str, Rates]:
    random, found = np.random.default_rng(12), {}
    drawn = [list(world.statistics(random)) for _ in range(trials)]
    for index, (key, (truth, of_baseline)) in enumerate(world.truths().items()):
        owns, gaps = zip(*(pairs[index] for pairs in drawn), strict=True)
        sign = metrics.ALL[key].sign
        # How much worse than the truth each bound is, as [best or worst, trial].
        interval, gate, paired = (
            np.sort(sign * (np.array(bounds_of_all(statistics, alpha)) - value)).T
            for statistics, alpha, value in (
                (owns, ALPHA / 2, truth),
                (owns, ALPHA, truth),
                (gaps, ALPHA, truth - of_baseline),
            )
        )
        events = (interval[0] <= 0) & (interval[1] >= 0), gate[1] < 0, paired[1] < 0, gate[0] > 0, gate[1] <= ROOM[key]
        found[key] = Rates(truth, *np.mean(events, axis=1).tolist())
    return found
