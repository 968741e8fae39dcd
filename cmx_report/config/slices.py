"""Rules for slices, reference groups and the list of cases."""

from collections.abc import Iterator

from cmx_report.config.document import Location
from cmx_report.config.labels import tidy
from cmx_report.config.schema import Config, SliceConfig
from cmx_report.support.errors import quoted

Problems = Iterator[tuple[Location, str]]


def slice_problems(config: Config) -> Problems:
    if repeated := list(_repeated(config)):
        yield from repeated
        return
    references = {spec.column: spec.reference for spec in config.all_slices}
    for index, gate in enumerate(config.gates):
        if gate.check.reference != "reference":
            continue
        if not gate.in_each:
            yield ("gates", index), "`reference` is one group of a column. Name that column with `in_each`."
        for column in (column for column in gate.slice_columns if references[column] is None):
            example = f"{{column: {column}, reference: GROUP}}"
            yield ("gates", index), f"{quoted(column)} has no reference group. Name one in `slices`, as in {example}."
    if config.case_list and config.engine == "spark" and not all(config.column(name, "id") for name in config.datasets):
        yield ("case_list",), "Spark's rows have no numbers, so the cases need an `id`."


def _repeated(config: Config) -> Problems:
    entries, cuts = set[frozenset[str]](), dict[str, SliceConfig]()
    for index, entry in enumerate(config.slices):
        at, columns = ("slices", index), frozenset(tidy(spec.column) for spec in entry.columns)
        if columns in entries or len(columns) < len(entry.columns):
            names = [spec.column for spec in entry.columns]
            twice = " × ".join(names) if columns in entries else max(names, key=names.count)
            yield at, f"{quoted(twice)} is listed twice. Keep one."
        entries.add(columns)
        for spec in (spec for spec in entry.columns if not spec.is_plain):
            if cuts.setdefault(spec.column, spec) != spec:
                yield at, f"{quoted(spec.column)} has other settings above. Give them once, and elsewhere its name."
    for index, gate in enumerate(config.gates):
        if len(set(gate.slice_columns)) < len(gate.slice_columns):
            yield ("gates", index, "in_each"), "a column is listed twice. Keep one."
