"""Finds the models that saved a score for each class."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cmx_report.starter import names, relations
from cmx_report.starter.classes import BY_AGREEMENT, ProposedClasses
from cmx_report.starter.columns import Column
from cmx_report.starter.groups import Group
from cmx_report.starter.reading import Reading
from cmx_report.support.errors import quoted


def find_class_scores(classes: ProposedClasses, columns: Sequence[Column], groups: Sequence[Group]) -> list[Group]:
    """Returns the groups that have one score for each class, with probabilities before other scores."""
    by_rest: dict[str, dict[str, Column]] = defaultdict(dict)
    for column in columns:
        if column.is_numeric and (named := classes.named_in(column)):
            by_rest[named[1]].setdefault(named[0], column)
    by_name = [Group(tuple(members.values())) for members in by_rest.values()]
    chosen: list[Group] = []
    for group in [*(group for group in groups if group.sums_to_one), *by_name, *groups]:
        is_free = all(set(group.columns).isdisjoint(other.columns) for other in chosen)
        if len(group.columns) == len(classes) and is_free and _is_class_scores(classes, group):
            chosen.append(group)
    named_groups = [group for group in chosen if group.is_named_as_output or classes.of_group(group)]
    # Shares of a whole sum to 1 too, so a group with no telling name has to be the only kind of output.
    if named_groups or any(column.is_probability and column.is_named(names.PROBABILITY) for column in columns):
        chosen = [group for group in chosen if group in named_groups or group.columns[0].is_named(names.OUTPUT)]
    return sorted(chosen, key=lambda group: not group.sums_to_one)


def _is_class_scores(classes: ProposedClasses, group: Group) -> bool:
    has_class_names = classes.of_group(group) is not None
    is_worded = has_class_names and not classes.label.has_common_classes
    predicts = relations.association(classes.truth, group.largest) > 0.1
    if group.sums_to_one:
        if group.is_named_as_output or (has_class_names and not group.stem):
            return True
        if not group.is_output:
            return is_worded and predicts
        return predicts or is_worded or classes.direction(group.columns[0]) != 0
    if len(group.columns) == 2:
        # The scores of two classes move apart, whereas those of two models move together.
        first, second = (np.nan_to_num(column.ranks - np.nanmean(column.ranks)) for column in group.columns)
        if first @ second >= 0 or not (has_class_names or all(map(str.isdigit, group.endings))):
            return False
    if all(column.is_fractional for column in group.columns):
        return is_worded or (group.is_named_as_output and predicts)
    are_decisions = all(column.is_categorical and column.keys <= classes.label.keys for column in group.columns)
    return group.is_named_as_output and (is_worded or (predicts and not are_decisions))


def take_class_scores(reading: Reading, group: Group) -> None:
    """Adds a group of per-class scores as a model. A binary task needs only the positive class's column."""
    for other in reading.groups:
        if not group.sums_to_one and (other.largest == group.largest).mean() > 0.995:
            reading.pass_over(group.columns, f"the same model as {quoted(other.name)}, on another scale")
            return
    reading.groups.append(group)
    by_class, remark = _by_class(reading, group)
    is_nested = group.columns[0].is_nested
    if reading.positive is not None:
        score = by_class.pop(reading.positive)
        reading.scores.append(score)
        # A column that is named only for its class, as caret's are, would give a model the name of a class.
        own_name = score.name if group.stem or score.is_named(names.OUTPUT) else "model"
        name = group.stem if is_nested else own_name
        reading.add(name or "model", {"score": score.name}, [score], remark)
        reading.pass_over(by_class.values(), f"the other class's side of {quoted(score.name)}")
        return
    columns = {name: by_class[name].name for name in reading.classes.names}
    is_vector = is_nested and list(columns.values()) == [f"{group.stem}[{index}]" for index in range(len(columns))]
    name = group.stem if len(group.stem) > 1 else "scores"
    reading.add(name, {"scores": group.stem if is_vector else columns}, group.columns, remark)


def _by_class(reading: Reading, group: Group) -> tuple[dict[str, Column], str | None]:
    """Returns each class's column, and a remark if their names do not settle that."""
    named = reading.classes.of_group(group)
    # An index into a vector is only a position, and tools put their classes in different orders.
    is_indexed = all(re.search(r"\[\d+\]$", column.name) for column in group.columns)
    if named and not is_indexed:
        return dict(zip(named, group.columns, strict=True)), None
    endings = group.endings if group.columns[0].words else [""] * len(group.columns)
    order, how = reading.classes.paired(endings, group.largest, is_in_order=True)
    if how == BY_AGREEMENT:
        reading.doubts.append(
            f"The scores in {quoted(group.name)} do not fit the classes in their usual order, so they were paired "
            f"{how}. Check that against the model's own list of classes."
        )
    remark = None if order == named else f"the columns were paired with the classes {how}"
    return dict(zip(order, group.columns, strict=True)), remark
