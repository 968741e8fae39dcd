"""Shows a `GroupThresholds` rule."""

from typing import TYPE_CHECKING, Any

from cmx_report.report.rules import Instruction, RuleDisplay, Slider, listed_thresholds
from cmx_report.report.wording.terms import named, priorities_title, sentences
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.rules.group_thresholds import GroupThresholds
from cmx_report.support import text

if TYPE_CHECKING:
    from cmx_report.report.writers.sql.rule import SqlBuilder


class GroupThresholdsDisplay(RuleDisplay[GroupThresholds]):
    csv_name = "by_group"

    def full(self) -> str:
        own = "".join(f"{text.exact(value)} for {group}, " for group, value in self.rule.groups)
        return (
            f"flag when {self.comparison()} the threshold for its {self.rule.column}: "
            f"{own}{text.exact(self.rule.fallback)} for any other"
        )

    def short(self) -> str:
        return f"by {self.rule.column}"

    def instruction(self, words: Vocabulary, priority: str | None) -> Instruction:
        rule, column = self.rule, named(self.rule.column)
        if not rule.groups:
            few = f"No value of {column} has enough {words.case.many} for a threshold of its own."
            return Instruction(self.flag_sentence(rule.fallback, words), sentences(few, self.score_sentence(words)))
        return Instruction(
            f"Flag each {words.case.one} whose {self.score_name(words)} {self.reaches()} "
            f"the threshold for its {column}.",
            sentences(
                listed_thresholds(rule.groups, "groups", priorities_title(priority is not None)),
                f"For any other, it is {text.exact(rule.fallback)}.",
                self.score_sentence(words),
            ),
        )

    def sql(self, build: "SqlBuilder") -> None:
        build.add([(build.reaches(self.rule.fallback, self.rule.groups), build.positive)], build.negative)

    def csv_figures(self) -> dict[str, float]:
        return {f"threshold[{group}]": value for group, value in self.rule.groups}

    def sliders(self, words: Vocabulary) -> list[Slider]:
        own = [
            Slider(f"Threshold for {group}", value, ("threshold_by", "thresholds", group), group)
            for group, value in self.rule.groups
        ]
        return [*own, Slider(f"Threshold for any other {self.rule.column}", self.rule.fallback)]

    def config_keys(self) -> dict[str, Any]:
        groups = {"column": self.rule.column, "thresholds": dict(self.rule.groups)}
        return {"threshold": self.rule.fallback} | ({"threshold_by": groups} if self.rule.groups else {})


DISPLAYS = {GroupThresholds: GroupThresholdsDisplay}
