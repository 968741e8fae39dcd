"""The glossary."""

import re

from markupsafe import Markup

from cmx_report import metrics
from cmx_report.report.sections.base import Section

# What is never printed. A chart's title only repeats its caption for screen readers.
_UNSEEN = re.compile(r"<(script|style|title)\b.*?</\1>", re.DOTALL)


class GlossarySection(Section):
    """Defines the terms and the metrics that the rest of the report prints."""

    title = "Glossary"

    @property
    def _metrics(self) -> dict[str, str]:
        view, result = self.view, self.result
        of_measures = (key for key in view.measure_keys if not key.startswith("mean"))
        keys = [*view.task.metrics, *metrics.OF_REVIEW, *metrics.OF_DATA, *metrics.PER_CLASS, *of_measures]
        keys += [key for key in view.task.metrics_on_request if key in (*view.asked_for, *view.metric_keys)]
        # These titles are everyday words too, so finding one on a page proves nothing.
        plain = {"cases", "labelled"} - {gate.metric for gate in result.gates} - set(view.slice_keys)
        shown = [self.metric(key) for key in dict.fromkeys(keys) if key not in plain or key in view.metric_keys]
        return {metric.title: metric.meaning for metric in shown if metric.name != "cases"}

    @property
    def _terms(self) -> dict[str, str]:
        case = self.words.case
        return {
            "Interval": f"Holds the true figure in {self.confidence} of such samples. It allows only for chance.",
            "AP": "Average precision.",
            "Baseline": "The model that the others are compared with.",
            "Candidate": "The model under review.",
            "Newly right": "Right where the baseline is wrong. Newly wrong is the reverse.",
            "Gate": "A limit on one figure, which the candidate has to meet to pass.",
            "Doubt": "A finding that keeps a gate from passing, unless the config accepts it.",
            "Advisory": "Said of a gate that does not change the verdict.",
            "By the gap": "Said of a bound that allows for chance in the gap to another model, run or slice. Read it "
            "against the limit, and not as a bound on the model’s own.",
            "Reviewed": f"Left to a person. The {case.one} then counts as decided rightly, "
            "in every figure but the review rate, the alert rate and the automatic accuracy.",
            "Slice": f"The {case.many} that share a value in one column.",
            "Fold": f"A part of the {case.many}, which is tested with choices made on the others.",
            "Repeat": "One run of a model that was trained or asked several times.",
            "Out-of-bag cost": f"The cost to expect on new {case.many}, from choosing again on random samples.",
            "Net benefit": "Positives caught, less false alarms weighed at the odds of that risk.",
            "Lift": "A band’s event rate over that of all cases.",
            "Event rate": "A band’s share of positives.",
            "Cumulative gain": "The share of all positives in this band and those above it.",
            "Demographic parity": "Every slice is flagged equally often.",
            "Equal opportunity": "Positives are caught equally often in every slice.",
            "Equalised odds": "Equal opportunity, with negatives also flagged equally often.",
            "Predictive parity": "A flag is right equally often in every slice.",
        }

    def entries(self, pages: str | None) -> list[tuple[str, str]]:
        """The terms that occur in the HTML of the other sections, in alphabetical order. Without that, all do."""
        printed = None if pages is None else Markup(_UNSEEN.sub(" ", pages).replace("<", " <")).striptags().casefold()
        found = {}
        # A term is struck out once it is found, so that "precision" is not found in "average precision".
        for term, meaning in sorted((self._terms | self._metrics).items(), key=lambda entry: -len(entry[0])):
            printed, count = re.subn(rf"(?<!\w){re.escape(term.casefold())}s?(?!\w)", "", printed or "")
            if count or pages is None:
                found[term] = meaning
        return sorted(found.items(), key=lambda entry: entry[0].casefold())
