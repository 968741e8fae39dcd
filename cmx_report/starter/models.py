"""Finds the models among the columns, given the label, and says why each other column is not one.

Predicted classes and their confidences are found here, and scores in `scores`.
"""

from collections.abc import Sequence

from cmx_report.starter import names
from cmx_report.starter.class_scores import find_class_scores, take_class_scores
from cmx_report.starter.classes import ProposedClasses
from cmx_report.starter.columns import Column
from cmx_report.starter.decisions import could_be_decision, take_confidences, take_decision
from cmx_report.starter.groups import find_groups
from cmx_report.starter.label import Label
from cmx_report.starter.layout import Layout
from cmx_report.starter.reading import Reading
from cmx_report.starter.scores import choose_positive, take_scores
from cmx_report.support.errors import quoted

_MOST_MODELS = 30


def find_models(label: Label, layout: Layout, all_columns: Sequence[Column]) -> Reading:
    """Assigns the columns in turn: per-class scores, confidences, single scores and then predicted classes."""
    taken = {*label.columns, *layout.columns}
    columns = [column for column in all_columns if column not in taken]
    groups = find_groups(columns)
    reading = Reading(ProposedClasses(label, columns, groups), columns)
    if len(columns) > 1:
        reading.pass_over(filter(label.is_copied_by, columns), "the label under other names")
    class_scores = find_class_scores(reading.classes, reading.left, groups)
    grouped = {column for group in class_scores for column in group.columns}
    decisions = [column for column in reading.left if column not in grouped and could_be_decision(reading, column)]
    if len(reading.classes) == 2:
        reading.positive, reading.positive_because = choose_positive(reading, class_scores, decisions)
    for group in class_scores:
        take_class_scores(reading, group)
    take_confidences(reading, decisions)
    if len(reading.classes) == 2:
        take_scores(reading, decisions)
    for column in reading.left:
        if column in decisions:
            take_decision(reading, column)
        else:
            reading.pass_over([column], _why_not(reading.classes, column))
    reading.models.sort(key=lambda model: ("prediction" in model.keys, model.columns[0].position))
    reading.remove(reading.models[_MOST_MODELS:], f"beyond the {_MOST_MODELS} models that are written")
    if layout.id:
        _lay_out(reading, layout)
    return reading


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


def _lay_out(reading: Reading, layout: Layout) -> None:
    """Adds a long table's keys to the models whose columns differ among a case's rows."""
    long = [model for model in reading.models if not layout.varying.isdisjoint(model.columns)] or list(reading.models)
    if layout.one_for_each:
        reading.remove(long[1:], "a second output, and only one entry of `models` can have `one_for_each`")
    for model in long:
        if layout.one_for_each:
            model.keys["one_for_each"] = layout.one_for_each.name
        if layout.repeats:
            model.keys["repeats"] = layout.repeats.name
            remark = f"rows that differ only in {quoted(layout.repeats.name)} are one model"
            model.remark = f"{model.remark}, and {remark}" if model.remark else remark
