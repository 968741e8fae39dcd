"""Simulates sweeps: whether the leaderboard keeps a truly best model, and rules out a worse one."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cmx_report.config import Config, load
from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.sample import LocalSample
from cmx_report.data.keys import CLUSTER, LABEL, Key
from cmx_report.data.loaded import LoadedData, LoadedDataset, LoadedModel
from cmx_report.review.context import ReviewContext
from cmx_report.review.leaderboard import leaderboard
from cmx_report.review.selection import Selection
from cmx_report.review.tuning.folds import cross_validate
from cmx_report.review.tuning.models import tune_models
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.sample import FOLD

_PREVALENCE = 0.25
# How far apart the classes' scores lie, in standard deviations: an AUROC of 0.90, and of 0.84 for the worse model.
_GAP, _WORSE_GAP = 1.8, 1.4
_FEATURES = 10


@dataclass(frozen=True)
class Sweep:
    """Some equally good models, which is the hardest case for keeping the first, and then one that is worse."""

    objective: str
    positives: int
    equals: int
    repeats: int = 1
    # The standard deviation of the gap from one repeat to another. 0.2 is about 0.025 of AUROC.
    luck: float = 0
    # With folds, each model is really fitted, by least squares on features of its own.
    folds: int = 0
    cluster_size: int = 1

    def __str__(self) -> str:
        traits = {
            f"{self.repeats} repeats{', some lucky' * bool(self.luck)}": self.repeats > 1,
            f"{self.folds} folds": self.folds,
            f"clusters of {self.cluster_size}": self.cluster_size > 1,
        }
        return ", ".join([f"{self.positives:,} positives", *(words for words, applies in traits.items() if applies)])

    def config(self) -> Config:
        aim = {} if self.objective == "cost" else {"maximize": self.objective}
        keys = {
            "label": "y",
            "datasets": {"test": "none"},
            "models": {f"m{index}": {"score": "s"} for index in range(self.equals + 1)},
            "priorities": {"p": {"costs": {"false_negative": 5, "false_positive": 1}, **aim}},
        }
        return load(keys | ({"fold": "k"} if self.folds else {})).config

    def context(self, config: Config, random: np.random.Generator) -> ReviewContext:
        cluster = np.arange(round(self.positives / _PREVALENCE)) // self.cluster_size
        labels = (random.random(cluster[-1] + 1) < _PREVALENCE).astype(np.int8)[cluster]
        fold = random.permutation(len(labels)) % max(1, self.folds)
        columns: dict[Key, Array] = {LABEL: labels, ("slice", FOLD): fold}
        columns |= {CLUSTER: cluster} if self.cluster_size > 1 else {}

        def noise() -> Array:
            own = random.normal(size=len(labels))
            return own if self.cluster_size == 1 else (own + random.normal(size=len(labels))[cluster]) / np.sqrt(2)

        shared, models = noise(), {}
        for index, (name, model) in enumerate(config.models.items()):
            gap, own = _GAP if index < self.equals else _WORSE_GAP, noise()
            repeats = {str(seed): f"{name} {seed}" for seed in range(self.repeats)} if self.repeats > 1 else {}
            for output in repeats.values() or [name]:
                errors = 0.8 * shared + 0.6 * (0.8 * own + 0.6 * noise())
                scores = errors + (gap + self.luck * random.normal()) * labels
                columns["score", output, 1] = (
                    _out_of_fold(scores, labels, fold, random) if self.folds else special.expit(scores)
                )
            models[name] = LoadedModel(model, repeats=repeats)
        comparisons = {key[1]: ">=" for key in columns if key[0] == "score"}
        sample = LocalSample([Batch(Store(), columns)], 2, comparisons, {FOLD: list(map(str, range(self.folds)))}, 0)
        dataset = LoadedDataset("test", sample, [], len(labels), {}, False, sample.cluster_count())
        return ReviewContext(config, LoadedData(["0", "1"], {"test": dataset}, "test", models, []))


def _out_of_fold(signal: Array, labels: Array, fold: Array, random: np.random.Generator) -> Array:
    features = np.c_[np.ones(len(signal)), signal, random.normal(size=(len(signal), _FEATURES))]
    scores = np.empty(len(signal))
    for held_out in (fold == index for index in np.unique(fold)):
        scores[held_out] = features[held_out] @ np.linalg.lstsq(features[~held_out], labels[~held_out])[0]
    return scores


def kept_and_ruled_out(sweep: Sweep, trials: int) -> tuple[float, float]:
    """How often a truly best model is said to be one that could be, and how often the worse model is not."""
    config, random, kept = sweep.config(), np.random.default_rng(6), []
    for _ in range(trials):
        context = sweep.context(config, random)
        results = tune_models(context, context.primary)
        rules = {name: result.choice.rule for name, result in results.items()}
        if sweep.folds:
            rules = dict(cross_validate(context, Selection("m0", "m0", False, {"p": rules}), ["m0"])[1])
        found = {row.model: row.could_be_best for row in leaderboard(context, results, rules)[0]}
        kept.append([found[name] for name in config.models])
    return float(np.mean(np.array(kept)[:, :-1])), float(1 - np.mean(np.array(kept)[:, -1]))
