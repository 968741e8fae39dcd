"""Finds the column of true classes, or the one-hot columns that stand for one.

Each candidate gets points for its name, its values and how well the other columns predict it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cmx_report.config.labels import Names, loose
from cmx_report.starter import names, relations
from cmx_report.starter.columns import PAIRS, Column, Group
from cmx_report.stats.arrays import Array
from cmx_report.support import limits
from cmx_report.support.errors import Error, examples, quoted, suggestion

# The points that a name gives a candidate. Only the first pattern that it fits counts.
_POINTS_FOR_NAME = (
    (names.DECISION, -6.0),
    (names.PROBABILITY, -6.0),
    (names.FOLD, -6.0),
    (names.REPEAT, -6.0),
    (names.TRUTH, 5.0),
    (names.ALGORITHM, -3.0),
    (names.LABEL, 4.0),
    (names.OUTCOME_OF_SCORING, -4.0),
    (names.VARIANT, -4.0),
    (names.SPLIT, -3.0),
    (names.ID, -3.0),
    (names.TIME, -2.0),
    (names.PERSONAL, -1.0),
    (names.FAINT_LABEL, 0.5),
)
_POINTS_FOR_NAMESAKE = 5.0
_POINTS_FOR_SHARED_CLASSES = 3.0
_POINTS_FOR_PERFECT_PREDICTION = 6.0
# With fewer points than this, nothing much speaks for the best candidate.
_CONVINCING = 1.5
# A candidate this close to the best is named as the runner-up.
_CLOSE = 2.5
# Comparing every pair of columns would take too long in a wide file, so those with the best names are compared.
_MOST_COMPARED = 60


@dataclass(frozen=True, eq=False)
class Label:
    """A label is a column of classes, or a group of one-hot columns."""

    columns: tuple[Column, ...]
    name: str
    words: str
    # The classes that occur, commonest first, or else the class of each one-hot column.
    values: list[str]
    # Each row's index into `values`, or -1.
    codes: Array

    @classmethod
    def of_column(cls, column: Column) -> "Label":
        return cls((column,), column.name, column.words, column.values, column.codes)

    @classmethod
    def of_group(cls, group: Group) -> "Label":
        return cls(group.columns, group.name, names.words(group.stem), group.endings, group.largest)

    @property
    def is_one_hot(self) -> bool:
        return len(self.columns) > 1

    @property
    def keys(self) -> set[str]:
        return set(map(loose, self.values))

    @property
    def has_common_classes(self) -> bool:
        """Whether its classes are generic ones, such as 0 and 1 or yes and no, which a feature may have too."""
        return self.keys in PAIRS or self.keys == {"y", "n"} or all(key.isdigit() for key in self.keys)

    def is_namesake_of(self, column: Column) -> bool:
        """Says whether a column is named as a prediction of this one, as prob_sold is of sold and of is_sold."""
        own = self.words.removeprefix("is ").removeprefix("has ")
        own = " ".join(names.LABEL.sub("", names.TRUTH.sub("", own)).split()) or own
        rest = names.beside(column.words, own)
        if rest is None or column in self.columns or names.is_only_about_scoring(own) or own.isdigit():
            return False
        return names.suggests_output(rest)

    def is_copied_by(self, column: Column) -> bool:
        """Says whether a column is a one-to-one recoding of this label, such as its classes' numbers."""
        if not column.is_categorical or names.suggests_output(column.words):
            return False
        return len(self.codes) >= 20 and relations.are_renamed(self.codes, column.codes)


def stated_label(name: str, columns: Sequence[Column], groups: Sequence[Group], source: str) -> Label:
    """Returns the label that the user named: a column, or the stem of some one-hot columns."""
    one_hot = [group for group in groups if group.is_one_hot]
    index = Names([column.name for column in columns]).find(name)
    if index is None:
        for group in one_hot:
            if group.stem and loose(group.stem) == loose(name.rstrip("_")):
                return Label.of_group(group)
        raise Error(f"{source}: there is no column {quoted(name)}. {suggestion(name, (c.name for c in columns))}")
    column = columns[index]
    for group in one_hot:
        if column in group.columns and len(group.columns) > 2:
            return Label.of_group(group)
    if column.is_fractional:
        held = "fractions"
    elif not column.counts and column.text.null_count() < len(column.text):
        held = f"over {limits.CLASSES:,} values"
    elif len(column.values) < 2:
        held = "fewer than two classes"
    else:
        return Label.of_column(column)
    raise Error(f"{source}: the column {quoted(name)} holds {held}, so it cannot be the label.")


