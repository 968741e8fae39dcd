"""Finds in a history that a run's rows tuned its threshold, repeat an earlier period's, or have lost a slice."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from cmx_report.config.labels import EMPTY, value_key
from cmx_report.config.periods import is_period, parse_period
from cmx_report.config.schema import Config
from cmx_report.data.slicing import OTHER
from cmx_report.record.history.database import Run
from cmx_report.record.history.previous import PreviousRuns, counterpart_in, stored_slices
from cmx_report.result import Gate, Precedent, Result
from cmx_report.review.precedents import PresentRun
from cmx_report.review.subsets import slices_of
from cmx_report.rules import DecisionRule


@dataclass(frozen=True)
class HistoryPrecedents:
    """The `PrecedentLookup` of a history."""

    previous: PreviousRuns
    # The runs of every review, so that a copy of a config under another name escapes nothing.
    every_run: list[Run]

    def __call__(self, now: PresentRun) -> list[Precedent]:
        self.previous.own_sketches[:] = now.sketches()
        finders = self._tuned, self._repeated, self._vanished
        return [found for name in now.context.judged for find in finders for found in find(now, name)]

    def _same_as_in(self, run: Run, now: PresentRun, dataset: str) -> list[str]:
        """The datasets of `run` that hold the same rows, by fingerprint. It serves old runs, which kept no sketch."""
        fingerprint, own = now.datasets[dataset].fingerprint, self.previous.own_sketch(dataset)
        same = [name for name, other in run.fingerprints.items() if other == fingerprint]
        return same if same and run.number not in self.previous.sketches and own and own.share_in(own) else []

    def _tuned(self, now: PresentRun, name: str) -> Iterator[Precedent]:
        context, candidate = now.context, now.selection.candidate
        frozen = _thresholds(now.selection.rule(candidate))
        if not (frozen and context.is_fixed(candidate, context.primary)):
            return
        is_split = context.data.datasets[name].split_from is not None
        own = now.judged_side(name) if is_split else self.previous.own_sketch(name)
        assert own
        for run in self.every_run:
            models = [
                one.model for one in self.previous.sketches.get(run.number, ()) if one.has_tuned and own.share_in(one)
            ]
            same = [] if is_split else self._same_as_in(run, now, name)
            if same and self.previous.result(run).tuned_on in same:
                models.append(run.candidate)
            if models and _recommends(self.previous.result(run), models, frozen):
                yield Precedent(kind="tuned", dataset=name, run_id=run.headline.run_id, period=run.period)
                return
            # The rule was there before any later run could tune it.
            if run.basis.rule == now.basis.rule:
                return

    def _repeated(self, now: PresentRun, name: str) -> Iterator[Precedent]:
        config = now.context.config
        if config.period is None or name == config.drift_dataset:
            return
        period = parse_period(config.period)
        for run in self.previous.runs:
            if not (run.period and parse_period(run.period).kind == period.kind and parse_period(run.period) < period):
                continue
            if self.previous.repeats(run, name) or self._same_as_in(run, now, name):
                yield Precedent(kind="repeated", dataset=name, run_id=run.headline.run_id, period=run.period)
                return

    def _vanished(self, now: PresentRun, name: str) -> Iterator[Precedent]:
        context, is_main = now.context, name == now.context.measured_on
        gated = {frozenset(gate.slice_columns) for gate in context.config.gates if gate.slice_columns}
        run = self.previous.run_before(now.basis, now.datasets[name], is_main) if gated else None
        if not isinstance(run, Result) or not (counterpart := counterpart_in(run, name, is_main)):
            return
        loaded = context.data.datasets[name]
        seen = {
            _slice_key(conditions)
            for slicing in context.data.slicings
            for rows in (loaded.split_from or loaded.sample, loaded.unlabelled, loaded.incomplete)
            for conditions in slices_of(rows, slicing)
        }
        pooled = set(map(_slice_key, loaded.pooled))
        lasting = _lasting_columns(context.config, run.config)
        for gate in run.gates:
            if gate.dataset != counterpart.name or not gate.slice or frozenset(gate.slice) not in gated:
                continue
            key = _slice_key(gate.slice)
            # A crossed slice is pooled too if one of its values is.
            is_there = key in seen or key in pooled or any(frozenset([condition]) in pooled for condition in key)
            if not is_there and gate.slice.keys() <= lasting and _is_lasting(gate, run):
                seen.add(key)
                yield Precedent(
                    kind="judged", dataset=name, run_id=run.provenance.run_id, period=run.period, slice=gate.slice
                )


def _thresholds(rule: DecisionRule | None) -> list[float]:
    return [*rule.named_thresholds.values(), *rule.part_thresholds.values()] if rule else []


def _recommends(run: Result, models: list[str], frozen: list[float]) -> bool:
    """Whether a run tuned a threshold that is now frozen, as it was or rounded to two digits or more."""
    tuned = (one for one in run.recommendations if one.model in models and one.origin != "fixed" and one.status == "ok")
    thresholds = [threshold for one in tuned for threshold in _thresholds(one.decision_rule(one.model))]
    return any(abs(old - new) < _last_digit(new) * (1 - 1e-9) for old in thresholds for new in frozen)


def _last_digit(threshold: float) -> float:
    typed = Decimal(repr(threshold)).normalize()
    return math.pow(10, min(int(typed.as_tuple().exponent), typed.adjusted() - 1))


def _slice_key(conditions: Mapping[str, str]) -> frozenset[tuple[str, object]]:
    return frozenset((column, value_key(value)) for column, value in conditions.items())


def _lasting_columns(config: Config, stored: Mapping[str, Any]) -> set[str]:
    """The columns whose slices should recur: those that are not dates and whose bins are unchanged."""
    before = {spec.column: spec.bins for entry in stored_slices(stored) for spec in entry.columns}
    return {spec.column for spec in config.all_slices if not spec.by and before.get(spec.column) == spec.bins}


def _is_lasting(gate: Gate, run: Result) -> bool:
    """Whether a gate judged a real group. A date, or the run's own period, is not expected again."""
    values = (gate.slice or {}).values()
    is_date = any(
        value == run.period or (is_period(value) and parse_period(value).kind != "number") for value in values
    )
    was_judged = gate.status != "skipped" and "slice-vanished" not in (gate.doubts or ())
    return was_judged and not is_date and {OTHER, EMPTY}.isdisjoint(values)
