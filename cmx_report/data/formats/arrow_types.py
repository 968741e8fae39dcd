"""Converts Arrow's extension types, bytes and offset time zones to plain text or times."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from cmx_report.support.errors import Error, quoted

_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
# Threads share the environment, so one must not unset the variable while another reads.
_ANY_ZONE_LOCK = threading.RLock()
_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
# The unit of each of pandas' periods that is no longer than a day, under its old and new names.
_UNITS = {"H": "h", "T": "m", "min": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"} | {
    unit: unit for unit in ("D", "h", "s", "ms", "us", "ns")
}

# Before version 2, Polars would load these as the bare numbers that they are stored as.
for _name in ("pandas.period", "pandas.interval"):
    if pl.__version__.startswith("1.") and pl.get_extension_type(_name) is None:
        pl.register_extension_type(_name, pl.Extension)


@contextmanager
def any_time_zone() -> Iterator[None]:
    """Lets Polars open a table with a zone such as +05:30, which is not in its database and would make it panic."""
    with _ANY_ZONE_LOCK:
        was_set = _ANY_ZONE in os.environ
        os.environ.setdefault(_ANY_ZONE, "1")
        try:
            yield
        finally:
            if not was_set:
                os.environ.pop(_ANY_ZONE, None)


def with_known_zones(frame: pl.DataFrame) -> pl.DataFrame:
    """Moves times whose zone is a bare offset to UTC, at any depth. Call it inside `any_time_zone`."""
    known = {name: _with_known_zone(dtype) for name, dtype in frame.schema.items()}
    changed = [frame[name].cast(dtype) for name, dtype in known.items() if dtype != frame.schema[name]]
    return frame.with_columns(changed) if changed else frame


def _with_known_zone(dtype: Any) -> Any:
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return pl.Datetime(dtype.time_unit, "UTC")
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _with_known_zone(field.dtype) for field in dtype.fields})
    return pl.List(_with_known_zone(dtype.inner)) if isinstance(dtype, pl.List) else dtype


def plain(column: pl.Series) -> pl.Series:
    """Returns a column of an extension type, or of bytes that are UUIDs or text, in an ordinary type."""
    if isinstance(dtype := column.dtype, pl.BaseExtension):
        column = from_extension(column.ext.storage(), dtype.ext_name(), dtype.ext_metadata())
    return _from_bytes(column) if column.dtype == pl.Binary else column


def from_extension(stored: pl.Series, extension: str, metadata: str | bytes | None) -> pl.Series:
    """Decodes the storage of pandas' period and interval types as text. Any other storage is returned as it is."""
    if extension == "pandas.period":
        frequency, ordinals = json.loads(metadata or "{}").get("freq", ""), stored.drop_nulls().unique()
        names = pl.Series([_period(ordinal, frequency, stored.name) for ordinal in ordinals], dtype=pl.String)
        return stored.replace_strict(ordinals, names, default=None, return_dtype=pl.String)
    if extension == "pandas.interval":
        closed = json.loads(metadata or "{}").get("closed")
        shape = {"left": "[{}, {})", "right": "({}, {}]", "both": "[{}, {}]"}.get(closed, "({}, {})")
        return stored.struct.unnest().select(pl.format(shape, "left", "right").alias(stored.name)).to_series()
    return stored


def _period(ordinal: int, frequency: str, name: str) -> str:
    """Writes one of pandas' periods as pandas prints it. Its ordinal counts periods from the start of 1970."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit in ("Y", "A"):
        return str(1970 + ordinal)
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    if unit == "M":
        return str(np.datetime64(ordinal, "M"))
    if unit == "W":
        last = date(1969, 12, 29) + timedelta(7 * ordinal + (_WEEKDAYS.index(anchor or "SUN") + 1) % 7 - 1)
        return f"{last - timedelta(6)}/{last}"
    if unit == "B":
        return str(np.busday_offset(date(1970, 1, 1), ordinal))
    if unit not in _UNITS:
        raise Error(f"the column {quoted(name)} holds periods of {quoted(frequency)}. Save them as text or as dates.")
    time = np.array(ordinal).astype(f"datetime64[{_UNITS[unit]}]")
    return str(time.astype("datetime64[m]") if _UNITS[unit] == "h" else time).replace("T", " ")


def _from_bytes(column: pl.Series) -> pl.Series:
    """Decodes bytes as UUIDs or as text. Polars drops Parquet's UUID type, so 16 unprintable bytes count as one."""
    if (column.bin.size() == 16).all():
        digits = column.bin.encode("hex")
        if not digits.str.contains(r"^(?:[2-7].)*$").all():
            return digits.str.replace(r"^(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        return column
