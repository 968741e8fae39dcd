"""What a result says of the drift of its scores."""

from cmx_report.report.view import ResultView
from cmx_report.result import Evaluation


def is_watched(view: ResultView) -> bool:
    """Whether the report speaks of drift. A plain comparison of models does so only if there is much of it."""
    result = view.result
    is_scheduled = any(key in result.config for key in ("drift_from", "period", "unlabelled"))
    is_named = any(gate.metric == "psi" for gate in result.gates)
    return is_scheduled or is_named or any(finding.code == "score-drift" for finding in result.findings)


def drifted(view: ResultView) -> list[Evaluation]:
    """Each evaluation of a whole dataset that has a reference. The candidate's on the main dataset is first."""
    result, found = view.result, [evaluation for evaluation in view.evaluations if evaluation.drift]
    return sorted(found, key=lambda one: (one.model != result.candidate, one.dataset != result.measured_on))
