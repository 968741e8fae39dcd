"""Finds the earlier run whose scores a run's drift is measured from."""

from dataclasses import dataclass, field

import numpy as np

from cmx_report.facts.trend import has_same_scores
from cmx_report.record.history.previous import PreviousRuns, counterpart_in
from cmx_report.result import Basis, Dataset, Deciles, DriftReference, Evaluation, Result, SliceKey
from cmx_report.stats.estimators.stability_index import FEWEST_TIED, TIED_SHARE


@dataclass(frozen=True)
class HistoryReferences:
    """This is the `ReferenceLookup` of a history: its first comparable run or, if `drift_from` asks, the previous."""

    runs: PreviousRuns
    # Every slice of a dataset has the same one.
    _found: dict[tuple[Basis, str], Result | None] = field(default_factory=dict)

    def __call__(self, basis: Basis, dataset: Dataset, is_main: bool, conditions: SliceKey) -> DriftReference | None:
        if (basis, dataset.name) not in self._found:
            self._found[basis, dataset.name] = self._reference_run(basis, dataset, is_main)
        run = self._found[basis, dataset.name]
        if run is None or not (counterpart := counterpart_in(run, dataset.name, is_main)):
            return None
        evaluation = run.evaluation(counterpart.name, run.candidate, conditions)
        deciles = _deciles(run, evaluation) if evaluation else None
        if deciles is None:
            return None
        return DriftReference(
            dataset=counterpart.name,
            deciles=deciles,
            run_id=run.provenance.run_id,
            created=run.provenance.created,
            period=run.period,
        )

    def _reference_run(self, basis: Basis, dataset: Dataset, is_main: bool) -> Result | None:
        """Another model's scores are no reference, whereas another threshold does not matter."""
        history, alike = self.runs, [run for run in self.runs.runs if has_same_scores(run.basis, basis)]
        if history.config.get("drift_from") == "previous":
            runs = history.latest_first(basis, dataset, is_main, alike)
        else:
            runs = (run for run in history.earlier(basis, alike) if not history.read_same_rows(run, dataset, is_main))
        return next(map(history.result, runs), None)


def _deciles(run: Result, evaluation: Evaluation) -> Deciles | None:
    """Before version 4 of the methods, a band that is far over a tenth hid any move away from a tied score."""
    stored = evaluation.deciles
    if stored and (run.provenance.methods >= 4 or not stored.edges or max(stored.shares) < 2 * TIED_SHARE):
        return stored
    return _from_curve(evaluation, run.priorities[0].name)


def _from_curve(evaluation: Evaluation, priority: str) -> Deciles | None:
    """A curve has exact counts, at thresholds that lie near enough to the deciles and to each side of a tie."""
    if (curve := evaluation.curve) is None:
        return None
    flagged, left = np.add(curve.tp, curve.fp)[::-1], np.add(curve.tn, curve.fn)[::-1]
    below = left / (left + flagged)
    inner = np.flatnonzero((below > 0) & (below < 1))
    deciles = {int(inner[np.abs(below[inner] - decile / 10).argmin()]) for decile in range(1, 10) if len(inner)}
    steps = np.diff(below)
    ties = np.flatnonzero((steps >= TIED_SHARE) & (steps * evaluation.cases >= FEWEST_TIED) & (steps < 1))
    sides = [*ties.tolist(), *(ties + 1).tolist()]
    nearest = sorted({*sides, *(index for index in deciles if below[index] not in below[sides])})
    point = evaluation.chosen(priority)
    return Deciles(
        edges=[curve.threshold[::-1][index] for index in nearest],
        shares=np.diff(below[nearest], prepend=0, append=1).tolist(),
        effective_cases=evaluation.cases,
        alert_rate=point.metrics["alert_rate"].value if point else None,
    )
