"""Reads one-hot labels in Spark as one column of class names."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from cmx_report.data.engines.spark.columns import DistinctValues
from cmx_report.data.engines.spark.source import Field, Source
from cmx_report.data.one_hot import SEVERAL_CLASSES, flags_of, joint_name
from cmx_report.support.text import counted


def class_field(frame: DataFrame, source: Source, columns: Mapping[str, str]) -> Field:
    """Returns the class that each row of `frame` marks, or null. `columns` has each class's column in `source`."""
    marks = [sql.when(_is_marked(frame, source.field(column)), name) for name, column in columns.items()]
    marked = sql.array_compact(sql.array(*marks))
    field = Field(source.name, joint_name(columns), sql.get(marked, 0), types.StringType())
    if rows := frame.where(sql.size(marked) > 1).count():
        raise SEVERAL_CLASSES.error(field, f" in {counted(rows, 'row')}")
    return field


def _is_marked(frame: DataFrame, field: Field) -> Column:
    distinct = DistinctValues(frame, field)
    return distinct.mapped(flags_of(distinct.spellings, lambda index: str(field)), 0) == 1
