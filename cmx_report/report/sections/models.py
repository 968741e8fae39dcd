"""The section that sets the models side by side."""

from cmx_report.report.sections.base import Section
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.support import text


class ModelsSection(Section):
    """Shows each model's metrics, and its differences from the baseline."""

    title = "Models compared"

    def applies(self, medium: str) -> bool:
        """Page one already has these figures for a lone model with a rule."""
        return len(self.view.models) > 1 or self.view.point(self.result.candidate) is None

    @property
    def lead(self) -> str:
        view, result, metric = self.view, self.result, self.metric(self.view.primary.objective)
        values = {name: value for name in view.models if (value := view.value(name, metric.name)) is not None}
        if len(values) < 2:
            return f"These are the main figures on {self.measured_on}."
        best = min(values, key=lambda name: metric.sign * values[name])
        most, chosen = "lowest" if metric.sign > 0 else "highest", view.recommended_model
        unmet = "" if view.recommendation(best).status == "ok" else ", but it does not meet the requirements"
        is_tested, better, worse = False, list[str](), list[str]()
        for name, comparison in view.comparisons.items():
            if (gap := comparison.differences.get(metric.name)) and gap.p_adjusted is not None:
                is_tested = True
                if gap.p_adjusted < 1 - result.confidence:
                    (better if metric.sign * (gap.value or 0) < 0 else worse).append(name)

        def differ(names: list[str], how: str) -> str | bool:
            verb = "is" if len(names) == 1 else "are"
            return (
                bool(names)
                and f"{all_named(names)} {verb} {how} than {named(result.baseline)} by more than chance explains."
            )

        return sentences(
            f"On {self.measured_on}, {named(best)} has the {most} {metric.phrase}, "
            f"{self.shown(metric.name, values[best])}{unmet}.",
            chosen not in (None, best)
            and result.measured_on != result.tuned_on
            and f"The choice was made earlier, on the dataset {named(result.tuned_on)}, "
            f"where {named(chosen)} came first.",
            differ(better, "better"),
            differ(worse, "worse"),
            is_tested
            and not (better or worse)
            and f"No model differs from {named(result.baseline)} by more than chance explains.",
            self.failure
            and result.candidate in (best, *better)
            and f"Even so, {named(result.candidate)} {self.failure}, so it has not passed this review.",
        )

    @property
    def models_note(self) -> str:
        priority = self.view.primary
        return sentences(
            self.range_note("the small range under it"),
            self.costs_are(priority),
            priority.prevalence is not None
            and f"Figures are restated for {text.level(priority.prevalence)} of "
            f"{self.words.case.many} being {self.words.positive.many}.",
            self.result.fold_candidates is not None
            and self.result.tuned_on == self.result.measured_on
            and "Each fold was decided by the rule that the other folds chose, and not by the rule shown.",
            any(model.repeats for model in self.view.models.values()) and "A figure is the mean of a model’s repeats.",
            *map(self.meaning, self.view.headline_keys()),
        )

    def p_value(self, value: float) -> str:
        return "p < 0.001" if value < 0.001 else f"p = {text.p_value(value)}"

    @property
    def changes_note(self) -> str:
        case, baseline = self.words.case.many, named(self.result.baseline)
        gaps = [gap for comparison in self.view.comparisons.values() for gap in comparison.differences.values()]
        tested = [(gap.p_adjusted, gap.low, gap.high) for gap in gaps if gap.p_adjusted is not None]
        alpha = 1 - self.result.confidence
        return sentences(
            f"The newly right {case} are those that this model gets right and {baseline} gets wrong, "
            "and the newly wrong ones are the reverse.",
            "A change in a percentage is given in points.",
            bool(tested)
            and f"p is how often chance alone would give so large a change, so a p under {text.typed(alpha)} "
            "suggests a real one.",
            bool(tested)
            and len(self.result.models) > 2
            and "Trying several models gives chance more openings, so p is raised to allow for that. The ranges are "
            f"not, which is why p can be over {text.typed(alpha)} while a range leaves out 0.",
            len(self.view.comparisons) == 1
            and any(
                (p < alpha) == (low <= 0 <= high) for p, low, high in tested if low is not None and high is not None
            )
            and "p and the range come from different methods, so they can disagree in a close case.",
            not all(gap.valid_for_inference for gap in gaps)
            and f"These {case} also chose a threshold, so the changes at that threshold have no range and no test.",
        )
