"""Finds how a table's rows are laid out: in splits, in folds, or with several rows for each case."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from cmx_report.starter import names
from cmx_report.starter.columns import Column
from cmx_report.starter.label import Label
from cmx_report.starter.sampling import Table, within
from cmx_report.support import limits
from cmx_report.support.errors import Error, quoted

_TRAINING = ("train", "training")
_TUNING = ("val", "valid", "validation", "dev", "tune", "tuning")
_TEST = ("test", "testing", "holdout", "eval")
# The share of its rows that a table may lack, and still be taken as long.
_MOST_LACKING = 0.2
_FEWEST_CASES = 4
_MOST_CANDIDATES = 12
# In a file that is too large to hold, this many columns are tried as the id, each on the rows of this many cases.
_MOST_IDS = 3
_CASES_COMPARED = 200
_MOST_ROWS_HELD = 1_000_000
# With no id, this many labels at the start of each copy of the cases are compared.
_ROWS_COMPARED = 2_000
# A shorter run of labels could recur by chance.
_SHORTEST_BLOCK = 20


@dataclass
class Layout:
    """A layout has the columns that say which dataset, model, repeat and case a row belongs to."""

    # The value of `split` that each dataset keeps.
    split: Column | None = None
    parts: dict[str, str] = field(default_factory=dict)
    # The values that every dataset keeps, where `one_for_each` and `repeats` cannot tell all the rows apart.
    pinned: dict[Column, list[str]] = field(default_factory=dict)
    id: Column | None = None
    one_for_each: Column | None = None
    repeats: Column | None = None
    is_complete: bool = True
    cluster: Column | None = None
    fold: Column | None = None
    count: Column | None = None
    # Columns such as a learning rate, which are the same in all of a model's rows.
    settings: list[Column] = field(default_factory=list)
    # In a long table, the columns that differ among a case's rows.
    varying: set[Column] = field(default_factory=set)
    # Sentences about guesses that may be wrong, or that leave rows out.
    doubts: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[Column]:
        single = (self.split, self.id, self.one_for_each, self.repeats, self.cluster, self.fold, self.count)
        return [*filter(None, single), *self.pinned, *self.settings]

    @property
    def where(self) -> dict[str, list[str]]:
        """This selects the rows of the dataset that is reviewed."""
        part = {self.split.name: [self.parts["test"]]} if self.split else {}
        return part | {column.name: values for column, values in self.pinned.items()}


def find_layout(table: Table, label: Label) -> Layout:
    """Returns the layout of a table."""
    layout = Layout()
    others = [column for column in table.columns if column not in label.columns]
    _find_split(layout, others)
    others = [column for column in others if column is not layout.split]
    layout.fold = next(filter(_is_fold, others), None)
    if layout.fold and all(re.search(r"\.Rep\d+$", value) for value in layout.fold.values):
        # caret names the repeat inside the fold, as in Fold1.Rep2, where `repeats` cannot reach it.
        first = min(value.rpartition(".")[2] for value in layout.fold.values)
        layout.pinned[layout.fold] = sorted(value for value in layout.fold.values if value.endswith(f".{first}"))
        layout.doubts.append(
            f"{quoted(layout.fold.name)} names both the fold and the repeat, so `where` keeps only {quoted(first)}. "
            "To use every repeat, save them in two columns."
        )
    sample = within(table.sample, layout.where)
    ids = [
        column
        for column in others
        if not column.is_fractional
        and _FEWEST_CASES <= _distinct(sample, [column]) < sample.height
        and _is_decided_by(sample, label.columns, [column])
    ]
    ids.sort(key=lambda column: (not column.is_named(names.ID), -_distinct(sample, [column])))
    if not any(_find_long(layout, table, label, case, others) for case in ids[: None if table.is_whole else _MOST_IDS]):
        _find_copies(layout, table, label, others)
        _find_cluster(layout, table, label, ids)
        _find_count(layout, table, others)
    if by := [
        *filter(None, [layout.one_for_each, layout.repeats]),
        *(c for c in layout.pinned if c is not layout.fold),
    ]:
        left = [column for column in others if column not in layout.columns]
        layout.settings = [c for c in left if len(c.counts) > 1 and _is_decided_by(table.sample, [c], by)]
    if layout.fold and _distinct(within(table.sample, layout.where), [layout.fold]) < 2:
        layout.fold = None
    return layout


def _distinct(frame: pl.DataFrame, columns: Sequence[Column]) -> int:
    return pl.DataFrame([frame[column.name].alias(str(i)) for i, column in enumerate(columns)]).n_unique()


def _is_decided_by(frame: pl.DataFrame, columns: Sequence[Column], by: Sequence[Column]) -> bool:
    """Says whether `columns` are functionally dependent on `by`: rows that agree in `by` also agree in them."""
    return _distinct(frame, [*by, *columns]) == _distinct(frame, by)


def _is_fold(column: Column) -> bool:
    is_valued = all(re.fullmatch(r"fold\W?\d+", key) for key in column.keys)
    return (column.is_named(names.FOLD) or is_valued) and 2 <= len(column.values) <= limits.FOLDS


def _is_repeat(column: Column) -> bool:
    return column.is_named(names.REPEAT) or all(re.fullmatch(r"(rep|repeat|seed)[\W_]?\d+", key) for key in column.keys)


def _is_variant(column: Column) -> bool:
    is_valued = sum(bool(names.ALGORITHM.search(names.words(value))) for value in column.values) > 1
    return column.is_named(names.VARIANT) or is_valued


def _find_split(layout: Layout, columns: Sequence[Column]) -> None:
    for column in columns:
        if len(column.values) < 2 or not (
            column.is_named(names.SPLIT) or column.keys <= {*_TRAINING, *_TUNING, *_TEST}
        ):
            continue
        tuning, test = (next((v for v in column.values if v.casefold() in part), None) for part in (_TUNING, _TEST))
        if test or tuning:
            layout.split = column
            layout.parts = {"tuning": tuning, "test": test} if tuning and test else {"test": test or tuning or ""}
            return


def _find_long(layout: Layout, table: Table, label: Label, case: Column, columns: Sequence[Column]) -> bool:
    """Fills in the layout if each value of `case` has a row for each model or repeat, and says whether it has."""
    frame = within(table.sample, layout.where)
    if not table.is_whole:
        cases = frame[case.name].drop_nulls().unique(maintain_order=True).shuffle(seed=0).head(_CASES_COMPARED)
        where = layout.where | {case.name: cases.to_list()}
        frame = table.gather([c.name for c in table.columns], where, lambda rows: rows.head(_MOST_ROWS_HELD))
    size = _distinct(frame, [case])
    if size > frame.height / 1.5 or not _is_decided_by(frame, label.columns, [case]):
        return False
    # One subject's rows at several times are several cases, and not several models.
    possible = [c for c in columns if c not in (case, layout.fold) and len(c.counts) > 1 and not c.is_named(names.TIME)]
    possible = [c for c in possible if 1 < _distinct(frame, [c]) <= frame.height / size / (1 - _MOST_LACKING)]
    # Of two columns that name the same models, one of names is better than one of settings.
    possible.sort(
        key=lambda c: (not (_is_variant(c) or _is_repeat(c) or "name" in c.words), not c.is_named(names.SETTING))
    )
    for by in (by for count in (1, 2, 3, 4) for by in itertools.combinations(possible[:_MOST_CANDIDATES], count)):
        full = size * _distinct(frame, by)
        if full * (1 - _MOST_LACKING) <= frame.height <= full and _distinct(frame, [case, *by]) == frame.height:
            _refuse_rows_by_class(table, label, case, by)
            layout.id = case
            layout.is_complete = frame.height == full and (
                table.is_whole or all(_is_in_proportion(frame, c) for c in by)
            )
            layout.varying = {column for column in columns if not _is_decided_by(frame, [column], [case])}
            _name_the_roles(layout, frame, list(by))
            return True
    return False


def _is_in_proportion(frame: pl.DataFrame, column: Column) -> bool:
    """Says whether a column's values have the same shares in some cases' rows as in the whole file."""
    own = dict(frame[column.name].drop_nulls().rename("value").value_counts().iter_rows())
    rows, own_rows = sum(column.counts.values()), sum(own.values())
    return all(own.get(value, 0) * rows == count * own_rows for value, count in column.counts.items())


def _refuse_rows_by_class(table: Table, label: Label, case: Column, by: Sequence[Column]) -> None:
    for column in by:
        is_like_classes = column.is_named(names.LABEL) or not label.has_common_classes
        if column.keys == label.keys and is_like_classes and not _is_variant(column):
            raise Error(
                f"{table.source}: each {quoted(case.name)} has a row for each class, "
                f"which {quoted(column.name)} names. "
                "Save the scores with a column for each class. With two classes, a config can instead keep the rows "
                "of the class to detect with `where`."
            )


def _name_the_roles(layout: Layout, frame: pl.DataFrame, by: list[Column]) -> None:
    """Assigns the columns that tell a case's rows apart to `repeats` and `one_for_each`, and pins any others."""
    by.sort(key=lambda column: (not _is_variant(column), -len(column.counts)))
    # Beside a column of models, one of runs counts their repeats.
    runs = [c for c in by if len(by) > 1 and re.fullmatch(r"(run|trial|iter\w*)( id)?", c.words)]
    layout.repeats = next(iter([*filter(_is_repeat, by), *runs]), None)
    models = [column for column in by if column is not layout.repeats]
    layout.one_for_each = next(iter(models), None)
    for column in models[1:]:
        layout.pinned[column] = within(frame, layout.where)[column.name].drop_nulls().head(1).to_list()
        layout.doubts.append(
            f"A case's rows also differ in {quoted(column.name)}, so `where` keeps only "
            f"{quoted(layout.pinned[column][0])}. To compare them all, move it to a list in `one_for_each`."
        )


