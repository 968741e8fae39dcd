"""Records what `init` proposes once it has a label: the classes, the models and why other columns are unused."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cmx_report.config.labels import Names, loose
from cmx_report.starter import names, relations
from cmx_report.starter.columns import Column, Group, in_natural_order
from cmx_report.starter.label import Label
from cmx_report.stats.arrays import Array

Keys = dict[str, str | dict[str, str]]
BY_AGREEMENT = "by how they agree with the label"


class ProposedClasses:
    """These are the label's classes, with any that occur only in a model's outputs."""

    def __init__(self, label: Label, columns: Sequence[Column], groups: Sequence[Group]) -> None:
        self.label = label
        self.names = in_natural_order([*label.values, *_unseen(label, columns, groups)])
        self.known = Names(self.names)
        # Each row's index into `names`, or -1.
        self.truth = np.array([*map(self.names.index, label.values), -1])[label.codes]
        self._named: dict[Column, tuple[str, str] | None] = {}

    def __len__(self) -> int:
        return len(self.names)

    def direction(self, column: Column) -> float:
        """Returns `relations.direction` for the second of two classes, from -1 to 1."""
        return relations.direction(column.ranks, self.truth)

    def named_in(self, column: Column) -> tuple[str, str] | None:
        """Returns the class that a column such as p_cat or p3 is named for, and the other words of its name."""
        if column not in self._named:
            self._named[column] = self._find_in_name(column) if column.words else None
        return self._named[column]

    def _find_in_name(self, column: Column) -> tuple[str, str] | None:
        written = column.name.casefold().rstrip("])")
        longest_first = sorted(self.names, key=len, reverse=True)
        for name in longest_first:
            for ending in (name.casefold(), loose(name)):
                start = written.removesuffix(ending)
                # H2O and R put a letter before a class that is a number.
                if start != written and re.fullmatch(r".*[\W_]|p|prob|", start):
                    return name, names.words(start)
        spelt = [names.words(loose(name)) for name in longest_first]
        for name, part in zip(longest_first, spelt, strict=True):
            if (rest := names.beside(column.words, part)) is not None and spelt.count(part) == 1:
                return name, rest
        return None

    def of_group(self, group: Group) -> list[str] | None:
        """Returns the class of each column, if their names give every class once."""
        found = [self.names[index] for index in map(self.known.find, group.endings) if index is not None]
        if len(set(found)) < len(self):
            found = [named[0] for named in map(self.named_in, group.columns) if named]
        return found if len(found) == len(set(found)) == len(self) and group.columns[0].words else None

    def paired(self, spellings: list[str], codes: Array, is_in_order: bool) -> tuple[list[str], str]:
        """Matches a model's own class names to the classes. Returns the class of each, and how they were matched.

        `codes` has the index into `spellings` that the model predicted in each row, or -1, with the shape (rows,).
        """
        size = len(self)
        sides = [names.polarity(loose(name)) for name in self.names]
        own_sides = [names.polarity(loose(spelling)) for spelling in spellings]
        numbers = [int(found[1]) for text in spellings if (found := re.fullmatch(r"(?:\D*[^\d-])?(\d+)", loose(text)))]
        # Outlier detectors mean the class to detect by -1, and other models mean the opposite.
        if sorted(sides) == [-1, 1] and len(set(own_sides) - {0}) == len(spellings) and "-1" not in spellings:
            order, how = [sides.index(side) for side in own_sides], "by their meaning"
        elif len(set(numbers)) == len(spellings) and max(numbers) - min(numbers) < size >= max(numbers):
            order, how = [number - (max(numbers) == size) for number in numbers], "in order"
        else:
            order, how = list(range(len(spellings))) if is_in_order else [], "in order"
        table = relations.cross_table(codes, self.truth, size)
        best = relations.best_matching(table)
        usual = [*order, *(index for index in range(size) if index not in order)]
        # Tools order their classes in several ways, so the data overrules the usual order where it is plain.
        if not order or relations.kappa(table[:, best]) > relations.kappa(table[:, usual]) + 0.1:
            order, how = best[: len(spellings)], BY_AGREEMENT
        return [self.names[index] for index in order], how


@dataclass
class ProposedModel:
    """This is one entry of `models`."""

    name: str
    keys: Keys
    # The columns that the entry reads.
    columns: list[Column]
    remark: str | None = None


@dataclass
class Proposal:
    """A proposal collects the role of each column while the models are being found."""

    classes: ProposedClasses
    # Every column but the label's and those that lay the table out.
    columns: list[Column]
    # In a binary task, the class to detect and why it was chosen. There is no reason where the config need not name it.
    positive: str | None = None
    positive_because: str | None = None
    models: list[ProposedModel] = field(default_factory=list)
    # The models' single scores, and their sets of a score for each class.
    scores: list[Column] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    passed_over: dict[Column, str] = field(default_factory=dict)
    # Sentences about guesses that may be wrong, and would then give wrong figures.
    doubts: list[str] = field(default_factory=list)

    @property
    def left(self) -> list[Column]:
        """These columns are in no model, and have not been passed over."""
        used = {column for model in self.models for column in model.columns}
        return [column for column in self.columns if column not in used and column not in self.passed_over]

    def add(self, name: str, keys: Keys, columns: Iterable[Column], remark: str | None = None) -> None:
        taken = {model.name for model in self.models}
        numbered = (f"{name} {number}" for number in range(2, len(taken) + 2))
        unique = next(candidate for candidate in (name, *numbered) if candidate not in taken)
        self.models.append(ProposedModel(unique, keys, list(columns), remark))

    def pass_over(self, columns: Iterable[Column], because: str) -> None:
        self.passed_over |= dict.fromkeys(columns, because)

    def remove(self, models: Iterable[ProposedModel], because: str) -> None:
        for model in models:
            self.models.remove(model)
            self.pass_over(model.columns, because)


def _unseen(label: Label, columns: Sequence[Column], groups: Sequence[Group]) -> list[str]:
    """Returns the classes that a model's outputs name, and no label has."""
    if label.is_one_hot:
        return []
    keys, size = label.keys, len(label.values)
    lists = [group.endings for group in groups if group.sums_to_one and group.is_output]
    # A decision may count the classes from 0 where the label counts them from 1.
    shifted = set(map(str, range(size))) if keys == set(map(str, range(1, size + 1))) else None
    for column in columns:
        is_mostly_known = len(column.keys & keys) > len(column.keys) / 2 and column.keys != shifted
        if size > 2 and column.is_categorical and column.is_named(names.DECISION) and is_mostly_known:
            lists.append([*label.values, *column.values])
    unseen = {loose(value): value for values in lists if keys < set(map(loose, values)) for value in values}
    return [value for key, value in unseen.items() if key not in keys]
