"""The section on the drift of the scores."""

from itertools import pairwise

from cmx_report.report.facts.drift import drifted
from cmx_report.report.wording.drift import reference_name, shift
from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import sentences
from cmx_report.result import Evaluation
from cmx_report.support import text


class DriftWording(SectionWording):
    """How far the scores have shifted, and how to read the two distributions."""

    @property
    def lead(self) -> str:
        """The whole dataset's shift and, since that can hide it, the large shift of a slice."""
        if not (found := drifted(self.view)):
            return ""
        slices = (
            finding.slice
            for finding in self.result.findings
            if (finding.code, finding.dataset, finding.model) == ("score-drift", found[0].dataset, found[0].model)
        )
        place = next(slices, None)
        return sentences(
            shift(found[0], self.view.primary.name, self.words),
            place is not None and f"But the shift is large where {self.words.slice_clause(place)}.",
        )

    def reference(self, evaluation: Evaluation) -> str:
        assert evaluation.drift
        return text.capital(reference_name(evaluation.drift.reference))

    def bands(self, evaluation: Evaluation) -> list[str]:
        """A name for each band of scores, from the least to the most flagged."""
        assert evaluation.drift
        # The two edges of a tied score's band both round to that score.
        edges = [text.typed(round(float(f"{edge:.3g}"), 25) + 0.0) for edge in evaluation.drift.reference.deciles.edges]
        if max(map(edges.count, edges)) > 2:
            edges = list(map(text.exact, evaluation.drift.reference.deciles.edges))
        rises = self.view.models[evaluation.model].positive_when.startswith(">")
        first, last = ("under", "over") if rises else ("over", "under")
        inner = (start if start == end else f"{start} to {end}" for start, end in pairwise(edges))
        return [f"{first} {edges[0]}", *inner, f"{last} {edges[-1]}"]

    bands_note = (
        "The bands divide the earlier scores into tenths, as far as equal scores allow. "
        "With no drift, the two bars of each band would be about as long."
    )

    def table_note(self, shown: int, total: int) -> str:
        return sentences(
            self.meaning("psi"),
            f"Under each figure is its {self.confidence} interval. None of this needs a label.",
            shown < total and f"These are {shown} of {total} rows, and metrics.csv has them all.",
        )
