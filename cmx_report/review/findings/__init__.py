"""The checks that run unasked. Each is a function of `CheckInputs` that yields findings, and is listed in `CHECKS`.

`broken_requirements` is not listed, since it runs after the exceptions apply.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from cmx_report.facts.findings import Finding, urgency
from cmx_report.review.findings import choices, datasets, models, subsets
from cmx_report.review.findings.inputs import CheckInputs

# Findings of the same severity keep this order.
CHECKS: list[Callable[[CheckInputs], Iterable[Finding]]] = [
    datasets.selective_labels,
    datasets.judge_not_used,
    models.scores_that_are_labels,
    models.model_faults,
    models.label_faults,
    datasets.precedents,
    datasets.plans_exceeded,
    models.weak_slices,
    choices.reversed_gates,
    choices.mostly_reviewed,
    choices.exploratory,
    choices.assumed_costs,
    choices.tight_gate,
    datasets.score_drift,
    datasets.dataset_faults,
    subsets.subset_faults,
    datasets.runs_left_out,
    datasets.heavy_tailed_costs,
    datasets.predictions_read_as_flags,
    datasets.same_data_as_previous,
    datasets.score_grids,
]


def run_checks(inputs: CheckInputs) -> list[Finding]:
    return [finding for check in CHECKS for finding in check(inputs)]


def worst_first(found: list[Finding], candidate: str) -> list[Finding]:
    """The findings in the order of the reports. The one that costs the candidate most is always serious."""
    costed = [finding for finding in found if finding.excess_cost and finding.model == candidate]
    costliest = max(costed, key=lambda finding: finding.excess_cost or 0, default=None)
    found = [replace(finding, severity="serious") if finding is costliest else finding for finding in found]
    return sorted(found, key=urgency)
