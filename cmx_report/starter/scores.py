"""Finds the models that saved a single score or a score for each class, and a binary task's positive class."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cmx_report.config.labels import loose
from cmx_report.starter import names, relations
from cmx_report.starter.columns import PAIRS, Column, Group
from cmx_report.starter.label import Label
from cmx_report.starter.proposal import BY_AGREEMENT, Keys, Proposal, ProposedClasses
from cmx_report.support.errors import examples, quoted

# A column whose name leaves doubt is a model if it predicts the label at least this share as well as the best.
_NEARLY_AS_WELL = 0.7


def is_plainly_score(classes: ProposedClasses, column: Column) -> bool:
    """Says whether a column's name marks it as a model's score, and its values agree."""
    is_called = column.is_named(names.PROBABILITY, names.DECISION)
    if not column.is_numeric or (column.is_named(*names.BOOKKEEPING) and not is_called):
        return False
    if column.words == "margin":
        # This is a feature as often as it is a model's output.
        return classes.direction(column) != 0
    if names.is_only_about_scoring(column.words) or classes.label.is_namesake_of(column):
        return True
    named = classes.named_in(column)
    if named and (names.is_only_about_scoring(named[1]) or (not named[1] and column.is_probability)):
        return True
    if is_called and column.is_probability:
        return True
    return column.is_named(names.OUTPUT) and column.is_fractional and abs(classes.direction(column)) > 0.3


def choose_positive(proposal: Proposal, groups: Sequence[Group], decisions: Sequence[Column]) -> tuple[str, str | None]:
    """Returns the positive class, and the reason for it unless a config need not name it."""
    classes = proposal.classes
    sides = [names.polarity(loose(name)) for name in classes.names]
    if set(map(loose, classes.names)) in PAIRS:
        return classes.names[sides.index(1)], None
    single = [
        column
        for column in proposal.columns
        if column.is_fractional
        and not any(column in group.columns for group in groups)
        and not any(relations.is_confidence_in(column, decision, 2) for decision in decisions)
    ]
    scores = [column for column in single if is_plainly_score(classes, column)]
    if not (scores or groups or decisions):
        scores = [column for column in single if column.is_probability]
    for named in map(classes.named_in, scores):
        if named and not named[0].isdigit():
            return named[0], "a score is named for it"
    if direction := max(map(classes.direction, scores), key=abs, default=0.0):
        return classes.names[1 if direction > 0 else 0], "high scores go with it"
    if sides[0] != sides[1]:
        return classes.names[sides.index(max(sides))], "its name suggests"
    rarer = int((classes.truth == 1).sum() <= (classes.truth == 0).sum())
    return classes.names[rarer], f"it is no commoner than {quoted(classes.names[1 - rarer])}"


def take_scores(proposal: Proposal, decisions: Sequence[Column]) -> None:
    """Adds the columns that are named as scores, and then those that only predict the label about as well."""
    classes, numeric = proposal.classes, []
    targets = [Label.of_column(column) for column in proposal.columns if _could_be_a_target(column)]
    for column in proposal.left:
        if column.is_numeric and len(column.values) != 1 and column not in decisions:
            if target := _other_target(classes.label, column, targets):
                proposal.pass_over([column], f"named as a score of {quoted(target.name)}")
            else:
                numeric.append(column)
    called = [column for column in decisions if column.is_named(names.DECISION)]
    plain = [
        column
        for column in numeric
        if is_plainly_score(classes, column) or any(_gives(column, decision) for decision in called)
    ]
    others = [c for c in numeric if c not in plain and not c.is_named(*names.BOOKKEEPING) and not c.is_flag]
    has_model = bool(plain or called or proposal.models)
    doubtful = _doubtful(others, has_model, bool(decisions))
    best = max((abs(classes.direction(column)) for column in (*proposal.scores, *plain, *doubtful)), default=0.0)
    doubtful = [column for column in doubtful if abs(classes.direction(column)) >= _NEARLY_AS_WELL * best]
    for column in sorted([*plain, *doubtful], key=lambda column: not column.is_probability):
        _take_score(proposal, column)
    # A file of just a label and a number leaves nothing to mistake for the score.
    if len(proposal.columns) > 1 and (taken := [column.name for column in doubtful if column in proposal.scores]):
        proposal.doubts.append(
            f"The name does not say whether this is a model's score or a feature: {examples(taken)}. "
            "Remove any feature from `models`."
        )


def _gives(score: Column, decision: Column) -> bool:
    """Says whether a decision is a likely score at some threshold, which it would not be of a mere feature."""
    is_likely = score.is_probability or score.is_named(names.SCORE, names.OUTPUT)
    return is_likely and len(decision.values) == 2 and relations.separates(score.numbers, decision.codes)


def _doubtful(columns: list[Column], has_model: bool, has_decision: bool) -> list[Column]:
    """Returns the columns that may be scores though not named as such. It is stricter if a model is already known."""
    probabilities = [column for column in columns if column.is_probability]
    if has_model:
        return [column for column in probabilities if column.is_named(names.SCORE, names.OUTPUT)]
    hinted = [column for column in columns if column.is_named(names.SCORE, names.OUTPUT)]
    if probabilities or hinted or has_decision:
        return probabilities or hinted
    return [column for column in columns if column.is_fractional] or columns


def _could_be_a_target(column: Column) -> bool:
    is_output = column.is_named(names.DECISION, names.ALGORITHM, names.LABEL)
    return len(column.values) == 2 and column.is_categorical and not is_output


def _other_target(label: Label, score: Column, targets: Sequence[Label]) -> Label | None:
    """Returns another column that a score is named for, where a file has several targets."""
    if label.is_namesake_of(score) or not names.suggests_output(score.words):
        return None
    named = (target for target in targets if target.is_namesake_of(score))
    return next((target for target in named if not relations.is_thresholded(target.columns[0], score)), None)


def _take_score(proposal: Proposal, column: Column) -> None:
    for other in proposal.scores:
        if other.is_probability and not column.is_probability and relations.ranks_alike(other, column):
            proposal.pass_over([column], f"the same model as {quoted(other.name)}, on another scale")
            return
    classes, remark = proposal.classes, None
    keys: Keys = {"score": column.name}
    towards_positive = classes.direction(column) * (1 if proposal.positive == classes.names[1] else -1)
    named, _ = classes.named_in(column) or (proposal.positive, "")
    # The 0 of score_0 may only number a model, so there the values have to agree.
    if named and named != proposal.positive and (towards_positive < 0 or not (towards_positive or named.isdigit())):
        keys["positive_when"], remark = "<=", f"it is named for the class {quoted(named)}"
    elif towards_positive < 0:
        proposal.doubts.append(
            f"Low values of {quoted(column.name)} go with the class to detect, so the model will seem worse than "
            'chance. If they are meant to, add positive_when: "<=" to its entry.'
        )
    if column.is_probability and column.known_numbers.min() >= 0.5 and len(column.text) >= relations.FEWEST_ROWS:
        proposal.doubts.append(
            f"{quoted(column.name)} is never below 0.5, so it may be the confidence in a predicted class, which is "
            "not a score. If so, write {prediction: COLUMN, prediction_score: COLUMN} for that model."
        )
    proposal.scores.append(column)
    proposal.add(column.name, keys, [column], remark)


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


def take_class_scores(proposal: Proposal, group: Group) -> None:
    """Adds a group of per-class scores as a model. A binary task needs only the positive class's column."""
    for other in proposal.groups:
        if not group.sums_to_one and (other.largest == group.largest).mean() > 0.995:
            proposal.pass_over(group.columns, f"the same model as {quoted(other.name)}, on another scale")
            return
    proposal.groups.append(group)
    by_class, remark = _by_class(proposal, group)
    is_nested = group.columns[0].is_nested
    if proposal.positive is not None:
        score = by_class.pop(proposal.positive)
        proposal.scores.append(score)
        # A column that is named only for its class, as caret's are, would give a model the name of a class.
        own_name = score.name if group.stem or score.is_named(names.OUTPUT) else "model"
        name = group.stem if is_nested else own_name
        proposal.add(name or "model", {"score": score.name}, [score], remark)
        proposal.pass_over(by_class.values(), f"the other class's side of {quoted(score.name)}")
        return
    columns = {name: by_class[name].name for name in proposal.classes.names}
    is_vector = is_nested and list(columns.values()) == [f"{group.stem}[{index}]" for index in range(len(columns))]
    name = group.stem if len(group.stem) > 1 else "scores"
    proposal.add(name, {"scores": group.stem if is_vector else columns}, group.columns, remark)


def _by_class(proposal: Proposal, group: Group) -> tuple[dict[str, Column], str | None]:
    """Returns each class's column, and a remark if their names do not settle that."""
    named = proposal.classes.of_group(group)
    # An index into a vector is only a position, and tools put their classes in different orders.
    is_indexed = all(re.search(r"\[\d+\]$", column.name) for column in group.columns)
    if named and not is_indexed:
        return dict(zip(named, group.columns, strict=True)), None
    endings = group.endings if group.columns[0].words else [""] * len(group.columns)
    order, how = proposal.classes.paired(endings, group.largest, is_in_order=True)
    if how == BY_AGREEMENT:
        proposal.doubts.append(
            f"The scores in {quoted(group.name)} do not fit the classes in their usual order, so they were paired "
            f"{how}. Check that against the model's own list of classes."
        )
    remark = None if order == named else f"the columns were paired with the classes {how}"
    return dict(zip(order, group.columns, strict=True)), remark
