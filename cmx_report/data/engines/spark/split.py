"""Sets aside the same part of a dataset for tuning as the local engine does, by a hash of each id or cluster."""

from dataclasses import replace

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql

from cmx_report.data.engines.spark.sample import SparkSample
from cmx_report.data.keys import CLUSTER, LABEL, RANK
from cmx_report.data.quotas import quota, rarity

# Hashes are first counted by this many leading hexadecimal digits, so that few have to reach the driver.
_PREFIX = 4


def rank_of(name: Column, seed: int) -> Column:
    """The first 64 bits of the SHA-256 of "seed:name", in hexadecimal."""
    return sql.substring(sql.sha2(sql.concat(sql.lit(f"{seed}:"), name), 256), 1, 16)


def split(sample: SparkSample, fraction: float) -> tuple[SparkSample, SparkSample]:
    """Returns the tuning rows and the rest. A stratum is a class, or for a cluster its rarest class."""
    label, rank, is_clustered = sql.col(sample.names[LABEL]), sql.col(sample.names[RANK]), CLUSTER in sample.names
    frame = sample.frame.withColumn("stratum", label)
    if is_clustered:
        of_class = sql.lit(rarity(sample.rows_by_class()).tolist())
        frame = frame.withColumn("stratum", sql.min(sql.get(of_class, label)).over(Window.partitionBy(rank)))
    units = frame.select("stratum", rank.alias("rank"))
    cuts = _first_left_out(units.distinct() if is_clustered else units, sample.classes, fraction, is_clustered)
    is_tuning = rank < sql.get(sql.lit(cuts), sql.col("stratum"))
    tuning, rest = (frame.where(side).drop("stratum") for side in (is_tuning, ~is_tuning))
    rows = tuning.count()
    return replace(sample, frame=tuning, rows=rows), replace(sample, frame=rest, rows=sample.rows - rows)


def _first_left_out(units: DataFrame, strata: int, fraction: float, are_rounded_together: bool) -> list[str]:
    """Returns for each stratum the lowest hash that falls outside its quota of tuning rows."""
    prefix, counts = (
        sql.conv(sql.substring("rank", 1, _PREFIX), 16, 10).cast("int"),
        np.zeros((strata, 16**_PREFIX), int),
    )
    found = units.groupBy("stratum", prefix.alias("prefix")).count().toArrow()
    counts[found["stratum"].to_numpy(), found["prefix"].to_numpy()] = found["count"].to_numpy()
    # The last of the ranks sorts before this.
    cuts, wanted, seen = ["g"] * strata, {}, 0
    for stratum, own in enumerate(counts):
        size = int(own.sum())
        taken, seen = quota(fraction, seen if are_rounded_together else 0, size), seen + size
        if taken < size:
            at = int(np.cumsum(own).searchsorted(taken, "right"))
            wanted[stratum] = at, taken - int(own[:at].sum())
    keys = [stratum * 16**_PREFIX + at for stratum, (at, _) in wanted.items()]
    near = units.where((sql.col("stratum") * 16**_PREFIX + prefix).isin(keys)).groupBy("stratum")
    for stratum, ranks in near.agg(sql.collect_list("rank")).collect():
        cuts[stratum] = sorted(ranks)[wanted[stratum][1]]
    return cuts
