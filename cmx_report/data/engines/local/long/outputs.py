"""Joins the models of a long table to a dataset's cases."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cmx_report.config import Config
from cmx_report.data.chunks import Origin
from cmx_report.data.engines.local.joins import DatasetRows, refuse_extra_ids
from cmx_report.data.engines.local.long.table import LongTable
from cmx_report.data.engines.local.parse import ParsedColumns, parse_columns
from cmx_report.data.keys import FOLD_KEY, OTHER_FOLD, Key
from cmx_report.data.roles import ColumnRoles
from cmx_report.data.sweeps.members import Variant
from cmx_report.data.validation import NO_CASE_IS_SHARED, UNSCORED_BY_A_MEMBER
from cmx_report.stats.arrays import Array
from cmx_report.support.errors import examples


@dataclass
class LongOutputs:
    """These are the `ModelOutputs` of a long table, which is a dataset's own or lies at an entry's `path`."""

    config: Config
    table: LongTable
    # Names the table in messages.
    shown: str
    origins: list[Origin] = field(default_factory=list)
    # The column of labels, if it is a model's file that has them.
    labels: ColumnRoles = field(default_factory=ColumnRoles)
    has_folds: bool = False
    # For each variant, the table's own key for each column that samples will know.
    keys: dict[Variant, dict[Key, Key]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._is_matched = np.zeros(len(self.table.cases.ids), bool)

    def matched_to(self, rows: DatasetRows) -> Iterator[ParsedColumns]:
        positions = rows.positions_in(self.table.cases.ids)
        self._is_matched[positions[positions >= 0]] = True
        self._refuse_lacking(rows, positions)
        keys = self.keys
        if self.has_folds:
            # The first model's first repeat gives the dataset its folds.
            keys = {
                variant: keys[variant] | {(OTHER_FOLD, index) if index else FOLD_KEY: FOLD_KEY}
                for index, variant in enumerate(self.table.variants)
            }
        for cases in rows.by_chunk(positions):
            parsed = self.table.columns(cases, keys)
            if self.labels.columns:
                labels = parse_columns(self.config, self.table.cases.rows.take(np.maximum(cases, 0)), self.labels, None)
                labels.blank(cases < 0)
                parsed.update(labels)
            yield parsed

    def _refuse_lacking(self, rows: DatasetRows, positions: Array) -> None:
        incomplete = np.flatnonzero(rows.is_needed & ~np.append(self.table.is_complete, False)[positions])
        is_all = len(incomplete) == rows.is_needed.sum()
        if not len(incomplete) or (self.config.missing == "drop" and not is_all):
            return
        variant, is_lacked = self.table.most_lacking(positions[incomplete])
        lacked = incomplete[is_lacked]
        evidence = (
            f": {self.table.described(variant)} lacks {len(lacked):,} of {rows.is_needed.sum():,}, "
            f"such as {examples(rows.text_ids[lacked[:3]])}"
        )
        if positions[lacked[0]] < 0:
            evidence += f". The file's own look like {examples(self.table.cases.ids.head(3))}"
        raise (NO_CASE_IS_SHARED if is_all else UNSCORED_BY_A_MEMBER).error(self.shown, evidence)

    def refuse_extras(self) -> None:
        refuse_extra_ids(self.table.cases.ids, self.table.cases.rows.place, self._is_matched)
