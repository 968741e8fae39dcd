"""Finds the columns of `case_list` that hold numbers, in a source that gives every value as text."""

from contextlib import suppress

import polars as pl

from cmx_report.config import Config
from cmx_report.data.cells import as_numbers
from cmx_report.data.chunks import RawChunk
from cmx_report.data.pooling import column_key
from cmx_report.data.roles import dataset_roles
from cmx_report.support import limits
from cmx_report.support.errors import Error

# Codes that would not come back from a number: 007, a card's 16 digits, +441234 and 12E3.
_CODE = r"(?i)^\s*(-?0\d|-?\d{16}|\+[\d\s]+$|\d+e\d+\s*$)"


def listed_numbers(config: Config, dataset: str, chunk: RawChunk) -> dict[str, pl.Series]:
    """Returns each listed column of text whose every value is a number or missing, as integers or as floats."""
    names = {column_key(name) for role in ("id", "cluster") if (name := config.column(dataset, role))}
    # They settle whether the 1,250 or the 1.250 of a listed column is a fraction.
    others = [column for column in dataset_roles(config, dataset).numeric.values() if column in chunk.frame]
    found = {}
    for name in config.listed_columns:
        column = chunk.frame[name]
        if column.dtype == pl.String and column_key(name) not in names and not column.str.contains(_CODE).any():
            with suppress(Error):
                values = as_numbers(chunk, [name, *others], config.datasets[dataset].decimal)[name]
                numbers = pl.Series(name, values, nan_to_null=True)
                is_whole = ((numbers % 1 == 0) & (numbers.abs() <= limits.LARGEST_NUMBER)).all()
                found[name] = numbers.cast(pl.Int64) if is_whole else numbers
    return found
