"""Finds the models that saved a predicted class, with or without their confidence in it."""

import numpy as np

from cmx_report.config.labels import loose
from cmx_report.starter import names, relations
from cmx_report.starter.classes import BY_AGREEMENT, ProposedClasses
from cmx_report.starter.columns import Column, in_natural_order, ranked
from cmx_report.starter.reading import Keys, Reading
from cmx_report.starter.scores import is_plainly_score
from cmx_report.support.errors import quoted


def could_be_decision(reading: Reading, column: Column) -> bool:
    """Says whether a column's name, its values or its agreement with the label suggests a model's decision."""
    classes = reading.classes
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
    if is_called or len(reading.columns) == 1 or (not is_common and len(indices) > 1):
        return True
    table = relations.cross_table(np.array([*indices, -1])[column.codes], classes.truth, len(classes))
    return relations.kappa(table) > (0.25 if is_common and not is_hinted else 0)


def _indices(classes: ProposedClasses, column: Column) -> list[int] | None:
    """Returns the class of each of a column's values, if all of them are classes."""
    found = [index for index in map(classes.known.find, column.values) if index is not None]
    return found if len(found) == len(column.values) else None


def take_confidences(reading: Reading, decisions: list[Column]) -> None:
    """Adds a model for each predicted class that has a confidence column, unless its full scores are there too."""
    classes = reading.classes
    for score in [column for column in reading.left if column.is_probability]:
        if group := next((group for group in reading.groups if relations.is_maximum_of(score, group)), None):
            reading.pass_over([score], f"only the largest of the scores in {quoted(group.name)}")
            continue
        left = reading.left
        owners = [c for c in decisions if c in left and relations.is_confidence_in(score, c, len(classes))]
        if not owners or score.is_named(names.OUTCOME_OF_SCORING):
            continue
        owner = relations.owner_of(score, owners)
        has_score = any(relations.is_thresholded(owner, c) and is_plainly_score(classes, c) for c in left)
        if has_score or _source_of(reading, owner):
            reading.pass_over([score], f"only the confidence in {quoted(owner.name)}")
        elif len(classes) > 2 or score.is_named(names.CONFIDENCE) or not _is_better_alone(classes, score, owner):
            keys: Keys = {"prediction": owner.name, "prediction_score": score.name, **_map(reading, owner)}
            name = owner.name if owner.is_named(names.DECISION, names.ALGORITHM) else "model"
            reading.add(name, keys, [owner, score], "the score is the confidence in whichever class was predicted")


def _is_better_alone(classes: ProposedClasses, score: Column, decision: Column) -> bool:
    """Tells whether a column predicts the label better alone, as a score, than as the confidence in `decision`."""
    together = relations.direction(ranked(relations.as_score(score, decision)), classes.truth)
    shares_a_word = not set(score.words.split()).isdisjoint(decision.words.split())
    return not shares_a_word and abs(classes.direction(score)) > abs(together) + 0.1


def take_decision(reading: Reading, column: Column) -> None:
    """Adds a decision as a model, unless it repeats another model or is likelier to be a feature."""
    twins = (
        model.name
        for model in reading.models
        if "prediction" in model.keys
        and model.columns[0].keys != column.keys
        and relations.are_renamed(model.columns[0].codes, column.codes)
    )
    is_called = column.is_named(names.DECISION, names.ALGORITHM) or column.has_placeholders
    has_surer = any(model.keys.keys() & {"score", "scores", "prediction_score"} for model in reading.models) or any(
        other.is_categorical and other.is_named(names.DECISION) for other in reading.columns
    )
    if source := _source_of(reading, column):
        reading.pass_over([column], source)
    elif twin := next(twins, None):
        reading.pass_over([column], f"the decisions of {quoted(twin)} under other names")
    elif not is_called and has_surer and len(reading.classes) == 2 and reading.classes.label.has_common_classes:
        reading.pass_over([column], "related to the label, but not named as a decision, so probably a feature")
    else:
        reading.add(column.name, {"prediction": column.name, **_map(reading, column)}, [column])


def _source_of(reading: Reading, decision: Column) -> str | None:
    """Returns the reason to pass over a decision that is derived from a model's scores, or None if it is not."""
    for score in reading.scores:
        is_never_flagged = len(decision.values) == 1 and score.is_within_unit
        is_cut = len(decision.values) == 2 and not score.is_flag and relations.separates(score.numbers, decision.codes)
        if is_cut or is_never_flagged:
            return f"only {quoted(score.name)} at a threshold"
    for group in reading.groups:
        if relations.is_largest_of(decision, group):
            return f"only the class with the largest of the scores in {quoted(group.name)}"
    return None


def _map(reading: Reading, column: Column) -> Keys:
    """Returns the `map` that a decision needs if its values are not the classes, and notes it as a doubt."""
    if _indices(reading.classes, column) is not None:
        return {}
    paired, how = reading.classes.paired(column.values, column.codes, is_in_order=False)
    by_value = dict(zip(column.values, paired, strict=True))
    is_own_number = all(loose(value) == f"label_{loose(name)}" for value, name in by_value.items())
    if how == BY_AGREEMENT or not is_own_number:
        reading.doubts.append(
            f"The values of {quoted(column.name)} are not the label's classes, so `map` pairs them {how}. "
            "Check each pair."
        )
    return {"map": {value: by_value[value] for value in in_natural_order(column.values)}}
