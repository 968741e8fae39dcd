"""The glossary."""

from cmx_report import metrics
from cmx_report.config.schema.report import DEFAULT_SECTIONS
from cmx_report.report.sections.base import Section


class GlossarySection(Section):
    """Defines the report's own terms, and each metric that it shows."""

    title = "Glossary"

    @property
    def _metric_keys(self) -> list[str]:
        """The metrics that are shown and, for each average over classes, the metric that it averages."""
        view = self.view
        keys = view.metric_keys
        if "metrics" not in (view.options.sections or DEFAULT_SECTIONS):
            keys = [key for key in keys if key in {*view.headline_keys(), *view.asked_for}]
        averages = (metrics.ALL[key].average for key in keys)
        parts = (average.of.name for average in averages if average and average.of.needs_rule)
        of_data = (key for key in metrics.OF_DATA if any(key in one.metrics for one in view.evaluations))
        return list(dict.fromkeys([*keys, *parts, *of_data]))

    @property
    def _terms(self) -> dict[str, str]:
        result, cases = self.result, self.words.case.many
        terms = {
            "Interval": f"A range that holds the true figure in {self.confidence} of samples like this one. It allows "
            f"for chance, but not for wrong labels or for a change in the {cases}.",
            "Threshold": self.view.task.has_threshold and f"The score from which a model flags {self.words.case.many}.",
            "Baseline": len(result.models) > 1
            and "The model that the others are compared with, usually the one in use.",
            "Candidate": len(result.models) > 1 and "The model that the conditions judge.",
            "Tuning": result.tuned_on != result.measured_on
            and f"Choosing the model and its threshold. It uses other {cases} than those that judge the choice.",
            "Positive": self.view.task.positive is not None
            and f"One of the {self.words.positive.many}, which the model should flag. "
            f"The {self.words.negative.many} are the negatives.",
            "Review": self.view.has_review
            and f"A person decides the {self.words.case.one}. It then counts as decided rightly, "
            "in every figure but the review rate, the alert rate and the automatic accuracy.",
            "Slice": any(evaluation.slice for evaluation in result.evaluations)
            and f"A group of {cases} that share a value in one column.",
            "Fold": bool(result.fold_candidates)
            and f"One of the parts into which the {cases} were divided. It is tested with choices made on the others.",
            "Repeat": any(model.repeats for model in result.models)
            and "One training of a model that was trained several times, such as with different seeds.",
            "Out-of-bag cost": any(record.out_of_bag is not None for record in result.recommendations)
            and f"The cost to expect on new {cases}. The model and the threshold are chosen again on random samples "
            f"of the data, and tested each time on the {cases} that were left out.",
        }
        return {term: meaning for term, meaning in terms.items() if isinstance(meaning, str)}

    @property
    def entries(self) -> list[tuple[str, str]]:
        """The report's terms and metrics, in alphabetical order."""
        defined = {metrics.ALL[key].title: self.metric(key).meaning for key in self._metric_keys}
        return sorted((self._terms | defined).items(), key=lambda entry: entry[0].casefold())
