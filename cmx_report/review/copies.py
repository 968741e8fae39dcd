"""Finds the rows that a dataset shares with the tuning rows, also where no id or file says so."""

from dataclasses import dataclass, field

from cmx_report.data.loaded import LoadedData
from cmx_report.stats.summaries.row_sketch import RowSketch, copied_share

_MODELS_COMPARED, _HASHES_COMPARED = 2, 16_384


@dataclass(frozen=True)
class TuningCopies:
    """Compares datasets with the one that tunes, by the scores of the first few models."""

    data: LoadedData
    # The names by which samples know the models that give scores.
    scored: list[str]
    _sketches: dict[tuple[str, str], RowSketch] = field(default_factory=dict, init=False)

    def share(self, dataset: str) -> float:
        """The share of a dataset's cases that its scores show to be tuning cases."""
        shares = (
            copied_share(self._sketch(dataset, model), self._sketch(self.data.tuning, model))
            for model in self.scored[:_MODELS_COMPARED]
        )
        return next(filter(None, shares), 0.0)

    def _sketch(self, dataset: str, model: str) -> RowSketch:
        if (dataset, model) not in self._sketches:
            self._sketches[dataset, model] = self.data.datasets[dataset].sample.sketch(model, _HASHES_COMPARED)
        return self._sketches[dataset, model]