def likely_labels(columns: Sequence[Column], groups: Sequence[Group], source: str) -> dict[Label, str | None]:
    """Returns the best candidate for the label and those that come close to it, each with any reason to doubt it."""
    evidence = _Evidence(columns, groups)
    points = {label: evidence.weigh(label) for label in evidence.candidates if label not in evidence.decisions}
    ranking = sorted(points, key=lambda label: -points[label])
    best = points[ranking[0]] if ranking else -1.0
    advice = f"Name it with --label, or add it to the file. The columns are {examples((c.name for c in columns), 20)}."
    if best < _POINTS_FOR_PERFECT_PREDICTION:
        for column in columns:
            if _name_points(column.words) >= 4 and len(column.values) < 2 and not column.is_fractional:
                held = "only one class" if column.values else "no classes"
                raise Error(f"{source}: {quoted(column.name)} holds {held}, and no other column looks true. {advice}")
    if not ranking or (evidence.decisions and best < 0):
        decided = [
            f"{quoted(c.name)} seems to be a model's decision, as {why}. " for c, why in evidence.decisions.items()
        ]
        raise Error(f"{source}: no column looks like true classes. {''.join(decided[:1])}{advice}")
    return {label: evidence.doubt(label, points[label]) for label in ranking if points[label] >= best - _CLOSE}


def _could_be_classes(column: Column) -> bool:
    is_few = len(column.values) <= max(2, len(column.text) / 2) or column.is_named(names.TRUTH, names.LABEL)
    return column.is_categorical and len(column.values) >= 2 and is_few


def _name_points(words: str) -> float:
    pattern, points = next((entry for entry in _POINTS_FOR_NAME if entry[0].search(words)), (None, 0.0))
    # A name such as passenger_class or target_market holds the word, and is about something else.
    if pattern in (names.TRUTH, names.LABEL):
        rest = names.FILLER.sub("", names.LABEL.sub("", names.TRUTH.sub("", words))).split()
        return (
            points / 2 if set(rest) - {"ground", "id", "ids", "name", "value", "text", "indexed", "index"} else points
        )
    return points


