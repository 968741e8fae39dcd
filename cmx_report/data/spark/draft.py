"""One dataset in Spark: filtered, joined, and then checked and coded once the classes are known."""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import and_, or_

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from cmx_report import limits
from cmx_report.config import Config
from cmx_report.data.cells import ABSENT
from cmx_report.data.classes import MISSING
from cmx_report.data.roles import amounts, dataset_roles
from cmx_report.data.rows import CLUSTER, COUNT, LABEL, WEIGHT, Key
from cmx_report.data.spark.columns import Distinct, Sliced, as_key, as_number, is_float32, kept_by
from cmx_report.data.spark.joins import OwnTable, refuse_repeats
from cmx_report.data.spark.source import Source
from cmx_report.errors import Error
from cmx_report.text import counted

Codes = Mapping[Key, Mapping[str, int] | Mapping[str | None, int]]


class Draft:
    def __init__(self, config: Config, name: str, source: Source, own_tables: list[OwnTable]) -> None:
        self._config, self.name, self.source = config, name, source
        dataset, roles, id_name = config.datasets[name], dataset_roles(config, name), config.column(name, "id")
        others = [id_name, *dataset.where, *(each.column for each in config.all_slices)]
        self.origins = [source.origin([*roles.columns, *filter(None, others)]), *(own.origin for own in own_tables)]
        conditions = [kept_by(source.frame, source.field(column), dataset) for column in dataset.where]
        self.is_kept = reduce(and_, (column for column, _ in conditions), sql.lit(True))
        self.unmatched = [sentence for _, sentences in conditions for sentence in sentences]
        self.frame = source.frame.where(self.is_kept)
        self._id = source.field(id_name) if id_name else None
        if self._id:
            refuse_repeats(self.frame, self._id)
        self._numbers = {key: source.field(column) for key, column in roles.numbers.items()}
        self._names = {key: source.field(column) for key, column in roles.names.items()}
        self.slices = {
            each.column: Sliced(self.frame, source.field(each.column), each, dataset) for each in config.all_slices
        }
        for own in own_tables:
            assert self._id
            self.frame = own.joined(self.frame, source.frame, as_key(self._id))
            self._numbers |= {key: own.source.field(column) for key, column in own.roles.numbers.items()}
            self._names |= {key: own.source.field(column) for key, column in own.roles.names.items()}
        self.distinct = {key: Distinct(self.frame, field) for key, field in self._names.items() if key != CLUSTER}
        self.rows_kept = sum(self.distinct[LABEL].rows)
        if not self.rows_kept:
            rows = self.origins[0].rows
            raise Error(f"datasets.{name}: `where` keeps none of the {rows:,} rows. {' '.join(self.unmatched)}")
        self.float32 = {str(key[1]) for key, field in self._numbers.items() if key[0] == "score" and is_float32(field)}

    def keys(self, role: str) -> DataFrame | None:
        """Its ids or its clusters."""
        field = self._id if role == "id" else self._names.get(CLUSTER)
        return self.frame.select(as_key(field).alias("key")).dropna().distinct() if field else None

    def finished(self, codes: Codes) -> tuple[DataFrame, dict[Key, Column], int, int]:
        """The rows that count and their columns by role, how many they are, and how many lacked a value."""
        columns = self._columns(codes)
        fields = self._numbers | self._names
        lacks = [
            (str(fields[key]), column == MISSING if key in self.distinct else column.isNull())
            for key, column in columns.items()
            if key[0] not in ("own label", "slice")
        ]
        lacks += [(str(self._id), as_key(self._id).isNull())] if self._id else []
        is_missing = reduce(or_, (column for _, column in lacks))
        is_void = reduce(or_, (columns[key] == 0 for key in (COUNT, WEIGHT) if key in columns), is_missing)
        faults = list(self._faults(columns))
        if self._config.missing == "error":
            way_out = "Fill it in, or set `missing: drop` to leave such rows out and count them."
            faults += [(place, "the value is missing", way_out, column) for place, column in lacks]
        tests = [is_missing, ~is_void, *(fault[-1] for fault in faults)]
        dropped, rows, *found = self.frame.agg(*map(sql.count_if, tests)).collect()[0]
        for (place, problem, fix, _), count in zip(faults, found, strict=True):
            if count:
                raise Error(f"{place}: {problem} in {counted(count, 'row')}. {fix}")
        if not rows:
            raise Error(f"datasets.{self.name}: no case is left, since every row lacks a value or counts for nothing.")
        for name, amount in amounts(self._config).items():
            priced = columns["amount", name] * amount.cost.times + amount.cost.plus
            columns["amount", name] = sql.when(columns[LABEL] == amount.of_class, priced).otherwise(0.0)
        return (
            self.frame.where(~is_void),
            {key: columns[key] for key in columns if key[0] != "own label"},
            rows,
            dropped,
        )

    def _columns(self, codes: Codes) -> dict[Key, Column]:
        columns = {key: as_number(field) for key, field in self._numbers.items()}
        for key, each in self.distinct.items():
            columns[key] = each.mapped((codes[key][name] if name else MISSING for name in each.spellings), MISSING)
        for column, sliced in self.slices.items():
            order: Mapping[str | None, int] = codes["slice", column]  # type: ignore[assignment]
            columns["slice", column] = sliced.distinct.mapped((order[each] for each in sliced.spellings), order[None])
        if CLUSTER in self._names:
            cluster = as_key(self._names[CLUSTER])
            columns[CLUSTER] = sql.when(~sql.lower(cluster).isin([each for each in ABSENT if each != "na"]), cluster)
        for name, amount in amounts(self._config).items():
            columns["amount", name] = sql.when(columns[LABEL] == amount.of_class, columns["amount", name]).otherwise(
                0.0
            )
        return columns

    def _faults(self, columns: dict[Key, Column]) -> Iterator[tuple[str, str, str, Column]]:
        for key, field in self._numbers.items():
            column = columns[key]
            if key[0] == "score":
                largest = float(np.finfo(np.float32 if is_float32(field) else np.float64).max)
                yield (
                    str(field),
                    "the score is not finite",
                    "Replace it with a large number.",
                    sql.abs(column) >= largest,
                )
            else:
                fix = f"It lies between 0 and {limits.LARGEST_NUMBER:g}."
                yield str(field), f"the value cannot be the {key[0]}", fix, ~column.between(0, limits.LARGEST_NUMBER)
            if key == COUNT:
                yield str(field), "the count is not whole", "For sampling weights, use `weight`.", column % 1 != 0
        for key in (key for key in columns if key[0] == "own label"):
            differs = (columns[key] != columns[LABEL]) & (sql.least(columns[key], columns[LABEL]) != MISSING)
            fix = "Make them agree, or remove the labels from the model's table."
            yield str(self._names[key]), f"the label differs from that of {self.source.name}", fix, differs
