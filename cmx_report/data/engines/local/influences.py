"""Evaluates the terms of influence functions on a batch of rows."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cmx_report.data.engines.local.cases import BatchCases
from cmx_report.data.keys import LABEL
from cmx_report.stats.arrays import Array, blocks
from cmx_report.stats.summaries.influence import ActionTerm, StepFunction, Term
from cmx_report.stats.summaries.sorted_scores import ScoreKey

_At = Callable[[bool, Array], Array]


def influences_of(
    cases: BatchCases, is_of_class: Callable[[int], Array], statistics: Sequence[Sequence[Term | ActionTerm]]
) -> Array:
    """Returns each row's influence on each statistic, with the shape (statistics, rows)."""
    influences = np.zeros((len(statistics), cases.batch.size))
    # For each score and each function of it, the statistics that use it and their factors. Each is evaluated once.
    uses: dict[ScoreKey, dict[_At, list[tuple[int, float]]]] = {}
    for index, terms in enumerate(statistics):
        for term in terms:
            if isinstance(term, ActionTerm):
                influences[index] += _of_actions(cases, term)
            else:
                uses.setdefault(term.key, {}).setdefault(term.at, []).append((index, term.factor))
    for key, by_function in uses.items():
        scores, is_positive = cases.oriented_scores(*key), is_of_class(key.of_class)
        for block in blocks(len(scores)):
            for at, values in _evaluated(list(by_function), scores[block], np.flatnonzero(is_positive[block])):
                for index, factor in by_function[at]:
                    influences[index, block] += values if factor == 1 else factor * values
    return influences


def _evaluated(functions: list[_At], scores: Array, positives: Array) -> Iterator[tuple[_At, Array]]:
    """Yields each function with its values, of shape (rows,). `positives` holds the indexes of the positive rows."""
    searches = {at.step_of for at in functions if isinstance(at, StepFunction)}
    steps = {step_of: step_of(scores) for step_of in searches}
    for at in functions:
        function, inputs = (at.at_steps, steps[at.step_of]) if isinstance(at, StepFunction) else (at, scores)
        # Positives are usually few, so redoing them costs less than picking out the rest.
        values = function(False, inputs)
        values[positives] = function(True, inputs[positives])
        yield at, values


def _of_actions(cases: BatchCases, term: ActionTerm) -> Array:
    """Returns each row's influence through a rule's decision, with the shape (rows,)."""
    cells = cases.batch[LABEL].astype(np.intp) * term.slopes.shape[1] + term.rule.decide(cases)
    by_amount = (slopes.take(cells) * cases.batch["amount", name] for name, slopes in term.by_amount.items())
    return np.asarray(sum(by_amount, term.slopes.take(cells)))