class _Evidence:
    """This scores the candidates for the label against the columns that may be a model's output."""

    def __init__(self, columns: Sequence[Column], groups: Sequence[Group]) -> None:
        self._named = [column for column in columns if names.suggests_output(column.words)]
        self._groups = [group for group in groups if group.is_output]
        fractions = [column for column in columns if column.is_fractional]
        named = [column for column in fractions if column in self._named]
        sure = [column for column in named if column.is_probability or column.is_named(names.OUTPUT)]
        probabilities = [column for column in fractions if column.is_probability]
        self._scores = (sure or probabilities or named or fractions)[:_MOST_COMPARED]
        self._summing = {column for group in groups if group.sums_to_one for column in group.columns}
        self.candidates = self._shortlist(
            [Label.of_column(column) for column in columns if column not in self._summing and _could_be_classes(column)]
            + [Label.of_group(group) for group in groups if group.is_one_hot]
        )
        # The candidates that seem to be a model's decision, with the reason for each.
        self.decisions = {label: why for label in self.candidates if (why := self._decision_because(label))}

    def _shortlist(self, labels: list[Label]) -> list[Label]:
        by_name = sorted(labels, key=lambda label: (-_name_points(label.words), len(label.values)))
        namesakes = [label for label in by_name[_MOST_COMPARED:] if any(map(label.is_namesake_of, self._named))]
        # Tools tend to write the label and the decision last, after the features.
        return list(dict.fromkeys([*by_name[:_MOST_COMPARED], *namesakes, *labels[-3:]]))

    def weigh(self, label: Label) -> float:
        """Returns the points of a candidate that is not among `decisions`."""
        decisions = [other for other in self.decisions if len(other.values) <= len(label.values) + 1]
        groups = [group for group in self._groups if group.columns != label.columns]
        return (
            _name_points(label.words)
            + (_POINTS_FOR_NAMESAKE if any(map(label.is_namesake_of, self._named)) else 0)
            + _POINTS_FOR_PERFECT_PREDICTION * self._predictability(label, decisions, groups)
            + _POINTS_FOR_SHARED_CLASSES * self._shares_classes(label, decisions, groups)
            # Where nothing else tells them apart, two classes are likelier than many.
            + 0.25 * ((len(label.values) == 2) + (label.keys in PAIRS))
        )

    def doubt(self, label: Label, points: float) -> str | None:
        """Returns a sentence about why a candidate may not hold the true classes, if there is a reason."""
        name = quoted(label.name)
        if len(label.codes) >= relations.FEWEST_ROWS and (why := self._follows_from_scores(label)):
            return f"The label {name} may be the model's own decision, as {why}. Any model is perfect against that."
        if points < _CONVINCING and (len(self.candidates) > 1 or len(label.codes) >= relations.FEWEST_ROWS):
            return f"{name} may not be the label. It is not named as one, and no output predicts it well."
        return None

    def _predictability(self, label: Label, decisions: list[Label], groups: list[Group]) -> float:
        """Returns how well the best output predicts a candidate, from 0 for no better than chance to 1."""
        chosen = [other.codes for other in decisions]
        chosen += [group.largest for group in groups if len(group.columns) == len(label.values)]
        measured = [relations.association(label.codes, codes) for codes in chosen]
        if len(label.values) == 2:
            measured += [abs(relations.direction(score.ranks, label.codes)) for score in self._scores]
        return max(measured, default=0.0)

    def _shares_classes(self, label: Label, decisions: list[Label], groups: list[Group]) -> float:
        """Returns 1 if an output holds the candidate's classes or is named for them, 0.5 if those are generic, or 0."""
        spelt = set(map(names.words, label.values))
        is_shared = any(other.keys <= label.keys for other in decisions) or any(
            spelt <= set(map(names.words, group.endings)) for group in groups
        )
        if label.has_common_classes:
            return 0.5 if is_shared else 0.0
        return float(is_shared or any(names.beside(score.words, value) for score in self._scores for value in spelt))

    def _follows_from_scores(self, label: Label) -> str | None:
        if label.is_one_hot:
            return None
        column = label.columns[0]
        for score in self._scores:
            if relations.is_thresholded(column, score):
                return f"it is exactly {quoted(score.name)} at a threshold"
        for group in self._groups:
            if len(group.columns) == len(label.values) > 2 and relations.is_largest_of(column, group):
                return f"it always names the largest of the scores in {quoted(group.name)}"
        return None

    def _decision_because(self, label: Label) -> str | None:
        """Returns the reason to take a candidate as a model's predicted class, or None if there is none."""
        column = label.columns[0]
        if names.DECISION.search(label.words) or names.PROBABILITY.search(label.words):
            return "its name says so"
        if label.is_one_hot or names.TRUTH.search(label.words):
            return None
        if column.has_placeholders:
            return "it holds the names that a pipeline gives its classes"
        because = self._follows_from_scores(label)
        confidences = [
            score
            for score in self._scores
            if score not in self._summing and relations.is_confidence_in(score, column, len(label.values))
        ]
        if not because and not confidences:
            return None
        # A perfect model's scores give the label too. It is a decision only if another column can be the truth.
        is_cut = any(relations.is_cut_from(score.numbers, label.codes) for score in self._scores)
        needed = 0.5 if _name_points(label.words) >= 4 and not is_cut and not confidences else 0.1
        rivals = [other.columns[0] for other in self.candidates if _could_be_truth_for(other, label, needed)]
        if because and any(not rival.is_named(names.DECISION) for rival in rivals):
            return because
        for score in confidences:
            is_pipeline = (label.words, score.words) == ("label", "score") and len(label.codes) >= relations.FEWEST_ROWS
            is_unrelated = len(label.values) > 2 or abs(relations.direction(score.ranks, label.codes)) < 0.3
            if (rivals or (is_pipeline and is_unrelated)) and relations.owner_of(score, [column, *rivals]) is column:
                return f"{quoted(score.name)} looks like the confidence in it"
        return None


def _could_be_truth_for(other: Label, decision: Label, needed: float) -> bool:
    """Says whether `other` is named as the truth, has the decision's classes, or has a kappa above `needed` with it."""
    if other is decision or not len(decision.values) <= len(other.values) <= 2 * len(decision.values) - 2:
        return False
    if names.DECISION.search(other.words):
        return other.keys == decision.keys
    if relations.are_renamed(decision.codes, other.codes):
        return False
    is_alike = _name_points(other.words) >= 4 or (decision.keys <= other.keys and not decision.has_common_classes)
    return is_alike or relations.association(decision.codes, other.codes) > needed
