"""Finds the models that saved a single score or a score for each class, and a binary task's positive class."""

from collections.abc import Sequence

from cmx_report.config.labels import loose
from cmx_report.starter import names, relations
from cmx_report.starter.classes import ProposedClasses
from cmx_report.starter.columns import PAIRS, Column
from cmx_report.starter.groups import Group
from cmx_report.starter.label import Label
from cmx_report.starter.reading import Keys, Reading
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


def choose_positive(reading: Reading, groups: Sequence[Group], decisions: Sequence[Column]) -> tuple[str, str | None]:
    """Returns the positive class, and the reason for it unless a config need not name it."""
    classes = reading.classes
    sides = [names.polarity(loose(name)) for name in classes.names]
    if set(map(loose, classes.names)) in PAIRS:
        return classes.names[sides.index(1)], None
    single = [
        column
        for column in reading.columns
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


def take_scores(reading: Reading, decisions: Sequence[Column]) -> None:
    """Adds the columns that are named as scores, and then those that only predict the label about as well."""
    classes, numeric = reading.classes, []
    targets = [Label.of_column(column) for column in reading.columns if _could_be_a_target(column)]
    for column in reading.left:
        if column.is_numeric and len(column.values) != 1 and column not in decisions:
            if target := _other_target(classes.label, column, targets):
                reading.pass_over([column], f"named as a score of {quoted(target.name)}")
            else:
                numeric.append(column)
    called = [column for column in decisions if column.is_named(names.DECISION)]
    plain = [
        column
        for column in numeric
        if is_plainly_score(classes, column) or any(_gives(column, decision) for decision in called)
    ]
    others = [c for c in numeric if c not in plain and not c.is_named(*names.BOOKKEEPING) and not c.is_flag]
    has_model = bool(plain or called or reading.models)
    doubtful = _doubtful(others, has_model, bool(decisions))
    best = max((abs(classes.direction(column)) for column in (*reading.scores, *plain, *doubtful)), default=0.0)
    doubtful = [column for column in doubtful if abs(classes.direction(column)) >= _NEARLY_AS_WELL * best]
    for column in sorted([*plain, *doubtful], key=lambda column: not column.is_probability):
        _take_score(reading, column)
    # A file of just a label and a number leaves nothing to mistake for the score.
    if len(reading.columns) > 1 and (taken := [column.name for column in doubtful if column in reading.scores]):
        reading.doubts.append(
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


def _take_score(reading: Reading, column: Column) -> None:
    for other in reading.scores:
        if other.is_probability and not column.is_probability and relations.ranks_alike(other, column):
            reading.pass_over([column], f"the same model as {quoted(other.name)}, on another scale")
            return
    classes, remark = reading.classes, None
    keys: Keys = {"score": column.name}
    towards_positive = classes.direction(column) * (1 if reading.positive == classes.names[1] else -1)
    named, _ = classes.named_in(column) or (reading.positive, "")
    # The 0 of score_0 may only number a model, so there the values have to agree.
    if named and named != reading.positive and (towards_positive < 0 or not (towards_positive or named.isdigit())):
        keys["positive_when"], remark = "<=", f"it is named for the class {quoted(named)}"
    elif towards_positive < 0:
        reading.doubts.append(
            f"Low values of {quoted(column.name)} go with the class to detect, so the model will seem worse than "
            'chance. If they are meant to, add positive_when: "<=" to its entry.'
        )
    if column.is_probability and column.known_numbers.min() >= 0.5 and len(column.text) >= relations.FEWEST_ROWS:
        reading.doubts.append(
            f"{quoted(column.name)} is never below 0.5, so it may be the confidence in a predicted class, which is "
            "not a score. If so, write {prediction: COLUMN, prediction_score: COLUMN} for that model."
        )
    reading.scores.append(column)
    reading.add(column.name, keys, [column], remark)
