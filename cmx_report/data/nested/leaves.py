"""Lists the paths to the plain values inside nested cells, for `init` and for messages."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from cmx_report.data.nested.paths import Element, Entry, MemberStep
from cmx_report.data.nested.values import DeadEndError, is_map, opened
from cmx_report.support import limits
from cmx_report.support.errors import examples, quoted

_ROWS = 100
# The fields that usually name the class in a list of pairs.
_NAMING_FIELDS = ("label", "class", "name", "class_name", "category", "key")


def leaf_paths(frame: pl.DataFrame) -> dict[str, list[str]]:
    """Returns, for each column of lists or records, the paths to plain values that all of its first rows have.

    A list with more elements than a task may have classes, such as an embedding, gives no path.
    """
    found = {}
    for column in frame:
        if column.dtype == pl.String or column.dtype.is_nested():
            cells = column.drop_nulls().head(_ROWS).to_list()
            by_row = [paths for cell in cells if (paths := _leaves_of(column.name, cell)) is not None]
            if by_row and not any(column.name in paths for paths in by_row):
                shared = set(by_row[0]).intersection(*by_row)
                found[column.name] = [path for path in by_row[0] if path in shared]
    return found


def remedy(name: str, cell: Any) -> str | None:
    """Returns advice on how to select one value from a cell that holds a list or a record, or None for any other."""
    paths = _leaves_of(name, cell)
    if paths is None or paths == [name]:
        return None
    if not paths or f"{name}[1]" in paths:
        advice = f"Name one element, counting from 0, as in {quoted(name + '[1]')}."
        return f"holds a list, where one value is needed. {advice} For a score of each class, use `scores`."
    return f"holds a list or a record, where one value is needed. Name a value in it: {examples(paths, 8)}."


def _leaves_of(name: str, cell: Any) -> list[str] | None:
    try:
        return None if (value := opened(cell)) is None else list(_leaves(name, value))
    except DeadEndError:
        return [name]


def _leaves(path: str, value: Any) -> Iterator[str]:
    # Text inside a cell is left as text, since it may be a message that happens to start with a bracket.
    value = opened(value) if isinstance(value, dict) else value
    if value and is_map(value):
        value = {item["key"]: item["value"] for item in value}
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _leaves(f"{path}{MemberStep(str(field))}", inner)
    elif not isinstance(value, list):
        yield path
    elif len(value) > limits.CLASSES:
        return
    elif field := _naming_field(value):
        for record in sorted(value, key=lambda record: str(record[field])):
            rest = {name: inner for name, inner in record.items() if name != field}
            yield from _leaves(f"{path}{Entry(field, str(record[field]))}", rest)
    else:
        for index, inner in enumerate(value):
            yield from _leaves(f"{path}{Element(index)}", inner)


def _naming_field(records: list[Any]) -> str | None:
    """Returns the field, such as `label`, that is a unique key of a list's records.

    A list of one record has none, since that record is the top class, which varies by row.
    """
    if len(records) < 2 or not all(isinstance(record, dict) for record in records):
        return None
    for field in records[0]:
        if str(field).casefold() in _NAMING_FIELDS and all(record.get(field) is not None for record in records):
            return str(field) if len({str(record[field]) for record in records}) == len(records) else None
    return None
