"""Pairs a model's own table with a dataset's rows, by id."""

from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from cmx_report.config import Config
from cmx_report.data.joins import own_path
from cmx_report.data.roles import Roles, model_roles
from cmx_report.data.spark.columns import as_key
from cmx_report.data.spark.source import Field, Sources
from cmx_report.errors import Error, examples

_EXAMPLES = 3


def _some(frame: DataFrame, column: Column) -> list[str]:
    return [row[0] for row in frame.select(column).limit(_EXAMPLES).collect()]


def refuse_repeats(frame: DataFrame, field: Field) -> None:
    counted = frame.groupBy(as_key(field).alias("id")).count()
    if repeated := _some(counted.where("count > 1 AND id IS NOT NULL"), sql.col("id")):
        raise Error(
            f"{field}: ids are repeated, such as {examples(repeated)}. "
            "Keep one row a case; for several cases of one subject, name that column as `cluster` instead."
        )


class OwnTable:
    """One table may serve several datasets, so its extra ids are known only once all are read."""

    def __init__(self, config: Config, model: str, dataset: str, sources: Sources) -> None:
        self.source = sources.parquet(own_path(config, model, dataset), prefix=f"m{list(config.models).index(model)}_")
        roles, label = model_roles(config, model), config.column(dataset, "label") or ""
        has_labels = self.source.has(label) and label not in roles.columns
        self.roles = roles | Roles(names={("own label", model): label}) if has_labels else roles
        field = self.source.field(config.column(dataset, "id") or "")
        self.origin, self._id = self.source.origin([field.name, *self.roles.columns]), as_key(field)
        self._claims: list[DataFrame] = []
        if _some(self.source.frame.where(self._id.isNull()), self._id):
            raise Error(f"{field}: an id is missing.")
        refuse_repeats(self.source.frame, field)

    def joined(self, kept: DataFrame, whole: DataFrame, ids: Column) -> DataFrame:
        self._claims.append(whole.select(ids.alias("claimed")))
        paired = kept.join(self.source.frame, ids == self._id, "left")
        if absent := _some(paired.where(ids.isNotNull() & self._id.isNull()), ids):
            raise Error(
                f"{self.source.name}: there is no row for some of the dataset's ids, such as {examples(absent)}. "
                "Ids are compared as text. Score those cases, or leave them out with `where`."
            )
        return paired

    def refuse_extras(self) -> None:
        claimed = reduce(lambda first, second: first.union(second), self._claims)
        if extra := _some(self.source.frame.join(claimed, self._id == sql.col("claimed"), "left_anti"), self._id):
            raise Error(
                f"{self.source.name}: some of its ids are in no dataset, such as {examples(extra)}. "
                "Check that it scores the same cases."
            )
