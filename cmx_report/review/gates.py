"""Judges each gate: pass, fail, or more data needed.

A gate is first measured on every subset and only then decided, since a failure is corrected for the number of
slices that could be tested.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from cmx_report import metrics
from cmx_report.config.schema import GateConfig
from cmx_report.data.loaded import WithheldSlice
from cmx_report.facts.gates import EXACT_METRICS, GateOutcome, Judgement
from cmx_report.metrics import undefined
from cmx_report.result import Estimate, NoPrevious, Previous, SliceKey
from cmx_report.review.candidate import CandidateFigures
from cmx_report.review.context import ReviewContext
from cmx_report.review.drift import DriftEvaluator, data_statistic
from cmx_report.review.evaluator import Evaluator, estimate
from cmx_report.review.judgement import GateTest, judged
from cmx_report.review.previous import as_statistic
from cmx_report.review.selection import Selection
from cmx_report.review.selective_labels import LabelSelection
from cmx_report.review.subsets import Subset
from cmx_report.stats.intervals.combined import WorstOfRepeats
from cmx_report.stats.intervals.statistic import Statistic, Transformed, Undefined
from cmx_report.stats.intervals.unpaired import UnpairedDifference

# Two models that agree on so many cases differ, with 95% confidence, on under 1% of all.
_CASES_TO_BE_IDENTICAL = 300


@dataclass(frozen=True)
class ReferenceGroup:
    """The group that a gate compares a slice with. `rows` is None if the dataset lacks it."""

    rows: Evaluator | None
    labels: LabelSelection | None = None


@dataclass(frozen=True)
class MeasuredGate:
    """A gate on one subset, before it is decided. A `Judgement` stands where there is nothing to test."""

    gate: GateConfig
    dataset: str
    slice: SliceKey
    cases: int
    observed: GateTest | Judgement
    reweighted: GateTest | Judgement | None = None
    reweighted_estimate: Estimate | None = None
    previous: Previous | NoPrevious | None = None
    repeat: str | None = None


def _on_value_scale(gap: Statistic, value: float, shift: float) -> Statistic:
    """Shifts a difference's bounds to the value's scale, so that they can be read against the limit."""
    return Transformed(gap, lambda bound: bound + shift, value, gap.method, gap.reason)


def _test(
    gate: GateConfig, figures: CandidateFigures, statistic: Statistic, previous: Previous | NoPrevious | None
) -> GateTest | Judgement:
    check, growth_to_equal = gate.check, math.inf
    if math.isnan(statistic.value):
        limit = None if check.reference else check.offset
        return Judgement("inconclusive", "undefined", limit=limit, undefined_reason=statistic.reason)
    if isinstance(previous, str):
        return Judgement("inconclusive" if gate.needs_previous else "skipped", previous, statistic.value)
    if previous:
        reference: Statistic = as_statistic(previous.estimate, previous.confidence)
        gap: Statistic = UnpairedDifference(statistic, reference, check.factor)
    elif check.reference:
        reference = figures.of_baseline()
        if math.isnan(reference.value):
            return Judgement("inconclusive", "undefined_baseline", statistic.value, undefined_reason=reference.reason)
        counted, limit = figures.identical_cases(), check.factor * reference.value + check.offset
        is_met = check.met_by(reference.value, limit)
        if counted >= _CASES_TO_BE_IDENTICAL:
            return Judgement("pass" if is_met else "fail", "identical", statistic.value, limit)
        if counted and is_met:
            growth_to_equal = _CASES_TO_BE_IDENTICAL / counted
        gap = figures.gap(check.factor)
    else:
        return GateTest(statistic, check.offset)
    shift = check.factor * reference.value
    return GateTest(_on_value_scale(gap, statistic.value, shift), shift + check.offset, growth_to_equal)


def _against_group(
    gate: GateConfig, figures: CandidateFigures, group: Evaluator | None, lack: str
) -> tuple[Statistic, GateTest | Judgement]:
    """The candidate's figure, and its test against the reference group. `lack` says why that may be missing."""
    own, check = figures.own(), gate.check
    if math.isnan(own.value):
        return own, Judgement("inconclusive", "undefined", undefined_reason=own.reason)
    if group is None:
        return own, Judgement("inconclusive", "undefined_baseline", own.value, undefined_reason=lack)
    here, there, gap = figures.against_group(group, check.factor)
    if math.isnan(gap.value):
        return own, Judgement("inconclusive", "undefined_baseline", own.value, undefined_reason=gap.reason)
    shift = check.factor * there.value
    return gap, GateTest(_on_value_scale(gap, here.value, shift), shift + check.offset)


