"""Follows a path into Spark's arrays, structs, maps and ML vectors, and refuses rows in which it leads nowhere."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from cmx_report.config.labels import value_key
from cmx_report.data.nested.follow import NowhereError
from cmx_report.data.nested.paths import Element, Entry, MemberStep, Step
from cmx_report.data.nested.values import VECTOR_FIELDS, field_named
from cmx_report.support import limits
from cmx_report.support.errors import Error, examples, quoted
from cmx_report.support.text import counted

NESTED_TYPES = (types.ArrayType, types.StructType, types.MapType, types.UserDefinedType)
_IS_TEXT = (
    "is text, and `engine: spark` follows a path only into arrays, structs, maps and ML vectors. "
    "Parse it with `from_json` first, or use the local engine."
)


@dataclass(frozen=True)
class PathValues:
    """The values that a path, or its first steps, lead to."""

    path: str
    column: Column
    kind: Any

    def unwrapped(self) -> "PathValues":
        """Returns an ML vector as the struct that stores it."""
        if isinstance(self.kind, types.UserDefinedType):
            return PathValues(self.path, sql.unwrap_udt(self.column), self.kind.sqlType())
        return self

    def length(self) -> Column | None:
        """Returns the length of each list or vector, or None if these are something else."""
        column = self.column
        if isinstance(self.kind, types.StructType) and set(self.kind.names) == VECTOR_FIELDS:
            return sql.when(column["type"] == 0, column["size"]).otherwise(sql.array_size(column["values"]))
        return sql.array_size(column) if isinstance(self.kind, types.ArrayType) else None


def remedy(cells: PathValues) -> str:
    """Says how to name one value of a nested column."""
    cells = cells.unwrapped()
    if cells.length() is not None:
        paths = [f"{cells.path}[1]"]
    else:
        paths = [f"{cells.path}{MemberStep(name)}" for name in getattr(cells.kind, "names", ["KEY"])]
    return f"this holds a list or a record, where one value is needed. Name a value in it, as in {examples(paths)}."


class PathFollower:
    """Follows paths in one frame. Each method takes `place`, which names the source and column in a message."""

    def __init__(self, frame: DataFrame) -> None:
        self._frame = frame
        self._lengths: dict[str, tuple[int | None, int | None]] = {}

    def take(self, cells: PathValues, step: Step, place: str) -> PathValues:
        """Returns the values that one more step of a path leads to."""
        cells, path = cells.unwrapped(), f"{cells.path}{step}"
        column, kind, start = cells.column, cells.kind, f"{place}: {quoted(cells.path)}"
        if isinstance(step, Element) and cells.length() is not None:
            shortest, _ = self._length_range(cells)
            if shortest is not None and shortest <= step.index:
                size = counted(shortest, "element")
                raise Error(f"{start} has {size} in some rows, and the first is [0], so there is no {step}.")
            if isinstance(kind, types.ArrayType):
                return PathValues(path, sql.get(column, step.index), kind.elementType)
            return PathValues(path, _of_vector(column, step.index), kind["values"].dataType.elementType)
        if isinstance(step, Entry) and isinstance(getattr(kind, "elementType", None), types.StructType):
            return PathValues(path, self._entry(column, kind.elementType, step, start), kind.elementType)
        if not isinstance(step, Entry) and isinstance(kind, types.StructType | types.MapType):
            name = step.name if isinstance(step, MemberStep) else str(step.index)
            if isinstance(kind, types.StructType):
                field = _field(name, kind, start)
                return PathValues(path, column.getField(field), kind[field].dataType)
            entry = types.StructType().add("key", kind.keyType).add("value", kind.valueType)
            return PathValues(
                path, self._entry(sql.map_entries(column), entry, Entry("key", name), start)["value"], kind.valueType
            )
        if isinstance(kind, types.StringType):
            raise NowhereError(f"{start} {_IS_TEXT}")
        raise NowhereError(f"{start} holds {kind.simpleString()}, so it has no {quoted(step)}.")

    def require_length(self, cells: PathValues, length: int, place: str) -> None:
        """Refuses the frame unless each list has exactly this many elements."""
        cells, needed = cells.unwrapped(), f"where a list with a score for each of the {length} classes is needed"
        if isinstance(cells.kind, types.StringType):
            raise Error(f"{place}: this {_IS_TEXT}")
        if cells.length() is None:
            raise Error(f"{place}: this holds {cells.kind.simpleString()}, {needed}.")
        for found in self._length_range(cells):
            if found not in (None, length):
                raise Error(f"{place}: some rows have a list of {counted(found or 0, 'element')}, {needed}.")

    def _length_range(self, cells: PathValues) -> tuple[int | None, int | None]:
        if cells.path not in self._lengths and (length := cells.length()) is not None:
            shortest, longest = self._frame.agg(sql.min(length), sql.max(length)).collect()[0]
            self._lengths[cells.path] = shortest, longest
        return self._lengths[cells.path]

    def _entry(self, records: Column, kind: types.StructType, step: Entry, start: str) -> Column:
        """Returns each row's one record that matches `step`. Keys are compared on the driver, by `value_key`."""
        field = _field(step.field, kind, start)
        distinct = self._frame.select(sql.explode(records.getField(field).cast("array<string>"))).distinct()
        keys = sorted(key for (key,) in distinct.limit(limits.SPARK_NAMES + 1).collect() if key is not None)
        if len(keys) > limits.SPARK_NAMES:
            raise Error(f"{start} is over the limit of {limits.SPARK_NAMES:,} different values of {quoted(field)}.")
        wanted = [key for key in keys if value_key(key) == value_key(step.value)]
        matches = sql.filter(records, lambda record: record.getField(field).cast("string").isin(wanted))
        for (count,) in self._frame.select(sql.array_size(matches).alias("n")).where("n != 1").limit(1).collect():
            problem = f"has {count} entries" if count else "has no entry"
            raise Error(
                f"{start} {problem} whose {quoted(field)} is {quoted(step.value)} in some rows, where one is needed. "
                f"Its entries have {examples(keys)}."
            )
        return sql.get(matches, 0)


def _field(name: str, kind: types.StructType, start: str) -> str:
    if (field := field_named(name, kind.names)) is None:
        raise NowhereError(f"{start} has no field {quoted(name)}. Its fields are {examples(kind.names, 12)}.")
    return str(field)


def _of_vector(vector: Column, index: int) -> Column:
    # The position counts from 1, and is 0 for an element that a sparse vector leaves out.
    position = sql.array_position(vector["indices"], index).cast("int")
    sparse = sql.when(position > 0, sql.get(vector["values"], position - 1)).otherwise(0)
    return sql.when(vector["type"] == 0, sparse).otherwise(sql.get(vector["values"], index))
