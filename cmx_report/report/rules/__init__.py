"""How a decision rule is shown: in words, as SQL, in metrics.csv and as sliders. Each kind has a module here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from cmx_report.config.schema import DecidePerConfig
from cmx_report.report.wording.terms import named, sentences
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.result import Model
from cmx_report.rules import DecisionRule
from cmx_report.support import text

if TYPE_CHECKING:
    # SQLGlot is slow to load, so a display reaches it only through the builder that it is given.
    from cmx_report.report.writers.sql.rule import SqlBuilder

Rule = TypeVar("Rule", bound=DecisionRule)

MOST_THRESHOLDS_NAMED = 6
_MOST_RENAMES_NAMED = 2
_FLAGGED_WHEN = {">=": "{} or more", ">": "above {}", "<=": "{} or less", "<": "below {}"}
_REACHES = {">=": "is at least", ">": "is above", "<=": "is at most", "<": "is below"}


class Instruction(NamedTuple):
    """What page one tells the reader to do."""

    sentence: str
    detail: str = ""


class Slider(NamedTuple):
    """One of a rule's thresholds, as the explorer offers it."""

    label: str
    value: float
    # The nested keys under which `config_keys` holds the value.
    path: tuple[str, ...] = ("threshold",)
    # The name of the `RulePart` that it decides.
    part: str | None = None


@dataclass(frozen=True)
class RuleDisplay(ABC, Generic[Rule]):
    """Shows one model's rule. The kind's module in this package lists the subclass in its `DISPLAYS`."""

    rule: Rule
    model: Model

    # What the `rule` column of metrics.csv calls this kind, if not by the record's own `rule`.
    csv_name: ClassVar[str | None] = None

    @abstractmethod
    def full(self) -> str:
        """The rule as a clause, exactly enough to apply it."""

    @abstractmethod
    def short(self) -> str:
        """The rule as a table's cell or a caption."""

    @abstractmethod
    def instruction(self, words: Vocabulary, priority: str | None) -> Instruction:
        """The rule as page one states it. `priority` names the first priority, if there are several."""

    @abstractmethod
    def sql(self, build: "SqlBuilder") -> None:
        """Adds the rule's CASE expression to the builder, or one for each label."""

    def csv_figures(self) -> dict[str, float]:
        """The thresholds that get rows in metrics.csv, whose `threshold` column has room for only one."""
        return {key: value for key, value in self.rule.named_thresholds.items() if key != "threshold"}

    def sliders(self, words: Vocabulary) -> list[Slider]:
        """The explorer's sliders. Those of one part are in the order of `DecisionRule.thresholds`."""
        return []

    def config_keys(self) -> dict[str, Any]:
        """The keys of a model's entry in the config that would freeze this rule."""
        return self.rule.named_thresholds

    # Phrases that the kinds share.

    def comparison(self) -> str:
        """As in "risk >=", for the full wording."""
        score = "the score" if is_derived(self.model) else self.model.columns[0]
        return f"{score} {self.model.positive_when}"

    def short_comparison(self, threshold: float) -> str:
        """As in "≥ 0.5"."""
        return f"{text.comparison(self.model.positive_when)} {text.exact(threshold)}"

    def flagged_side(self, threshold: float) -> str:
        """As in "0.5 or more"."""
        return _FLAGGED_WHEN[self.model.positive_when].format(text.exact(threshold))

    def reaches(self) -> str:
        """As in "is at least"."""
        return _REACHES[self.model.positive_when]

    def score_name(self, words: Vocabulary) -> str:
        """As in "score “risk”", or for an entity "highest score “risk”"."""
        column, which = self.model.columns[0], f"{_combined(self.model, words.decide_per)} " if words.decide_per else ""
        if is_derived(self.model):
            return f"{which}score"
        return which + (named(column) if column == "score" else f"score {named(column)}")

    def flag_sentence(self, threshold: float, words: Vocabulary) -> str:
        return f"Flag each {words.case.one} whose {self.score_name(words)} is {self.flagged_side(threshold)}."

    def score_sentence(self, words: Vocabulary) -> str:
        """Defines a binary score that is not simply a column. For any other it is empty."""
        if not is_derived(self.model):
            return ""
        return sentences(
            f"{'A row’s' if words.decide_per else 'The'} score is "
            f"{score_definition(self.model, words.task.classes[1], named, is_brief=True)}.",
            reading_sentences(self.model),
        )


@cache
def display_class(kind: type[DecisionRule]) -> type[RuleDisplay[Any]]:
    """Finds a kind's display in the module of this package that is named like the kind's own."""
    found: type[RuleDisplay[Any]] = import_module(f"{__package__}.{kind.module_name()}").DISPLAYS[kind]
    return found


