"""Parses a column as text, as categories, as numbers or as dates."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from cmx_report.config.labels import ABSENT
from cmx_report.config.periods import MONTH_NAME, with_month_number
from cmx_report.data.chunks import RawChunk, has_plain_values
from cmx_report.data.nested.values import remedy
from cmx_report.stats.arrays import Array
from cmx_report.support.errors import Error, quoted

_FEW_VALUES, _FIRST_ROWS = 4, 10_000
# Other names of zones, such as CST, stand for several. JavaScript writes GMT+0100 and then the name in brackets.
_ZONE = r"(?:Z|UTC|GMT)?([-+]\d\d(?::?\d\d)?)?"
_TIME = rf"(?:(?:T|,? +)(\d{{1,2}}:\d\d)(:\d\d(?:\.\d+)?)?\s?([AP]M)? ?{_ZONE})?"
_ZONE_NAME = r"(GMT[-+]\d{4}) \(.*\)$"
_DATE = rf"^(\d{{1,4}})[-/.](\d{{1,2}})[-/.](\d{{1,4}}){_TIME}$"
# With the year last, as in 20122025, the month would be 19 or 20.
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)($|[T ])"
_COMPACT_TIME = r"T(\d\d)(\d\d)(\d\d)"
# How pandas prints the periods that are longer than a day.
PERIODS = {"week": r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", "month": r"^(\d{4}-\d\d)$", "quarter": r"^\d{4}-?Q[1-4]$"}


def cell_error(chunk: RawChunk, column: str, row: int, problem: str) -> Error:
    """Builds an error that names a cell's place and quotes its value."""
    return Error(f"{chunk.cell(column, row)}: {quoted(chunk.frame[column][row])} {problem}")


def as_text(column: pl.Series) -> pl.Series:
    """Returns trimmed NFC text, with null for an empty cell. A whole float is written as a whole number."""
    if not has_plain_values(column):
        raise Error(f"the column {quoted(column.name)} holds {column.dtype}, where one plain value a row is needed.")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_integer():
        return column.cast(pl.String)
    if column.dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"\.0*$|(\.\d*?)0+$", "${1}")
    trimmed = column.cast(pl.String).str.strip_chars()
    # Normalising is slow, and leaves ASCII as it is.
    is_ascii = trimmed.str.len_bytes().equals(trimmed.str.len_chars())
    return (trimmed if is_ascii else trimmed.str.normalize("NFC")).replace("", None)


def factorize(column: pl.Series) -> tuple[Array, pl.Series]:
    """Dictionary-encodes a column. Returns each row's code, of shape (rows,), and the distinct values as text."""
    if not (column.dtype.is_integer() or column.dtype.is_float()):
        column = column if column.dtype == pl.String else as_text(column)
    if not column.dtype.is_float() and not column.has_nulls() and (few := _of_few_values(column)):
        return few
    values = column.unique(maintain_order=True)
    kind = pl.UInt8 if len(values) < 256 else pl.Int32
    codes = column.replace_strict(values, pl.int_range(len(values), eager=True), return_dtype=kind)
    return codes.to_numpy(), as_text(values)


def factorize_in_any_order(column: pl.Series) -> tuple[Array, pl.Series]:
    """Like `factorize`, but the values need not be in order of appearance. Dense integers then need no hashing."""
    if not column.dtype.is_integer() or column.is_empty() or (whole := column.cast(pl.Int64, strict=False)).has_nulls():
        return factorize(column)
    numbers = whole.to_numpy()
    low, high = int(numbers.min()), int(numbers.max())
    if high - low > 4 * len(numbers):
        return factorize(column)
    offsets, occurs = numbers - low, np.zeros(high - low + 1, bool)
    occurs[offsets] = True
    return (occurs.cumsum(dtype=np.int32) - 1).take(offsets), as_text(pl.Series(np.flatnonzero(occurs) + low))


def _of_few_values(column: pl.Series) -> tuple[Array, pl.Series] | None:
    """Factorizes a column such as the labels by comparing it with each value, which is faster than hashing.

    Returns None unless there are only a few distinct values, and all of them occur in the first rows.
    """
    values = column.head(_FIRST_ROWS).unique(maintain_order=True)
    if len(values) > _FEW_VALUES:
        return None
    codes, matched = np.zeros(len(column), np.uint8), 0
    for code, value in enumerate(values):
        is_equal = column == value
        matched += int(is_equal.sum())
        if code:
            codes += is_equal.to_numpy() * np.uint8(code)
    return (codes, as_text(values)) if matched == len(column) else None


