"""Shows a `Threshold` rule."""

from typing import TYPE_CHECKING

from cmx_report.report.rules import Instruction, RuleDisplay, Slider
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.rules.threshold import Threshold
from cmx_report.support import text

if TYPE_CHECKING:
    from cmx_report.report.writers.sql.rule import SqlBuilder


class ThresholdDisplay(RuleDisplay[Threshold]):
    def full(self) -> str:
        return f"flag when {self.comparison()} {text.exact(self.rule.value)}"

    def short(self) -> str:
        return self.short_comparison(self.rule.value)

    def instruction(self, words: Vocabulary, priority: str | None) -> Instruction:
        return Instruction(self.flag_sentence(self.rule.value, words), self.score_sentence(words))

    def sql(self, build: "SqlBuilder") -> None:
        build.add([(build.reaches(self.rule.value), build.positive)], build.negative)

    def sliders(self, words: Vocabulary) -> list[Slider]:
        return [Slider(f"Flag if the score {self.reaches()}", self.rule.value)]


DISPLAYS = {Threshold: ThresholdDisplay}
