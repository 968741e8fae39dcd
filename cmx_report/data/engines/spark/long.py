"""Turns a dataset that is a long table, with a row for each case and each model or repeat, into a row for each case."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from cmx_report.config import Config
from cmx_report.config.labels import EMPTY
from cmx_report.config.sweeps import repeat_column
from cmx_report.data.engines.spark.columns import DistinctValues, as_key, kept_rows
from cmx_report.data.engines.spark.source import Field, Source
from cmx_report.data.keys import Key
from cmx_report.data.roles import model_roles
from cmx_report.data.sweeps.members import Member, Variant, refuse_too_many
from cmx_report.data.validation import require_kept_rows
from cmx_report.support.errors import Error, quoted

Fields = dict[Key, Field]


class SparkLongTable:
    """A long table. `variants` lists its models and repeats, and the engine sets `members` once they are named."""

    def __init__(self, config: Config, entry: str, dataset: str, source: Source) -> None:
        self._config, self._source, self._spec = config, source, config.models[entry]
        self._id = source.field(config.column(dataset, "id") or "")
        self._is_kept, unmatched = kept_rows(config, source, config.datasets[dataset])
        self._frame = source.frame.where(self._is_kept)
        self.members: Mapping[str, Member] = {}
        (model, models), (repeat, repeats) = map(self._coded, (self._spec.one_for_each, repeat_column(self._spec)))
        if None in models:
            raise Error(
                f"{source.field(self._spec.one_for_each or '')}: a model's name is missing. "
                "Fill it in, or leave the row out with `where`."
            )
        remedy = "Check that `one_for_each` and `repeats` name the right columns, or keep fewer with `where`."
        refuse_too_many(f"models.{entry}", len(models), len(repeats), remedy)
        self._variant = model * len(repeats) + repeat
        codes = pl.DataFrame(self._frame.select(self._variant).distinct().toArrow()).to_series().to_list()
        if not codes:
            require_kept_rows(dataset, source.origin([self._id.name]).rows, 0, unmatched)
        refuse_too_many(f"models.{entry}", 0, len(codes), remedy)
        pairs = {code: (models[code // len(repeats)], repeats[code % len(repeats)]) for code in codes}
        self.variants = {
            Variant(model or "", EMPTY if repeat is None else repeat): code for code, (model, repeat) in pairs.items()
        }

    def _coded(self, column: str | None) -> tuple[Column, list[str | None]]:
        """Returns a column's values as indexes into its distinct spellings, and those spellings."""
        if column is None:
            return sql.lit(0), [""]
        distinct = DistinctValues(self._frame, self._source.field(column))
        names = list(dict.fromkeys(distinct.spellings))
        return distinct.mapped(map(names.index, distinct.spellings), names.index(None) if None in names else 0), names

    @property
    def columns(self) -> list[str]:
        """The columns whose value varies within an id: the model, the repeat and the outputs."""
        outputs = (model_roles(self._config, member.entry).columns for member in self.members.values())
        layout = filter(None, [self._spec.one_for_each, repeat_column(self._spec)])
        return list(dict.fromkeys([*layout, *(column for own in outputs for column in own)]))

    def cases(self) -> int:
        """Counts the distinct ids, before `where`. Each kept row that has no id counts as one more case."""
        case = as_key(self._id)
        counts = sql.count_distinct(case), sql.count_if(case.isNull() & self._is_kept)
        return int(sum(self._source.frame.agg(*counts).collect()[0]))

    def widened(self, of_case: Sequence[str]) -> tuple[DataFrame, Fields, Fields]:
        """Pivots to a row for each case. Also returns the members' numeric and categorical outputs, null if absent."""
        rows = self._frame.withColumns(
            {
                "case_id": as_key(self._id),
                "alone": sql.when(as_key(self._id).isNull(), sql.monotonically_increasing_id()),
                "variant": self._variant,
            }
        )
        self._refuse_conflicts(rows.where("case_id is not null"), list(dict.fromkeys(of_case)))
        outputs: list[Column] = []
        numeric, categorical = Fields(), Fields()
        for name, member in self.members.items():
            assert member.rows
            roles, is_own = model_roles(self._config, member.entry), sql.col("variant") == self.variants[member.rows]
            self._source.require_lengths(roles.lengths)
            place = f"{self._source.name}, in the rows of {member.rows.described(member.entry, self._spec.repeats)}"
            for columns, fields in ((roles.numeric, numeric), (roles.categorical, categorical)):
                for key, column in columns.items():
                    field, alias = self._source.field(column), f"o{len(outputs)}"
                    outputs.append(sql.max(sql.when(is_own, field.column)).alias(alias))
                    fields[(key[0], name, *key[2:])] = replace(field, source=place, column=sql.col(alias))
        own = (sql.first(column).alias(column) for column in self._frame.columns)
        return rows.groupBy("case_id", "alone").agg(*own, *outputs), numeric, categorical

    def _refuse_conflicts(self, rows: DataFrame, of_case: list[str]) -> None:
        """Refuses a model with two rows for a case, and rows of a case that disagree about it."""
        faults = {
            f"{self._id}: the id {{}} is repeated for one model. Keep one of the rows, or set `repeats` to the column, "
            "such as a seed, that tells them apart.": sql.count("*") > sql.size(sql.collect_set("variant"))
        }
        for field in map(self._source.field, of_case):
            value = sql.struct(as_key(field) if isinstance(field.kind, types.StringType) else field.column)
            faults[
                f"{field}: the rows of the id {{}} disagree. This column belongs to the case, so it must be the same "
                "for every model and repeat. Correct it, or check that `id` tells the cases apart."
            ] = sql.min(value) != sql.max(value)
        first = sql.array_position(sql.array(*faults.values()), True).alias("fault")
        for case, fault in rows.groupBy("case_id").agg(first).where("fault > 0").limit(1).collect():
            before, _, after = list(faults)[fault - 1].rpartition("{}")
            raise Error(before + quoted(case) + after)
