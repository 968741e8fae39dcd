"""Measures every model and judges every gate, once each model's rule is settled. Each subset is seen once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from cmx_report.config.schema import GateConfig
from cmx_report.data.inputs import Progress
from cmx_report.facts.findings import SelectiveLabels
from cmx_report.facts.gates import GateOutcome
from cmx_report.result import Disparity, Evaluation, Precedent, flat_slice
from cmx_report.review.context import ReviewContext
from cmx_report.review.disparities import disparities
from cmx_report.review.evaluate import Draft, completed, draft_evaluation, evaluate_labels
from cmx_report.review.gates import (
    GateEvaluator,
    MeasuredGate,
    ReferenceGroup,
    only_reference,
    withheld,
    without_labels,
    without_rows,
)
from cmx_report.review.selection import Selection
from cmx_report.review.selective_labels import LabelSelection, label_selection, uneven_labelling
from cmx_report.review.slice_curves import SliceCurves
from cmx_report.review.subsets import Subset, Subsets, subset_of
from cmx_report.stats.threads import in_threads

# Slices' intervals are solved together, about this many at a time.
_STATISTICS_TOGETHER = 10_000


@dataclass
class Measurements:
    """The evaluations, gates and disparities of every subset."""

    evaluations: list[Evaluation] = field(default_factory=list)
    gates: list[GateOutcome] = field(default_factory=list)
    disparities: list[Disparity] = field(default_factory=list)
    # Each dataset or gated slice whose labels follow the decisions.
    selective_labels: list[SelectiveLabels] = field(default_factory=list)


def measure(
    gate_evaluator: GateEvaluator,
    progress: Progress,
    visit: Callable[[Subset], None] = lambda subset: None,
    precedents: Sequence[Precedent] = (),
) -> Measurements:
    """`visit` is called with each subset while its rows are at hand. `precedents` name slices that have vanished."""
    context, found = gate_evaluator.context, Measurements()
    subsets, gates = Subsets(context), context.config.all_gates
    families = {(index, dataset): list[MeasuredGate]() for index in range(len(gates)) for dataset in context.judged}
    alone, decided, drafts = {}, dict[int, list[GateOutcome]](), list[Draft]()
    curves: dict[str, SliceCurves] = {}
    for done, place in enumerate(subsets):
        subset = subset_of(context, *place)
        progress(f"Measuring {subset.dataset}", done / len(subsets))
        selection, reference = gate_evaluator.selection.on(subset.dataset), subsets.reference_of(subset)
        drafts += _drafts(gate_evaluator, subset)
        is_full = sum(len(draft.statistics) for draft in drafts) >= _STATISTICS_TOGETHER
        if is_full or not subset.conditions or done + 1 == len(subsets):
            found.evaluations, drafts = found.evaluations + completed(drafts, context.alpha), []
        if not subset.conditions:
            curves[subset.dataset] = SliceCurves(context, selection, subset.dataset, found.evaluations)
            found.evaluations += evaluate_labels(context, selection, subset.dataset)
        curves[subset.dataset].visit(subset)
        is_reference = reference is not None and reference.conditions == subset.conditions
        if reference and not is_reference:
            found.disparities += disparities(context, selection, subset, reference)
        due = _due_gates(context, subset.dataset, subset.columns)
        if not subset.conditions and (gap := uneven_labelling(context, subset.evaluator)):
            found.selective_labels.append(SelectiveLabels(gap, severity="warning", dataset=subset.dataset))
        labels = _label_selection(context, selection, subset) if due or not subset.conditions else None
        if labels:
            found.selective_labels.append(
                SelectiveLabels(labels.largest_gap, severity="serious", dataset=subset.dataset, slice=subset.conditions)
            )
        for index, gate in due.items():
            if gate.check.reference != "reference":
                families[index, subset.dataset].append(gate_evaluator.measure(gate, subset, labels))
            elif is_reference:
                alone[index, subset.dataset] = [only_reference(gate, subset)]
            else:
                group = ReferenceGroup(None)
                if reference:
                    group = ReferenceGroup(reference.evaluator, _label_selection(context, selection, reference))
                families[index, subset.dataset].append(gate_evaluator.measure(gate, subset, labels, group))
        visit(subset)
        # Otherwise its copy of the rows would stay while the next is made.
        del subset
    for (index, dataset), family in families.items():
        if columns := gates[index].slice_columns:
            vanished = [
                one.slice for one in precedents if one.dataset == dataset and set(one.slice or ()) == set(columns)
            ]
            if index in _due_gates(context, dataset, columns):
                family += [withheld(context, gates[index], dataset, one) for one in subsets.withheld(dataset, columns)]
            family += [without_labels(gates[index], dataset, one) for one in subsets.without_labels(dataset, columns)]
            family += [
                without_rows(gates[index], dataset, one) for one in (*subsets.all_dropped(dataset, columns), *vanished)
            ]
        decided.setdefault(index, []).extend(gate_evaluator.decide(family or alone.get((index, dataset), [])))
    found.evaluations = [curves[one.dataset].added_to(one) for one in found.evaluations]
    found.gates = list(_with_exceptions(context.config.gates, decided))
    return found


def _with_exceptions(gates: list[GateConfig], decided: dict[int, list[GateOutcome]]) -> Iterator[GateOutcome]:
    """Each gate's outcomes, with those of its exception's check. `decided` numbers those checks after the gates."""
    of_exceptions = count(len(gates))
    for index, gate in enumerate(gates):
        milder = decided.get(next(of_exceptions), []) if gate.exception else []
        by_place = {(outcome.dataset, flat_slice(outcome.slice)): outcome for outcome in milder}
        for outcome in decided.get(index, []):
            yield replace(outcome, milder=by_place.get((outcome.dataset, flat_slice(outcome.slice))))


def evaluate_models(gate_evaluator: GateEvaluator, subset: Subset) -> list[Evaluation]:
    return completed(_drafts(gate_evaluator, subset), gate_evaluator.context.alpha)


def _drafts(gate_evaluator: GateEvaluator, subset: Subset) -> list[Draft]:
    context, selection = gate_evaluator.context, gate_evaluator.selection.on(subset.dataset)
    of_model = partial(draft_evaluation, context, selection, gate_evaluator.drift, subset)
    return in_threads(of_model, list(context.models), subset.evaluator.sample.rows)


def _due_gates(context: ReviewContext, dataset: str, columns: Sequence[str]) -> dict[int, GateConfig]:
    """The gates that judge a dataset's slices by these columns or, with none, the whole of it, by their index."""
    is_drift_reference = dataset == context.config.drift_dataset
    return {
        index: gate
        for index, gate in enumerate(context.config.all_gates if dataset in context.judged else ())
        if set(gate.slice_columns) == set(columns) and not (is_drift_reference and gate.check.metric == "psi")
    }


def _label_selection(context: ReviewContext, selection: Selection, subset: Subset) -> LabelSelection | None:
    rules = list(dict.fromkeys(filter(None, map(selection.rule, (selection.candidate, selection.baseline)))))
    if subset.unlabelled is None or not rules:
        return None
    dataset, share = context.data.datasets[subset.dataset], 1.0
    if dataset.split_from:
        side, whole = (float(sample.table([]).weight.total.sum()) for sample in (dataset.sample, dataset.split_from))
        share = side / whole
    # A row can have only one weight, so the first repeat's decisions stand for those of the others.
    firsts = [context.repeats.rule(rule, 0) for rule in rules]
    return label_selection(context.task, subset.evaluator, context.evaluator_of(subset.unlabelled), firsts, share)