def display_of(rule: Rule, model: Model) -> RuleDisplay[Rule]:
    return display_class(type(rule))(rule, model)


def full_rule(
    rule: DecisionRule, model: Model, classes: Sequence[str], decide_per: DecidePerConfig | None = None
) -> str:
    """The rule, exactly enough to apply it, with the definition of a derived score."""
    clauses = [display_of(rule, model).full()]
    if model.kind == "score" and is_derived(model):
        clauses.append(f"where the score is {score_definition(model, classes[1])}")
    elif model.scale:
        clauses.append(f"where the scores are {_probabilities(model, rule.is_multilabel)}")
    if model.extract:
        clauses.append(f"taking the first group of the pattern {model.extract}")
    if model.unreadable_as:
        clauses.append(f"treating an unreadable answer as {model.unreadable_as}")
    if decide_per and model.kind == "score":
        clauses.append(f"taking the {_combined(model, decide_per)} score among the rows of each {decide_per.column}")
    elif decide_per:
        clauses.append(f"flagging each {decide_per.column} that has a flagged row")
    return ", ".join(clauses)


def _combined(model: Model, decide_per: DecidePerConfig) -> str:
    """Which of its rows' scores an entity has."""
    return "mean" if decide_per.score == "mean" else "highest" if model.positive_when.startswith(">") else "lowest"


def short_rule(rule: DecisionRule | None, model: Model) -> str:
    return display_of(rule, model).short() if rule else "none"


def instruction(rule: DecisionRule | None, model: Model, words: Vocabulary, priority: str | None) -> Instruction:
    if rule is None:
        return Instruction("No threshold is recommended.")
    found = display_of(rule, model).instruction(words, priority)
    if words.decide_per:
        rows = f"Rows with the same {named(words.decide_per.column)} get one decision."
        flagged = model.kind == "prediction" and f"Flag the {words.case.one} if any of its rows is flagged."
        return found._replace(detail=sentences(rows, flagged, found.detail))
    if model.kind == "scores" and model.scale:
        scores = f"The scores are first turned into {_probabilities(model, rule.is_multilabel)}."
        return found._replace(detail=sentences(found.detail, scores))
    return found


def is_derived(model: Model) -> bool:
    """Whether a binary model's score is computed from its columns, and is not one of them."""
    return bool(model.prediction_score or model.scale)


def _probabilities(model: Model, is_multilabel: bool) -> str:
    function = "softmax" if not is_multilabel else "logistic function" if model.scale == "logit" else "exponential"
    return f"probabilities, by the {function}"


def score_definition(model: Model, positive: str, name: Callable[[str], str] = str, is_brief: bool = False) -> str:
    """How a derived score follows from the model's columns. `name` sets the user's names apart."""
    first, *others = map(name, model.columns)
    if model.prediction_score:
        confidence = f"exp({others[0]})" if model.scale else others[0]
        return (
            f"{confidence} if {first} predicts {name(positive)}, and otherwise 1 minus {confidence}"
            f"{renames(model, name, is_brief)}"
        )
    if others:
        return f"the probability of {first}, by the softmax with {text.listed(others, 4)}"
    return f"the {'logistic function' if model.scale == 'logit' else 'exponential'} of {first}"


def renames(model: Model, name: Callable[[str], str] = str, is_brief: bool = False) -> str:
    """A clause for the model's `map`, if it has one. A brief one only mentions a long `map`."""
    pairs = [f"{name(old)} as {name(new)}" for old, new in (model.map or {}).items()]
    if is_brief and len(pairs) > _MOST_RENAMES_NAMED:
        return ", renamed as the config says"
    return f", reading {text.listed(pairs, 10)}" if pairs else ""


def reading_sentences(model: Model) -> str:
    """How the class is taken from a free-text answer, and what to do where that fails."""
    return sentences(
        model.extract and f"The answer is what the pattern {named(model.extract)} captures.",
        model.unreadable_as and f"Treat an unreadable answer as {named(model.unreadable_as)}.",
    )


def listed_thresholds(thresholds: Iterable[tuple[str, float]], parts: str, section: str) -> str:
    """A sentence that gives each group's or label's threshold or, if there are many, the section that does."""
    each = [f"{text.exact(value)} for {named(name)}" for name, value in thresholds]
    if len(each) > MOST_THRESHOLDS_NAMED:
        return f"The section {section} lists the thresholds of all {len(each)} {parts}."
    return f"That is {text.listed(each, MOST_THRESHOLDS_NAMED)}."
