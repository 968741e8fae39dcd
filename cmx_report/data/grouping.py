"""Pools small slices, crosses slice columns and finds the reference groups, alike for both engines."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from cmx_report import limits
from cmx_report.config import Config
from cmx_report.config.labels import value_key
from cmx_report.config.schema import SliceConfig
from cmx_report.data.loaded import LoadedDataset, Slicing, crossed_name
from cmx_report.data.slicing import EMPTY, too_many_slices
from cmx_report.errors import Error, quoted, suggestion
from cmx_report.stats.sample import Regrouping, by_slices

OTHER = "(other)"
Combination = tuple[int, ...]


@dataclass
class _Datasets:
    """Every dataset, whose slices are regrouped together so that they keep the same names."""

    loaded: dict[str, LoadedDataset]
    # The dataset that only tunes, if one does.
    unjudged: str | None
    methods: int

    def names(self, column: str) -> list[str]:
        return next(iter(self.loaded.values())).sample.slice_names[column]

    def _large(self, sizes: Mapping[str, Counter[Combination]], least: int) -> dict[str, set[Combination]]:
        """Returns the combinations that each dataset shows. One that is small wherever it is judged is hidden."""
        large = {name: {key for key, size in own.items() if size >= least} for name, own in sizes.items()}
        if self.methods < 4:
            hidden = {key for name in sizes for key in sizes[name].keys() - large[name]}
        else:
            judged = sizes.keys() - {self.unjudged}
            hidden = {key for name in judged for key in sizes[name]}.difference(*map(large.__getitem__, judged))
        return {name: own - hidden for name, own in large.items()}

    def regroup(self, column: str, sources: Sequence[str], name_of: Callable[[Combination], str], least: int) -> int:
        """Names each combination of at least so many cases, and pools the others. Returns the number that it named."""
        sizes = {name: _sizes(dataset, sources) for name, dataset in self.loaded.items()}
        pooled, large = crossed_name([OTHER] * len(sources)), self._large(sizes, least)
        kept = {key: name for key in sorted(set().union(*large.values())) if (name := name_of(key)) != pooled}
        for name, dataset in self.loaded.items():
            groups = {key: index for index, key in enumerate(kept) if key in large[name]}
            small = sizes[name].keys() - large[name]
            regrouping = Regrouping(column, [*kept.values(), pooled], tuple(sources), groups)
            self.loaded[name] = replace(
                dataset,
                sample=dataset.sample.regrouped(regrouping),
                unlabelled=dataset.unlabelled and dataset.unlabelled.regrouped(regrouping),
                incomplete=dataset.incomplete and dataset.incomplete.regrouped(regrouping),
                pooled=(*dataset.pooled, *map(Slicing(tuple(sources)).conditions, map(name_of, small))),
            )
        return len(kept)


def _sizes(dataset: LoadedDataset, columns: Sequence[str]) -> Counter[Combination]:
    """Returns the cases of each combination that occurs, with those that were dropped."""
    sizes = Counter[Combination]()
    for sample in filter(None, (dataset.sample, dataset.unlabelled, dataset.incomplete)):
        table = sample.table(by_slices(sample, columns), groups=1)
        for combination, cases in zip(table.actions.T.tolist(), table.cases.tolist(), strict=True):
            sizes[tuple(combination)] += cases
    return sizes


def group_slices(
    config: Config, loaded: dict[str, LoadedDataset], methods: int
) -> tuple[dict[str, LoadedDataset], list[Slicing]]:
    """Returns the datasets with their slices pooled and crossed, and each way in which they are sliced."""
    datasets, references = _Datasets(dict(loaded), config.tune_on, methods), {}
    for spec in config.all_slices:
        every_name = datasets.names(spec.column)
        if spec.pool_below:
            _pool(datasets, spec)
        references[spec.column] = spec.reference and _reference(spec, every_name, datasets.names(spec.column))
    slicings = []
    for entry in config.slicings:
        columns = tuple(spec.column for spec in entry.columns)
        names = [name for column in columns if (name := references[column])]
        reference = dict(zip(columns, names, strict=True)) if len(names) == len(columns) else None
        slicings.append(Slicing(columns, reference))
        if len(columns) > 1:
            _cross(datasets, slicings[-1], entry.pool_below or 0)
    return datasets.loaded, slicings


def _pool(datasets: _Datasets, spec: SliceConfig) -> None:
    names = datasets.names(spec.column)
    datasets.regroup(spec.column, [spec.column], lambda key: names[key[0]], spec.pool_below or 0)
    if len(set(datasets.names(spec.column)) - {EMPTY, OTHER}) > limits.SLICE_VALUES:
        raise too_many_slices(spec, limits.SLICE_VALUES)


def _cross(datasets: _Datasets, slicing: Slicing, least: int) -> None:
    names = list(map(datasets.names, slicing.columns))

    def name_of(key: Combination) -> str:
        return crossed_name([own[index] for own, index in zip(names, key, strict=True)])

    if (count := datasets.regroup(slicing.column, slicing.columns, name_of, least)) > limits.CROSSED_SLICES:
        raise Error(
            f"the slice {quoted(' × '.join(slicing.columns))} has {count:,} combinations, which is over the limit of "
            f"{limits.CROSSED_SLICES:,}. Cross fewer columns, or pool the rare combinations with `pool_below`."
        )


def _reference(spec: SliceConfig, every_name: list[str], kept: list[str]) -> str:
    wanted, at = value_key(spec.reference or ""), f"slices: the reference {quoted(spec.reference)}"
    if found := next((name for name in kept if value_key(name) == wanted), None):
        return found
    if wanted in map(value_key, every_name):
        raise Error(f"{at} has fewer than {spec.pool_below:,} cases, so `pool_below` pools it. Name a larger group.")
    hint = suggestion(spec.reference or "", [name for name in kept if name not in (EMPTY, OTHER)])
    raise Error(f"{at} is not a group of the column {quoted(spec.column)}. {hint}".strip())
