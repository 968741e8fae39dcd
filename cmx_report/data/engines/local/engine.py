"""Implements the steps of loading for rows that are arrays in this process."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cmx_report.config import Config
from cmx_report.data.coding import Coding
from cmx_report.data.engines.local.batches import Batch, Store
from cmx_report.data.engines.local.joins import LocalModelFile, ModelOutputs
from cmx_report.data.engines.local.label_lists import spread_label_lists
from cmx_report.data.engines.local.listing import LocalLister, RowDetails
from cmx_report.data.engines.local.long.read import LongTables
from cmx_report.data.engines.local.multilabel import LocalMultilabelSample
from cmx_report.data.engines.local.read import LocalDataset, read_dataset
from cmx_report.data.engines.local.sample import LocalSample
from cmx_report.data.engines.local.split import rank_rows, split
from cmx_report.data.engines.local.validate import (
    amount_moments,
    checked_ids,
    combine_entities,
    number_clusters,
    recode,
    refuse_spanning_clusters,
    validate_rows,
)
from cmx_report.data.inputs import Inputs
from cmx_report.data.keys import CONFIDENCE, COUNT, LABEL, ROWS, WEIGHT, Key
from cmx_report.data.load import ValidRows
from cmx_report.data.roles import model_file_path
from cmx_report.data.sweeps.roster import Roster
from cmx_report.stats.summaries.sample import FOLD, HAS_LABEL, LABELLED, Sample
from cmx_report.support import limits


class LocalEngine:
    """This is the `Engine` that holds the rows as NumPy arrays in this process."""

    def __init__(self, stated: Config, roster: Roster, inputs: Inputs, tables: LongTables) -> None:
        """`stated` is the config as it was written. The roster has it with each sweep expanded into its models."""
        self._stated, self._config, self._members = stated, roster.config, roster.members
        self._inputs, self._tables, self._store = inputs, tables, Store()
        self._details: dict[str, RowDetails] = {}

    def open_model_file(self, model: str, dataset: str) -> LocalModelFile:
        member = self._members[model]
        source = model_file_path(self._stated, member.entry, dataset)
        return LocalModelFile(self._config, model, dataset, self._inputs, member, source)

    def read_dataset(self, name: str, model_files: list[LocalModelFile]) -> LocalDataset:
        outputs: list[ModelOutputs] = [*self._tables.outputs_for(name, self._members), *model_files]
        return read_dataset(self._config, name, self._inputs, outputs, self._store, self._tables.datasets.get(name))

    def read_label_lists(self, datasets: Sequence[LocalDataset]) -> list[str]:
        return spread_label_lists(self._config, [chunk for dataset in datasets for chunk in dataset.chunks])

    def validate_rows(self, datasets: Sequence[LocalDataset], coding: Coding) -> list[ValidRows]:
        config = self._config
        self._tables.close()
        self._details = {dataset.name: dataset.details for dataset in datasets if dataset.details}
        for dataset in datasets:
            for key in coding.codes.keys() & dataset.chunks[0].spellings.keys():
                recode(dataset, key, coding.codes[key])
            dataset.ids, dataset.clusters = checked_ids(dataset), number_clusters(dataset)
            refuse_spanning_clusters(config, dataset, coding.slice_names.get(FOLD, []))
        narrow = [_float32_keys(dataset) for dataset in datasets]
        for dataset in datasets if config.decide_per else ():
            combine_entities(config, dataset, coding, self._store)
        if config.tuning_fraction and self._inputs.methods > 1:
            rank_rows(datasets[0], config.seed)
        is_gridded = not config.is_multilabel and _sorted_bytes(config, datasets) > limits.SORTED_SCORE_MEMORY
        kind = LocalMultilabelSample if config.is_multilabel else LocalSample
        comparisons = {name: model.positive_when for name, model in config.models.items()}

        def sample(batches: list[Batch]) -> LocalSample:
            return kind(batches, len(coding.classes), comparisons, coding.slice_names, config.seed, is_gridded)

        found = []
        for dataset, float32 in zip(datasets, narrow, strict=True):
            moments = amount_moments(config, dataset)
            dropped, *left_out = validate_rows(config, dataset, coding, self._store)
            batches = [chunk.batch for chunk in dataset.chunks if chunk.batch.size]
            unlabelled, incomplete = (sample(rows) if rows else None for rows in left_out)
            if incomplete:
                incomplete.slice_names = {**coding.slice_names, LABELLED: list(HAS_LABEL)}
            found.append(ValidRows(sample(batches), dropped, unlabelled, incomplete, moments, float32))
        return found

    def split(self, sample: Sample, fraction: float) -> tuple[Sample, Sample]:
        assert isinstance(sample, LocalSample)
        tuning, rest = split(sample.batches, sample.classes, fraction, self._config.seed, self._config.has_plan)
        return replace(sample, batches=tuning), replace(sample, batches=rest)

    def rows_in(self, sample: Sample) -> int:
        assert isinstance(sample, LocalSample)
        return sum(int(batch[ROWS].sum()) if ROWS in batch else batch.size for batch in sample.batches)

    def lister(self) -> LocalLister:
        return LocalLister(self._details)


def _float32_keys(dataset: LocalDataset) -> set[Key]:
    return {key for chunk in dataset.chunks for key in chunk.batch if chunk.batch.dtype(key) == np.float32}


def _sorted_bytes(config: Config, datasets: Sequence[LocalDataset]) -> int:
    """Estimates the bytes of exact `SortedScores`: each score's arrays, and about 15 more as long as its positives."""
    total = 0
    for batch in (chunk.batch for dataset in datasets for chunk in dataset.chunks):
        roles = [key[0] for key in batch]
        scores = roles.count("score") + (roles.count(CONFIDENCE) if config.task.has_threshold else 0)
        arrays = (3 if WEIGHT in batch or COUNT in batch else 1) + roles.count("amount")
        total += 8 * scores * (arrays * batch.size + 15 * int(np.count_nonzero(batch[LABEL] == 1)))
    return total
