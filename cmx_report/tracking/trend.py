"""A run beside those before it: the last comparable one for the gates, and the latest few for the trend."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from cmx_report import metrics, text
from cmx_report.result import Dataset, Estimate, Previous, Result, SliceKey, Trend, TrendPoint
from cmx_report.review.earlier import as_figure
from cmx_report.stats.figure import holm, p_value_of
from cmx_report.stats.unpaired import Unpaired
from cmx_report.tracking.history import Run

TREND_RUNS = 26
_WATCHED = {
    "binary": ("cost", "recall", "precision", "prevalence", "alert_rate"),
    "multiclass": ("cost", "accuracy", "macro_recall", "macro_precision", "macro_f1"),
}


@dataclass(frozen=True)
class RecordedRun:
    result: Result

    def figure(self, dataset: str, part: SliceKey, key: str, is_main: bool) -> Previous | None:
        result = self.result
        dataset = result.measured_on if is_main and not result.evaluation(dataset, result.candidate) else dataset
        evaluation = result.evaluation(dataset, result.candidate, part)
        found = evaluation and evaluation.estimate(key, result.priorities[0].name)
        if not found or found.value is None:
            return None
        inputs = _inputs(next(each for each in result.datasets if each.name == dataset))
        return Previous(run_id=result.provenance.run_id, estimate=found, confidence=result.confidence, inputs=inputs)


def _inputs(dataset: Dataset) -> list[str]:
    return [file.sha256 for file in dataset.files]


def headline(result: Result) -> TrendPoint:
    evaluation, priority = result.measured(result.candidate), result.priorities[0]
    keys = [key for key in _WATCHED[result.task] if key != "cost" or priority.has_costs]
    found = {key: evaluation.estimate(key, priority.name) for key in keys}
    # A restated prevalence is a constant, and it is the observed one that drifts.
    if (point := evaluation.chosen(priority.name)) and "prevalence" in found:
        found["prevalence"] = point.metrics["prevalence"]
    return TrendPoint(
        run_id=result.provenance.run_id,
        created=result.provenance.created,
        verdict=result.verdict,
        confidence=result.confidence,
        changed=[],
        metrics={key: each for key, each in found.items() if each},
    )


def marked(runs: list[Run]) -> list[TrendPoint]:
    return [
        run.headline.model_copy(update={"changed": run.basis.differences(before.basis)})
        for before, run in zip([*runs[:1], *runs], runs, strict=False)
    ]


def trend(result: Result, earlier: list[Run], comparable: Result | None) -> Trend:
    now = headline(result)
    points = marked([*earlier, Run(result.candidate, None, result.basis, now)])
    if not earlier:
        return Trend(points=points, summary="This is the first recorded run.")
    sentences = []
    if changed := points[-1].changed:
        sentences.append(f"The {text.listed(changed)} changed since the last run, so the two cannot be compared.")
    if comparable:
        last = headline(comparable)
        moves = _moves(last, now)
        since = f"Since the last {'comparable ' * bool(changed)}run, on {last.created[:10]}"
        sentences.append(
            f"{since}, {text.listed(moves.values())}, which is more than chance explains."
            if moves
            else f"{since}, nothing has moved by more than chance explains."
        )
        # Steps that each pass for noise can add up.
        first = next((run.headline for run in earlier if run.basis == result.basis), last)
        if slow := [words for key, words in _moves(first, now).items() if key not in moves]:
            sentences.append(f"Over the runs since {first.created[:10]}, {text.listed(slow)}.")
    return Trend(points=points, summary=" ".join(sentences))


def beyond_chance(
    before: Mapping[str, Estimate], after: Mapping[str, Estimate], confidences: tuple[float, float]
) -> list[str]:
    """The metrics that differ between two independent samples, corrected for how many are looked at."""
    gaps = {
        key: Unpaired(as_figure(after[key], confidences[1]), as_figure(before[key], confidences[0]))
        for key in after
        if key in before
    }
    tested = {key: p_value_of(gap) for key, gap in gaps.items() if all(map(math.isfinite, gap.bounds(0.25)))}
    return [key for key, p in zip(tested, holm(list(tested.values())), strict=True) if p < 1 - confidences[1]]


def _moves(before: TrendPoint, after: TrendPoint) -> dict[str, str]:
    moves = {}
    for key in beyond_chance(before.metrics, after.metrics, (before.confidence, after.confidence)):
        metric, old, new = metrics.ALL[key], before.metrics[key].value or 0, after.metrics[key].value or 0
        ends = f"from {text.apart(old, new, metric.show)} to {text.apart(new, old, metric.show)}"
        moves[key] = f"{metric.phrase} {'rose' if new > old else 'fell'} {ends}"
    return moves
