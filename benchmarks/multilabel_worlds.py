"""Simulates multilabel samples, in which a case's labels and its errors tend to come together."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.multilabel import LocalMultilabelSample
from cmx_report.data.keys import LABEL, MARKED, Key
from cmx_report.review.multilabel import MultilabelEvaluator
from cmx_report.rules import LabelThresholds
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import CostMatrix
from cmx_report.stats.intervals.cell_statistics import bounds_of_all
from cmx_report.stats.summaries.repeats import Repeats
from cmx_report.tasks import MultilabelTask

_KEYS = [*MultilabelTask().decision_keys(), "cost"]
_CHANGED = ("cost", "macro_f1", "micro_f1", "exact_match")


@dataclass(frozen=True)
class Labels:
    """The labels' shares fall from 30% to 4%."""

    labels: int
    cases: int

    def figures(self, random: np.random.Generator, cases: int) -> Array:
        """Each figure, and then each change between two models, as its value and its two-sided interval."""

        def noise() -> Array:
            return (random.normal(size=cases) + random.normal(size=(self.labels, cases))) / np.sqrt(2)

        truth = (noise() < special.ndtri(np.geomspace(0.3, 0.04, self.labels))[:, np.newaxis]).astype(np.int8)
        columns: dict[Key, Array] = {LABEL: truth.max(axis=0)} | {(MARKED, at): own for at, own in enumerate(truth)}
        shared, task = noise(), MultilabelTask(tuple(map(str, range(self.labels))))
        for model, gap in (("old", 2.4), ("new", 2.7)):
            scores = gap * truth + 0.8 * shared + 0.6 * noise()
            columns |= {("score", model, index): own for index, own in enumerate(scores)}
        sample = LocalMultilabelSample([Batch(Store(), columns)], 2, {"old": ">=", "new": ">="}, {}, 0)
        rules = [LabelThresholds(model, tuple((label, 1.8) for label in task.labels)) for model in ("new", "old")]
        costs = CostMatrix(labels=(CostMatrix(np.array([[0, 1], [5, 0]])),) * self.labels)
        decisions = MultilabelEvaluator(sample, task, Repeats()).at_rules(*rules)
        found = [decisions.statistic(key, costs) for key in _KEYS]
        found += [decisions.difference(key, costs) for key in _CHANGED]
        return np.c_[[statistic.value for statistic in found], bounds_of_all(found, 0.025)]


def coverage(world: Labels, trials: int) -> dict[str, float]:
    """How often each figure's interval holds its value in a far larger sample."""
    random = np.random.default_rng(10)
    truth = world.figures(random, 300 * world.cases)[:, 0]
    _, low, high = np.array([world.figures(random, world.cases) for _ in range(trials)]).transpose(2, 0, 1)
    names = [*_KEYS, *(f"change in {key}" for key in _CHANGED)]
    return dict(zip(names, ((low <= truth) & (truth <= high)).mean(axis=0).tolist(), strict=True))
