"""Reads and checks every dataset of a config in Spark."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pyspark.errors import PySparkException

from cmx_report.config import Config
from cmx_report.data.classes import Classes, find_classes
from cmx_report.data.inputs import Inputs
from cmx_report.data.joins import own_path
from cmx_report.data.parts import Data, Part
from cmx_report.data.rows import LABEL, WEIGHT, Key
from cmx_report.data.slicing import slice_order
from cmx_report.data.spark.draft import Codes, Draft
from cmx_report.data.spark.joins import OwnTable
from cmx_report.data.spark.sample import SparkSample
from cmx_report.data.spark.source import Sources
from cmx_report.errors import Error
from cmx_report.stats.rules import Scale


@contextmanager
def spark_data(config: Config, inputs: Inputs) -> Iterator[Data]:
    """The checked rows stay cached in the user's session until the body ends."""
    try:
        with ExitStack() as cached:
            yield _load(config, inputs, cached)
    except PySparkException as error:
        raise Error(f"Spark: {str(error).strip().splitlines()[0][:500]}") from None


def _load(config: Config, inputs: Inputs, cached: ExitStack) -> Data:
    drafts = _drafts(config, inputs)
    labels = _spellings(drafts, lambda key: key == LABEL)
    classes = find_classes(config, labels, _spellings(drafts, lambda key: key[0] == "decision"))
    codes, read_as_flags = _class_codes(drafts, classes)
    slice_names = {}
    for spec in config.all_slices:
        uses: Counter[str] = Counter()
        for sliced in (draft.slices[spec.column] for draft in drafts):
            for spelling, rows in zip(sliced.spellings, sliced.distinct.rows, strict=True):
                uses.update({spelling: rows} if spelling else {})
        ordered = sorted(uses, key=lambda each: (-uses[each], each))
        slice_names[spec.column], codes["slice", spec.column] = slice_order(spec, [*ordered, None])
    tuning = next((each for each in drafts if each.name == config.tune_on), drafts[0])
    parts = {}
    for draft in drafts:
        inputs.progress(f"Checking {draft.name}", None)
        part = _part(config, draft, codes, len(classes.names), slice_names, cached)
        parts[draft.name] = part if draft is tuning else replace(part, **_shared(tuning, draft))
    return Data(classes.names, parts, tuning.name, read_as_flags)


def _drafts(config: Config, inputs: Inputs) -> list[Draft]:
    sources, drafts = Sources(inputs.folder, inputs.frames), []
    own_tables: dict[tuple[str | None, ...], OwnTable] = {}
    for name, dataset in config.datasets.items():
        inputs.progress(f"Reading {name}", None)
        used = []
        for model in (model for model, each in config.models.items() if each.path):
            key = (model, own_path(config, model, name), config.column(name, "id"), config.column(name, "label"))
            if key not in own_tables:
                own_tables[key] = OwnTable(config, model, name, sources)
            used.append(own_tables[key])
        drafts.append(Draft(config, name, sources.of_dataset(name, dataset), used))
    for own in own_tables.values():
        own.refuse_extras()
    return drafts


def _spellings(drafts: list[Draft], wanted: Callable[[Key], bool]) -> dict[str, Callable[[], str]]:
    uses: Counter[str] = Counter()
    places: dict[str, Callable[[], str]] = {}
    for distinct in (each for draft in drafts for key, each in draft.distinct.items() if wanted(key)):
        for spelling, rows in zip(distinct.spellings, distinct.rows, strict=True):
            if spelling is not None:
                uses[spelling] += rows
                places.setdefault(spelling, distinct.field.__str__)
    return {spelling: places[spelling] for spelling in sorted(uses, key=lambda each: (-uses[each], each))}


def _class_codes(drafts: list[Draft], classes: Classes) -> tuple[dict[Key, Any], list[str]]:
    codes, read_as_flags = {}, []
    for key in dict.fromkeys(key for draft in drafts for key in draft.distinct):
        spellings = _spellings(drafts, key.__eq__)
        codes[key], is_flags = (
            classes.of_predictions(spellings) if key[0] == "decision" else (classes.of_labels(spellings), False)
        )
        if is_flags:
            read_as_flags.append(str(key[1]))
    return codes, read_as_flags


def _part(
    config: Config, draft: Draft, codes: Codes, classes: int, slice_names: Mapping[str, list[str]], cached: ExitStack
) -> Part:
    frame, columns, rows, dropped = draft.finished(codes)
    names = {key: f"v{index}" for index, key in enumerate(columns)}
    frame = frame.select(*(column.alias(names[key]) for key, column in columns.items())).persist()
    cached.callback(frame.unpersist)
    scales = {name: Scale(model.positive_when, name in draft.float32) for name, model in config.models.items()}
    sample = SparkSample(frame, names, rows, classes, scales, slice_names, config.seed)
    left_out = {"where": draft.origins[0].rows - draft.rows_kept, "missing": dropped}
    return Part(
        name=draft.name,
        sample=sample,
        origins=draft.origins,
        rows_read=draft.origins[0].rows,
        left_out={key: count for key, count in left_out.items() if count},
        is_weighted=WEIGHT in columns,
        clusters=sample.cluster_count(),
        unmatched=draft.unmatched,
    )


def _shared(tuning: Draft, other: Draft) -> dict[str, Any]:
    def common(role: str) -> int:
        first, second = tuning.keys(role), other.keys(role)
        return 0 if first is None or second is None else first.join(second, "key").count()

    # Without ids, the same rows of the same table are still the same cases.
    is_one_table = tuning.source is other.source or (
        tuning.origins[0].sha256 == other.origins[0].sha256 and tuning.source.header == other.source.header
    )
    same_rows = tuning.source.frame.where(tuning.is_kept & other.is_kept).count() if is_one_table else 0
    return {"shared_rows": max(same_rows, common("id")), "shared_clusters": common("cluster")}
