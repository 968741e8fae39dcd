"""The data behind the charts of one score. Each is of a fixed size, and each count in it is exact."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from cmx_report import result
from cmx_report.metrics import CELLS, Counts
from cmx_report.result import GainsBand
from cmx_report.review.context import ReviewContext
from cmx_report.review.evaluator import Evaluator, estimate
from cmx_report.rules import ScoreScale, ThresholdBins
from cmx_report.stats.arrays import Array
from cmx_report.stats.costs import AS_OBSERVED
from cmx_report.stats.intervals.proportions import proportion
from cmx_report.stats.summaries.sample import Sample
from cmx_report.stats.summaries.sorted_scores import ScoreKey, SortedScores, ThresholdSweep

_EVERY_THRESHOLD_UP_TO = 400
_DISTRIBUTION_BINS = 30
_MOST_ROUND_STEPS = 150
_BANDS = 10


@dataclass(frozen=True)
class ChartData:
    """What an evaluation holds for the charts. The last two need probabilities of both classes."""

    curve: result.Curve | None = None
    distribution: result.Distribution | None = None
    calibration: list[result.CalibrationBin] | None = None
    net_benefit: result.NetBenefit | None = None


def chart_data(context: ReviewContext, evaluator: Evaluator, model: str, thresholds: list[float]) -> ChartData:
    """The charts' data for a whole dataset. The curve passes through each of `thresholds`."""
    scores, scale = evaluator.sample.sorted_scores(ScoreKey(model)), evaluator.sample.scale(model)
    are_probabilities = evaluator.scores.are_probabilities(model)
    curve = _curve(context, evaluator, model, thresholds)
    distribution = _distribution(scores, scale, are_probabilities)
    if not (are_probabilities and scores.has_both_classes):
        return ChartData(curve, distribution)
    return ChartData(curve, distribution, _calibration(context, evaluator, model, scores), _net_benefit(scores))


def class_curves(evaluator: Evaluator, model: str, classes: dict[str, int]) -> dict[str, result.ClassCurve]:
    """The ROC curve of each of these classes, given by name and index, against the rest."""
    found = {}
    for name, index in classes.items():
        scores = evaluator.sample.sorted_scores(ScoreKey(model, index))
        steps = np.r_[np.linspace(0, 1, 13), np.geomspace(0.002, 0.06, 5)]
        oriented = np.unique(
            np.r_[scores.quantiles(steps, 1), scores.quantiles(1 - steps, 0), scores.extremes[0], np.inf]
        )
        sweep = scores.sweep(scores.typed(oriented))
        found[name] = result.ClassCurve(
            recall=_series(AS_OBSERVED.along(sweep, "recall")), fpr=_series(AS_OBSERVED.along(sweep, "fpr"))
        )
    return found


def _series(values: Array) -> result.Series:
    """Rates that are only drawn need no more than six digits."""
    return [None if np.isnan(value) else float(f"{value:.6g}") for value in values]


def _spread_out(scores: SortedScores) -> Array:
    """Oriented thresholds that are close enough together to draw every curve of these scores."""
    if sum(len(of_class.scores) for of_class in scores.classes) <= _EVERY_THRESHOLD_UP_TO:
        return scores.thresholds(every=True)
    of_negatives = np.r_[np.linspace(0, 1, 41), 1 - np.geomspace(1e-4, 0.1, 25)]
    return np.asarray(np.r_[scores.quantiles(of_negatives, 0), scores.quantiles(np.linspace(0, 1, 101), 1)])


def round_values(low: float, high: float) -> list[float]:
    """Every hundredth for scores between 0 and 1. Otherwise the multiples of 1, 2 or 5 times a power of ten."""
    if low >= 0 and high <= 1:
        return [index / 100 for index in range(101)]
    # Decimals, since 3 * 0.1 as floats is not the 0.3 that a reader types.
    start, end = Decimal(repr(low)), Decimal(repr(high))
    if not (least := (end - start) / _MOST_ROUND_STEPS):
        return []
    step = next(size for digit in (1, 2, 5, 10) if (size := Decimal(digit).scaleb(least.adjusted())) >= least)
    return [float(index * step) for index in range(math.ceil(start / step), math.floor(end / step) + 1)]


