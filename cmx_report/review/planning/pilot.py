"""Takes what to expect of each gate from the config's data, as a pilot."""

import math
from dataclasses import dataclass, field, replace

from cmx_report import metrics
from cmx_report.config import Config
from cmx_report.config.schema import GateConfig
from cmx_report.data.inputs import Progress
from cmx_report.data.loaded import LoadedData
from cmx_report.facts.doubts import Chosen
from cmx_report.facts.plan import Plan, Unplanned
from cmx_report.metrics import undefined
from cmx_report.review.context import ReviewContext
from cmx_report.review.drift import DriftEvaluator
from cmx_report.review.findings.subsets import growth_for_clusters
from cmx_report.review.gates import GateEvaluator, MeasuredGate, ReferenceGroup
from cmx_report.review.impossible_gates import refuse_impossible_gates
from cmx_report.review.judgement import GateTest
from cmx_report.review.measure import measure
from cmx_report.review.planning.sizes import Prospect, is_flattered, plan_of, steady_test
from cmx_report.review.selective_labels import LabelSelection
from cmx_report.review.subsets import Subset
from cmx_report.review.tuning.recommend import recommend


def plan_from_pilot(config: Config, gates: list[GateConfig], data: LoadedData, progress: Progress) -> Plan:
    """The rule that the pilot chooses stands for the one that will be judged."""
    # A pilot is no look at a plan, and its slices are measured however small they still are.
    datasets = {name: own.model_copy(update={"planned_cases": None}) for name, own in config.datasets.items()}
    pilots = [gate.model_copy(update={"exception": None, "min_cases": 0}) for gate in gates]
    context = ReviewContext(
        config.model_copy(update={"gates": pilots, "datasets": datasets, "planned_cases": None}), data
    )
    selection = recommend(context).selection
    context, candidate = context.at(selection), selection.candidate
    refuse_impossible_gates(context, [candidate])
    stated = {id(pilot): gate for pilot, gate in zip(pilots, gates, strict=True)}
    recorder = _Recorder(context, selection, lambda *_: "no_run", DriftEvaluator(context, selection), stated)
    for outcome in measure(recorder, progress).gates:
        if outcome.withheld_below:
            # Its own size is withheld too, so it is taken to be as large as it can be.
            share, gate = outcome.withheld_below / max(1, context.collected(outcome.dataset)), stated[id(outcome.gate)]
            reason = "`pool_below` withholds the figures of its smallest slices"
            recorder.prospects.append(Prospect(gate, outcome.metric, "undefined", share=share, undefined_reason=reason))
    by_gate = [
        [one for one in recorder.prospects if one.gate is gate]
        or [Prospect(gate, context.key(gate.check), "undefined", undefined_reason=undefined.NO_CASES)]
        for gate in gates
    ]
    chosen = Chosen(not context.is_fixed(candidate, context.primary), selection.was_picked)
    is_exploratory = is_flattered(gates, chosen) and any(map(context.helped_choose, context.judged))
    return plan_of(config, by_gate, min(map(context.collected, context.judged)), is_exploratory)


@dataclass(frozen=True)
class _Recorder(GateEvaluator):
    """Keeps the statistic of each gate that it measures."""

    # The config's own gate, by the `id` of the one that is measured.
    stated: dict[int, GateConfig]
    prospects: list[Prospect] = field(default_factory=list)

    def measure(
        self,
        gate: GateConfig,
        subset: Subset,
        labels: LabelSelection | None = None,
        group: ReferenceGroup | None = None,
    ) -> MeasuredGate:
        context, check = self.context, gate.check
        alone = gate.model_copy(update={"check": replace(check, reference=None)})
        measured = super().measure(alone if check.reference == "previous" else gate, subset, labels, group)
        found, size = measured.reweighted or measured.observed, max(1, context.collected(subset.dataset))
        test: GateTest | bool | Unplanned
        if isinstance(found, GateTest):
            value, reason = found.statistic.value, None
            test = steady_test(found.statistic, check) if check.reference == "previous" else found
        else:
            value, reason = math.nan if found.value is None else found.value, found.undefined_reason
            test = found.status == "pass" if found.cause == "identical" else "undefined"
        needs_no_label = context.config.has_pending_labels and not metrics.lookup(check.metric).needs_labels
        if needs_no_label or check.metric == "labelled" or reason == undefined.NO_REFERENCE:
            test = "not_of_size"
        has_clusters = context.data.datasets[subset.dataset].clusters and gate.evidence == "bound"
        fewest = size * growth_for_clusters(context, subset.evaluator) if has_clusters else 0
        rows, whole = subset.evaluator.cases, context.evaluators[subset.dataset]
        self.prospects.append(
            Prospect(
                self.stated[id(gate)],
                context.key(check),
                test,
                value,
                size,
                share=rows / whole.cases * whole.labelled_cases / size,
                rows=rows if context.config.has_pending_labels else 0,
                # Identical models are equal only from some number of cases on, and the pilot has that many.
                fewest=size if test is True else fewest,
                is_estimated=isinstance(test, GateTest) and check.reference != "previous" and check.metric != "cases",
                dataset=subset.dataset,
                slice=subset.conditions,
                undefined_reason=reason,
            )
        )
        return measured
