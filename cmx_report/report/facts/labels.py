"""The labels of a multilabel result, as the reports list them."""

from dataclasses import dataclass

from cmx_report.report.standings import rival_of_candidate
from cmx_report.report.view import ResultView
from cmx_report.result import Evaluation, Point


@dataclass(frozen=True)
class LabelRow:
    """The candidate and its rival on one label."""

    label: str
    evaluation: Evaluation
    own: Point
    rival: Point | None
    # Its cost per case or, where there are no costs, its errors.
    burden: float


def label_rows(view: ResultView) -> list[LabelRow]:
    """On the dataset of page one, with the greatest burden first."""
    result, priority, rows = view.result, view.primary.name, []
    here = {
        (one.model, one.label): one for one in result.evaluations if one.label and one.dataset == result.measured_on
    }
    for label in view.task.labels:
        evaluation, other = here[result.candidate, label], here.get((rival_of_candidate(view) or "", label))
        if (point := evaluation.chosen(priority)) and point.counts:
            cost = point.priorities[priority]["cost"].value
            burden = point.counts.fn + point.counts.fp if cost is None else cost
            rows.append(LabelRow(label, evaluation, point, other.chosen(priority) if other else None, burden))
    return sorted(rows, key=lambda row: -row.burden)
