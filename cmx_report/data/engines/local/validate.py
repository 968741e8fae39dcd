"""Encodes the categorical columns, and applies the checks that need the classes or the whole dataset."""

from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np
import polars as pl

from cmx_report.config import Config
from cmx_report.data.cells import first_true
from cmx_report.data.classes import MISSING
from cmx_report.data.coding import Coding
from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.cases import OPERATIONS
from cmx_report.data.engines.local.entities import EntityRows
from cmx_report.data.engines.local.incomplete import fill_all_but_outputs
from cmx_report.data.engines.local.joins import concat_columns, concat_places, refuse_repeats
from cmx_report.data.engines.local.parse import widened
from cmx_report.data.engines.local.read import LocalDataset, ParsedChunk
from cmx_report.data.keys import (
    CLUSTER,
    CONFIDENCE,
    COUNT,
    HAS_GAP,
    ID,
    LABEL,
    LABELLED_KEY,
    LISTED,
    OTHER_FOLD,
    RAW_AMOUNT,
    ROWS,
    Key,
    is_fold,
)
from cmx_report.data.outputs import fill_stated_gaps, is_needed, output_checks, scores_to_probabilities
from cmx_report.data.roles import amounts
from cmx_report.data.slicing import pool_limit
from cmx_report.data.validation import (
    ABSENT_CLUSTER,
    LABELS_DIFFER,
    missing_value_checks,
    number_checks,
    positive_score,
    require_cases,
    row_masks,
)
from cmx_report.stats.arrays import Array
from cmx_report.support import limits
from cmx_report.support.errors import Error, quoted
from cmx_report.support.text import exact


def recode(dataset: LocalDataset, key: Key, codes: Mapping[str | None, int]) -> None:
    """Replaces each chunk's own codes for a column with those that every dataset shares."""
    kind = np.int8 if max(codes.values(), default=0) < 127 else np.int16
    for chunk in dataset.chunks:
        shared_codes = np.array([codes.get(spelling, MISSING) for spelling in chunk.spellings[key]], kind)
        chunk.batch[key] = shared_codes.take(chunk.batch[key])


def number_clusters(dataset: LocalDataset) -> pl.Series | None:
    """Numbers the clusters in the order of their names, so that the order of the rows does not matter."""
    if CLUSTER not in dataset.chunks[0].spellings:
        return None
    spellings = pl.concat([chunk.spellings[CLUSTER] for chunk in dataset.chunks])
    names = spellings.drop_nulls().unique().sort()
    names = names.filter(~names.str.to_lowercase().is_in(ABSENT_CLUSTER))
    numbers = spellings.replace_strict(names, range(len(names)), default=MISSING, return_dtype=pl.Int32).to_numpy()
    for chunk in dataset.chunks:
        own, numbers = np.split(numbers, [len(chunk.spellings[CLUSTER])])
        chunk.batch[CLUSTER] = own.take(chunk.batch[CLUSTER])
    return names


def checked_ids(dataset: LocalDataset) -> pl.Series | None:
    """Returns the dataset's ids, if it has any, and refuses repeated ones."""
    by_chunk = [chunk.ids for chunk in dataset.chunks if chunk.ids is not None]
    if not by_chunk:
        return None
    ids = concat_columns(by_chunk)
    refuse_repeats(ids, concat_places([chunk.columns[ID][0] for chunk in dataset.chunks], list(map(len, by_chunk))))
    return ids


def combine_entities(config: Config, dataset: LocalDataset, coding: Coding, store: Store) -> None:
    """Checks and settles the rows, and combines each entity's. `validate_rows` is then left with the amounts."""
    for chunk in dataset.chunks:
        _compare_labels(chunk, coding.classes)
        # Only the entity's class says whether it needs an amount.
        keys = [key for key in chunk.columns if key[0] not in ("amount", LISTED)]
        is_missing = _settle_outputs(config, dataset.name, chunk, coding, keys)
        chunk.batch[HAS_GAP] = np.any([mask for key, mask in is_missing.items() if key != LABEL], axis=0)
    _agree_on_precision([chunk.batch for chunk in dataset.chunks])
    EntityRows(config, dataset).combine(store)


