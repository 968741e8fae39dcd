"""The differences between groups, as the reports list them."""

import math
from dataclasses import dataclass

from cmx_report.report.view import ResultView
from cmx_report.result import Disparity, Estimate, Evaluation, flat_slice

_MOST_GROUPS = 30


@dataclass(frozen=True)
class GroupRow:
    """One group under the candidate and then, if it has a rule, the baseline."""

    name: str
    evaluations: list[Evaluation]
    # The reference group has none.
    disparities: list[Disparity]


@dataclass(frozen=True)
class GroupTable:
    """The groups of one column on one dataset. Of too many, the largest are kept."""

    dataset: str
    column: str
    reference: GroupRow
    rows: list[GroupRow]
    left_out: int


def group_tables(view: ResultView) -> list[GroupTable]:
    result = view.result
    evaluations = {(one.dataset, one.model, *flat_slice(one.slice)): one for one in result.evaluations if one.slice}
    by_table: dict[tuple[str, str, str], dict[str, list[Disparity]]] = {}
    for model in dict.fromkeys([result.candidate, result.baseline]):
        for found in (one for one in result.disparities if one.model == model and view.shows_slices_of(one.dataset)):
            column, group = flat_slice(found.slice)
            by_table.setdefault((found.dataset, column or "", found.reference), {}).setdefault(group or "", []).append(
                found
            )
    tables = []
    for (dataset, column, reference), groups in by_table.items():
        models = [found.model for found in next(iter(groups.values()))]
        first, *rows = (
            GroupRow(name, [evaluations[dataset, model, column, name] for model in models], found)
            for name, found in [(reference, []), *groups.items()]
        )
        kept = [row.name for row in sorted(rows, key=lambda row: -row.evaluations[0].cases)[:_MOST_GROUPS]]
        tables.append(
            GroupTable(dataset, column, first, [row for row in rows if row.name in kept], len(rows) - len(kept))
        )
    return tables


def sure_gap(ratio: Estimate) -> float:
    """How far the whole interval lies from 1, as a logarithm. It is 0 if the interval holds 1."""
    above = math.log(ratio.low) if ratio.low else 0.0
    return max(0.0, above, -math.log(ratio.high) if ratio.high else 0.0)
