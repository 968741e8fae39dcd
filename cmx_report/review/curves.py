"""The data behind the charts of one score. Each is of a fixed size, and each count in it is exact."""

from typing import Any

import numpy as np

from cmx_report import result
from cmx_report.review.assess import Assessor, Setting, estimate
from cmx_report.review.study import Study
from cmx_report.stats.arrays import Array
from cmx_report.stats.pricing import Pricing
from cmx_report.stats.rules import Ladder, Scale, ScoreKey
from cmx_report.stats.shares import share
from cmx_report.stats.tally import Tally

_ALL_CUTS_UP_TO = 400
_DISTRIBUTION_BINS = 30


def charts(study: Study, assessor: Assessor, model: str, settings: list[Setting]) -> dict[str, Any]:
    tally, scale = assessor.sample.tally(ScoreKey(model)), assessor.sample.scale(model)
    are_probabilities = assessor.scores.are_probabilities(model)
    found: dict[str, Any] = {
        "curve": _curve(study, assessor, model, [each.threshold for each in settings if each.threshold is not None]),
        "distribution": _distribution(tally, scale, are_probabilities),
    }
    if are_probabilities and tally.has_both_classes:
        found |= {"calibration": _calibration(study, assessor, model, tally), "net_benefit": _net_benefit(tally)}
    return found


def _series(values: Array) -> result.Series:
    """Rates that are only drawn need no more than six digits."""
    return [None if np.isnan(value) else float(f"{value:.6g}") for value in values]


def _curve(study: Study, assessor: Assessor, model: str, thresholds: list[float]) -> result.Curve:
    tally, scale = assessor.sample.tally(ScoreKey(model)), assessor.sample.scale(model)
    if sum(len(each.scores) for each in tally.classes) <= _ALL_CUTS_UP_TO:
        cuts = tally.cuts(every=True)
    else:
        of_negatives = np.r_[np.linspace(0, 1, 41), 1 - np.geomspace(1e-4, 0.1, 25)]
        evenly = tally.typed(np.linspace(0, 1, 41) * tally.extremes[1] + np.linspace(1, 0, 41) * tally.extremes[0])
        cuts = np.r_[
            tally.quantile_cuts(of_negatives, 0), tally.quantile_cuts(np.linspace(0, 1, 101), 1), evenly, np.inf
        ]
    by_gap = {gap: scale.shortest_threshold(*gap) for gap in {tally.gap(cut) for cut in cuts}}
    ordered = sorted({*by_gap.values(), *thresholds}, key=lambda threshold: (-scale.cut(threshold), threshold))
    rising = assessor.sweep(model, tally.typed([scale.cut(threshold) for threshold in reversed(ordered)]))
    sweep = rising.take(np.arange(len(ordered))[::-1])
    return result.Curve(
        threshold=ordered,
        **{cell: counts.tolist() for cell, counts in sweep.counts._asdict().items()},
        **{name: _series(Pricing().along(sweep, name)) for name in ("recall", "fpr", "precision")},
        objective={goal.name: _series(goal.pricing.along(sweep, goal.objective)) for goal in study.goals},
    )


def _distribution(tally: Tally, scale: Scale, are_probabilities: bool) -> result.Distribution:
    low, high = (0.0, 1.0) if are_probabilities else tally.extremes
    if not are_probabilities:
        # A few outliers would squeeze everything else into one bar. They join the end bins.
        inner = np.concatenate([tally.quantile_cuts(np.array([0.005, 0.995]), index) for index in (0, 1)])
        low, high = (float(inner.min()), float(inner.max())) if inner.min() < inner.max() else (low, high)
    low, high = (low, high) if low < high else (low - max(0.5, abs(low) / 2), high + max(0.5, abs(high) / 2))
    steps = np.linspace(0, 1, _DISTRIBUTION_BINS + 1)
    edges = np.sort(low * (1 - steps) + high * steps)
    negative, positive = (
        (each.between(tally.typed(edges[1:-1]), each.weights) / (each.total or 1))[:: scale.sign].round(6).tolist()
        for each in tally.classes
    )
    return result.Distribution(edges=(scale.sign * edges)[:: scale.sign].tolist(), positive=positive, negative=negative)


def _calibration(study: Study, assessor: Assessor, model: str, tally: Tally) -> list[result.CalibrationBin]:
    """Bins that hold about equal numbers of positives, so that rare ones are not all in the top bin."""
    bins = int(np.clip(min(assessor.class_cases) // 12, 3, 10))
    by_positives = tally.quantile_cuts(np.linspace(0, 1, bins + 1)[1:-1], 1)
    cuts = np.unique(np.r_[tally.quantile_cuts(np.array([0.5])), by_positives])
    table = assessor.sample.table([Ladder(model, tuple(cuts.tolist()))])
    weights = sum(each.between(cuts, each.weights) for each in tally.classes)
    expected = sum(each.between(cuts, each.weighted_scores()) for each in tally.classes)
    negative, positive = table.typical_weights()
    found = []
    for index in np.flatnonzero(weights):
        is_inside = table.decided[0] == index
        observed = share(
            table, is_inside & (table.actual == 1), is_inside & (table.actual == 0), (negative, positive), ""
        )
        predicted = float(np.divide(expected, np.where(weights, weights, 1))[index])
        found.append(result.CalibrationBin(predicted=predicted, observed=estimate(observed, study.tail)))
    return found


def _net_benefit(tally: Tally) -> result.NetBenefit:
    total = tally.positives.total + tally.negatives.total
    prevalence = tally.positives.total / total
    risk = np.linspace(0, min(0.9, max(0.05, 6 * prevalence)), 46)
    counts, odds = tally.sweep(tally.typed(risk)).counts, risk / (1 - risk)
    return result.NetBenefit(
        risk=risk.tolist(),
        model=((counts.tp - counts.fp * odds) / total).round(8).tolist(),
        flag_all=(prevalence - (1 - prevalence) * odds).round(8).tolist(),
    )
