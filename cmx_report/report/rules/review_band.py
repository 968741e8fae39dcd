"""Shows a `ReviewBand` rule."""

from typing import TYPE_CHECKING

from cmx_report.report.rules import Instruction, RuleDisplay, Slider
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.rules.review_band import ReviewBand
from cmx_report.support import text

if TYPE_CHECKING:
    from cmx_report.report.writers.sql.rule import SqlBuilder


class ReviewBandDisplay(RuleDisplay[ReviewBand]):
    csv_name = "review_band"

    def full(self) -> str:
        lower, upper = map(text.exact, self.rule.thresholds)
        return f"flag when {self.comparison()} {upper}, and otherwise review when {self.comparison()} {lower}"

    def short(self) -> str:
        lower, upper = map(self.short_comparison, self.rule.thresholds)
        return f"{upper}, review {lower}"

    def instruction(self, words: Vocabulary, priority: str | None) -> Instruction:
        lower, upper = self.rule.thresholds
        if lower == upper:
            review = "Send none to review."
        else:
            review = (
                f"Of the others, send to review those whose score is {self.flagged_side(lower)}, and pass the rest."
            )
        return Instruction(f"{self.flag_sentence(upper, words)} {review}", self.score_sentence(words))

    def sql(self, build: "SqlBuilder") -> None:
        reviewed, flagged = map(build.reaches, self.rule.thresholds)
        build.add([(flagged, build.positive), (reviewed, build.review)], build.negative)

    def sliders(self, words: Vocabulary) -> list[Slider]:
        return [
            Slider(f"Review if the score {self.reaches()}", self.rule.review_from, ("review_from",)),
            Slider(f"Flag if the score {self.reaches()}", self.rule.threshold),
        ]


DISPLAYS = {ReviewBand: ReviewBandDisplay}
