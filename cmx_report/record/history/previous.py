"""This module finds a run's previous one, which is a comparable run of the same review that read other rows."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, takewhile
from typing import Any, Literal

from pydantic import TypeAdapter

from cmx_report.config.labels import value_key
from cmx_report.config.schema.slices import AnySlice, CrossedSliceConfig, SliceConfig
from cmx_report.config.values import one_or_many
from cmx_report.facts.trend import is_comparable
from cmx_report.record.history.database import History, Run
from cmx_report.record.history.points import headline
from cmx_report.record.history.reviews import runs_before
from cmx_report.result import Basis, Dataset, NoPrevious, Previous, Result, SliceKey
from cmx_report.review.previous import DatasetSketch

Found = Result | Literal["no_run", "same_rows"]
# How far back a figure is looked for. Each run has to be unpacked.
_MOST_RUNS = 30
# A window that rolls on by a quarter of its length is still new data.
_REPEATED_SHARE = 0.9


@dataclass(frozen=True)
class PreviousRuns:
    """This is the `PreviousRunLookup` of a history. `config` is the present run's, as its results will hold it."""

    history: History
    # Those of this review, in the order in which they were recorded.
    runs: list[Run]
    config: Mapping[str, Any]
    # The present run's are put here once its rules are chosen, to be compared and then recorded.
    own_sketches: list[DatasetSketch] = field(default_factory=list)
    _results: dict[int, Result] = field(default_factory=dict)
    # Every slice asks again, and telling whether two runs read the same rows compares their sketches.
    _searched: dict[tuple[Basis, str, str], tuple[list[Run], NoPrevious]] = field(default_factory=dict)
    _has_same_rows: dict[tuple[int, str], bool] = field(default_factory=dict)

    def __call__(
        self, basis: Basis, dataset: Dataset, is_main: bool, conditions: SliceKey, key: str
    ) -> Previous | NoPrevious:
        runs, reason = self._to_search(basis, dataset, is_main, key)
        for run in runs:
            if found := _figure_of(self.result(run), dataset.name, is_main, conditions, key):
                is_changed = run.basis.rule != basis.rule
                return found.model_copy(update={"model": run.candidate, "rule": run.rule} if is_changed else {})
        return reason

    def _to_search(self, basis: Basis, dataset: Dataset, is_main: bool, key: str) -> tuple[list[Run], NoPrevious]:
        """The runs that may have a metric's previous figure, latest first, and the reason to give if none has."""
        if (basis, dataset.name, key) not in self._searched:
            alike = [run for run in self.runs if is_comparable(run.basis, basis, key)]
            runs = list(islice(self.latest_first(basis, dataset, is_main, alike), _MOST_RUNS))
            reason: NoPrevious = "no_figure" if runs else "same_rows" if self.earlier(basis, alike) else "no_run"
            self._searched[basis, dataset.name, key] = runs, reason
        return self._searched[basis, dataset.name, key]

    def run_before(self, basis: Basis, dataset: Dataset, is_main: bool) -> Found:
        """Gives the result of the previous run, or the reason why there is none."""
        if run := next(self.latest_first(basis, dataset, is_main, self.runs), None):
            return self.result(run)
        return "same_rows" if self.earlier(basis, self.runs) else "no_run"

    def measured_on(self, dataset: str) -> list[Run]:
        """Gives the runs, each with the figures of this dataset if it held that beside another main one."""
        return [
            replace(run, headline=run.headline.with_fields(metrics=headline(self.result(run), dataset).metrics))
            if run.measured_on != dataset and dataset in run.fingerprints
            else run
            for run in self.runs
        ]

    def latest_first(self, basis: Basis, dataset: Dataset, is_main: bool, runs: list[Run]) -> Iterator[Run]:
        """Gives those of `runs` that came before this one and read other rows.

        With a period, they are the latest run of each earlier period. With none, a repeat is compared with the run
        that its first attempt was, so that it gets the same verdict.
        """
        runs = self.earlier(basis, runs)
        if not self.config.get("period"):
            runs = list(takewhile(lambda run: not self.read_same_rows(run, dataset, is_main), runs)) or runs
        return (run for run in reversed(runs) if not self.read_same_rows(run, dataset, is_main))

    def earlier(self, basis: Basis, runs: list[Run]) -> list[Run]:
        """Gives those of `runs` that are comparable and, if this run has a period, lie before it."""
        comparable, period = [run for run in runs if run.is_comparable(basis)], self.config.get("period")
        return runs_before(comparable, period) if period else comparable

    def result(self, run: Run) -> Result:
        if run.number not in self._results:
            self._results[run.number] = self.history.result(run.number)
        return self._results[run.number]

    @cached_property
    def sketches(self) -> dict[int, list[DatasetSketch]]:
        """The sketches of the runs of every review, by each run's number."""
        return self.history.sketches()

    def own_sketch(self, dataset: str) -> DatasetSketch | None:
        return next((one for one in self.own_sketches if one.dataset == dataset and not one.has_tuned), None)

    def repeats(self, run: Run, dataset: str, theirs: str | None = None) -> bool:
        """Whether nearly all of a dataset's rows are among those of a run's dataset, or of any that it judged."""
        own = self.own_sketch(dataset)
        judged = (
            one for one in self.sketches.get(run.number, ()) if not one.has_tuned and theirs in (None, one.dataset)
        )
        return own is not None and any(own.share_in(one) >= _REPEATED_SHARE for one in judged)

    def read_same_rows(self, run: Run, dataset: Dataset, is_main: bool) -> bool:
        if (run.number, dataset.name) not in self._has_same_rows:
            self._has_same_rows[run.number, dataset.name] = self._compare_rows(run, dataset, is_main)
        return self._has_same_rows[run.number, dataset.name]

    def shares_rows(self, run: Run, dataset: str) -> bool:
        """Whether any of a dataset's rows are recognised among those that a run judged under the same name."""
        own, sketches = self.own_sketch(dataset), self.sketches.get(run.number, ())
        theirs = (one for one in sketches if one.dataset == dataset and not one.has_tuned)
        return own is not None and any(map(own.share_in, theirs))

    def _is_earlier_look(self, run: Run, dataset: str) -> bool:
        """A first look may have had neither a plan nor a period."""
        has_plan = self.config.get("planned_cases") or self.config["datasets"].get(dataset, {}).get("planned_cases")
        return bool(has_plan) and run.period is None and self.shares_rows(run, dataset)

    def _compare_rows(self, run: Run, dataset: Dataset, is_main: bool) -> bool:
        if run.fingerprints:
            name = run.measured_on if is_main and dataset.name not in run.fingerprints else dataset.name
            is_same = run.fingerprints.get(name) == dataset.fingerprint or self.repeats(run, dataset.name, name)
            return is_same or self._is_earlier_look(run, dataset.name)
        result = self.result(run)
        counterpart = counterpart_in(result, dataset.name, is_main)
        return counterpart is not None and inputs_of(counterpart, result.config) == inputs_of(dataset, self.config)


