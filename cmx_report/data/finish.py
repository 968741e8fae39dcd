"""Turns spellings into codes, deals with missing values, and checks what spans a whole dataset."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from cmx_report import limits
from cmx_report.config import Config
from cmx_report.data.cells import ABSENT, as_text, first
from cmx_report.data.classes import MISSING
from cmx_report.data.gather import ID, Chunk, Gathered
from cmx_report.data.joins import chained, refuse_repeats
from cmx_report.data.roles import amounts
from cmx_report.data.rows import CLUSTER, COUNT, LABEL, WEIGHT, Key
from cmx_report.errors import Error, quoted
from cmx_report.stats.arrays import Array


def recode(dataset: Gathered, key: Key, codes: Mapping[str, int] | Mapping[str | None, int]) -> None:
    kind = np.int8 if max(codes.values(), default=0) < 127 else np.int16
    for chunk in dataset.chunks:
        chunk.batch[key] = np.array([codes.get(each, MISSING) for each in chunk.spellings[key]], kind)[chunk.batch[key]]


def number_clusters(dataset: Gathered) -> pl.Series | None:
    """Numbers the clusters in the order of their names, so that the order of the rows does not matter."""
    if CLUSTER not in dataset.chunks[0].spellings:
        return None
    names = pl.concat([chunk.spellings[CLUSTER] for chunk in dataset.chunks]).drop_nulls().unique().sort()
    names = names.filter(~names.str.to_lowercase().is_in([word for word in ABSENT if word != "na"]))
    for chunk in dataset.chunks:
        numbers = chunk.spellings[CLUSTER].replace_strict(
            names, range(len(names)), default=MISSING, return_dtype=pl.Int32
        )
        chunk.batch[CLUSTER] = numbers.to_numpy()[chunk.batch[CLUSTER]]
    return names


def checked_ids(dataset: Gathered) -> pl.Series | None:
    parts = [chunk.ids for chunk in dataset.chunks if chunk.ids is not None]
    if not parts:
        return None
    ids = pl.concat(parts if len({each.dtype for each in parts}) == 1 else list(map(as_text, parts)))
    refuse_repeats(ids, chained([chunk.columns[ID][0] for chunk in dataset.chunks], list(map(len, parts))))
    return ids


def finish_rows(config: Config, dataset: Gathered, classes: list[str]) -> int:
    """Returns how many rows were dropped for a missing value."""
    dropped = 0
    for chunk in dataset.chunks:
        _compare_labels(chunk, classes)
        _price(config, chunk)
        is_missing = _missing(config, chunk)
        dropped += int(is_missing.sum())
        # A row of no weight or no cases is used, and adds nothing.
        is_void = np.any(
            [is_missing, *(chunk.batch[key] == 0 for key in (COUNT, WEIGHT) if key in chunk.batch)], axis=0
        )
        if is_void.any():
            chunk.batch.keep(np.flatnonzero(~is_void))
    if not any(chunk.batch.size for chunk in dataset.chunks):
        raise Error(f"datasets.{dataset.name}: no case is left, since every row lacks a value or counts for nothing.")
    _agree_on_precision(dataset)
    return dropped


def _compare_labels(chunk: Chunk, classes: list[str]) -> None:
    for key in (key for key in chunk.batch if key[0] == "own label"):
        own, label = chunk.batch[key], chunk.batch[LABEL]
        differs = (own != label) & (own != MISSING) & (label != MISSING)
        if (row := first(differs)) is not None:
            case = "" if chunk.ids is None else f" for the id {quoted(chunk.ids[row])}"
            raise Error(
                f"{chunk.cell(key, row)}: the label{case} is {quoted(classes[own[row]])}, but it is "
                f"{quoted(classes[label[row]])} at {chunk.cell(LABEL, row)}. The files disagree on "
                f"{differs.sum():,} or more rows. Make them agree, or remove the labels from the model's file."
            )
        del chunk.batch[key]


def _price(config: Config, chunk: Chunk) -> None:
    for name, amount in amounts(config).items():
        key = ("amount", name)
        values = np.where(chunk.batch[LABEL] == amount.of_class, chunk.batch[key], 0)
        if (row := first((values < 0) | (values > limits.LARGEST_NUMBER))) is not None:
            raise Error(
                f"{chunk.cell(key, row)}: a cost lies between 0 and {limits.LARGEST_NUMBER:g}, and "
                f"{values[row]:g} does not."
            )
        chunk.batch[key] = np.where(
            chunk.batch[LABEL] == amount.of_class, values * amount.cost.times + amount.cost.plus, 0
        )


def _missing(config: Config, chunk: Chunk) -> Array:
    is_missing = np.zeros(chunk.batch.size, bool)
    for key in chunk.columns:
        if key == ID and chunk.ids is not None:
            lacks = chunk.ids.is_null().to_numpy()
        elif key in chunk.batch:
            lacks = chunk.batch[key] == MISSING if key in chunk.spellings else np.isnan(chunk.batch[key])
        else:
            continue
        if config.missing == "error" and (row := first(lacks)) is not None:
            as_class = " If it names a class, list it in `classes`." if key == LABEL else ""
            raise Error(
                f"{chunk.cell(key, row)}: the value is missing. Fill it in, or set `missing: drop` "
                f"to leave such rows out and count them.{as_class}"
            )
        is_missing |= lacks
    return is_missing


def _agree_on_precision(dataset: Gathered) -> None:
    """Where files mix float32 and float64, a float32 becomes the decimal that it prints as, and compares as before."""
    batches = [chunk.batch for chunk in dataset.chunks]
    for key in (key for key in batches[0] if key[0] == "score"):
        narrow = [batch for batch in batches if batch.dtype(key) == np.float32]
        for batch in narrow if len(narrow) < len(batches) else ():
            batch[key] = pl.Series(batch[key]).cast(pl.String).cast(pl.Float64).to_numpy()
