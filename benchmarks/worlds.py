"""Simulated populations whose truth is known, and samples of them as the review sees them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from cmx_report.config import Config, load
from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.sample import LocalSample
from cmx_report.data.keys import CLUSTER, LABEL, WEIGHT, Key
from cmx_report.data.loaded import LoadedData, LoadedDataset, LoadedModel, Slicing
from cmx_report.data.roles import amounts
from cmx_report.review.context import ReviewContext
from cmx_report.stats.arrays import Array
from cmx_report.stats.summaries.sample import FOLD


@dataclass(frozen=True)
class World:
    """Normal scores, turned into calibrated probabilities. Its models are equally good unless it says so.

    Weights are log-normal. A cluster's cases share a label and half of their scores' variance.
    """

    positives: int
    prevalence: float = 0.2
    auroc: float = 0.85
    # Scores are rounded to this many standard deviations.
    ties: float = 0
    # Negatives are sampled one in five, and every weight varies besides.
    weighted: bool = False
    cluster_size: int = 1
    models: int = 2
    slices: int = 0
    # So many columns each have that many slices.
    columns: int = 1
    # How far the positives fall, in standard deviations, in the first slice of the first one or two columns.
    weakness: float = 0
    classes: int = 2
    # This share of the positives scores as negatives do, which skews their scores.
    hard_share: float = 0
    # The baseline's AUROC, if it is lower than that of the other models.
    baseline_auroc: float | None = None
    # The correlation of two models' scores within a class.
    correlation: float = 0.5
    # This share of the amounts is 100 times the rest, and the cost states that as its `max`.
    large_amounts: float = 0
    # Scores are exponential in place of normal, and `ties` is in the negatives' mean.
    is_skewed: bool = False
    folds: int = 0

    def __str__(self) -> str:
        size = (
            f"{self.positives:,} positives"
            if self.classes == 2
            else f"{self.classes} classes, the smallest of {self.positives}"
        )
        traits = [
            size,
            f"prevalence {self.prevalence:.0%}" * (self.prevalence != 0.2),
            f"AUROC {self.auroc}" * (self.classes == 2),
        ]
        traits += [
            "skewed" * self.is_skewed,
            "heavy ties" * bool(self.ties),
            f"{self.hard_share:.0%} of them hard" * bool(self.hard_share),
            f"baseline {self.baseline_auroc}" * bool(self.baseline_auroc),
            f"correlation {self.correlation}" * (self.correlation != 0.5),
            f"{self.large_amounts:.0%} large amounts" * bool(self.large_amounts),
            "weights" * self.weighted,
            f"{self.folds} folds" * bool(self.folds),
            f"clusters of {self.cluster_size}" * (self.cluster_size > 1),
        ]
        return ", ".join(filter(None, traits))

    @property
    def slice_columns(self) -> list[str]:
        return ["part", *(f"part {index}" for index in range(2, self.columns + 1))] if self.slices else []

    @property
    def gap(self) -> float:
        return float(np.sqrt(2) * special.ndtri(self.auroc))

    @property
    def shares(self) -> Array:
        """Each class's share of the sample."""
        if self.classes > 2:
            sizes = np.linspace(1, 5, self.classes)
        else:
            sizes = np.array([(1 - self.prevalence) / (5 if self.weighted else 1), self.prevalence])
        return np.asarray(sizes / sizes.sum())

    def probability(self, score: Any) -> Any:
        return special.expit(self.gap * score - self.gap**2 / 2 + special.logit(self.prevalence))

    def config(self, **keys: Any) -> Config:
        names = [f"m{index}" for index in range(self.models)]
        classes = [str(index) for index in range(self.classes)]
        model = {"score": "s"} if self.classes == 2 else {"scores": dict(zip(classes, classes, strict=True))}
        plain = {"label": "y", "classes": classes, "datasets": {"test": "none"}, "models": dict.fromkeys(names, model)}
        return load(plain | keys).config

    def context(self, config: Config, random: np.random.Generator, rows: int | None = None) -> ReviewContext:
        """Draws one sample."""
        return self.context_of(config, self.drawn(config, random, rows), int(random.integers(2**31)))

    def drawn(self, config: Config, random: np.random.Generator, rows: int | None = None) -> dict[Key, Array]:
        rows = rows or round(self.positives / self.shares[1 if self.classes == 2 else 0])
        cluster = np.arange(rows) // self.cluster_size
        labels = random.choice(self.classes, cluster[-1] + 1, p=self.shares)[cluster].astype(np.int8)
        columns: dict[Key, Array] = {LABEL: labels}
        if self.cluster_size > 1:
            columns[CLUSTER] = cluster
        if self.weighted:
            columns[WEIGHT] = random.lognormal(0, 0.5, rows) * np.where(labels == 0, 5, 1)
        if self.slices:
            columns["slice", "part"] = random.integers(self.slices, size=cluster[-1] + 1)[cluster]
        for column in self.slice_columns[1:]:
            columns["slice", column] = random.integers(self.slices, size=cluster[-1] + 1)[cluster]
        for name, amount in amounts(config).items():
            sizes = (
                np.where(random.random(rows) < self.large_amounts, 100.0, 1.0)
                if self.large_amounts
                else random.lognormal(2.5, 1, rows)
            )
            columns["amount", name] = sizes * (labels == amount.of_class)

        def noise() -> Array:
            shape = (self.classes if self.classes > 2 else 1,)
            own = random.normal(size=(*shape, rows))
            return (
                own
                if self.cluster_size == 1
                else (own + random.normal(size=(*shape, cluster[-1] + 1))[:, cluster]) / np.sqrt(2)
            )

        # Models err alike, as real ones do.
        shared = noise()
        is_easy = (random.random(cluster[-1] + 1) >= self.hard_share)[cluster] if self.hard_share else 1
        for model in config.models:
            scores = np.sqrt(self.correlation) * shared + np.sqrt(1 - self.correlation) * noise()
            if self.classes > 2:
                logits = self.gap * (scores + self.gap * (labels == np.arange(self.classes)[:, None]))
                columns |= {("score", model, index): row for index, row in enumerate(special.softmax(logits, axis=0))}
                continue
            is_first = [columns["slice", column] == 0 for column in self.slice_columns[:2]]
            is_weak = np.all(is_first, axis=0) if self.weakness and model == "m1" else 0
            gap = np.sqrt(2) * special.ndtri(self.baseline_auroc) if self.baseline_auroc and model == "m0" else self.gap
            score = scores[0] + (gap - self.weakness * is_weak) * labels * is_easy
            if self.is_skewed:
                odds = np.exp(special.logit(special.ndtr(gap / np.sqrt(2))))
                score = -special.log_ndtr(-scores[0]) * odds**labels
            score = np.round(score / self.ties) * self.ties if self.ties else score
            columns["score", model, 1] = score if self.is_skewed else self.probability(score)
        return columns | ({("slice", FOLD): cluster % self.folds} if self.folds else {})

    def context_of(self, config: Config, columns: dict[Key, Array], seed: int = 0) -> ReviewContext:
        counts = dict.fromkeys(self.slice_columns, self.slices) | ({FOLD: self.folds} if self.folds else {})
        names, rows = {column: [*map(str, range(count))] for column, count in counts.items()}, len(columns[LABEL])
        sample = LocalSample([Batch(Store(), columns)], self.classes, dict.fromkeys(config.models, ">="), names, 0)
        part = LoadedDataset("test", sample, [], rows, {}, self.weighted, sample.cluster_count())
        seeded = config.model_copy(update={"seed": seed})
        models = {name: LoadedModel(model) for name, model in config.models.items()}
        slicings = [Slicing((spec.column,)) for spec in config.all_slices]
        data = LoadedData(config.classes or [], {"test": part}, "test", models, [], slicings=slicings)
        return ReviewContext(seeded, data)

    def rates(self, threshold: float) -> dict[str, float]:
        """The exact figures of a threshold in the population."""
        clipped = min(max(threshold, 0.0), 1.0)
        cut = (special.logit(clipped) - special.logit(self.prevalence)) / self.gap + self.gap / 2
        cut = (np.ceil(cut / self.ties - 1e-9) - 0.5) * self.ties if self.ties else cut
        recall, fpr = float(special.ndtr(self.gap - cut)), float(special.ndtr(-cut))
        recall = recall * (1 - self.hard_share) + fpr * self.hard_share
        tp, fp = recall * self.prevalence, fpr * (1 - self.prevalence)
        precision, npv = tp / (tp + fp) if tp else 1, (1 - self.prevalence - fp) / max(1 - tp - fp, 1e-300)
        return {"recall": recall, "fpr": fpr, "precision": precision, "npv": npv, "alert_rate": tp + fp}
