"""Pools small slices, crosses slice columns and finds the reference groups, once for both engines.

This is the last step of loading. No sample that it returns has a slice or a fold that is named after a pooled group.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from cmx_report.config import Config
from cmx_report.config.labels import EMPTY, value_key
from cmx_report.config.schema import SliceConfig
from cmx_report.data.loaded import DroppedGroup, LoadedDataset, Slicing, WithheldSlice, crossed_name
from cmx_report.data.roles import tuning_dataset
from cmx_report.data.slicing import OTHER, column_key, crossed_limit, pool_limit, rule_column, too_many_slices
from cmx_report.stats.summaries.sample import FOLD, Regrouping, Sample, by_slices
from cmx_report.support import limits
from cmx_report.support.errors import Error, quoted, suggestion

# What `threshold_by` sees for a pooled group. Unlike "(other)", it cannot be a key of `thresholds`.
_UNNAMED = "\0pooled"
# The index of a slice in each of some columns.
Combination = tuple[int, ...]
Sizes = Mapping[Combination, float]


@dataclass
class _Datasets:
    """This regroups the slices of all the datasets together, so that they have the same names in each."""

    config: Config
    loaded: dict[str, LoadedDataset]
    # The dataset that only tunes, if one does.
    unjudged: str | None
    methods: int

    def names(self, column: str) -> list[str]:
        return next(iter(self.loaded.values())).sample.slice_names[column]

    def _sizes(self, dataset: LoadedDataset, columns: Sequence[str]) -> tuple[Sizes, Sizes]:
        """Returns the number of evaluated cases and of dropped cases in each combination of the columns' slices."""
        if self.methods < 4:
            return _cases([dataset.split_from or dataset.sample, dataset.unlabelled], columns), {}
        dropped = _cases([dataset.own_unlabelled, dataset.incomplete], columns)
        of_other_side = _cases([dataset.split_from, dataset.unlabelled], columns) if dataset.split_from else {}
        return dict.fromkeys([*dropped, *of_other_side], 0.0) | _cases([dataset.sample], columns), dropped

    def _large(self, sizes: Mapping[str, Sizes], least: int) -> dict[str, set[Combination]]:
        """Returns the combinations that each dataset keeps unpooled, because they have at least `least` cases there.

        One that is too small in every evaluated dataset is pooled in the tuning data too.
        """
        large = {name: {key for key, size in own.items() if size >= least} for name, own in sizes.items()}
        if self.methods < 4:
            hidden = {key for name in sizes for key in sizes[name].keys() - large[name]}
        else:
            judged = sizes.keys() - {self.unjudged}
            hidden = {key for name in judged for key in sizes[name]}.difference(*map(large.__getitem__, judged))
        return {name: own - hidden for name, own in large.items()}

    def regroup(self, slicing: Slicing, least: int) -> int:
        """Keeps each combination of at least `least` cases as a slice, and pools the rest. Returns how many it kept."""
        names, pool = list(map(self.names, slicing.columns)), slicing.pool

        def name_of(key: Combination) -> str:
            return crossed_name([own[index] for own, index in zip(names, key, strict=True)])

        counted = {name: self._sizes(dataset, slicing.columns) for name, dataset in self.loaded.items()}
        large = self._large({name: sizes for name, (sizes, _) in counted.items()}, least)
        kept = {key: name for key in sorted(set().union(*large.values())) if (name := name_of(key)) != pool}
        for name, dataset in self.loaded.items():
            (sizes, dropped), groups = counted[name], {key: at for at, key in enumerate(kept) if key in large[name]}
            small, by_slice = sizes.keys() - large[name], dict[str, float]()
            for key, cases in sizes.items():
                slice_name = kept[key] if key in groups else pool
                by_slice[slice_name] = by_slice.get(slice_name, 0) + cases
            as_read = (sizes[key] + dropped[key] for key in small if dropped.get(key, 0) > sizes[key])
            mostly_dropped = (DroppedGroup(slicing.conditions(pool), cases) for cases in as_read if cases >= least)
            self.loaded[name] = replace(
                _regrouped(dataset, Regrouping(slicing.column, [*kept.values(), pool], slicing.columns, groups)),
                pooled=(*dataset.pooled, *map(slicing.conditions, map(name_of, small))),
                withheld=(*dataset.withheld, *self._withheld(slicing, by_slice)),
                mostly_dropped=(*dataset.mostly_dropped, *mostly_dropped),
            )
        return len(kept)

    def _withheld(self, slicing: Slicing, by_slice: Mapping[str, float]) -> Iterable[WithheldSlice]:
        """Yields each slice that is, or is crossed with, the "(other)" pool and has fewer cases than `pool_below`."""
        if self.methods < 4:
            return
        limit_of = {column: pool_limit(self.config, column) for column in slicing.columns}
        for name, cases in by_slice.items():
            conditions = slicing.conditions(name)
            least = max(limit_of[column] if value == OTHER else 0 for column, value in conditions.items())
            if cases < least:
                yield WithheldSlice(conditions, cases, least)

    def rename(self, column: str, source: str, new_name: Callable[[str], str], only: str | None = None) -> None:
        """Sets the slice column `column` to the renamed slices of `source`, in every dataset or in `only` one."""
        renamed = list(map(new_name, self.names(source)))
        places = {name: place for place, name in enumerate(dict.fromkeys(renamed))}
        groups: dict[Combination, int] = {(old,): places[name] for old, name in enumerate(renamed)}
        for name in [only] if only else self.loaded:
            self.loaded[name] = _regrouped(self.loaded[name], Regrouping(column, list(places), (source,), groups))


