"""What a review asks of the runs that were recorded before it, beyond their figures."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from cmx_report.result import Basis, Dataset, Precedent
from cmx_report.review.context import ReviewContext
from cmx_report.review.previous import DatasetSketch
from cmx_report.review.selection import Selection
from cmx_report.stats.summaries.sample import Sample

# Enough to show that a fortieth of two equally large datasets is the same.
_HASHES_KEPT = 1024


@dataclass(frozen=True)
class PresentRun:
    """A review whose rules are chosen."""

    context: ReviewContext
    selection: Selection
    basis: Basis
    datasets: Mapping[str, Dataset]

    def sketches(self) -> Iterator[DatasetSketch]:
        """The candidate's on each judged dataset, and each tuned model's on the rows that tuned it."""
        context, tuning = self.context, self.context.data.tuning
        for name in context.judged:
            loaded = context.data.datasets[name]
            yield self._sketch(name, self.selection.candidate, loaded.split_from or loaded.sample, has_tuned=False)
        for model in filter(self.selection.is_featured, context.models):
            if not context.is_fixed(model, context.primary):
                yield self._sketch(tuning, model, context.data.datasets[tuning].sample, has_tuned=True)

    def judged_side(self, dataset: str) -> DatasetSketch:
        """The candidate's on the judged side of a split. The other side's ids would be taken for its own."""
        sample = self.context.data.datasets[dataset].sample
        return replace(self._sketch(dataset, self.selection.candidate, sample, has_tuned=False), identity=None)

    def _sketch(self, dataset: str, model: str, sample: Sample, has_tuned: bool) -> DatasetSketch:
        ids = self.context.data.datasets[dataset].ids_digest
        identity = f"{ids} {self.datasets[dataset].fingerprint}" if ids and model == self.selection.candidate else None
        rows = sample.sketch(self.context.repeats.name(model, 0), _HASHES_KEPT)
        return DatasetSketch(dataset, model, has_tuned, rows, identity)


PrecedentLookup = Callable[[PresentRun], list[Precedent]]
