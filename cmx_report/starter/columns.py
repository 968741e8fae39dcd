"""Profiles each column's values and name, and finds the groups of columns that sum to 1 or share a stem."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cmx_report.config.labels import FLAG_PAIRS, loose
from cmx_report.data.cells import ABSENT, as_numbers
from cmx_report.data.chunks import RawChunk
from cmx_report.starter import names
from cmx_report.stats.arrays import Array
from cmx_report.support.errors import Error

# The classes among which a config need not name the positive one.
PAIRS = tuple(map(set, FLAG_PAIRS))
_FLAGS = {"0": 0.0, "1": 1.0, "false": 0.0, "true": 1.0}
# A path to one entry in a list of pairs, such as probs[label=cat].prob.
_ENTRY = re.compile(r"(.*)\[[^=\]]+=(.*)\](.*)")


@dataclass(eq=False)
class Column:
    """This is one column of the sample, with the properties from which its role is guessed."""

    name: str
    # The words of its name. There are none if the file has no header.
    words: str
    position: int
    chunk: RawChunk
    # How many rows of the whole file have each value, or nothing if there are too many values to be classes.
    counts: dict[str, int]
    # Whether its name is a path into another column's lists or records.
    is_nested: bool = False

    def is_named(self, *patterns: re.Pattern[str]) -> bool:
        return any(pattern.search(self.words) for pattern in patterns)

    @property
    def text(self) -> pl.Series:
        return self.chunk.frame[self.name]

    @cached_property
    def values(self) -> list[str]:
        """These are the distinct values, commonest first, or none if they are too many to be classes."""
        by_key: dict[str, str] = {}
        for value in sorted(self.counts, key=lambda value: (-self.counts[value], value)):
            by_key.setdefault(loose(value), value)
        present = {key: value for key, value in by_key.items() if key not in ABSENT}
        # Among other words, None is a class. Among numbers, it is Python's missing value.
        is_worded = set(present) not in PAIRS and any(key[0].isalpha() for key in present)
        return [value for key, value in by_key.items() if key in present or (key == "none" and is_worded)]

    @cached_property
    def keys(self) -> set[str]:
        """These are the distinct values in `loose` form."""
        return set(map(loose, self.values))

    @cached_property
    def codes(self) -> Array:
        """This has each row's index into `values`, or -1 where it has none, with the shape (rows,)."""
        indices = {loose(value): index for index, value in enumerate(self.values)}
        by_spelling = {spelling: indices.get(loose(spelling), -1) for spelling in self.counts}
        if not by_spelling:
            return np.full(len(self.text), -1)
        return self.text.replace_strict(by_spelling, default=-1, return_dtype=pl.Int64).fill_null(-1).to_numpy()

    @cached_property
    def has_gaps(self) -> bool:
        if self.values:
            return bool((self.codes < 0).any())
        return bool(self.text.str.to_lowercase().is_in(ABSENT).fill_null(True).any())

    @cached_property
    def numbers(self) -> Array:
        """This has each row's number or NaN, with the shape (rows,). A column that is not numeric is all NaN."""
        if self.is_flag:
            return np.array([*(_FLAGS[loose(value)] for value in self.values), np.nan])[self.codes]
        # A glance at the first rows spares parsing a whole column of prose.
        if not self.text.head(20).str.contains(r"\p{L}{5}").any():
            with suppress(Error):
                numbers = as_numbers(self.chunk, [self.name], None)[self.name].astype(float)
                if not np.isinf(numbers).any():
                    return numbers
        return np.full(len(self.text), np.nan)

    @cached_property
    def known_numbers(self) -> Array:
        return self.numbers[~np.isnan(self.numbers)]

    @cached_property
    def ranks(self) -> Array:
        return ranked(self.numbers)

    @property
    def is_flag(self) -> bool:
        """Whether it holds only 0 and 1, or false and true."""
        return bool(self.keys) and self.keys <= _FLAGS.keys()

    @property
    def is_numeric(self) -> bool:
        return len(self.known_numbers) > 0

    @cached_property
    def is_fractional(self) -> bool:
        return bool((self.known_numbers % 1).any())

    @cached_property
    def is_within_unit(self) -> bool:
        return self.is_numeric and bool(self.known_numbers.min() >= 0 and self.known_numbers.max() <= 1)

    @property
    def is_probability(self) -> bool:
        return self.is_fractional and self.is_within_unit

    @property
    def is_categorical(self) -> bool:
        return bool(self.values) and not self.is_fractional

    @property
    def has_placeholders(self) -> bool:
        """Whether it holds the names that a Hugging Face model gives its classes by default, such as LABEL_0."""
        return bool(self.keys) and all(re.fullmatch(r"label_\d+", key) for key in self.keys)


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


def ranked(numbers: Array) -> Array:
    """Returns each number's rank, or NaN. Ties share their mean rank."""
    return pl.Series(numbers, nan_to_null=True).rank().cast(pl.Float64).to_numpy()


def in_natural_order(values: list[str]) -> list[str]:
    """Sorts whole numbers by value, and anything else as text, as most tools order their classes."""
    is_whole = all(re.fullmatch(r"-?\d+", loose(value)) for value in values)
    return sorted(values, key=lambda value: int(loose(value))) if is_whole else sorted(values)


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
