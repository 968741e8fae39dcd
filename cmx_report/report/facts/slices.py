"""The candidate's slices, grouped as the reports list them."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

from cmx_report.report.view import ResultView
from cmx_report.result import Evaluation, flat_slice

SMALL_CASES = 30
_MOST_ROWS = 60
# Of more slices than that, this many are listed, or all the weak ones if those are more.
_SOME_ROWS = 20
_MOST_ACROSS = 8


@dataclass(frozen=True)
class SliceRow:
    """The candidate and the baseline in one slice."""

    name: str
    own: Evaluation
    base: Evaluation | None
    is_weak: bool
    is_small: bool


@dataclass(frozen=True)
class SliceGrid:
    """Crossed slices, with one column's values across the top and the other columns' down the side."""

    down: str
    across: str
    headings: list[str]
    lines: dict[str, list[SliceRow | None]]


@dataclass(frozen=True)
class SliceTable:
    """The slices of one column, or of crossed ones, on one dataset.

    Of too many, the weak and the large are kept. Beside a grid, only the weak are.
    """

    dataset: str
    column: str
    rows: list[SliceRow]
    left_out: int
    # Set if the config does not ask for these slices, and the search for weak ones found them.
    is_found: bool = False
    grid: SliceGrid | None = None

    @property
    def every_row(self) -> list[SliceRow]:
        return [row for line in self.grid.lines.values() for row in line if row] if self.grid else self.rows


def slice_tables(view: ResultView) -> list[SliceTable]:
    result = view.result
    weak = [(finding.dataset, finding.slice) for finding in result.findings if finding.code == "weak-slice"]
    weak += [(gate.dataset, gate.slice) for gate in result.gates if gate.status == "fail"]
    by_place = {(found.dataset, found.model, flat_slice(found.slice)): found for found in result.evaluations}
    groups: dict[tuple[str, str], list[SliceRow]] = {}
    for (dataset, model, (column, value)), own in by_place.items():
        if (
            column is not None
            and value is not None
            and model == result.candidate
            and view.shows_slices_of(dataset)
            and own.points
        ):
            base = by_place[dataset, result.baseline, (column, value)] if model != result.baseline else None
            is_small = view.task.cases_that_count(own.class_cases) < SMALL_CASES
            groups.setdefault((dataset, column), []).append(
                SliceRow(value, own, base, (dataset, own.slice) in weak, is_small)
            )
    tables, reported = [], view.sliced_columns
    for (dataset, column), rows in groups.items():
        if frozenset(rows[0].own.slice or ()) not in reported:
            tables.append(SliceTable(dataset, column, rows, 0, is_found=True))
        elif grid := _grid(rows):
            tables.append(SliceTable(dataset, column, [row for row in rows if row.is_weak][:_MOST_ROWS], 0, grid=grid))
        else:
            wanted = len(rows) if len(rows) <= _MOST_ROWS else max(_SOME_ROWS, sum(row.is_weak for row in rows))
            ranked = sorted(rows, key=lambda row: (not row.is_weak, -row.own.cases))
            kept = {row.name for row in ranked[: min(wanted, _MOST_ROWS)]}
            tables.append(SliceTable(dataset, column, [row for row in rows if row.name in kept], len(rows) - len(kept)))
    return sorted(tables, key=lambda table: not table.is_found)


def _grid(rows: list[SliceRow]) -> SliceGrid | None:
    """None for a single column, and for crossed ones that have too many values to fit a page."""
    slices = [row.own.slice or {} for row in rows]
    values = {column: _in_order(slices, column) for column in slices[0]}
    across = next((column for column in reversed(values) if len(values[column]) <= _MOST_ACROSS), None)
    if len(values) < 2 or across is None:
        return None
    down, lines = [column for column in values if column != across], dict[str, list[SliceRow | None]]()
    for conditions, row in sorted(
        zip(slices, rows, strict=True), key=lambda pair: [values[name].index(pair[0][name]) for name in down]
    ):
        line = lines.setdefault(" × ".join(conditions[name] for name in down), [None] * len(values[across]))
        line[values[across].index(conditions[across])] = row
    return SliceGrid(" × ".join(down), across, values[across], lines) if len(lines) <= _MOST_ROWS else None


def _in_order(slices: list[dict[str, str]], column: str) -> list[str]:
    """A column's values. Results list crossed slices in order, but no one line need hold every value."""
    order, lines = TopologicalSorter[str](), dict[tuple[str, ...], list[str]]()
    for conditions in slices:
        line = lines.setdefault(tuple(value for name, value in conditions.items() if name != column), [])
        order.add(conditions[column], *line[-1:])
        line.append(conditions[column])
    return list(order.static_order())
