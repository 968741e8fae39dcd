"""Simulates the pooled figures and the range for a new site, where each site's true figures are known.

The table's cells are over the pooled metrics. A new site's coverage is the share of all sites whose true figure the
range holds. The width is the range's median width over that of the middle 95% of all sites.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special
from worlds import World

from cmx_report import metrics
from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.sample import LocalSample
from cmx_report.data.keys import CLUSTER, LABEL, WEIGHT, Key
from cmx_report.data.loaded import LoadedData, LoadedDataset, LoadedModel, Slicing
from cmx_report.result import SiteSummary
from cmx_report.review.context import ReviewContext
from cmx_report.review.selection import Selection
from cmx_report.review.sites import Sites
from cmx_report.review.subsets import Subsets, subset_of
from cmx_report.rules import Threshold
from cmx_report.stats.arrays import Array
from cmx_report.stats.sites.pooling import SCALES

_MISS = 5
_POPULATION = 20_000


@dataclass(frozen=True)
class Network:
    """Sites whose normal scores differ in their gap between the classes, their level and their prevalence."""

    sites: int
    # At a typical site. The sites' sizes vary by a factor of about seven.
    positives: int
    # The standard deviation of the level and of the prevalence's logit. That of the gap's logarithm is a third of it.
    spread: float
    recall: float = 0.85
    weighted: bool = False
    cluster_size: int = 1

    def __str__(self) -> str:
        traits = [f"{self.sites} sites of {self.positives} positives", f"spread {self.spread}"]
        traits += [f"recall {self.recall:.0%}"] if self.recall != 0.85 else []
        traits += ["weights"] if self.weighted else []
        return ", ".join([*traits, *([f"clusters of {self.cluster_size}"] if self.cluster_size > 1 else [])])

    @property
    def typical(self) -> World:
        return World(self.positives, auroc=0.9, models=1)

    @property
    def cut(self) -> float:
        return self.typical.gap - float(special.ndtri(self.recall))

    def drawn(self, count: int, random: np.random.Generator) -> tuple[Array, Array, Array]:
        """The gap, the level and the prevalence of so many sites."""
        gap, level, odds = self.spread * random.normal(size=(3, count))
        return self.typical.gap * np.exp(gap / 3), level, special.expit(special.logit(self.typical.prevalence) + odds)

    def truths(self, random: np.random.Generator) -> dict[str, Array]:
        """Each metric's true value at very many sites."""
        gap, level, prevalence = self.drawn(_POPULATION, random)
        recall, fpr = special.ndtr(gap + level - self.cut), special.ndtr(level - self.cut)
        nodes, weights = special.roots_hermitenorm(30)
        logits = [special.logit(self.typical.probability(nodes[:, None] + level + own)) for own in (0, gap)]

        def expected(shift: Array | float) -> Array:
            negative, positive = (weights @ special.expit(own + shift) / weights.sum() for own in logits)
            return negative * (1 - prevalence) + positive * prevalence

        shift = np.zeros(_POPULATION)
        for _ in range(40):
            shift += special.logit(prevalence) - special.logit(expected(shift))
        return {
            "recall": recall,
            "specificity": 1 - fpr,
            "precision": recall * prevalence / (recall * prevalence + fpr * (1 - prevalence)),
            "auroc": special.ndtr(gap / np.sqrt(2)),
            "cost": _MISS * (1 - recall) * prevalence + fpr * (1 - prevalence),
            "observed_expected": prevalence / expected(0),
            "calibration_intercept": shift,
            "calibration_slope": gap / self.typical.gap,
        }

    def sample(self, random: np.random.Generator) -> LocalSample:
        gap, level, prevalence = self.drawn(self.sites, random)
        sizes = self.positives / self.typical.prevalence / self.cluster_size * random.lognormal(0, 0.5, self.sites)
        of_cluster = np.arange(self.sites).repeat(np.ceil(sizes).astype(int))
        cluster = np.arange(len(of_cluster)).repeat(self.cluster_size)
        site, labels = of_cluster[cluster], (random.random(len(of_cluster)) < prevalence[of_cluster])[cluster]
        noise = (random.normal(size=len(site)) + random.normal(size=len(of_cluster))[cluster]) / np.sqrt(2)
        scores = self.typical.probability(noise + level[site] + gap[site] * labels)
        columns: dict[Key, Array] = {LABEL: labels.astype(np.int8), ("slice", "site"): site, ("score", "m0", 1): scores}
        if self.cluster_size > 1:
            columns[CLUSTER] = cluster
        if self.weighted:
            columns[WEIGHT] = random.lognormal(0, 0.5, len(site))
        return LocalSample([Batch(Store(), columns)], 2, {"m0": ">="}, {"site": list(map(str, range(self.sites)))}, 0)


class Coverage(NamedTuple):
    """One metric over many samples."""

    # The mean share of all sites that the range holds, and its median width over that of the ideal range.
    new_site: float
    width: float
    # How often the pooled interval holds the mean of all sites, on the scale that they are pooled on.
    typical: float


def coverage(network: Network, trials: int) -> dict[str, Coverage]:
    random, costs = np.random.default_rng(11), {"false_negative": _MISS, "false_positive": 1}
    config = network.typical.config(sites="site", priorities={"p": {"costs": costs}})
    rules = {"m0": Threshold("m0", float(network.typical.probability(network.cut)))}
    truths, found = network.truths(random), dict[str, list[SiteSummary]]()
    for _ in range(trials):
        sample = network.sample(random)
        part = LoadedDataset("test", sample, [], sample.rows, {}, network.weighted, sample.cluster_count())
        models = {name: LoadedModel(model) for name, model in config.models.items()}
        data = LoadedData(["0", "1"], {"test": part}, "test", models, [], slicings=[Slicing(("site",))])
        context = ReviewContext(config, data)
        sites = Sites(context, Selection("m0", "m0", False, {"p": rules}))
        for place in Subsets(context):
            sites.visit(subset_of(context, *place))
        for summary in sites.summaries():
            found.setdefault(summary.metric, []).append(summary)
    return {key: _coverage(key, np.sort(truths[key]), own) for key, own in found.items()}


def _coverage(key: str, truth: Array, summaries: list[SiteSummary]) -> Coverage:
    scale = SCALES[metrics.ALL[key].range]
    given = [
        (one.new_site.low, one.new_site.high, one.estimate.low, one.estimate.high) for one in summaries if one.new_site
    ]
    low, high, mean_low, mean_high = np.array(given, dtype=float).T
    centre, ideal = scale.inverse(scale.link(truth).mean()), np.ptp(np.quantile(truth, [0.025, 0.975]))
    return Coverage(
        float(np.mean(truth.searchsorted(high) - truth.searchsorted(low))) / len(truth),
        float(np.median(high - low) / ideal),
        float(np.mean((mean_low <= centre) & (centre <= mean_high))),
    )