def only_reference(gate: GateConfig, subset: Subset) -> MeasuredGate:
    """A gate that has no group to compare with the reference group."""
    judgement = Judgement("inconclusive", "undefined_baseline", undefined_reason=undefined.ONLY_REFERENCE_GROUP)
    return MeasuredGate(gate, subset.dataset, subset.conditions, subset.evaluator.cases, judgement)


def without_rows(gate: GateConfig, dataset: str, conditions: SliceKey) -> MeasuredGate:
    """A gate on a slice that has vanished, or whose rows were all dropped. A doubt says which."""
    return MeasuredGate(gate, dataset, conditions, 0, Judgement("skipped", "no_rows"))


def without_labels(gate: GateConfig, dataset: str, conditions: SliceKey) -> MeasuredGate:
    """A gate on a slice in which no row has a label."""
    judgement = Judgement("skipped", "below_min_cases") if gate.min_cases else Judgement("inconclusive", "no_labels")
    return MeasuredGate(gate, dataset, conditions, 0, judgement)


def _too_small(context: ReviewContext, gate: GateConfig, dataset: str, cases: float) -> Judgement:
    """An early look may not pass over a slice that the end of the plan would judge."""
    is_due = cases * context.growth_planned(dataset) >= gate.min_cases
    return Judgement("inconclusive", "plan_to_fill") if is_due else Judgement("skipped", "below_min_cases")


def withheld(context: ReviewContext, gate: GateConfig, dataset: str, pool: WithheldSlice) -> MeasuredGate:
    """A gate on a slice that shows no figures. It is not tested, since a pass or a failure would tell of them."""
    is_small = pool.cases < gate.min_cases
    judgement = _too_small(context, gate, dataset, pool.cases) if is_small else Judgement("inconclusive", "withheld")
    return MeasuredGate(gate, dataset, pool.conditions, 0, judgement)