def _thresholds(context: ReviewContext, model: str, stated: list[float]) -> list[float]:
    """From flagging nothing to flagging everything. Every dataset gets the same, so that they can be compared."""
    key, kept, ends = ScoreKey(model), set(stated), list[float]()
    for evaluator in context.evaluators.values():
        scale, (low, high) = evaluator.sample.scale(model), evaluator.sample.sorted_scores(key).extremes
        kept |= {scale.shortest_threshold(-math.inf, low), scale.shortest_threshold(high, math.inf)}
        ends += [scale.sign * low, scale.sign * high]
    kept.update(round_values(min(ends), max(ends)))
    main = context.evaluators[context.measured_on].sample
    scores, scale = main.sorted_scores(key), main.scale(model)
    gaps = set(map(scores.gap, _spread_out(scores))) - {scores.gap(scale.oriented(value)) for value in kept}
    kept.update(scale.shortest_threshold(*gap) for gap in gaps)
    return sorted(kept, reverse=scale.sign > 0)


def steps_of(counts: Counts, of_class: int) -> result.Steps:
    """One class's totals at rising thresholds, as what each adds in a curve's order. Most steps are short numbers."""
    flagged, left = (counts.tp, counts.fn) if of_class else (counts.fp, counts.tn)
    return as_steps(np.r_[np.diff(flagged[::-1], prepend=0), left[0]])


def as_steps(totals: Array) -> result.Steps:
    return [int(step) if step.is_integer() else float(f"{step:.12g}") for step in totals.tolist()]


def varying_costs(context: ReviewContext, rising: ThresholdSweep) -> dict[str, result.Steps] | None:
    """The steps of each of the primary priority's costs that vary by case."""
    varying = context.primary.costs.varying
    return {cell: steps_of(rising.amounts[name], CELLS[cell][0]) for cell, name in varying.items()} or None


def rising_thresholds(sample: Sample, model: str, ordered: list[float]) -> Array:
    """A curve's thresholds, oriented and in the order of a sweep."""
    scale = sample.scale(model)
    return sample.sorted_scores(ScoreKey(model)).typed([scale.oriented(threshold) for threshold in reversed(ordered)])


def _curve(context: ReviewContext, evaluator: Evaluator, model: str, stated: list[float]) -> result.Curve:
    ordered = _thresholds(context, model, stated)
    rising = evaluator.sweep(model, rising_thresholds(evaluator.sample, model, ordered))
    sweep = rising.take(np.arange(len(ordered))[::-1])
    return result.Curve(
        threshold=ordered,
        tp=sweep.counts.tp.tolist(),
        fp=sweep.counts.fp.tolist(),
        fn=sweep.counts.fn.tolist(),
        tn=sweep.counts.tn.tolist(),
        recall=_series(AS_OBSERVED.along(sweep, "recall")),
        fpr=_series(AS_OBSERVED.along(sweep, "fpr")),
        precision=_series(AS_OBSERVED.along(sweep, "precision")),
        objective={
            priority.name: _series(priority.costs.along(sweep, priority.rule_objective))
            for priority in context.priorities
        },
        varying_costs=varying_costs(context, rising),
    )


