"""Finds the models among the columns, given the label, and says why each other column is not one.

Predicted classes and their confidences are found here, and scores in `scores`.
"""

from collections.abc import Sequence

import numpy as np

from cmx_report.config.labels import loose
from cmx_report.starter import names, relations
from cmx_report.starter.columns import Column, find_groups, in_natural_order, ranked
from cmx_report.starter.label import Label
from cmx_report.starter.layout import Layout
from cmx_report.starter.proposal import BY_AGREEMENT, Keys, Proposal, ProposedClasses
from cmx_report.starter.scores import (
    choose_positive,
    find_class_scores,
    is_plainly_score,
    take_class_scores,
    take_scores,
)
from cmx_report.support.errors import quoted

_MOST_MODELS = 30


def find_models(label: Label, layout: Layout, all_columns: Sequence[Column]) -> Proposal:
    """Assigns the columns in turn: per-class scores, confidences, single scores and then predicted classes."""
    taken = {*label.columns, *layout.columns}
    columns = [column for column in all_columns if column not in taken]
    groups = find_groups(columns)
    proposal = Proposal(ProposedClasses(label, columns, groups), columns)
    if len(columns) > 1:
        proposal.pass_over(filter(label.is_copied_by, columns), "the label under other names")
    class_scores = find_class_scores(proposal.classes, proposal.left, groups)
    grouped = {column for group in class_scores for column in group.columns}
    decisions = [column for column in proposal.left if column not in grouped and _could_be_decision(proposal, column)]
    if len(proposal.classes) == 2:
        proposal.positive, proposal.positive_because = choose_positive(proposal, class_scores, decisions)
    for group in class_scores:
        take_class_scores(proposal, group)
    _take_confidences(proposal, decisions)
    if len(proposal.classes) == 2:
        take_scores(proposal, decisions)
    for column in proposal.left:
        if column in decisions:
            _take_decision(proposal, column)
        else:
            proposal.pass_over([column], _why_not(proposal.classes, column))
    proposal.models.sort(key=lambda model: ("prediction" in model.keys, model.columns[0].position))
    proposal.remove(proposal.models[_MOST_MODELS:], f"beyond the {_MOST_MODELS} models that are written")
    if layout.id:
        _lay_out(proposal, layout)
    return proposal


def _why_not(classes: ProposedClasses, column: Column) -> str:
    if len(column.values) == 1 or column.text.null_count() == len(column.text):
        return "the same in every row"
    if column.is_named(*names.BOOKKEEPING):
        return "named as something other than a model's output"
    if column.is_categorical and column.is_named(names.DECISION):
        return "named as a decision, but with values that are not the label's classes"
    if not column.is_numeric:
        return "neither numbers nor the label's classes"
    if len(classes) > 2 and column.is_named(names.OUTPUT, names.SCORE):
        return f"not part of a set of {len(classes)} scores, with one for each class"
    if len(classes) == 2 and column.is_probability and abs(classes.direction(column)) > 0.5:
        return "not named as a score, but a good predictor of the label. If it is a model, add it"
    return "probably a feature, going by the name and the values"


def _lay_out(proposal: Proposal, layout: Layout) -> None:
    """Adds a long table's keys to the models whose columns differ among a case's rows."""
    long = [model for model in proposal.models if not layout.varying.isdisjoint(model.columns)] or list(proposal.models)
    if layout.one_for_each:
        proposal.remove(long[1:], "a second output, and only one entry of `models` can have `one_for_each`")
    for model in long:
        if layout.one_for_each:
            model.keys["one_for_each"] = layout.one_for_each.name
        if layout.repeats:
            model.keys["repeats"] = layout.repeats.name
            remark = f"rows that differ only in {quoted(layout.repeats.name)} are one model"
            model.remark = f"{model.remark}, and {remark}" if model.remark else remark


def _could_be_decision(proposal: Proposal, column: Column) -> bool:
    """Says whether a column's name, its values or its agreement with the label suggests a model's decision."""
    classes = proposal.classes
    if not column.is_categorical or column.is_named(names.FOLD, names.REPEAT, names.OUTCOME_OF_SCORING):
        return False
    is_called = column.is_named(names.DECISION) or column.has_placeholders
    if (column.is_named(names.TRUTH) and not is_called) or (column.is_flag and column.is_named(names.PROBABILITY)):
        return False
    is_hinted = column.is_named(names.ALGORITHM, names.FAINT_DECISION, names.LABEL) or not column.words
    indices = _indices(classes, column)
    if indices is None:
        if len(column.values) > len(classes):
            return False
        return is_called or (is_hinted and relations.association(classes.truth, column.codes) > 0.1)
    is_common = classes.label.has_common_classes
    if is_called or len(proposal.columns) == 1 or (not is_common and len(indices) > 1):
        return True
    table = relations.cross_table(np.array([*indices, -1])[column.codes], classes.truth, len(classes))
    return relations.kappa(table) > (0.25 if is_common and not is_hinted else 0)