def validate_rows(
    config: Config, dataset: LocalDataset, coding: Coding, store: Store
) -> tuple[int, list[Batch], list[Batch]]:
    """Checks the rows, turns amounts into costs, and removes the rows that cannot be used.

    Returns the number of rows dropped for a missing value, the batches of those that lack only a label, and the
    batches of those that lack something else.
    """
    dropped, unlabelled, incomplete = 0, [], []
    for chunk in dataset.chunks:
        batch = chunk.batch
        _compare_labels(chunk, coding.classes)
        _amounts_to_costs(config, chunk)
        if config.decide_per:
            is_missing = _missing_values(config, dataset.name, chunk, chunk.columns) | {HAS_GAP: batch[HAS_GAP]}
            del batch[HAS_GAP]
        else:
            is_missing = _settle_outputs(config, dataset.name, chunk, coding, list(chunk.columns))
        lacks_label = is_missing[LABEL]
        if config.has_pending_labels:
            batch[LABELLED_KEY], batch[LABEL] = (~lacks_label).astype(np.int8), batch[LABEL].clip(0)
            is_missing[LABEL] = np.zeros(batch.size, bool)
        masks = row_masks(is_missing, batch)
        for key in (key for key in batch if key[0] == OTHER_FOLD):
            del batch[key]
        dropped += int(batch[ROWS][masks.is_dropped].sum() if ROWS in batch else np.count_nonzero(masks.is_dropped))
        if len(rows := np.flatnonzero(masks.is_unlabelled)):
            unlabelled.append(Batch(store, batch.take(rows) | {LABEL: np.zeros(len(rows), np.int8)}))
        if len(rows := np.flatnonzero(masks.is_incomplete)):
            labels = {LABEL: batch[LABEL][rows].clip(0), LABELLED_KEY: (~lacks_label[rows]).astype(np.int8)}
            incomplete.append(Batch(store, batch.take(rows) | labels))
        if not masks.is_labelled.all():
            batch.keep(np.flatnonzero(masks.is_labelled))
    require_cases(dataset.name, sum(chunk.batch.size for chunk in dataset.chunks))
    _agree_on_precision([*(chunk.batch for chunk in dataset.chunks), *unlabelled, *incomplete])
    fill_all_but_outputs(config, incomplete, [chunk.batch for chunk in dataset.chunks if chunk.batch.size])
    return dropped, unlabelled, incomplete


def _settle_outputs(
    config: Config, dataset: str, chunk: ParsedChunk, coding: Coding, keys: Iterable[Key]
) -> dict[Key, Array]:
    """Leaves each model with its final scores or decisions. Returns a mask of the missing values under each key."""
    batch, scales = chunk.batch, {name: model.scale for name, model in config.models.items()}
    for key in (key for key in batch if key[0] == CONFIDENCE and not config.task.has_threshold):
        del batch[key]
    fill_stated_gaps(config, coding.stand_ins, batch, OPERATIONS)
    is_missing = _missing_values(config, dataset, chunk, keys)
    for key, problem, fails in output_checks(config, batch, OPERATIONS):
        if (row := first_true(fails)) is not None:
            raise problem.error(chunk.cell(key, row))
    scores_to_probabilities(scales, config.is_multilabel, batch, OPERATIONS)
    confidences_to_scores(batch)
    return is_missing


def _compare_labels(chunk: ParsedChunk, classes: list[str]) -> None:
    """Checks each model file's labels against the dataset's, and then discards them."""
    for key in (key for key in chunk.batch if key[0] == "model label"):
        model_label, label = chunk.batch[key], chunk.batch[LABEL]
        differs = LABELS_DIFFER.fails(model_label, label)
        if (row := first_true(differs)) is not None:
            case = "" if chunk.ids is None else f" for the id {quoted(chunk.ids[row])}"
            raise LABELS_DIFFER.error(
                chunk.cell(key, row),
                f"{case}. It is {quoted(classes[model_label[row]])} here, but {quoted(classes[label[row]])} at "
                f"{chunk.cell(LABEL, row)}. The files disagree on {differs.sum():,} or more rows",
            )
        del chunk.batch[key]


def amount_moments(config: Config, dataset: LocalDataset) -> dict[str, Array]:
    """Returns each amount's count, sum and sum of squares in class 0 and class 1, with the shape (2, 3).

    It must be called before `validate_rows` turns the amounts into costs.
    """
    moments = {name: np.zeros((2, 3)) for name in amounts(config)}
    for (name, amount), chunk in product(amounts(config).items(), dataset.chunks):
        sizes = (
            np.minimum(np.abs(chunk.batch["amount", name]), limits.LARGEST_NUMBER) * amount.cost.times
            + amount.cost.plus
        )
        # The counts have not been checked yet either.
        counts = chunk.batch[COUNT].clip(0, limits.LARGEST_NUMBER) if COUNT in chunk.batch else np.ones(len(sizes))
        is_known = ~np.isnan(sizes + counts)
        for of_class in (0, 1):
            is_own = (chunk.batch[LABEL] == of_class) & is_known
            own, cases = sizes[is_own], counts[is_own]
            moments[name][of_class] += cases.sum(), cases @ own, (cases * own) @ own
    return moments


