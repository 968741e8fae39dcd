"""Reads and checks every dataset of a config on this machine."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cmx_report import limits
from cmx_report.config import Config
from cmx_report.data.cells import as_text
from cmx_report.data.classes import Classes, find_classes
from cmx_report.data.finish import checked_ids, finish_rows, number_clusters, recode
from cmx_report.data.gather import Gathered, gather, spellings_of
from cmx_report.data.inputs import Inputs
from cmx_report.data.joins import OwnFile, own_path
from cmx_report.data.local import LocalSample
from cmx_report.data.parts import Data, Part, tuning_name
from cmx_report.data.rows import COUNT, LABEL, WEIGHT, Store
from cmx_report.data.slicing import slice_order
from cmx_report.data.split import split
from cmx_report.errors import Error, quoted


@dataclass(frozen=True)
class _Identity:
    """What can show that two datasets hold the same cases."""

    gathered: Gathered
    ids: pl.Series | None
    clusters: pl.Series | None


def load_data(config: Config, inputs: Inputs) -> Data:
    datasets = _gather_all(config, inputs)
    labels = spellings_of(datasets, lambda key: key == LABEL)
    classes = find_classes(config, labels, spellings_of(datasets, lambda key: key[0] == "decision"))
    read_as_flags = _recode_classes(datasets, classes)
    slice_names = {}
    for spec in config.all_slices:
        key = ("slice", spec.column)
        slice_names[spec.column], codes = slice_order(spec, [*spellings_of(datasets, key.__eq__), None])
        for dataset in datasets:
            recode(dataset, key, codes)
    identities = {each.name: _Identity(each, checked_ids(each), number_clusters(each)) for each in datasets}
    is_gridded = _tally_bytes(datasets) > limits.TALLY_MEMORY
    parts = {each.name: _part(config, each, classes.names, slice_names, is_gridded) for each in datasets}
    source = config.tune_on if config.tune_on in parts else datasets[0].name
    assert source
    for name in parts.keys() - {source}:
        rows, clusters = _shared(identities[source], identities[name])
        parts[name] = replace(parts[name], shared_rows=rows, shared_clusters=clusters)
    if config.tuning_fraction is None:
        return Data(classes.names, parts, source, read_as_flags)
    return Data(classes.names, {**_split(config, parts.pop(source)), **parts}, tuning_name(source), read_as_flags)


def _gather_all(config: Config, inputs: Inputs) -> list[Gathered]:
    own_files: dict[tuple[str | None, ...], OwnFile] = {}
    store, datasets = Store(), []
    for name in config.datasets:
        used = []
        for model in (model for model, each in config.models.items() if each.path):
            key = (model, own_path(config, model, name), config.column(name, "id"), config.column(name, "label"))
            if key not in own_files:
                own_files[key] = OwnFile(config, model, name, inputs)
            used.append(own_files[key])
        datasets.append(gather(config, name, inputs, used, store))
    for own in own_files.values():
        own.refuse_extras()
    return datasets


def _recode_classes(datasets: list[Gathered], classes: Classes) -> list[str]:
    read_as_flags = []
    for key in dict.fromkeys(key for each in datasets for key in each.chunks[0].spellings):
        if key[0] not in ("label", "own label", "decision"):
            continue
        spellings = spellings_of(datasets, key.__eq__)
        codes, is_flags = (
            classes.of_predictions(spellings) if key[0] == "decision" else (classes.of_labels(spellings), False)
        )
        read_as_flags += [str(key[1])] if is_flags else []
        for dataset in (each for each in datasets if key in each.chunks[0].spellings):
            recode(dataset, key, codes)
    return read_as_flags


def _tally_bytes(datasets: list[Gathered]) -> int:
    """About what exact tallies take: sorted arrays for each score, and some fifteen more the size of its positives."""
    total = 0
    for batch in (chunk.batch for dataset in datasets for chunk in dataset.chunks):
        roles = [key[0] for key in batch]
        arrays = 1 + 2 * (WEIGHT in batch or COUNT in batch) + roles.count("amount")
        total += 8 * roles.count("score") * (arrays * batch.size + 15 * int(np.count_nonzero(batch[LABEL] == 1)))
    return total


def _part(
    config: Config, dataset: Gathered, classes: list[str], slice_names: dict[str, list[str]], is_gridded: bool
) -> Part:
    kept = sum(chunk.batch.size for chunk in dataset.chunks)
    left_out = {"where": dataset.rows_read - kept, "missing": finish_rows(config, dataset, classes)}
    batches = [chunk.batch for chunk in dataset.chunks if chunk.batch.size]
    rules = {name: model.positive_when for name, model in config.models.items()}
    sample = LocalSample(batches, len(classes), rules, slice_names, config.seed, is_gridded)
    return Part(
        name=dataset.name,
        sample=sample,
        origins=list({(each.name, each.source, each.sha256): each for each in dataset.origins}.values()),
        rows_read=dataset.rows_read,
        left_out={key: rows for key, rows in left_out.items() if rows},
        is_weighted=WEIGHT in batches[0],
        clusters=sample.cluster_count(),
        unmatched=dataset.unmatched,
    )


def _shared(tuning: _Identity, other: _Identity) -> tuple[int, int]:
    """How many rows, and how many clusters, the two have in common."""

    def common(first: pl.Series | None, second: pl.Series | None) -> int:
        if first is None or second is None:
            return 0
        first, second = (first, second) if first.dtype == second.dtype else (as_text(first), as_text(second))
        return int(first.drop_nulls().is_in(second.implode()).sum())

    # Without ids, the same rows of the same bytes are still the same cases.
    kept = {(origin.sha256, end): bits for origin, end, bits in tuning.gathered.footprint}
    same_rows = sum(
        int(np.bitwise_count(bits & kept[origin.sha256, end]).sum())
        for origin, end, bits in other.gathered.footprint
        if tuning.gathered.sheet == other.gathered.sheet and len(kept.get((origin.sha256, end), ())) == len(bits)
    )
    return max(same_rows, common(tuning.ids, other.ids)), common(tuning.clusters, other.clusters)


def _split(config: Config, whole: Part) -> dict[str, Part]:
    assert isinstance(whole.sample, LocalSample) and config.tuning_fraction
    sides = split(whole.sample.batches, whole.sample.classes, config.tuning_fraction, config.seed)
    if not all(sides):
        raise Error(f"tune_on: {quoted(whole.name)} has too few cases or clusters to be split by {config.tune_on}.")
    parts, rows = {}, sum(batch.size for batch in whole.sample.batches)
    for name, batches in zip((tuning_name(whole.name), whole.name), sides, strict=True):
        sample = replace(whole.sample, batches=batches)
        left_out = whole.left_out | {"tune_on": rows - sum(batch.size for batch in batches)}
        parts[name] = replace(whole, name=name, sample=sample, left_out=left_out, clusters=sample.cluster_count())
    return parts
