"""Finds the column of true classes, or the one-hot columns that stand for one.

Each candidate gets points for its name, its values and how well the other columns predict it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cmx_report.config.labels import Names, loose
from cmx_report.starter import names, relations
from cmx_report.starter.columns import PAIRS, Column
from cmx_report.starter.groups import Group
from cmx_report.stats.arrays import Array
from cmx_report.support import limits
from cmx_report.support.errors import Error, quoted, suggestion


@dataclass(frozen=True, eq=False)
class Label:
    """A label is a column of classes, or a group of one-hot columns."""

    columns: tuple[Column, ...]
    name: str
    words: str
    # The classes that occur, commonest first, or else the class of each one-hot column.
    values: list[str]
    # Each row's index into `values`, or -1.
    codes: Array

    @classmethod
    def of_column(cls, column: Column) -> "Label":
        return cls((column,), column.name, column.words, column.values, column.codes)

    @classmethod
    def of_group(cls, group: Group) -> "Label":
        return cls(group.columns, group.name, names.words(group.stem), group.endings, group.largest)

    @property
    def is_one_hot(self) -> bool:
        return len(self.columns) > 1

    @property
    def keys(self) -> set[str]:
        return set(map(loose, self.values))

    @property
    def has_common_classes(self) -> bool:
        """Whether its classes are generic ones, such as 0 and 1 or yes and no, which a feature may have too."""
        return self.keys in PAIRS or self.keys == {"y", "n"} or all(key.isdigit() for key in self.keys)

    def is_namesake_of(self, column: Column) -> bool:
        """Says whether a column is named as a prediction of this one, as prob_sold is of sold and of is_sold."""
        own = self.words.removeprefix("is ").removeprefix("has ")
        own = " ".join(names.LABEL.sub("", names.TRUTH.sub("", own)).split()) or own
        rest = names.beside(column.words, own)
        if rest is None or column in self.columns or names.is_only_about_scoring(own) or own.isdigit():
            return False
        return names.suggests_output(rest)

    def is_copied_by(self, column: Column) -> bool:
        """Says whether a column is a one-to-one recoding of this label, such as its classes' numbers."""
        if not column.is_categorical or names.suggests_output(column.words):
            return False
        return len(self.codes) >= 20 and relations.are_renamed(self.codes, column.codes)


def stated_label(name: str, columns: Sequence[Column], groups: Sequence[Group], source: str) -> Label:
    """Returns the label that the user named: a column, or the stem of some one-hot columns."""
    one_hot = [group for group in groups if group.is_one_hot]
    index = Names([column.name for column in columns]).find(name)
    if index is None:
        for group in one_hot:
            if group.stem and loose(group.stem) == loose(name.rstrip("_")):
                return Label.of_group(group)
        raise Error(f"{source}: there is no column {quoted(name)}. {suggestion(name, (c.name for c in columns))}")
    column = columns[index]
    for group in one_hot:
        if column in group.columns and len(group.columns) > 2:
            return Label.of_group(group)
    if column.is_fractional:
        held = "fractions"
    elif not column.counts and column.text.null_count() < len(column.text):
        held = f"over {limits.CLASSES:,} values"
    elif len(column.values) < 2:
        held = "fewer than two classes"
    else:
        return Label.of_column(column)
    raise Error(f"{source}: the column {quoted(name)} holds {held}, so it cannot be the label.")
