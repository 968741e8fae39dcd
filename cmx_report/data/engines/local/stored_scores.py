"""A cache of sorted scores that keeps their bulk in a `Store`, for a sample with too many scores to hold in memory."""

from collections.abc import Iterator, MutableMapping
from dataclasses import replace

from cmx_report.data.engines.local.batches import Store, Stored
from cmx_report.stats.summaries.sorted_scores import ScoreKey, SortedScores


class StoredScores(MutableMapping[ScoreKey, SortedScores]):
    """Stores the negatives' scores, which are most of the rows. Spilled ones take memory only while they are in use."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: dict[ScoreKey, tuple[SortedScores, Stored]] = {}

    def __getitem__(self, key: ScoreKey) -> SortedScores:
        rest, stored = self._kept[key]
        return replace(rest, negatives=replace(rest.negatives, scores=self._store.mapped(stored)))

    def __setitem__(self, key: ScoreKey, found: SortedScores) -> None:
        scores = found.negatives.scores
        # Even an empty view would keep the whole array alive.
        rest = replace(found, negatives=replace(found.negatives, scores=scores[:0].copy()))
        self._kept[key] = rest, self._store.put(scores)

    def __delitem__(self, key: ScoreKey) -> None:
        self._store.release(self._kept.pop(key)[1])

    def __contains__(self, key: object) -> bool:
        return key in self._kept

    def __iter__(self) -> Iterator[ScoreKey]:
        return iter(self._kept)

    def __len__(self) -> int:
        return len(self._kept)