def _figure_of(run: Result, dataset: str, is_main: bool, conditions: SliceKey, key: str) -> Previous | None:
    counterpart = counterpart_in(run, dataset, is_main)
    evaluation = counterpart and run.evaluation(counterpart.name, run.candidate, conditions)
    found = evaluation and evaluation.estimate(key, run.priorities[0].name)
    if not counterpart or not evaluation or not found or found.value is None:
        return None
    # Earlier methods averaged a slice over classes that it lacks too, which gave a figure that any model could beat.
    lacked_classes = conditions and run.task == "multiclass" and 0 in evaluation.class_cases
    if lacked_classes and run.provenance.methods < 4 and key in ("macro_f1", "macro_precision"):
        return None
    same = (
        gate for gate in run.gates if (gate.dataset, gate.slice, gate.metric) == (counterpart.name, conditions, key)
    )
    reweighted = next((gate.reweighted.estimate for gate in same if gate.reweighted), None)
    if reweighted and reweighted.value is None:
        return None
    return Previous(
        run_id=run.provenance.run_id,
        estimate=found,
        confidence=run.confidence,
        inputs=[file.sha256 for file in counterpart.files],
        reweighted=reweighted,
    )


def counterpart_in(run: Result, name: str, is_main: bool) -> Dataset | None:
    datasets = {dataset.name: dataset for dataset in run.datasets}
    return datasets.get(name, datasets[run.measured_on] if is_main else None)


def inputs_of(dataset: Dataset, config: Mapping[str, Any]) -> str:
    """Identifies rows that have no fingerprint, by the hashes of the dataset's own files and by its filters."""
    # The tuning side of a split has no entry, and is part of the first dataset.
    spec = config["datasets"].get(dataset.name, next(iter(config["datasets"].values())))
    of_models = {model.get("path", "").replace("{dataset}", dataset.name) for model in config["models"].values()}
    hashes = sorted(file.sha256 for file in dataset.files if file.source not in of_models - {spec.get("path")})
    where = {
        column: sorted(map(value_key, condition)) if isinstance(condition, list) else condition
        for column, condition in spec.get("where", {}).items()
    }
    return json.dumps([hashes, where, spec.get("sheet") or spec.get("records")], sort_keys=True)


def stored_slices(config: Mapping[str, Any]) -> list[SliceConfig | CrossedSliceConfig]:
    """Gives the `slices` of a recorded config."""
    return TypeAdapter(list[AnySlice]).validate_python(one_or_many(config.get("slices", [])))
