"""Reads a column as its role asks: as numbers, as dates or as text."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from cmx_report.data.piece import Piece
from cmx_report.errors import Error, quoted
from cmx_report.stats.arrays import Array

ABSENT = ("", "na", "n/a", "nan", "none", "null", "#n/a", "<na>", "nat", "\\n", "-", "?", ".")

_TIME = r"(?:[T ]+(\d{1,2}:\d\d)(:\d\d(?:\.\d+)?)? ?([AP]M)? ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
_DATE = rf"^(\d{{1,4}})[-/.](\d{{1,2}})[-/.](\d{{1,4}}){_TIME}$"


def refusal(piece: Piece, column: str, row: int, problem: str) -> Error:
    return Error(f"{piece.place(row)}, column {quoted(column)}: {quoted(piece.frame[column][row])} {problem}")


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed and composed, with null for an empty cell. A whole float is written as a whole number."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise Error(f"the column {quoted(column.name)} holds {column.dtype}, where one plain value a row is needed.")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_integer():
        return column.cast(pl.String)
    return column.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)


def coded(column: pl.Series) -> tuple[Array, pl.Series]:
    """Each row's index into the distinct values, and those values as text."""
    if not (column.dtype.is_integer() or column.dtype.is_float()):
        column = column if column.dtype == pl.String else as_text(column)
    values = column.unique(maintain_order=True)
    kind = pl.UInt8 if len(values) < 256 else pl.Int32
    codes = column.replace_strict(values, pl.int_range(len(values), eager=True), return_dtype=kind)
    return codes.to_numpy(), as_text(values)


def as_numbers(piece: Piece, columns: Sequence[str], decimal: str | None) -> dict[str, Array]:
    """Floats, with NaN where a value is missing. One column's decimal mark settles another's that is in doubt."""
    read: dict[str, pl.Series] = {}
    doubtful: dict[str, dict[str, pl.Series]] = {}
    plain, marks = [], set[str]()
    for name in dict.fromkeys(columns):
        column = piece.frame[name]
        if column.dtype.is_float():
            read[name] = column if column.dtype == pl.Float64 else column.cast(pl.Float32)
        elif column.dtype.is_integer() or column.dtype == pl.Boolean:
            read[name] = column.cast(pl.Float64)
        elif decimal != "," and (quick := _plain_numbers(column)) is not None:
            read[name] = quick
            plain.append(name)
        else:
            readings = _readings(piece, name, decimal)
            if len(readings) == 1:
                marks |= readings.keys()
            if len(readings) == 1 or readings["."].equals(readings[","]):
                read[name] = next(iter(readings.values()))
            else:
                doubtful[name] = readings
    # Beside decimal commas, 1.250 is no longer plainly a fraction.
    for name in plain if doubtful or "," in marks else ():
        readings = _readings(piece, name, decimal)
        if len(readings) == 1:
            marks |= readings.keys()
        elif "," in marks and not readings["."].equals(readings[","]):
            doubtful[name] = readings
    for name, readings in doubtful.items():
        if len(marks) != 1:
            row = int((readings["."] != readings[","]).arg_max() or 0)
            raise refusal(piece, name, row, 'could hold decimals or thousands. Set `decimal` to "," or ".".')
        read[name] = readings[next(iter(marks))]
    return {name: column.to_numpy() for name, column in read.items()}


def _plain_numbers(column: pl.Series) -> pl.Series | None:
    written = column if column.dtype == pl.String else as_text(column)
    numbers = written.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == written.null_count() else None


def _present(column: pl.Series) -> pl.Series:
    written = as_text(column)
    return written.set(written.str.to_lowercase().is_in(ABSENT).fill_null(False), None)


