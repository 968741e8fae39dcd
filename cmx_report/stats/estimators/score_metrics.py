"""Runs the estimator of each threshold-free metric, and of its paired difference between two models."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pkgutil import resolve_name

import numpy as np

from cmx_report import metrics
from cmx_report.metrics import Metric, undefined
from cmx_report.stats.arrays import Array
from cmx_report.stats.estimators.calibration_error import CalibrationError
from cmx_report.stats.estimators.ranking import DeLongDifference, RankStatistic, mean_of_classes, rank_term
from cmx_report.stats.estimators.score_column import ScoreColumn
from cmx_report.stats.estimators.top_k import TopK
from cmx_report.stats.intervals.clusters import design_of
from cmx_report.stats.intervals.statistic import Design, Statistic, Undefined
from cmx_report.stats.summaries.contingency import ContingencyTable
from cmx_report.stats.summaries.influence import InfluenceStatistic, PairedDifference, Term
from cmx_report.stats.summaries.sample import Sample
from cmx_report.stats.summaries.sorted_scores import ScoreKey
from cmx_report.stats.threads import in_threads
from cmx_report.tasks import Task

ScoreStatistic = InfluenceStatistic | Undefined


def estimator(name: str | None) -> Callable[..., ScoreStatistic]:
    """Imports the function that a metric names as "module:function"."""
    function: Callable[..., ScoreStatistic] = resolve_name(f"cmx_report.stats.estimators.{name}")
    return function


def with_clusters(
    statistic: InfluenceStatistic, labels: ContingencyTable, by_clusters: float, groups: Sequence[Array]
) -> InfluenceStatistic:
    """Allows for clusters, given the variance by clusters. `groups` are as in `design_of`."""
    design = design_of(labels, statistic.variance or 0.0, by_clusters, statistic.jump, groups)
    return replace(statistic, design=design, method=statistic.method.removesuffix(", approximate") + ", approximate")


class ScoreMetrics:
    """The metrics of every model's scores on one set of rows."""

    def __init__(self, sample: Sample, task: Task, unseen_weight: float | None = None) -> None:
        """`unseen_weight` is the weight of an unseen case, where that can exceed the classes' typical weights."""
        self._sample, self._task, self._unseen_weight = sample, task, unseen_weight
        self._kept: dict[tuple[str, str], ScoreStatistic] = {}

    @cached_property
    def labels(self) -> ContingencyTable:
        """The contingency table of the true classes, with no rule."""
        return self._sample.table([])

    def are_probabilities(self, model: str) -> bool:
        if not self._task.has_threshold:
            return self._sample.sums_to_one(model)
        low, high = self._sample.sorted_scores(ScoreKey(model)).extremes
        return self._sample.scale(model).sign > 0 and low >= 0 and high <= 1

    def top_k(self, key: str) -> TopK | None:
        """Returns the estimator of a top-k accuracy, or None for any other metric."""
        if (k := metrics.lookup(key).top_k) is None:
            return None
        return TopK(self._sample, k, max(self._unseen_weight or 0, float(self.labels.typical_weights().max())))

    def statistics(self, model: str, keys: Sequence[str]) -> dict[str, Statistic]:
        # A lone metric uses each column once, and need not hold every class's at the same time.
        column = cache(self._column) if len(keys) > 1 else self._column
        found: dict[str, Statistic] = {key: top_k.statistic(model) for key in keys if (top_k := self.top_k(key))}
        others = [key for key in keys if key not in found]
        # With clusters every metric needs a pass over the rows, which those of one score can share.
        shares_pass = others[1:] and self._task.positive is not None and self.labels.weight.by_cluster is not None
        for together in [others] if shares_pass else ([key] for key in others):
            found |= self._completed(model, together, column)
        return {key: found[key] for key in keys}

    def differences(self, key: str, models: Sequence[str], baseline: str, factor: float = 1) -> list[Statistic]:
        """Returns each model's metric minus `factor` times the baseline's. One pass gives all the paired variances."""
        if top_k := self.top_k(key):
            return [top_k.difference(model, baseline, factor) for model in models]
        found = self._of_models(key, list(dict.fromkeys([baseline, *models])))
        defined = {model: own for model, own in found.items() if not isinstance(own, Undefined)}
        if baseline not in defined:
            return [found[baseline]] * len(models)
        rivals = [model for model in models if model in defined]
        gaps = [_minus(defined[model], defined[baseline], factor) for model in rivals]
        # An average's own variance needs the same terms as its differences, so it shares their pass.
        pending = {model: own for model, own in defined.items() if own.variance is None}
        completed = self._with_variances([*gaps, *pending.values()])
        defined.update(zip(pending, completed[len(gaps) :], strict=True))
        if key == self._task.ranking_metric:
            self._kept |= {(model, key): own for model, own in defined.items()}
        metric = metrics.lookup(key)
        is_area = (metric.average.of if metric.average else metric).name in ("auroc", "gini")
        kind = DeLongDifference if is_area else PairedDifference
        base = defined[baseline]
        paired = {
            model: kind(defined[model], base, factor, gap.standard_error, self._are_alike(defined[model], base))
            for model, gap in zip(rivals, completed, strict=False)
        }
        return [paired.get(model, found[model]) for model in models]

    def _of_models(self, key: str, models: list[str]) -> dict[str, ScoreStatistic]:
        """Returns each model's statistic. An average over classes lacks its variance, unless that is already known."""
        if not metrics.lookup(key).average:
            return {model: self._completed(model, [key], self._column)[key] for model in models}

        def of_model(model: str) -> ScoreStatistic:
            return self._kept.get((model, key)) or self._statistic(model, key, self._column)

        return dict(zip(models, in_threads(of_model, models, self._sample.rows), strict=True))

    def _are_alike(self, own: InfluenceStatistic, other: InfluenceStatistic) -> bool:
        """Whether two models rank every case alike or, for a metric of the scores' values, give it the same score."""
        if not math.isclose(own.value, other.value, rel_tol=1e-12):
            return False

        def term(key: ScoreKey, factor: float) -> Term:
            if own.depends_on_order_alone:
                return rank_term(self._column(key))._replace(factor=factor)
            return Term(key, lambda _, scores: scores.astype(float), factor)

        own_keys, other_keys = (dict.fromkeys(term.key for term in statistic.terms) for statistic in (own, other))
        gaps = [[term(first, 1), term(second, -1)] for first, second in zip(own_keys, other_keys, strict=False)]
        return not self._sample.variances(gaps).by_rows.any()

    def _column(self, key: ScoreKey) -> ScoreColumn:
        return ScoreColumn(key, self._sample.sorted_scores(key))

    def _completed(
        self, model: str, keys: Sequence[str], column: Callable[[ScoreKey], ScoreColumn]
    ) -> dict[str, ScoreStatistic]:
        """Returns each key's statistic with its variance. Those that need the rows share one pass over them."""
        found = {key: self._kept[model, key] for key in keys if (model, key) in self._kept}
        new = {key: self._statistic(model, key, column) for key in keys if key not in found}
        defined = {key: statistic for key, statistic in new.items() if not isinstance(statistic, Undefined)}
        with_variances = map(self._allowing_for_signs, self._with_variances(list(defined.values())))
        found |= new | dict(zip(defined, with_variances, strict=True))
        # Only the ranking metric is asked for twice, and a statistic's terms can be large.
        if (kept := self._task.ranking_metric) in found:
            self._kept[model, kept] = found[kept]
        return found

    def _allowing_for_signs(self, statistic: InfluenceStatistic) -> InfluenceStatistic:
        """With clusters, a calibration error takes the larger design effect of its signed and its unsigned terms."""
        if not isinstance(statistic, CalibrationError) or self.labels.weight.by_cluster is None:
            return statistic
        unsigned = self._with_variances([replace(statistic, terms=statistic.unsigned_terms)])[0]
        return replace(statistic, design=max(statistic.design, unsigned.design, key=lambda own: own.inflation))

    def _statistic(self, model: str, key: str, column: Callable[[ScoreKey], ScoreColumn]) -> ScoreStatistic:
        name, of_class = metrics.split_key(key)
        metric, positive = metrics.ALL[name], self._task.class_index(of_class)
        if metric.needs_probabilities and not self.are_probabilities(model):
            return Undefined(undefined.NOT_PROBABILITIES)
        if metric.average:
            return self._average(model, *metric.average, column)
        if positive is None:
            return estimator(metric.multiclass_estimator)(
                [column(ScoreKey(model, index)) for index in self._task.target_classes]
            )
        scores, function = column(ScoreKey(model, positive)), estimator(metric.estimator)
        return scores.once(function) if name == "auroc" else function(scores)

    def _average(
        self, model: str, metric: Metric, is_weighted: bool, column: Callable[[ScoreKey], ScoreColumn]
    ) -> ScoreStatistic:
        classes = self._task.classes
        by_class = [self._statistic(model, metrics.class_key(metric.name, name), column) for name in classes]
        parts = {index: part for index, part in enumerate(by_class) if isinstance(part, RankStatistic)}
        if not parts:
            return Undefined(metric.undefined_when)
        totals = self.labels.by_class(self.labels.weight.total)[list(parts)] if is_weighted else np.ones(len(parts))
        shares = totals / totals.sum()
        reason = undefined.classes_left_out([name for index, name in enumerate(classes) if index not in parts])
        mean = mean_of_classes(list(parts.values()), shares.tolist(), reason)
        if not is_weighted:
            return mean

        # The classes' shares are estimated too, which adds a term to the influence function.
        def by_share(index: int) -> Term:
            slope = (parts[index].value - mean.value) / totals.sum()
            return Term(ScoreKey(model, index), lambda is_positive, scores: np.full(len(scores), slope * is_positive))

        return replace(mean, terms=[*mean.terms, *map(by_share, parts)])

    def _with_variances(self, statistics: list[InfluenceStatistic]) -> list[InfluenceStatistic]:
        """Fills in the variances that need the rows: those of clusters, and of statistics that span several scores."""
        if not statistics:
            return []
        if self.labels.weight.by_cluster is not None or any(statistic.variance is None for statistic in statistics):
            by_rows, by_clusters = self._sample.variances([statistic.terms for statistic in statistics])
            statistics = [replace(one, variance=float(found)) for one, found in zip(statistics, by_rows, strict=True)]
            if by_clusters is not None:
                statistics = list(map(self._clustered, statistics, by_clusters))
        if self._unseen_weight is None:
            return statistics
        cases = max(1.0, self._unseen_weight / float(self.labels.typical_weights().min()))
        return [replace(one, design=replace(one.design, unit=one.design.unit * cases)) for one in statistics]

    def _clustered(self, statistic: InfluenceStatistic, by_clusters: float) -> InfluenceStatistic:
        labels, of_class = self.labels, {term.key.of_class for term in statistic.terms}
        is_positive = labels.actual == of_class.pop() if len(of_class) == 1 else labels.actual >= 0
        smaller_first = sorted((is_positive, ~is_positive), key=lambda cells: labels.cases[cells].sum() or np.inf)
        return with_clusters(statistic, labels, float(by_clusters), smaller_first)


def _minus(own: InfluenceStatistic, other: InfluenceStatistic, factor: float) -> InfluenceStatistic:
    """Returns the difference's influence function. Only its variance is used, so the value is left as `own`'s."""
    terms = [*own.terms, *(term._replace(factor=-factor * term.factor) for term in other.terms)]
    return replace(own, terms=terms, variance=None, design=Design())