def _amounts_to_costs(config: Config, chunk: ParsedChunk) -> None:
    """Checks each column of amounts, and replaces it with the cost that each case can incur."""
    for name, amount in amounts(config).items():
        key, can_incur = ("amount", name), chunk.batch[LABEL] == amount.of_class
        raw = chunk.batch[key]
        if config.may_lack_labels:
            is_number = (raw >= 0) & (raw <= limits.LARGEST_NUMBER)
            chunk.batch[RAW_AMOUNT, amount.cost.column] = np.where(is_number, raw, -1).astype(np.float64)
        values = np.where(can_incur, raw, 0)
        for check in number_checks(config, key, is_float32=False):
            if (row := first_true(can_incur & check.fails(values))) is not None:
                raise check.error(chunk.cell(key, row), f" ({exact(float(values[row]))})")
        chunk.batch[key] = np.where(can_incur, values * amount.cost.times + amount.cost.plus, 0)


def confidences_to_scores(batch: Batch) -> None:
    """Replaces each predicted class and its confidence with the positive class's score."""
    for _, model in (key for key in batch if key[0] == CONFIDENCE):
        confidence = batch[CONFIDENCE, model]
        to_float32 = (lambda values: values.astype(np.float32)) if confidence.dtype == np.float32 else None
        scores = positive_score(batch["decision", model] == 1, confidence.astype(np.float64), np.where, to_float32)
        batch["score", model, 1] = np.where(batch["decision", model] == MISSING, np.nan, scores).astype(scores.dtype)
        del batch[CONFIDENCE, model], batch["decision", model]


def _missing_values(config: Config, dataset: str, chunk: ParsedChunk, keys: Iterable[Key]) -> dict[Key, Array]:
    """Returns a mask of each column's missing values, unless the config refuses them."""
    is_missing = {}
    for key in keys:
        if key == ID and chunk.ids is not None:
            is_missing[key] = chunk.ids.is_null().to_numpy()
        elif key in chunk.batch and is_needed(config, key):
            is_missing[key] = chunk.batch[key] == MISSING if key in chunk.spellings else np.isnan(chunk.batch[key])
        else:
            continue
        for check in missing_value_checks(config, dataset, key):
            if (row := first_true(check.fails(is_missing[key]))) is not None:
                raise check.error(chunk.cell(key, row))
    return is_missing


def _agree_on_precision(batches: list[Batch]) -> None:
    """Widens a model's float32 scores if any of its other scores are float64."""
    scores = [(batch, key) for batch in batches for key in batch if key[0] == "score"]
    wide = {key[1] for batch, key in scores if batch.dtype(key) != np.float32}
    for batch, key in scores:
        if key[1] in wide and batch.dtype(key) == np.float32:
            batch[key] = widened(batch[key])


def refuse_spanning_clusters(config: Config, dataset: LocalDataset, fold_names: list[str]) -> None:
    """Refuses a cluster that spans folds, in the dataset's folds or in those of any model or repeat."""
    if dataset.clusters is None:
        return
    for key in filter(is_fold, dataset.chunks[0].batch):
        # The extra one is for the rows that lack a cluster.
        lowest = np.full(len(dataset.clusters) + 1, len(fold_names), np.int16)
        for chunk in dataset.chunks:
            has_fold = chunk.batch[key] != MISSING
            np.minimum.at(lowest, chunk.batch[CLUSTER][has_fold], chunk.batch[key][has_fold].astype(np.int16))
        for chunk in dataset.chunks:
            clusters, folds = chunk.batch[CLUSTER], chunk.batch[key]
            if (row := first_true((clusters != MISSING) & (folds > lowest[clusters]))) is None:
                continue
            cluster, fold = int(clusters[row]), int(lowest[clusters[row]])
            elsewhere = next(
                other.cell(key, at)
                for other in dataset.chunks
                if (at := first_true((other.batch[CLUSTER] == cluster) & (other.batch[key] == fold))) is not None
            )
            name, here, there = map(quoted, (dataset.clusters[cluster], fold_names[folds[row]], fold_names[fold]))
            if any(pool_limit(config, chunk.columns[own][1]) for own in (CLUSTER, key)):
                name, here, there = "of this row", "one", "another"
            raise Error(
                f"{chunk.cell(key, row)}: the cluster {name} spans folds. It is in "
                f"{here} here, and in {there} at {elsewhere}. "
                "Its cases would be scored by a model that was trained on its other cases. "
                "Cross-validate with each cluster in one fold, as GroupKFold does."
            )