def _distribution(scores: SortedScores, scale: ScoreScale, are_probabilities: bool) -> result.Distribution:
    low, high = (0.0, 1.0) if are_probabilities else scores.extremes
    if not are_probabilities:
        # A few outliers would squeeze everything else into one bar. They join the end bins.
        inner = np.concatenate([scores.quantiles(np.array([0.005, 0.995]), index) for index in (0, 1)])
        low, high = (float(inner.min()), float(inner.max())) if inner.min() < inner.max() else (low, high)
    low, high = (low, high) if low < high else (low - max(0.5, abs(low) / 2), high + max(0.5, abs(high) / 2))
    steps = np.linspace(0, 1, _DISTRIBUTION_BINS + 1)
    edges = np.sort(low * (1 - steps) + high * steps)
    negative, positive = (
        (of_class.between(scores.typed(edges[1:-1]), of_class.weights) / (of_class.total or 1))[:: scale.sign]
        .round(6)
        .tolist()
        for of_class in scores.classes
    )
    return result.Distribution(edges=(scale.sign * edges)[:: scale.sign].tolist(), positive=positive, negative=negative)


def _calibration(
    context: ReviewContext, evaluator: Evaluator, model: str, scores: SortedScores
) -> list[result.CalibrationBin]:
    """Bins that hold about equal numbers of positives, so that rare ones are not all in the top bin."""
    bins = int(np.clip(min(evaluator.class_cases) // 12, 3, 10))
    by_positives = scores.quantiles(np.linspace(0, 1, bins + 1)[1:-1], 1)
    oriented = np.unique(np.r_[scores.quantiles(np.array([0.5])), by_positives])
    table = evaluator.sample.table([ThresholdBins(model, tuple(oriented.tolist()))])
    weights = sum(of_class.between(oriented, of_class.weights) for of_class in scores.classes)
    expected = sum(of_class.between(oriented, of_class.weighted_scores()) for of_class in scores.classes)
    negative, positive = table.typical_weights()
    found = []
    for index in np.flatnonzero(weights):
        is_inside = table.actions[0] == index
        observed = proportion(
            table, is_inside & (table.actual == 1), is_inside & (table.actual == 0), (negative, positive), ""
        )
        predicted = float(np.divide(expected, np.where(weights, weights, 1))[index])
        found.append(result.CalibrationBin(predicted=predicted, observed=estimate(observed, context.alpha)))
    return found


def _net_benefit(scores: SortedScores) -> result.NetBenefit:
    total = scores.positives.total + scores.negatives.total
    prevalence = scores.positives.total / total
    risk = np.linspace(0, min(0.9, max(0.05, 6 * prevalence)), 46)
    counts, odds = scores.sweep(scores.typed(risk)).counts, risk / (1 - risk)
    return result.NetBenefit(
        risk=risk.tolist(),
        model=((counts.tp - counts.fp * odds) / total).round(8).tolist(),
        flag_all=(prevalence - (1 - prevalence) * odds).round(8).tolist(),
    )


def gains_table(evaluator: Evaluator, model: str) -> list[GainsBand] | None:
    """None if there is no positive to gain."""
    scores, sign = evaluator.sample.sorted_scores(ScoreKey(model)), evaluator.sample.scale(model).sign
    if not scores.positives.total:
        return None
    # The margin keeps a share such as 0.7 of 1,000 cases from rounding to 699.
    edges = np.unique(
        np.r_[scores.typed([scores.extremes[0]]), scores.quantiles(np.arange(1, _BANDS) / _BANDS + 1e-12)]
    )
    counts = evaluator.sweep(model, edges).counts
    caught, flagged = counts.tp[::-1], (counts.tp + counts.fp)[::-1]
    bands = zip(edges[::-1], np.diff(flagged, prepend=0), np.diff(caught, prepend=0), flagged, caught, strict=True)
    return [
        GainsBand(
            # By way of text, so that a float32 is the decimal that it prints as.
            score_from=sign * float(str(edge)) + 0.0,
            cases=_tidied(cases),
            positives=_tidied(positives),
            event_rate=positives / cases,
            lift=positives / cases / (caught[-1] / flagged[-1]),
            cumulative_share=so_far / flagged[-1],
            cumulative_gain=caught_so_far / caught[-1],
        )
        for edge, cases, positives, so_far, caught_so_far in bands
        if cases > 0
    ]


def _tidied(total: float) -> int | float:
    return int(total) if total == int(total) else float(total)
