"""The section on slices."""

from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

from cmx_report import metrics
from cmx_report.report.charts.palette import shade
from cmx_report.report.charts.ruler import Ruler
from cmx_report.report.confusions import confusions
from cmx_report.report.sections.base import Section, row_id
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import Evaluation, FindingRecord, Gate, flat_slice
from cmx_report.support import text

_SMALL_CASES = 30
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

    If there are too many, `rows` keeps the weak and the largest. With a grid, it keeps only the weak.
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


def _grid(rows: list[SliceRow]) -> SliceGrid | None:
    """Lays crossed slices out as a grid. Returns None for a single column, or if the grid would not fit a page."""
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
    """A column's values in order. Results list crossed slices in order, but no one line need hold every value."""
    order, lines = TopologicalSorter[str](), dict[tuple[str, ...], list[str]]()
    for conditions in slices:
        line = lines.setdefault(tuple(value for name, value in conditions.items() if name != column), [])
        order.add(conditions[column], *line[-1:])
        line.append(conditions[column])
    return list(order.static_order())


class SlicesSection(Section):
    """Shows the candidate's intervals in each slice, beside the baseline's values."""

    title = "Slices"
    finding_codes = ("weak-slice",)

    def applies(self, medium: str) -> bool:
        return bool(self.tables)

    @cached_property
    def tables(self) -> list[SliceTable]:
        view, result = self.view, self.result
        weak = [(finding.dataset, finding.slice) for finding in result.findings if finding.code == "weak-slice"]
        weak += [(gate.dataset, gate.slice) for gate in result.gates if gate.status == "fail"]
        by_place = {(found.dataset, found.model, flat_slice(found.slice)): found for found in result.evaluations}
        groups: dict[tuple[str, str], list[SliceRow]] = {}
        for (dataset, model, (column, value)), own in by_place.items():
            if (
                column is not None
                and value is not None
                and model == result.candidate
                and view.is_shown(dataset)
                and own.points
            ):
                base = by_place[dataset, result.baseline, (column, value)] if model != result.baseline else None
                is_small = view.task.cases_that_count(own.class_cases) < _SMALL_CASES
                groups.setdefault((dataset, column), []).append(
                    SliceRow(value, own, base, (dataset, own.slice) in weak, is_small)
                )
        tables, reported = [], view.sliced_columns
        for (dataset, column), rows in groups.items():
            if frozenset(rows[0].own.slice or ()) not in reported:
                tables.append(SliceTable(dataset, column, rows, 0, is_found=True))
            elif grid := _grid(rows):
                tables.append(
                    SliceTable(dataset, column, [row for row in rows if row.is_weak][:_MOST_ROWS], 0, grid=grid)
                )
            else:
                wanted = len(rows) if len(rows) <= _MOST_ROWS else max(_SOME_ROWS, sum(row.is_weak for row in rows))
                ranked = sorted(rows, key=lambda row: (not row.is_weak, -row.own.cases))
                kept = {row.name for row in ranked[: min(wanted, _MOST_ROWS)]}
                tables.append(
                    SliceTable(dataset, column, [row for row in rows if row.name in kept], len(rows) - len(kept))
                )
        return sorted(tables, key=lambda table: not table.is_found)

    @property
    def shown_tables(self) -> list[SliceTable]:
        """Leaves out each table in which every slice is too small to show much, and none is weak."""
        return [table for table in self.tables if any(row.is_weak or not row.is_small for row in table.every_row)]

    def row(self, place: Evaluation | FindingRecord | Gate) -> str:
        return row_id("slice", place.dataset, sorted((place.slice or {}).items()))

    def row_of(self, finding: FindingRecord | Gate) -> str | None:
        listed = (self.row(row.own) for table in self.shown_tables for row in table.rows)
        return self.row(finding) if self.row(finding) in listed else None

    def rulers(self, table: SliceTable) -> dict[str, Ruler]:
        """The scale of each metric's plot."""
        evaluations = [evaluation for row in table.rows for evaluation in (row.own, row.base)]
        return {
            key: Ruler.around(self.view.estimate(evaluation, key) for evaluation in evaluations)
            for key in self.view.slice_keys
        }

    def fills(self, table: SliceTable, key: str) -> dict[str, str]:
        """Each slice's colour in a grid, which is darker the further it falls short of the whole dataset."""
        metric = metrics.lookup(key)
        whole = self.view.estimate(self.result.evaluation(table.dataset, self.result.candidate), key)
        if metric.better is None or whole is None or whole.value is None:
            return {}
        # The bound on the better side, so that chance in a small slice does not darken it.
        estimates = {row.name: self.view.estimate(row.own, key) for row in table.every_row}
        bounds = {name: own.high if metric.better == "higher" else own.low for name, own in estimates.items() if own}
        gaps = {name: metric.sign * (bound - whole.value) for name, bound in bounds.items() if bound is not None}
        widest = max([*gaps.values(), 0.25 if metric.is_percent else abs(whole.value) / 2, 1e-12])
        return {name: shade(0.55 * gap / widest, False)[0] for name, gap in gaps.items() if gap > 0}

    @property
    def count_names(self) -> list[str]:
        """The headings of the counts that `errors` returns."""
        words, task = self.words, self.view.task
        errors = [words.miss.many, words.false_alarm.many] if task.positive is not None or task.labels else ["errors"]
        return [*errors, "reviews"] if self.view.has_review else errors

    def errors(self, evaluation: Evaluation) -> list[float | None]:
        """The misses and the false alarms or, with several classes, all errors together. Then any reviews."""
        point = evaluation.chosen(self.view.primary.name)
        if not (point and self.view.has_matrix(point)):
            return [None] * len(self.count_names)
        if binary := [point.counts] if point.counts else list((point.label_counts or {}).values()):
            errors = [sum(counts.fn for counts in binary), sum(counts.fp for counts in binary)]
        else:
            errors = [sum(confusion.cases for confusion in confusions(point))]
        return [*errors, sum(point.reviewed or ())] if self.view.has_review else [*errors]

    @property
    def lead(self) -> str:
        name, rows = named(self.result.candidate), [row for table in self.tables for row in table.every_row]
        if weak := list(dict.fromkeys(self.words.in_slice(row.own.slice) for row in rows if row.is_weak)):
            # A sentence each, since a crossed slice has an "and" of its own.
            return sentences(
                f"{text.capital(weak[0])}, {name} falls short by more than chance explains.",
                len(weak) > 1 and f"It also falls short {weak[1]}.",
                len(weak) > 2 and "The tables mark more weak slices.",
            )
        small = sum(row.is_small for row in rows)
        slices = "slices listed" if any(table.left_out for table in self.tables) else "slices"
        return sentences(
            f"No slice is shown to be weak for {name}.",
            small > 0
            and f"But {small} of the {len(rows)} {slices} {'is' if small == 1 else 'are'} too small to show much.",
        )

    @property
    def key(self) -> str:
        shown, tables = self.shown_tables, self.tables
        small = dict.fromkeys(self.words.slice_unit(table.column) for table in tables if table not in shown)
        return sentences(
            bool(small) and f"Only metrics.csv has the slices by {all_named(small)}, since all are too small.",
            any(table.rows for table in shown) and self.range_note,
            any(table.rows for table in shown)
            and len(self.view.slice_keys) <= 2
            and f"The upright line is {named(self.result.candidate)} on the whole dataset.",
            self.view.dataset.labelled is not None
            and bool(shown)
            and "Sizes by class count only labelled rows. Errors are estimates, which need not add up to the whole.",
            self._averages_note,
            bool(shown and self.view.primary.unit) and self.costs_are(self.view.primary),
        )

    @property
    def _averages_note(self) -> str | None:
        """Says what the averages are of, if a slice lacks some classes."""
        averages = [self.metric(key).phrase for key in self.view.slice_keys if metrics.lookup(key).average]
        lacks_classes = any(0 in row.own.class_cases for table in self.shown_tables for row in table.every_row)
        if not (
            averages and lacks_classes and self.result.task == "multiclass" and self.result.provenance.methods >= 4
        ):
            return None
        verb = "averages" if len(averages) == 1 else "average"
        return f"In each slice, {text.listed(averages)} {verb} over the classes that occur there."

    def miscalibration(self, row: SliceRow) -> str | None:
        """Says so if a finding has the slice's probabilities too high or too low."""
        place = row.own.dataset, row.own.slice
        shifts = (one.intercept_shift for one in self.result.findings if (one.dataset, one.slice) == place)
        return next((f"probabilities too {'low' if shift > 0 else 'high'}" for shift in shifts if shift), None)

    def too_few(self, row: SliceRow) -> str:
        """Says which cases a small slice has too few of."""
        if self.view.task.positive is None:
            return f"too few {self.words.case.many}"
        counts = zip((self.words.negative, self.words.positive), row.own.class_cases, strict=True)
        scarce = [noun.many for noun, cases in counts if cases < _SMALL_CASES]
        return f"too few {scarce[0] if len(scarce) == 1 else self.words.case.many}"

    def found_note(self, table: SliceTable) -> str:
        return (
            "The config does not ask for this breakdown. A search found "
            f"{'this slice' if len(table.rows) == 1 else 'these slices'}."
        )

    def grid_note(self, table: SliceTable) -> str:
        candidate, baseline = self.result.candidate, self.result.baseline
        return sentences(
            baseline != candidate and f"The figures in brackets are for {named(baseline)}.",
            "A shaded cell is clearly worse than the whole dataset.",
            any(row.is_small for row in table.every_row) and "A figure that is not bold rests on too few to show much.",
        )

    def rests_on(self, key: str, row: SliceRow) -> str:
        """The denominator of a figure in a grid, as in "of 120"."""
        of_class = None if self.view.task.positive is None else metrics.lookup(key).actual_class
        return f"of {row.own.cases if of_class is None else row.own.class_cases[of_class]:,}"

    def withheld_note(self, table: SliceTable) -> str | None:
        """Says why the slices do not add up to the dataset, if a pool is missing."""
        dataset = next(one for one in self.result.datasets if one.name == table.dataset)
        if not any(flat_slice(conditions)[0] == table.column for conditions in dataset.withheld_slices or ()):
            return None
        return (
            f"Some {self.words.case.many} are in slices too small to show, even when pooled. They count in the whole."
        )

    def left_out_note(self, table: SliceTable) -> str:
        return f"{table.left_out} smaller slices are left out. metrics.csv has them all."
