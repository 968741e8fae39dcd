"""Shows a `PredictedLabel` rule."""

from typing import TYPE_CHECKING

from cmx_report.report.rules import Instruction, RuleDisplay, reading_sentences, renames
from cmx_report.report.wording.terms import named
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.rules.predicted_label import PredictedLabel

if TYPE_CHECKING:
    from cmx_report.report.writers.sql.rule import SqlBuilder


class PredictedLabelDisplay(RuleDisplay[PredictedLabel]):
    def full(self) -> str:
        return f"decide as {self.model.columns[0]} says{renames(self.model)}"

    def short(self) -> str:
        return "as given"

    def instruction(self, words: Vocabulary, priority: str | None) -> Instruction:
        column = named(self.model.columns[0])
        sentence = f"Use the model’s own answer, in the column {column}{renames(self.model, named, is_brief=True)}."
        return Instruction(sentence, reading_sentences(self.model))

    def sql(self, build: "SqlBuilder") -> None:
        build.add_prediction()


DISPLAYS = {PredictedLabel: PredictedLabelDisplay}
