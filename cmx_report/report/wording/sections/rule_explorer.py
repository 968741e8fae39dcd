"""The explorer of a rule that has several thresholds."""

from cmx_report.report.wording.costs import ERROR, REVIEW
from cmx_report.report.wording.sections import SectionWording, sentences
from cmx_report.report.wording.terms import named
from cmx_report.result import RuleSetting


class RuleExplorerWording(SectionWording):
    """What each control sets, and what the figures are."""

    @property
    def lead(self) -> str:
        return (
            f"Move the thresholds of {named(self.result.candidate)}, and see what would change on {self.measured_on}. "
            "Nothing that you do here changes the verdict or the recommendation."
        )

    needs_script = "This section needs JavaScript. The rest of the report can be read without it."

    def control(self, setting: RuleSetting) -> str:
        if setting.name is not None:
            return f"Threshold for {self.words.class_name(setting.name) if setting.kind == 'label' else setting.name}"
        if setting.kind == "review_from":
            return "Review from"
        return "Flag from" if self.view.task.has_threshold else "Review if the highest score is below"

    def figure(self, key: str) -> str:
        if key == "cost":
            return self.metric(key).title + (f", in {self.view.primary.unit}" if self.view.primary.unit else "")
        noun = {"fn": self.words.miss, "fp": self.words.false_alarm, "errors": ERROR, "reviewed": REVIEW}[key]
        return noun.many[0].upper() + noun.many[1:]

    @property
    def note(self) -> str:
        return sentences(
            "This section shows no margins of error.",
            self.view.has_review and f"A reviewed {self.words.case.one} counts as decided rightly.",
            self.view.dataset.labelled not in (None, self.view.dataset.cases)
            and "Labels are pending, so the counts are estimates.",
            self.view.primary.prevalence is not None and "Only the cost is restated for the stated prevalence.",
            self.result.fold_candidates is not None and "Your setting applies one rule to every fold.",
        )

    freezing = (
        "To review this setting, put these keys in the model’s entry of the config. "
        "A rule that was picked by looking at this data has to be judged on other data."
    )
