"""The section on slices: the candidate's intervals in each, beside the baseline's values."""

from dataclasses import dataclass

from cmx_report import metrics, text
from cmx_report.render.view import Ruler, View
from cmx_report.result import Evaluation

SMALL_CASES = 30
_MOST_ROWS = 80


@dataclass(frozen=True)
class SliceRow:
    name: str
    own: Evaluation
    base: Evaluation | None
    is_weak: bool
    is_small: bool


@dataclass(frozen=True)
class SliceTable:
    dataset: str
    column: str
    rows: list[SliceRow]
    left_out: int
    rulers: dict[str, Ruler]


def slice_tables(view: View) -> list[SliceTable]:
    result = view.result
    weak = [(each.dataset, each.slice) for each in result.findings if each.code == "weak-slice"]
    weak += [(each.dataset, each.slice) for each in result.gates if each.status == "fail"]
    by_place = {
        (each.dataset, each.model, item): each for each in result.evaluations for item in (each.slice or {}).items()
    }
    groups: dict[tuple[str, str], list[SliceRow]] = {}
    for (dataset, model, (column, value)), own in by_place.items():
        # The tuning rows are shown only when nothing else was measured, or when gates judged them.
        is_shown = dataset != result.tuned_on or dataset == result.measured_on or "tune_on" not in result.config
        if model == result.candidate and is_shown and own.points:
            base = by_place[dataset, result.baseline, (column, value)] if model != result.baseline else None
            is_small = (min(own.class_cases) if view.is_binary else own.cases) < SMALL_CASES
            groups.setdefault((dataset, column), []).append(
                SliceRow(value, own, base, (dataset, own.slice) in weak, is_small)
            )
    keys = ("recall", "fpr") if view.is_binary else ("accuracy", "macro_f1")
    tables = []
    for (dataset, column), rows in groups.items():
        kept = {row.name for row in sorted(rows, key=lambda row: (not row.is_weak, -row.own.cases))[:_MOST_ROWS]}
        shown = [row for row in rows if row.name in kept]
        rulers = {
            key: Ruler.around(view.estimate(each, key) for row in shown for each in (row.own, row.base)) for key in keys
        }
        tables.append(SliceTable(dataset, column, shown, len(rows) - len(shown), rulers))
    return tables


def slices_lead(view: View, tables: list[SliceTable]) -> str:
    name, rows = view.result.candidate, [(table, row) for table in tables for row in table.rows]
    if weak := list(dict.fromkeys(f"{table.column} is {row.name}" for table, row in rows if row.is_weak)):
        return f"{name} falls short, by more than chance explains, where {text.listed(weak, 4, 'and where')}."
    key = next(iter(tables[0].rulers))
    values = [found.value for _, row in rows if (found := view.estimate(row.own, key)) and found.value is not None]
    metric = metrics.ALL[key]
    ranging = (
        f" Its {metric.phrase} runs from {metric.show(min(values))} to {metric.show(max(values))}." if values else ""
    )
    small = sum(row.is_small for _, row in rows)
    caveat = (
        f" {small} of the {len(rows)} slices {'is' if small == 1 else 'are'} too small to show much." if small else ""
    )
    return f"No slice is shown to be weak for {name}.{ranging}{caveat}"