def _readings(piece: Piece, name: str, decimal: str | None) -> dict[str, pl.Series]:
    """The column under each decimal mark that makes sense of all of it."""
    written = _present(piece.frame[name]).str.replace_all("−", "-").str.replace(r"^([-+]?)\p{Sc}\s*|\s*\p{Sc}$", "${1}")
    is_percent = written.str.ends_with("%").fill_null(False)
    written = written.str.replace(r"\s*%$", "")
    readings, failures = {}, []
    for mark in decimal or ".,":
        group = r"[,'’\s]" if mark == "." else r"[.'’\s]"
        point = re.escape(mark)
        whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
        shape = rf"(?i)^[-+]?(({whole}({point}[0-9]*)?|{point}[0-9]+)(e[-+]?[0-9]+)?|inf|infinity)$"
        # Moving the exponent keeps 29% at the float nearest 0.29, which dividing would not.
        digits = written.str.replace_all(group, "").str.replace(",", ".", literal=True)
        numbers = (digits + "e-2").zip_with(is_percent, digits).cast(pl.Float64, strict=False)
        is_bad = (~written.str.contains(shape) | numbers.is_null()) & written.is_not_null()
        if is_bad.any():
            failures.append((is_bad.sum(), int(is_bad.arg_max() or 0)))
        else:
            readings[mark] = numbers
    if not readings:
        hint = f"with {quoted(decimal)} as its `decimal` mark" if decimal else "written like the others"
        raise refusal(piece, name, min(failures)[1], f"is not a number {hint}. Correct it, or leave the cell empty.")
    is_bare = ~is_percent & (next(iter(readings.values())).abs() > 1).fill_null(False)
    if is_percent.any() and is_bare.any():
        raise refusal(piece, name, int(is_bare.arg_max() or 0), "has no % sign, where others do. Write them alike.")
    return readings


def as_times(piece: Piece, name: str, date_format: str | None) -> pl.Series:
    """Times without a zone. One that has a zone is taken in UTC."""
    column = piece.frame[name]
    if isinstance(column.dtype, pl.Date | pl.Datetime):
        return _without_zone(column)
    written = _present(column)
    values = written.drop_nulls().unique(maintain_order=True)
    parts = values.str.to_uppercase().str.extract_groups(_DATE).struct.unnest()
    year_first = _assembled(parts, "1", "2", "3")
    if date_format:
        try:
            stated = _without_zone(values.str.to_datetime(date_format, strict=False))
        except pl.exceptions.PolarsError:
            raise Error(f"`date_format`: {quoted(date_format)} is not a whole date format such as %d/%m/%Y.") from None
        readings = [stated.set(stated.dt.year().lt(1000).fill_null(False), None).fill_null(year_first)]
    else:
        readings = [year_first.fill_null(_assembled(parts, "3", *order)) for order in ("21", "12")]

    def refuse(is_bad: pl.Series, problem: str) -> Error:
        return refusal(piece, name, int((written == values.filter(is_bad)[0]).arg_max() or 0), problem)

    whole = [reading for reading in readings if not reading.has_nulls()]
    if not whole:
        problem = f"does not fit {quoted(date_format)}." if date_format else "is not a date such as 2025-03-31."
        raise refuse(min(readings, key=pl.Series.null_count).is_null(), f"{problem} Set the dataset's `date_format`.")
    if not whole[0].equals(whole[-1]):
        raise refuse(whole[0] != whole[-1], "could be day-first or month-first. Set `date_format`, as in %d/%m/%Y.")
    return written.replace_strict(values, whole[0], default=None, return_dtype=pl.Datetime("us"))


def _without_zone(times: pl.Series) -> pl.Series:
    if getattr(times.dtype, "time_zone", None):
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return times.cast(pl.Datetime("us"))


def _assembled(parts: pl.DataFrame, year: str, month: str, day: str) -> pl.Series:
    date = pl.when(pl.col(year).str.len_chars() == 4).then(pl.concat_str(year, month, day, separator="-"))
    zone = pl.col("7").replace(["Z", "UTC"], "+00").fill_null("+00")
    written = pl.concat_str(date, pl.lit(" "), pl.col("4").fill_null("00:00"), pl.col("5").fill_null(":00"), zone)
    time = written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", strict=False, time_unit="us")
    is_twelve = pl.col("4").str.starts_with("12:").cast(pl.Int64)
    shift = (pl.col("6").eq("PM").cast(pl.Int64) - is_twelve).fill_null(0) * 12
    return _without_zone(parts.select(time + pl.duration(hours=shift)).to_series())


def first(is_bad: Array) -> int | None:
    return int(np.argmax(is_bad)) if is_bad.any() else None