def _indices(classes: ProposedClasses, column: Column) -> list[int] | None:
    """Returns the class of each of a column's values, if all of them are classes."""
    found = [index for index in map(classes.known.find, column.values) if index is not None]
    return found if len(found) == len(column.values) else None


def _take_confidences(proposal: Proposal, decisions: list[Column]) -> None:
    """Adds a model for each predicted class that has a confidence column, unless its full scores are there too."""
    classes = proposal.classes
    for score in [column for column in proposal.left if column.is_probability]:
        if group := next((group for group in proposal.groups if relations.is_maximum_of(score, group)), None):
            proposal.pass_over([score], f"only the largest of the scores in {quoted(group.name)}")
            continue
        left = proposal.left
        owners = [c for c in decisions if c in left and relations.is_confidence_in(score, c, len(classes))]
        if not owners or score.is_named(names.OUTCOME_OF_SCORING):
            continue
        owner = relations.owner_of(score, owners)
        has_score = any(relations.is_thresholded(owner, c) and is_plainly_score(classes, c) for c in left)
        if has_score or _source_of(proposal, owner):
            proposal.pass_over([score], f"only the confidence in {quoted(owner.name)}")
        elif len(classes) > 2 or score.is_named(names.CONFIDENCE) or not _is_better_alone(classes, score, owner):
            keys: Keys = {"prediction": owner.name, "prediction_score": score.name, **_map(proposal, owner)}
            name = owner.name if owner.is_named(names.DECISION, names.ALGORITHM) else "model"
            proposal.add(name, keys, [owner, score], "the score is the confidence in whichever class was predicted")


def _is_better_alone(classes: ProposedClasses, score: Column, decision: Column) -> bool:
    """Tells whether a column predicts the label better alone, as a score, than as the confidence in `decision`."""
    together = relations.direction(ranked(relations.as_score(score, decision)), classes.truth)
    shares_a_word = not set(score.words.split()).isdisjoint(decision.words.split())
    return not shares_a_word and abs(classes.direction(score)) > abs(together) + 0.1


def _take_decision(proposal: Proposal, column: Column) -> None:
    """Adds a decision as a model, unless it repeats another model or is likelier to be a feature."""
    twins = (
        model.name
        for model in proposal.models
        if "prediction" in model.keys
        and model.columns[0].keys != column.keys
        and relations.are_renamed(model.columns[0].codes, column.codes)
    )
    is_called = column.is_named(names.DECISION, names.ALGORITHM) or column.has_placeholders
    has_surer = any(model.keys.keys() & {"score", "scores", "prediction_score"} for model in proposal.models) or any(
        other.is_categorical and other.is_named(names.DECISION) for other in proposal.columns
    )
    if source := _source_of(proposal, column):
        proposal.pass_over([column], source)
    elif twin := next(twins, None):
        proposal.pass_over([column], f"the decisions of {quoted(twin)} under other names")
    elif not is_called and has_surer and len(proposal.classes) == 2 and proposal.classes.label.has_common_classes:
        proposal.pass_over([column], "related to the label, but not named as a decision, so probably a feature")
    else:
        proposal.add(column.name, {"prediction": column.name, **_map(proposal, column)}, [column])


def _source_of(proposal: Proposal, decision: Column) -> str | None:
    """Returns the reason to pass over a decision that is derived from a model's scores, or None if it is not."""
    for score in proposal.scores:
        is_never_flagged = len(decision.values) == 1 and score.is_within_unit
        is_cut = len(decision.values) == 2 and not score.is_flag and relations.separates(score.numbers, decision.codes)
        if is_cut or is_never_flagged:
            return f"only {quoted(score.name)} at a threshold"
    for group in proposal.groups:
        if relations.is_largest_of(decision, group):
            return f"only the class with the largest of the scores in {quoted(group.name)}"
    return None


def _map(proposal: Proposal, column: Column) -> Keys:
    """Returns the `map` that a decision needs if its values are not the classes, and notes it as a doubt."""
    if _indices(proposal.classes, column) is not None:
        return {}
    paired, how = proposal.classes.paired(column.values, column.codes, is_in_order=False)
    by_value = dict(zip(column.values, paired, strict=True))
    is_own_number = all(loose(value) == f"label_{loose(name)}" for value, name in by_value.items())
    if how == BY_AGREEMENT or not is_own_number:
        proposal.doubts.append(
            f"The values of {quoted(column.name)} are not the label's classes, so `map` pairs them {how}. "
            "Check each pair."
        )
    return {"map": {value: by_value[value] for value in in_natural_order(column.values)}}