def _cases(samples: Iterable[Sample | None], columns: Sequence[str]) -> dict[Combination, float]:
    """Counts the samples' cases in each combination of the columns' slices."""
    sizes = Counter[Combination]()
    for sample in filter(None, samples):
        table = sample.table(by_slices(sample, columns), groups=1)
        for combination, cases in zip(table.actions.T.tolist(), table.cases.tolist(), strict=True):
            sizes[tuple(combination)] += cases
    return dict(sizes)


def _regrouped(dataset: LoadedDataset, regrouping: Regrouping) -> LoadedDataset:
    return replace(
        dataset,
        sample=dataset.sample.regrouped(regrouping),
        unlabelled=dataset.unlabelled and dataset.unlabelled.regrouped(regrouping),
        own_unlabelled=dataset.own_unlabelled and dataset.own_unlabelled.regrouped(regrouping),
        incomplete=dataset.incomplete and dataset.incomplete.regrouped(regrouping),
        split_from=dataset.split_from and dataset.split_from.regrouped(regrouping),
    )


def group_slices(
    config: Config, loaded: dict[str, LoadedDataset], tuning: str, methods: int
) -> tuple[dict[str, LoadedDataset], list[Slicing]]:
    """Returns the datasets with their slices pooled and crossed, and a `Slicing` for each entry of `slices`."""
    datasets, references = _Datasets(config, dict(loaded), config.tune_on and tuning, methods), {}
    for spec in config.all_slices:
        every_name = datasets.names(spec.column)
        if least := (spec.pool_below or 0 if methods < 4 else pool_limit(config, spec.column)):
            _pool(datasets, spec, least)
        references[spec.column] = spec.reference and _reference(spec, least, every_name, datasets.names(spec.column))
    slicings = []
    for entry in config.slicings:
        columns = tuple(spec.column for spec in entry.columns)
        names = [name for column in columns if (name := references[column])]
        reference = dict(zip(columns, names, strict=True)) if len(names) == len(columns) else None
        slicings.append(Slicing(columns, reference))
        if len(columns) > 1:
            _cross(datasets, slicings[-1], entry.pool_below or 0 if methods < 4 else crossed_limit(config, columns))
    if config.fold and methods >= 4 and pool_limit(config, config.fold):
        _rename_pooled_folds(datasets, config.fold)
    return datasets.loaded, slicings


def _pool(datasets: _Datasets, spec: SliceConfig, least: int) -> None:
    column, models = spec.column, datasets.config.models.values()
    rules = [model.threshold_by for model in models if model.threshold_by and model.threshold_by.column == column]
    if rules:
        datasets.rename(rule_column(column), column, lambda name: name)
    datasets.regroup(Slicing((column,)), least)
    if len(set(datasets.names(column)) - {EMPTY, OTHER}) > limits.SLICE_VALUES:
        raise too_many_slices(spec, limits.SLICE_VALUES)
    if rules:
        # A group keeps its own threshold in a dataset that pools it, as it will once the rule is deployed.
        frozen = (name for rule in rules for name in rule.thresholds or ())
        named = set(map(value_key, [*datasets.names(column), *frozen]))
        datasets.rename(
            rule_column(column), rule_column(column), lambda name: name if value_key(name) in named else _UNNAMED
        )


def _rename_pooled_folds(datasets: _Datasets, column: str) -> None:
    """Hides the names of pooled groups that are also folds. Each stays a separate fold, such as "(other) 1"."""
    config = datasets.config
    same = (spec.column for spec in config.all_slices if column_key(spec.column) == column_key(column))
    named = set(map(value_key, datasets.names(next(same))))
    pooled = [name for name in datasets.names(FOLD) if value_key(name) not in named]
    numbered = {name: f"{OTHER} {number}" for number, name in enumerate(pooled, 1)}
    datasets.rename(FOLD, FOLD, lambda name: numbered.get(name, name), only=tuning_dataset(config))


def _cross(datasets: _Datasets, slicing: Slicing, least: int) -> None:
    if (count := datasets.regroup(slicing, least)) > limits.CROSSED_SLICES:
        raise Error(
            f"the slice {quoted(' × '.join(slicing.columns))} has {count:,} combinations, which is over the limit of "
            f"{limits.CROSSED_SLICES:,}. Cross fewer columns, or pool the rare combinations with `pool_below`."
        )


def _reference(spec: SliceConfig, least: int, every_name: list[str], kept: list[str]) -> str:
    """Returns the slice that `reference` names, and refuses one that is pooled or does not exist."""
    wanted, at = value_key(spec.reference or ""), f"slices: the reference {quoted(spec.reference)}"
    if found := next((name for name in kept if value_key(name) == wanted), None):
        return found
    if wanted in map(value_key, every_name):
        raise Error(f"{at} has fewer than {least:,} cases to judge, so `pool_below` pools it. Name a larger slice.")
    hint = suggestion(spec.reference or "", [name for name in kept if name not in (EMPTY, OTHER)])
    raise Error(f"{at} is not a slice of the column {quoted(spec.column)}. {hint}".strip())