def as_numbers(chunk: RawChunk, columns: Sequence[str], decimal: str | None) -> dict[str, Array]:
    """Returns each column as floats of shape (rows,), with NaN where a value is missing.

    Where a value such as 1,250 is ambiguous, its column takes the decimal mark that the other columns use.
    """
    read: dict[str, pl.Series] = {}
    doubtful: dict[str, dict[str, pl.Series]] = {}
    plain, marks = [], set[str]()
    for name in dict.fromkeys(columns):
        column = chunk.frame[name]
        if column.dtype.is_float():
            read[name] = column if column.dtype == pl.Float64 else column.cast(pl.Float32)
        elif column.dtype.is_integer() or column.dtype == pl.Boolean:
            read[name] = column.cast(pl.Float64)
        elif decimal != "," and (quick := _plain_numbers(column)) is not None:
            read[name] = quick
            plain.append(name)
        else:
            readings = _readings(chunk, name, decimal)
            if len(readings) == 1:
                marks |= readings.keys()
            if len(readings) == 1 or readings["."].equals(readings[","]):
                read[name] = next(iter(readings.values()))
            else:
                doubtful[name] = readings
    # Beside decimal commas, 1.250 is no longer plainly a fraction.
    if doubtful or "," in marks:
        for name in plain:
            readings = _readings(chunk, name, decimal)
            if len(readings) == 1:
                marks |= readings.keys()
            elif "," in marks and not readings["."].equals(readings[","]):
                doubtful[name] = readings
    for name, readings in doubtful.items():
        if len(marks) != 1:
            row = int((readings["."] != readings[","]).arg_max() or 0)
            raise cell_error(chunk, name, row, 'could hold decimals or thousands. Set `decimal` to "," or ".".')
        read[name] = readings[next(iter(marks))]
    return {name: column.to_numpy() for name, column in read.items()}


def _plain_numbers(column: pl.Series) -> pl.Series | None:
    """Returns the column as floats if a plain cast reads every value, and otherwise None."""
    written = column if column.dtype == pl.String else as_text(column)
    numbers = written.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == written.null_count() else None


def without_absent(column: pl.Series) -> pl.Series:
    """Returns the column as text, with null for a spelling such as NA."""
    written = as_text(column)
    return written.set(written.str.to_lowercase().is_in(ABSENT).fill_null(False), None)


def _readings(chunk: RawChunk, name: str, decimal: str | None) -> dict[str, pl.Series]:
    """Returns the column parsed under each decimal mark that fits all of its values, keyed by that mark."""
    written = (
        without_absent(chunk.frame[name]).str.replace_all("−", "-").str.replace(r"^([-+]?)\p{Sc}\s*|\s*\p{Sc}$", "${1}")
    )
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
        row = min(failures)[1]
        if problem := remedy(name, chunk.frame[name][row]):
            raise Error(f"{chunk.cell(name, row)}: this {problem}")
        if chunk.frame[name][row] == name:
            raise cell_error(chunk, name, row, "repeats the header, as when files are joined. Remove that row.")
        hint = f"with {quoted(decimal)} as its `decimal` mark" if decimal else "written like the others"
        fix = "Correct it, or empty the cell. With `missing: drop`, a row that lacks a needed value is left out."
        raise cell_error(chunk, name, row, f"is not a number {hint}. {fix}")
    is_bare = ~is_percent & (next(iter(readings.values())).abs() > 1).fill_null(False)
    if is_percent.any() and is_bare.any():
        raise cell_error(chunk, name, int(is_bare.arg_max() or 0), "has no % sign, where others do. Write them alike.")
    return readings


def first_true(is_bad: Array) -> int | None:
    """Returns the index of the first true value, or None if there is none."""
    return int(np.argmax(is_bad)) if is_bad.any() else None


