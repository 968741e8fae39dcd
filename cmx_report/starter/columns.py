"""Profiles each column's values and name, and finds the groups of columns that sum to 1 or share a stem."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cmx_report.config.labels import FLAG_PAIRS, loose
from cmx_report.data.cells import ABSENT, as_numbers
from cmx_report.data.chunks import RawChunk
from cmx_report.stats.arrays import Array
from cmx_report.support.errors import Error

# The classes among which a config need not name the positive one.
PAIRS = tuple(map(set, FLAG_PAIRS))
_FLAGS = {"0": 0.0, "1": 1.0, "false": 0.0, "true": 1.0}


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


def ranked(numbers: Array) -> Array:
    """Returns each number's rank, or NaN. Ties share their mean rank."""
    return pl.Series(numbers, nan_to_null=True).rank().cast(pl.Float64).to_numpy()


def in_natural_order(values: list[str]) -> list[str]:
    """Sorts whole numbers by value, and anything else as text, as most tools order their classes."""
    is_whole = all(re.fullmatch(r"-?\d+", loose(value)) for value in values)
    return sorted(values, key=lambda value: int(loose(value))) if is_whole else sorted(values)
