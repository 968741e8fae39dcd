"""Joins a model file to a dataset's rows in Spark, by id."""

from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from cmx_report.config import Config
from cmx_report.data.engines.spark.columns import as_key
from cmx_report.data.engines.spark.source import Field, Sources
from cmx_report.data.roles import model_file_path, model_label_roles, model_roles
from cmx_report.data.validation import EXTRA_IDS, MODEL_FILE_LACKS_AN_ID, REPEATED_IDS, UNSCORED_IDS
from cmx_report.support.errors import examples

_EXAMPLES = 3


def _example_values(frame: DataFrame, column: Column) -> list[str]:
    return [row[0] for row in frame.select(column).limit(_EXAMPLES).collect()]


def refuse_repeats(frame: DataFrame, field: Field) -> None:
    """Refuses an id that occurs twice, and gives some examples."""
    counted = frame.groupBy(as_key(field).alias("id")).count().dropna()
    if repeated := _example_values(counted.where(REPEATED_IDS.fails(sql.col("count"))), sql.col("id")):
        raise REPEATED_IDS.error(field, f", such as {examples(repeated)}")


class SparkModelFile:
    """The Spark engine's `ModelFile`, which is read as Parquet."""

    def __init__(self, config: Config, model: str, dataset: str, sources: Sources) -> None:
        self.source = sources.parquet(
            model_file_path(config, model, dataset), prefix=f"m{list(config.models).index(model)}_"
        )
        labels = model_label_roles(config, model, dataset, ("model label", model))
        self.roles = model_roles(config, model) | labels.if_among(list(filter(self.source.has, labels.columns)))
        self.source.require_lengths(self.roles.lengths)
        field = self.source.field(config.column(dataset, "id") or "")
        self.origin, self._id = self.source.origin([field.name, *self.roles.columns]), as_key(field)
        self._dataset_ids: list[DataFrame] = []
        if _example_values(self.source.frame.where(self._id.isNull()), self._id):
            raise MODEL_FILE_LACKS_AN_ID.error(field)
        refuse_repeats(self.source.frame, field)

    def join_to(self, kept: DataFrame, whole: DataFrame, ids: Column) -> DataFrame:
        """Adds this file's columns to the `kept` rows. Ids in `whole` that `where` left out are not extra."""
        self._dataset_ids.append(whole.select(ids.alias("dataset_id")))
        paired = kept.join(self.source.frame, ids == self._id, "left")
        if absent := _example_values(paired.where(ids.isNotNull() & self._id.isNull()), ids):
            raise UNSCORED_IDS.error(self.source.name, f", such as {examples(absent)}")
        return paired

    def refuse_extras(self) -> None:
        dataset_ids = reduce(lambda first, second: first.union(second), self._dataset_ids)
        unmatched = self.source.frame.join(dataset_ids, self._id == sql.col("dataset_id"), "left_anti")
        if extra := _example_values(unmatched, self._id):
            raise EXTRA_IDS.error(self.source.name, f", such as {examples(extra)}")
