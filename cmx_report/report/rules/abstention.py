"""Shows an `Abstention` rule."""

from typing import TYPE_CHECKING, Any

from cmx_report.report.rules import Instruction, RuleDisplay, Slider, class_scores
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.rules.abstention import Abstention
from cmx_report.support import text

if TYPE_CHECKING:
    from cmx_report.report.writers.sql.rule import SqlBuilder


class AbstentionDisplay(RuleDisplay[Abstention]):
    @property
    def _when_sure(self) -> class_scores.ClassScoresDisplay[Any]:
        return class_scores.DISPLAYS[type(self.rule.when_sure)](self.rule.when_sure, self.model)

    def full(self) -> str:
        below = text.exact(self.rule.threshold)
        return f"review when the highest score < {below}, and otherwise {self._when_sure.full()}"

    def short(self) -> str:
        return f"{self._when_sure.short()}, review < {text.exact(self.rule.threshold)}"

    def instruction(self, words: Vocabulary, priority: str | None) -> Instruction:
        unsure = (
            f"Send each {words.case.one} to review if its highest score is below {text.exact(self.rule.threshold)}."
        )
        sure = self._when_sure.instruction_for(f"every other {words.case.one}", priority)
        return Instruction(f"{unsure} {sure.sentence}", sure.detail)

    def sql(self, build: "SqlBuilder") -> None:
        build.add([(build.no_score_reaches(self.rule.threshold), build.review)], self._when_sure.named_class(build))

    def sliders(self, words: Vocabulary) -> list[Slider]:
        return [Slider("Review if the highest score is below", self.rule.threshold)]


DISPLAYS = {Abstention: AbstentionDisplay}