def _find_copies(layout: Layout, table: Table, label: Label, columns: Sequence[Column]) -> None:
    """Keeps one copy of the cases, where a table stacks several and has no id with which to pair their rows."""
    for column in sorted(columns, key=lambda column: not _is_variant(column)):
        sample = within(table.sample, layout.where)
        sizes = column.counts.values()
        if len(sizes) < 2 or max(sizes) < _FEWEST_CASES or column in layout.pinned or _distinct(sample, [column]) < 2:
            continue
        is_called = _is_variant(column) or _is_repeat(column)
        is_even = min(sizes) >= max(sizes) * (1 - _MOST_LACKING if is_called else 1)
        is_setting = column.is_named(names.SETTING) and min(sizes) >= _SHORTEST_BLOCK
        if is_even and _has_copies(layout, table, label, column, is_in_any_order=is_called or is_setting):
            layout.pinned[column] = sample[column.name].drop_nulls().head(1).to_list()
            layout.doubts.append(
                f"The same cases seem to be stacked once for each value of {quoted(column.name)}, so `where` keeps "
                f"only {quoted(layout.pinned[column][0])}. To compare them all, add a column that names each case, "
                "and run init again."
            )
        elif is_called and column.is_categorical:
            layout.doubts.append(
                f"The rows of every {quoted(column.name)} are pooled. If these are different models, keep one "
                "with `where`."
            )


