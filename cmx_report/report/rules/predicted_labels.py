"""Shows a `PredictedLabels` rule."""

from typing import TYPE_CHECKING

from cmx_report.report.rules import Instruction, RuleDisplay, renames
from cmx_report.report.wording.terms import all_named
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.rules.predicted_labels import PredictedLabels
from cmx_report.support import text

if TYPE_CHECKING:
    from cmx_report.report.writers.sql.rule import SqlBuilder


class PredictedLabelsDisplay(RuleDisplay[PredictedLabels]):
    def full(self) -> str:
        return f"give the labels in {text.listed(self.model.columns, 12)}{renames(self.model)}"

    def short(self) -> str:
        return "as given"

    def instruction(self, words: Vocabulary, priority: str | None) -> Instruction:
        columns = "columns" if self.model.columns[1:] else "column"
        return Instruction(f"Use the model’s own labels, in the {columns} {all_named(self.model.columns, 4)}.")

    def sql(self, build: "SqlBuilder") -> None:
        for column, label in zip(self.model.columns, build.deployed.classes, strict=True):
            build.add_given_flag(label, column)


DISPLAYS = {PredictedLabels: PredictedLabelsDisplay}
