"""Shows a `LabelThresholds` rule."""

from typing import TYPE_CHECKING, Any

from cmx_report.report.rules import Instruction, RuleDisplay, Slider, listed_thresholds
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.rules.label_thresholds import LabelThresholds
from cmx_report.support import text

if TYPE_CHECKING:
    from cmx_report.report.writers.sql.rule import SqlBuilder


class LabelThresholdsDisplay(RuleDisplay[LabelThresholds]):
    def full(self) -> str:
        own = ", ".join(f"{text.exact(value)} for {label}" for label, value in self.rule.labels)
        return f"give each label whose score is {self.model.positive_when} its threshold: {own}"

    def short(self) -> str:
        return "by label"

    def instruction(self, words: Vocabulary, priority: str | None) -> Instruction:
        own = ((words.class_name(label), value) for label, value in self.rule.labels)
        return Instruction(
            f"Give each {words.case.one} every label whose score {self.reaches()} that label’s threshold.",
            listed_thresholds(own, "labels", "Labels"),
        )

    def sql(self, build: "SqlBuilder") -> None:
        for column, (label, threshold) in zip(build.deployed.score_columns, self.rule.labels, strict=True):
            build.add_flag(label, column, threshold)

    def sliders(self, words: Vocabulary) -> list[Slider]:
        return [
            Slider(f"Threshold for {words.class_name(label)}", value, ("threshold", label), label)
            for label, value in self.rule.labels
        ]

    def config_keys(self) -> dict[str, Any]:
        return {"threshold": dict(self.rule.labels)}


DISPLAYS = {LabelThresholds: LabelThresholdsDisplay}
