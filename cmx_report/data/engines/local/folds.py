"""Checks that no cluster has cases in two folds."""

import numpy as np

from cmx_report.config import Config
from cmx_report.data.cells import first_true
from cmx_report.data.classes import MISSING
from cmx_report.data.engines.local.read import LocalDataset
from cmx_report.data.keys import CLUSTER, is_fold
from cmx_report.data.pooling import pool_limit
from cmx_report.support.errors import Error, quoted


def refuse_spanning_clusters(config: Config, dataset: LocalDataset, fold_names: list[str]) -> None:
    """Refuses a cluster that spans folds, in the dataset's folds or in those of any model or repeat."""
    if dataset.clusters is None:
        return
    for key in filter(is_fold, dataset.chunks[0].batch):
        # The extra one is for the rows that lack a cluster.
        lowest = np.full(len(dataset.clusters) + 1, len(fold_names), np.int16)
        for chunk in dataset.chunks:
            has_fold = chunk.batch[key] != MISSING
            np.minimum.at(lowest, chunk.batch[CLUSTER][has_fold], chunk.batch[key][has_fold].astype(np.int16))
        for chunk in dataset.chunks:
            clusters, folds = chunk.batch[CLUSTER], chunk.batch[key]
            if (row := first_true((clusters != MISSING) & (folds > lowest[clusters]))) is None:
                continue
            cluster, fold = int(clusters[row]), int(lowest[clusters[row]])
            elsewhere = next(
                other.cell(key, at)
                for other in dataset.chunks
                if (at := first_true((other.batch[CLUSTER] == cluster) & (other.batch[key] == fold))) is not None
            )
            name, here, there = map(quoted, (dataset.clusters[cluster], fold_names[folds[row]], fold_names[fold]))
            if any(pool_limit(config, chunk.columns[own][1]) for own in (CLUSTER, key)):
                name, here, there = "of this row", "one", "another"
            raise Error(
                f"{chunk.cell(key, row)}: the cluster {name} spans folds. It is in "
                f"{here} here, and in {there} at {elsewhere}. "
                "Its cases would be scored by a model that was trained on its other cases. "
                "Cross-validate with each cluster in one fold, as GroupKFold does."
            )