def _has_copies(layout: Layout, table: Table, label: Label, column: Column, is_in_any_order: bool) -> bool:
    """Says whether each of a column's values has the same sequence of labels, or nearly the same counts of them."""

    def first_of_each(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(pl.int_range(pl.len()).over(pl.nth(rows.columns.index(column.name))) < _ROWS_COMPARED)

    if is_in_any_order and not table.is_whole:
        return True
    parts = [part.name for part in label.columns]
    frame = table.gather([column.name, *parts], layout.where, (lambda rows: rows) if table.is_whole else first_of_each)
    copies = frame.filter(frame[column.name].is_not_null()).partition_by(column.name)
    first, *rest = (pl.DataFrame([copy[name] for name in parts]).rows() for copy in copies)
    if is_in_any_order:
        return all((Counter(first) - Counter(labels)).total() <= _MOST_LACKING * len(first) for labels in rest)
    # Labels that are sorted, or that go round in a short cycle, would recur by design.
    is_sorted = sum(left != right for left, right in itertools.pairwise(first)) <= 2 * len(set(first))
    is_cycle = any(first[period:] == first[:-period] for period in range(1, min(_SHORTEST_BLOCK, len(first) // 2 + 1)))
    return len(first) >= _SHORTEST_BLOCK and not is_sorted and not is_cycle and all(labels == first for labels in rest)


def _find_cluster(layout: Layout, table: Table, label: Label, ids: Sequence[Column]) -> None:
    sample = within(table.sample, layout.where)
    for column in ids:
        recurring = sample.height - _distinct(sample, [column])
        is_enough = _distinct(sample, [column]) > max(_SHORTEST_BLOCK, len(label.values))
        if column.is_named(names.ID) and is_enough and recurring > sample.height * (0.2 if table.is_whole else 0.001):
            layout.cluster = column
            layout.doubts.append(
                f"Values of {quoted(column.name)} recur, so their rows are taken as a cluster. If those rows are "
                "several models' outputs for one case, add a column that names the model, and run init again."
            )
            return


def _find_count(layout: Layout, table: Table, columns: Sequence[Column]) -> None:
    """Finds the count column of an aggregated table, in which the other columns make every row unique."""
    for column in columns:
        if names.COUNT.fullmatch(column.words) and column.is_numeric and not column.is_fractional:
            rest = [other for other in table.columns if other is not column]
            has_id = any(other.is_named(names.ID) for other in rest)
            if not has_id and column.known_numbers.min() >= 0 and _distinct(table.sample, rest) == table.sample.height:
                layout.count = column