@dataclass(frozen=True)
class GateEvaluator:
    """Measures and decides the candidate's gates."""

    context: ReviewContext
    selection: Selection
    # Takes a dataset, a slice and a metric.
    find_previous: Callable[[str, SliceKey, str], Previous | NoPrevious]
    drift: DriftEvaluator

    def measure(
        self,
        gate: GateConfig,
        subset: Subset,
        labels: LabelSelection | None = None,
        group: ReferenceGroup | None = None,
    ) -> MeasuredGate:
        cases, key = subset.evaluator.cases, self.context.key(gate.check)
        if cases < gate.min_cases:
            judgement = _too_small(self.context, gate, subset.dataset, cases)
            return MeasuredGate(gate, subset.dataset, subset.conditions, cases, judgement)
        is_against_previous = gate.check.reference == "previous"
        previous = self.find_previous(subset.dataset, subset.conditions, key) if is_against_previous else None
        # An earlier figure from selective labels is no fair reference, except for this run's like figure.
        fair = previous
        if isinstance(previous, Previous) and previous.reweighted:
            fair = previous.with_fields(estimate=previous.reweighted)
        selection, costs = self.selection.on(subset.dataset), self.context.primary.costs
        figures = CandidateFigures(
            self.context, selection, subset.evaluator, key, gate.check.is_floor, costs, gate.evidence == "estimate"
        )
        if group and gate.check.reference == "reference":
            # Restating both groups for one prevalence would hide a real difference between them.
            return self._between_groups(
                gate, subset, replace(figures, costs=replace(costs, prevalence=None)), labels, group
            )
        if key in metrics.OF_DATA:
            own = data_statistic(self.drift, subset, key, self.selection.candidate)
            observed = _test(gate, figures, own, previous)
            return MeasuredGate(gate, subset.dataset, subset.conditions, cases, observed, previous=previous)
        own, cases = figures.own(), sum(subset.evaluator.class_cases) if self._counts_labelled(gate) else cases
        observed = _test(gate, figures, own, previous if labels else fair)
        measured = MeasuredGate(
            gate, subset.dataset, subset.conditions, cases, observed, previous=previous, repeat=self._repeat(own)
        )
        if labels is None or math.isnan(own.value):
            return measured
        figures = replace(figures, evaluator=labels.reweighted or subset.evaluator)
        statistic = figures.own() if labels.reweighted else Undefined(undefined.UNLABELLED_DECISIONS)
        return replace(
            measured,
            reweighted=_test(gate, figures, statistic, fair),
            reweighted_estimate=estimate(statistic, self.context.alpha),
        )

    def _between_groups(
        self,
        gate: GateConfig,
        subset: Subset,
        figures: CandidateFigures,
        labels: LabelSelection | None,
        group: ReferenceGroup,
    ) -> MeasuredGate:
        rows = subset.evaluator
        worst, observed = _against_group(gate, figures, group.rows, undefined.NO_REFERENCE_GROUP)
        cases = sum(rows.class_cases) if self._counts_labelled(gate) else rows.cases
        measured = MeasuredGate(gate, subset.dataset, subset.conditions, cases, observed, repeat=self._repeat(worst))
        if not (labels or group.labels) or isinstance(observed, Judgement):
            return measured
        own, theirs = labels.reweighted if labels else rows, group.labels.reweighted if group.labels else group.rows
        figures = replace(figures, evaluator=own or rows)
        statistic = figures.own() if own else Undefined(undefined.UNLABELLED_DECISIONS)
        _, reweighted = _against_group(gate, figures, own and theirs, undefined.UNLABELLED_DECISIONS)
        return replace(measured, reweighted=reweighted, reweighted_estimate=estimate(statistic, self.context.alpha))

    def decide(self, family: list[MeasuredGate]) -> list[GateOutcome]:
        """Decides a family of gates, with Bonferroni's correction of failures. It empties the list, to free memory."""
        n_comparisons, outcomes = sum(isinstance(measured.observed, GateTest) for measured in family), []
        while family:
            measured = family.pop(0)
            previous, reweighted = measured.previous, measured.reweighted
            pool = self.context.data.datasets[measured.dataset].withholding(measured.slice)
            judge = partial(judged, self.context, measured.gate, measured.dataset, measured.cases, n_comparisons)
            outcomes.append(
                GateOutcome(
                    gate=measured.gate,
                    metric=self.context.key(measured.gate.check),
                    dataset=measured.dataset,
                    slice=measured.slice,
                    cases=measured.cases,
                    observed=judge(measured.observed),
                    reweighted=judge(reweighted) if reweighted else None,
                    reweighted_estimate=measured.reweighted_estimate,
                    previous=previous if isinstance(previous, Previous) else None,
                    no_previous=None if isinstance(previous, Previous) else previous,
                    repeat=measured.repeat,
                    counts_labelled=bool(reweighted) or self._counts_labelled(measured.gate),
                    models=self._models_read(measured.gate),
                    only_class=self._only_class(measured.gate),
                    withheld_below=pool.pool_below if pool else None,
                )
            )
        return outcomes

    def _models_read(self, gate: GateConfig) -> tuple[str, ...]:
        if gate.check.metric in EXACT_METRICS:
            return ()
        candidate, baseline = self.selection.candidate, self.selection.baseline
        return (candidate, baseline) if gate.check.reference == "baseline" else (candidate,)

    def _only_class(self, gate: GateConfig) -> int | None:
        task, (name, of_class) = self.context.task, metrics.split_key(self.context.key(gate.check))
        side = metrics.ALL[name].actual_class
        if of_class is None or side is None:
            return side if task.has_threshold else None
        return task.classes.index(of_class) if side == 1 else None

    def _counts_labelled(self, gate: GateConfig) -> bool:
        """Whether the gate's sample size is the labelled cases alone, since some labels are pending."""
        return self.context.config.has_pending_labels and metrics.ALL[gate.check.metric].needs_labels

    def _repeat(self, statistic: Statistic) -> str | None:
        """The name of the candidate's worst repeat, if it has repeats."""
        if not isinstance(statistic, WorstOfRepeats):
            return None
        names = self.context.models[self.selection.candidate].repeats or []
        return names[statistic.index] if statistic.index < len(names) else str(statistic.index + 1)
