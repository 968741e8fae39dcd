"""Finds the columns that belong together, since they sum to 1 or share a name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmx_report.starter import names
from cmx_report.starter.columns import Column
from cmx_report.stats.arrays import Array

# A path to one entry in a list of pairs, such as probs[label=cat].prob.
_ENTRY = re.compile(r"(.*)\[[^=\]]+=(.*)\](.*)")


@dataclass(frozen=True)
class Group:
    """A group is some columns that may hold one value for each class, such as p_cat and p_dog."""

    columns: tuple[Column, ...]

    @cached_property
    def matrix(self) -> Array:
        """This has the numbers, with the shape (rows, columns)."""
        return np.column_stack([column.numbers for column in self.columns])

    @cached_property
    def sums_to_one(self) -> bool:
        totals = self.matrix.sum(axis=1)
        totals = totals[~np.isnan(totals)]
        is_within_unit = all(column.is_within_unit for column in self.columns)
        return is_within_unit and len(totals) > 0 and bool((abs(totals - 1) <= _rounding(len(self.columns))).all())

    @cached_property
    def largest(self) -> Array:
        """This has each row's argmax over the columns, or -1 where one is missing, with the shape (rows,)."""
        return np.where(np.isnan(self.matrix).any(axis=1), -1, self.matrix.argmax(axis=1))

    @cached_property
    def _parts(self) -> tuple[str, list[str]]:
        written = [column.name for column in self.columns]
        entries = [found for name in written if (found := _ENTRY.fullmatch(name))]
        if len(entries) == len(written):
            return entries[0][1], [found[2].strip("\"'") for found in entries]
        start = os.path.commonprefix(written)  # noqa: RUF071 (these are names, and no paths)
        # A shared start ends at a separator or before a number, so that `cat` and `cow` keep their c.
        if not all(name[len(start) :][:1].isdigit() for name in written):
            start = re.sub(r"[^\W_]+$", "", start)
        start = start.rstrip("0123456789")
        backwards = os.path.commonprefix([name[len(start) :][::-1] for name in written])  # noqa: RUF071
        end = re.sub(r"^[^\W_]+", "", backwards[::-1])
        own = [name[len(start) : len(name) - len(end)] for name in written]
        is_distinct = all(part.strip() for part in own)
        return (start.strip("_.-:([ ") or end.strip("_.-:)] "), own) if is_distinct else ("", written)

    @property
    def stem(self) -> str:
        """This is what the columns' names share, such as `p`."""
        return self._parts[0] if self.columns[0].words else ""

    @property
    def endings(self) -> list[str]:
        """These are the parts of the names that differ, such as `cat` and `dog`."""
        return self._parts[1]

    @property
    def name(self) -> str:
        return self.stem or self.columns[0].name

    @property
    def is_named_as_output(self) -> bool:
        return names.suggests_output(names.words(self.stem))

    @property
    def is_one_hot(self) -> bool:
        return self.sums_to_one and all(column.is_flag for column in self.columns)

    @property
    def is_output(self) -> bool:
        """Whether its name or its values suggest a model's scores."""
        return self.is_named_as_output or (self.sums_to_one and not self.is_one_hot)


def _rounding(terms: int) -> float:
    """Returns how far a sum of probabilities may be from 1, if each is rounded to two decimals."""
    return min(0.05, 0.0051 * terms)


def find_groups(columns: Sequence[Column]) -> list[Group]:
    """Returns the groups that sum to 1, and then those whose names alone tie them. No column is in two."""
    numeric = [column for column in columns if column.is_numeric]
    by_name = list(_sharing_a_stem(numeric))
    groups: list[Group] = []
    taken: set[Column] = set()
    for group in [*(group for group in by_name if group.sums_to_one), *_adjacent_summing(numeric), *by_name]:
        if taken.isdisjoint(group.columns):
            groups.append(group)
            taken.update(group.columns)
    return groups


def _sharing_a_stem(columns: Sequence[Column]) -> Iterator[Group]:
    by_stem: dict[tuple[str, ...], list[Column]] = defaultdict(list)
    for column in columns:
        parts = column.words.split()
        if entry := _ENTRY.fullmatch(column.name):
            by_stem["[", entry[1], entry[3]].append(column)
        elif len(parts) > 1:
            by_stem[(*parts[:-1], "*")].append(column)
            by_stem[("*", *parts[1:])].append(column)
    for _, members in sorted(by_stem.items(), key=lambda item: item[0][0] == "*"):
        if len(members) > 1:
            yield Group(tuple(members))


def _adjacent_summing(columns: Sequence[Column]) -> Iterator[Group]:
    """Yields each run of neighbouring columns that sums to 1."""
    within = [column for column in columns if column.is_within_unit]
    start = 0
    while start < len(within):
        total, end = within[start].numbers, start + 1
        for index in range(start + 1, len(within)):
            total = total + within[index].numbers
            known, margin = total[~np.isnan(total)], _rounding(index + 1 - start)
            if not len(known) or known.max() > 1 + margin:
                break
            if known.min() >= 1 - margin:
                yield Group(tuple(within[start : index + 1]))
                end = index + 1
                break
        start = end
