"""The section on the drift of the scores."""

from functools import cached_property
from itertools import pairwise

from cmx_report.report.charts.base import FULL, Chart
from cmx_report.report.charts.plots import PairedBars
from cmx_report.report.sections.base import Scope, Section, row_id
from cmx_report.report.wording.drift import alert_rate, reference_name, shift
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import Evaluation, FindingRecord
from cmx_report.support import text

_MOST_ROWS = 16


class DriftSection(Section):
    """Shows the two distributions side by side, and the drift and the alert rate of each model and slice."""

    title = "Drift"
    finding_codes = ("score-drift",)

    def applies(self, medium: str) -> bool:
        """A plain comparison of models has this section only if the drift is large."""
        result = self.result
        is_scheduled = any(key in result.config for key in ("drift_from", "period", "unlabelled"))
        is_gated = any(gate.metric == "psi" for gate in result.gates)
        is_large = any(finding.code == "score-drift" for finding in result.findings)
        return (is_scheduled or is_gated or is_large) and bool(self._whole_datasets)

    def named_charts(self, scope: Scope) -> dict[str, Chart]:
        found = (one for one in self._whole_datasets if scope.model in (None, one.model))
        main = next((one for one in found if scope.dataset in (None, one.dataset)), None)
        if main is None or main.drift is None:
            return {}
        shares = zip(self.bands(main), main.drift.reference.deciles.shares, main.drift.shares, strict=True)
        bands, before, now = map(list, zip(*(row for row in shares if row[1] or row[2]), strict=True))
        chart = PairedBars(
            title=f"Scores of {main.model} on {main.dataset}, by tenth of the earlier scores",
            size=(FULL, 30 + 18 * len(bands)),
            bands=bands,
            band_title="Score",
            share_title=f"Share of {self.words.case.many}",
            series=[(self.reference(main), "#9aa3af", before), ("Now", self.view.options.accent, now)],
        )
        return {"drift": chart}

    def row(self, place: Evaluation | FindingRecord) -> str:
        return row_id("drift", place.dataset, place.model, place.slice)

    def row_of(self, finding: FindingRecord) -> str | None:
        return self.row(finding) if self.row(finding) in map(self.row, self.rows) else None

    @cached_property
    def _whole_datasets(self) -> list[Evaluation]:
        """Each evaluation of a whole dataset that has a reference. The candidate's on the main dataset is first."""
        result, found = self.result, [evaluation for evaluation in self.view.evaluations if evaluation.drift]
        return sorted(found, key=lambda one: (one.model != result.candidate, one.dataset != result.measured_on))

    @cached_property
    def measured(self) -> list[Evaluation]:
        """The evaluations of whole datasets, and then of the candidate's slices, the most shifted first."""
        result = self.result
        slices = [
            found for found in result.evaluations if found.slice and found.drift and found.model == result.candidate
        ]
        return [*self._whole_datasets, *sorted(slices, key=lambda found: -(found.metrics["psi"].value or 0))]

    @property
    def rows(self) -> list[Evaluation]:
        return self.measured[:_MOST_ROWS]

    def alert_rate(self, evaluation: Evaluation) -> float | None:
        return alert_rate(evaluation, self.view.primary.name)

    @property
    def lead(self) -> str:
        """States the whole dataset's shift, and any large shift of one of its slices or of another dataset."""
        first = self._whole_datasets[0]
        slices = (
            finding.slice
            for finding in self.result.findings
            if (finding.code, finding.dataset, finding.model) == ("score-drift", first.dataset, first.model)
        )
        place = next(slices, None)
        others = [
            finding.dataset or ""
            for finding in self.result.findings
            if (finding.code, finding.model, finding.slice) == ("score-drift", first.model, None)
            and finding.dataset != first.dataset
        ]
        said = shift(first, self.view.primary.name, self.words)
        return sentences(
            f"On {named(first.dataset)}, {said[0].lower()}{said[1:]}" if self.has_several_datasets else said,
            place is not None and f"But the shift is large {self.words.in_slice(place)}.",
            bool(others) and f"The shift is large on {all_named(others)}.",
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

    @property
    def table_note(self) -> str:
        shown, total = len(self.rows), len(self.measured)
        return f"These are {shown} of {total} rows, and metrics.csv has them all." if shown < total else ""