def as_times(chunk: RawChunk, name: str, date_format: str | None) -> pl.Series:
    """Returns the column as times without a zone. A time that has a zone is converted to UTC."""
    column = chunk.frame[name]
    if isinstance(column.dtype, pl.Date | pl.Datetime):
        return _without_zone(column)
    written = without_absent(column)
    values = written.drop_nulls().unique(maintain_order=True)
    fields = _date_fields(_first_days(_with_month_numbers(values)))
    year_first = _times_from_fields(fields, "1", "2", "3")
    # pandas writes a time into JSON as milliseconds since 1970, which has 13 digits from 2001 to 2286.
    milliseconds = values.str.extract(r"^([0-9]{13})$").cast(pl.Int64)
    year_first = year_first.fill_null(milliseconds.cast(pl.Datetime("ms")).cast(pl.Datetime("us")))
    if date_format:
        try:
            stated = _without_zone(values.str.to_datetime(date_format, strict=False))
        except pl.exceptions.PolarsError:
            raise Error(f"`date_format`: {quoted(date_format)} is not a whole date format such as %d/%m/%Y.") from None
        readings = [stated.set(stated.dt.year().lt(1000).fill_null(False), None).fill_null(year_first)]
    else:
        readings = [year_first.fill_null(_times_from_fields(fields, "3", *order)) for order in ("21", "12")]

    def refuse(is_bad: pl.Series, problem: str) -> Error:
        return cell_error(chunk, name, int((written == values.filter(is_bad)[0]).arg_max() or 0), problem)

    whole = [reading for reading in readings if not reading.has_nulls()]
    if not whole:
        problem = f"does not fit {quoted(date_format)}." if date_format else "is not a date such as 2025-03-31."
        raise refuse(min(readings, key=pl.Series.null_count).is_null(), f"{problem} Set the dataset's `date_format`.")
    if not whole[0].equals(whole[-1]):
        raise refuse(whole[0] != whole[-1], "could be day-first or month-first. Set `date_format`, as in %d/%m/%Y.")
    return written.replace_strict(values, whole[0], default=None, return_dtype=pl.Datetime("us"))


def _with_month_numbers(values: pl.Series) -> pl.Series:
    """Replaces the names of months with their numbers."""
    named = values.str.contains(f"(?i){MONTH_NAME}").arg_true()
    return values.clone().scatter(named, pl.Series(map(with_month_number, values[named]), dtype=pl.String))


def _first_days(values: pl.Series) -> pl.Series:
    """Replaces each week, month or quarter, as pandas prints a period, with the date of its first day."""
    values = values.str.replace(PERIODS["week"], "${1}").str.replace(PERIODS["month"], "${1}-01")
    for quarter in range(4):
        values = values.str.replace(rf"^(\d{{4}})-?Q{quarter + 1}$", f"${{1}}-{3 * quarter + 1}-01")
    return values


def _date_fields(values: pl.Series) -> pl.DataFrame:
    """Returns the capture groups of `_DATE` as the columns "1" to "7", which are null where a value is no date."""
    values = values.str.to_uppercase().str.replace(_ZONE_NAME, "${1}")
    values = values.str.replace(_COMPACT, "${1}-${2}-${3}${4}").str.replace(_COMPACT_TIME, "T${1}:${2}:${3}")
    return values.str.extract_groups(_DATE).struct.unnest()


def _without_zone(times: pl.Series) -> pl.Series:
    if getattr(times.dtype, "time_zone", None):
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return times.cast(pl.Datetime("us"))


def _times_from_fields(fields: pl.DataFrame, year: str, month: str, day: str) -> pl.Series:
    """Builds times from `_date_fields`, given the names of the groups that hold the year, the month and the day."""
    date = pl.when(pl.col(year).str.len_chars() == 4).then(pl.concat_str(year, month, day, separator="-"))
    zone = pl.col("7").fill_null("+00")
    written = pl.concat_str(date, pl.lit(" "), pl.col("4").fill_null("00:00"), pl.col("5").fill_null(":00"), zone)
    time = written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", strict=False, time_unit="us")
    hour = pl.col("4").str.head(-3).cast(pl.Int64, strict=False)
    shift = pl.when(pl.col("6").eq("PM"), hour < 12).then(12).when(pl.col("6").eq("AM"), hour == 12).then(-12)
    return _without_zone(fields.select(time + pl.duration(hours=shift.otherwise(0))).to_series())
