"""Any figure of any model on one set of rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cmx_report import metrics
from cmx_report.result import Estimate
from cmx_report.stats.arrays import Array
from cmx_report.stats.decisions import Decisions
from cmx_report.stats.figure import Figure, Undefined
from cmx_report.stats.influence import Influenced
from cmx_report.stats.pricing import Pricing
from cmx_report.stats.rules import Cheapest, Given, Ladder, Rule, ScoreKey
from cmx_report.stats.sample import Sample
from cmx_report.stats.scores import Scores
from cmx_report.stats.table import Table
from cmx_report.stats.tally import Sweep

TABLE_DRAWS = 4_000
DECIDING_DRAWS = 20_000


@dataclass(frozen=True)
class Setting:
    """A model with the way that it decides."""

    model: str
    threshold: float | None = None
    rule: Literal["given", "highest_score", "least_cost"] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None


class Assessor:
    def __init__(self, sample: Sample, classes: Sequence[str], seed: int) -> None:
        self.sample, self.classes, self.seed = sample, classes, seed
        self.scores = Scores(sample, classes)
        self._tables: dict[tuple[Setting, ...], Table] = {}

    @property
    def class_cases(self) -> list[int]:
        return [round(cases) for cases in self.scores.labels.by_class(self.scores.labels.cases)]

    def _rule(self, setting: Setting) -> Rule:
        if setting.threshold is not None:
            return Ladder(setting.model, (self.sample.scale(setting.model).cut(setting.threshold),))
        return Given(setting.model) if setting.rule == "given" else Cheapest(setting.model, setting.costs)

    def table(self, *settings: Setting) -> Table:
        if settings not in self._tables:
            self._tables[settings] = self.sample.table([self._rule(each) for each in settings])
        return self._tables[settings]

    def tables_at(self, model: str, cuts: Sequence[float]) -> list[Table]:
        """One pass over the rows, however many cuts."""
        rungs = {cut: index for index, cut in enumerate(sorted(set(cuts)))}
        ladder = self.sample.table([Ladder(model, tuple(rungs))])
        return [ladder.rung(rungs[cut]) for cut in cuts]

    def sweep(self, model: str, cuts: Array) -> Sweep:
        """Exact at any rising cuts. A grid cannot see inside its bins, so then the rows are counted."""
        tally = self.sample.tally(ScoreKey(model))
        if tally.grid is None:
            return tally.sweep(cuts)
        # One group, since no interval is wanted and the totals by cluster would be wasted.
        table = self.sample.table([Ladder(model, tuple(cuts.tolist()))], groups=1)
        return table.sweep(cuts, table.weight.total, {name: sums.total for name, sums in table.amounts.items()})

    def prepare(self, settings: Sequence[Setting]) -> None:
        """Counts one model's thresholds together, so that `table` finds them ready."""
        new = [each for each in settings if each.threshold is not None and (each,) not in self._tables]
        if new:
            scale = self.sample.scale(new[0].model)
            tables = self.tables_at(new[0].model, [scale.cut(each.threshold or 0) for each in new])
            self._tables |= {(each,): table for each, table in zip(new, tables, strict=True)}

    def decisions(self, table: Table, pricing: Pricing, draws: int = DECIDING_DRAWS) -> Decisions:
        return Decisions(table, self.classes, pricing, self.seed, draws)

    def figure(self, key: str, model: str, setting: Setting | None, pricing: Pricing) -> Figure:
        if not metrics.needs_threshold(key):
            return self.scores.figures(model, [key])[key]
        if setting is None:
            return Undefined(f"{model} has no threshold that meets the first priority")
        return self.decisions(self.table(setting), pricing).figure(key)


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def estimate(figure: Figure, tail: float) -> Estimate:
    """The figure with its two-sided interval, which is wrong with probability `tail` in all."""
    figure = figure.for_display() if isinstance(figure, Influenced) else figure
    low, high = figure.bounds(tail / 2)
    grid_error = figure.grid_error if isinstance(figure, Influenced) else 0
    return Estimate(
        value=finite(figure.value),
        low=finite(low),
        high=finite(high),
        method=figure.method,
        reason=figure.reason,
        grid_error=grid_error or None,
    )
