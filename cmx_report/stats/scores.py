"""Every metric that needs no threshold as a figure, alone or against a second model on the same cases."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from cmx_report import metrics
from cmx_report.stats import probability, ranking
from cmx_report.stats.arrays import Array
from cmx_report.stats.decisions import left_out
from cmx_report.stats.figure import Design, Undefined
from cmx_report.stats.influence import Influenced, Term, mixture
from cmx_report.stats.rules import ScoreKey
from cmx_report.stats.sample import Sample
from cmx_report.stats.shares import cluster_shape
from cmx_report.stats.table import Table

ScoreFigure = Influenced | Undefined
NOT_PROBABILITIES = "the scores are not probabilities"


class Scores:
    def __init__(self, sample: Sample, classes: Sequence[str]) -> None:
        self._sample, self._classes = sample, list(classes)
        self._raw: dict[tuple[str, str], ScoreFigure] = {}

    @cached_property
    def labels(self) -> Table:
        return self._sample.table([])

    def are_probabilities(self, model: str) -> bool:
        if len(self._classes) > 2:
            return self._sample.sums_to_one(model)
        low, high = self._sample.tally(ScoreKey(model)).extremes
        return self._sample.scale(model).sign > 0 and low >= 0 and high <= 1

    def figures(self, model: str, keys: Sequence[str]) -> dict[str, ScoreFigure]:
        steps: dict[ScoreKey, ranking.Steps] = {}
        return {key: self._completed([self._figure(model, key, steps)])[0] for key in keys}

    def differences(self, key: str, models: Sequence[str], baseline: str, factor: float = 1) -> list[ScoreFigure]:
        """Each model's metric minus `factor` times the baseline's, in one pass over the rows."""
        base = self._figure(baseline, key, {})
        owns = [self._figure(model, key, {}) for model in models]
        if isinstance(base, Undefined):
            return [base] * len(models)
        return self._completed([own if isinstance(own, Undefined) else own.minus(base, factor) for own in owns])

    def _figure(self, model: str, key: str, steps: dict[ScoreKey, ranking.Steps]) -> ScoreFigure:
        if (model, key) in self._raw:
            return self._raw[model, key]
        figure = self._computed(model, key, steps)
        # Only AUROC is asked for twice, and a figure's terms can be large.
        if "auroc" in key:
            self._raw[model, key] = figure
        return figure

    def _computed(self, model: str, key: str, steps: dict[ScoreKey, ranking.Steps]) -> ScoreFigure:
        name, of_class = metrics.split_key(key)
        if name.endswith("_auroc"):
            return self._average_auroc(model, name)
        if name not in ("auroc", "average_precision") and not self.are_probabilities(model):
            return Undefined(NOT_PROBABILITIES)
        if name == "log_loss" and len(self._classes) > 2:
            keys = [ScoreKey(model, index) for index in range(len(self._classes))]
            return probability.multiclass_log_loss({each: self._sample.tally(each) for each in keys})
        score = ScoreKey(model, 1 if of_class is None else self._classes.index(of_class))
        tally = self._sample.tally(score)
        if name in ("auroc", "average_precision"):
            if score not in steps:
                steps[score] = ranking.Steps.of(tally)
            return (ranking.auroc if name == "auroc" else ranking.average_precision)(score, tally, steps[score])
        if name.startswith("calibration_"):
            return probability.calibration_fit(score, tally, name)
        losses = {"brier": probability.brier, "log_loss": probability.log_loss}
        return losses.get(name, probability.observed_expected)(score, tally)

    def _average_auroc(self, model: str, name: str) -> ScoreFigure:
        by_class = [self._figure(model, f"auroc[{each}]", {}) for each in self._classes]
        parts = {index: part for index, part in enumerate(by_class) if isinstance(part, Influenced)}
        if not parts:
            return Undefined(metrics.ONE_CLASS)
        totals = self.labels.by_class(self.labels.weight.total)[list(parts)]
        shares = totals / totals.sum() if name == "weighted_auroc" else np.full(len(parts), 1 / len(parts))
        reason = left_out([each for index, each in enumerate(self._classes) if index not in parts])
        mean = mixture(list(parts.values()), shares.tolist(), reason)
        if name == "macro_auroc":
            return mean

        # The classes' shares are estimates too.
        def by_share(index: int) -> Term:
            pull = (parts[index].value - mean.value) / totals.sum()
            return Term(ScoreKey(model, index), lambda is_positive, scores: np.full(len(scores), pull * is_positive))

        return replace(mean, terms=[*mean.terms, *map(by_share, parts)])

    def _completed(self, figures: list[ScoreFigure]) -> list[ScoreFigure]:
        """Fills in the variances that need the rows: those of clusters, and of figures that span several scores."""
        is_clustered = self.labels.weight.by_cluster is not None
        wanted = {
            index: figure
            for index, figure in enumerate(figures)
            if isinstance(figure, Influenced) and (is_clustered or figure.variance is None)
        }
        if not wanted:
            return figures
        spread, done = self._sample.spread([figure.terms for figure in wanted.values()]), list(figures)
        for place, (index, figure) in enumerate(wanted.items()):
            figure = replace(figure, variance=float(spread.by_rows[place]))
            done[index] = figure if spread.by_clusters is None else self._clustered(figure, spread.by_clusters[place])
        return done

    def _clustered(self, figure: Influenced, by_clusters: Array) -> Influenced:
        labels, by_rows, jump = self.labels, figure.variance or 0.0, max(figure.drop, figure.rise)
        events = by_rows / jump**2 if jump else 0.0
        of_class = {term.key.of_class for term in figure.terms}
        is_positive = labels.actual == of_class.pop() if len(of_class) == 1 else labels.actual >= 0
        groups = sorted((is_positive, ~is_positive), key=lambda cells: labels.cases[cells].sum() or np.inf)
        smaller, larger = (
            Design.of_clusters(by_rows, float(by_clusters), *cluster_shape(labels, cells), events) for cells in groups
        )
        design = Design(max(smaller.inflation, larger.inflation), smaller.unit, min(smaller.freedom, larger.freedom))
        method = figure.method.removesuffix(", approximate") + ", approximate"
        return replace(figure, design=design, method=method)
