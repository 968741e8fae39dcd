"""Reads a column as dates and times."""

import polars as pl

from cmx_report.config.month_names import MONTH_NAME, with_month_number
from cmx_report.data.cells import cell_error, without_absent
from cmx_report.data.chunks import RawChunk
from cmx_report.support.errors import Error, quoted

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


def as_times(chunk: RawChunk, name: str, date_format: str | None) -> pl.Series:
    """Returns the column as times without a zone. A time that has a zone is converted to UTC."""
    column = chunk.frame[name]
    if isinstance(column.dtype, pl.Date | pl.Datetime):
        return _without_zone(column)
    written = without_absent(column)
    values = written.drop_nulls().unique(maintain_order=True)
    fields = _fields(_first_days(_with_month_numbers(values)))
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


def _fields(values: pl.Series) -> pl.DataFrame:
    """Returns a column for each capture group of `_DATE`, named "1" to "7". They are null where a value is no date."""
    values = values.str.to_uppercase().str.replace(_ZONE_NAME, "${1}")
    values = values.str.replace(_COMPACT, "${1}-${2}-${3}${4}").str.replace(_COMPACT_TIME, "T${1}:${2}:${3}")
    return values.str.extract_groups(_DATE).struct.unnest()


def _without_zone(times: pl.Series) -> pl.Series:
    if getattr(times.dtype, "time_zone", None):
        times = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return times.cast(pl.Datetime("us"))


def _times_from_fields(fields: pl.DataFrame, year: str, month: str, day: str) -> pl.Series:
    """Builds times from the output of `_fields`, given the names of the groups that hold the year, month and day."""
    date = pl.when(pl.col(year).str.len_chars() == 4).then(pl.concat_str(year, month, day, separator="-"))
    zone = pl.col("7").fill_null("+00")
    written = pl.concat_str(date, pl.lit(" "), pl.col("4").fill_null("00:00"), pl.col("5").fill_null(":00"), zone)
    time = written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", strict=False, time_unit="us")
    hour = pl.col("4").str.head(-3).cast(pl.Int64, strict=False)
    shift = pl.when(pl.col("6").eq("PM"), hour < 12).then(12).when(pl.col("6").eq("AM"), hour == 12).then(-12)
    return _without_zone(fields.select(time + pl.duration(hours=shift.otherwise(0))).to_series())
