"""Simulates reviews that are run again as cases come in, and stop at the first pass or failure.

The first table's false passes with no plan, and both of its powers, come from half as many trials.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from targets import Row, Table, at_most
from worlds import World

from cmx_report.config import Config
from cmx_report.data.keys import Key
from cmx_report.facts.gates import GateOutcome
from cmx_report.review.context import ReviewContext
from cmx_report.review.drift import DriftEvaluator
from cmx_report.review.gates import GateEvaluator
from cmx_report.review.more_cases import more_for_gates
from cmx_report.review.selection import Selection
from cmx_report.review.subsets import Subsets, subset_of
from cmx_report.stats.arrays import Array

LOOKS, MOST_FALSE_PASSES, LEAST_SHARE_OF_POWER, MOST_AFTER_ADVICE = 12, 0.055, 0.85, 0.075
# Nobody follows advice to gather over this many times the cases.
_MOST_FOLLOWED = 100
RECALL, MISS = 0.85, 5


@dataclass(frozen=True)
class Gated:
    """A gate on a frozen rule whose recall is `RECALL`. For its power, the limit leaves the truth this `room`."""

    world: World
    metric: str
    room: float
    against_baseline: bool = False
    in_each: bool = False

    def __str__(self) -> str:
        gate = f"{'change in ' * self.against_baseline}{self.metric}"
        return f"{gate} in each of {self.world.slices} slices" if self.in_each else gate

    @property
    def threshold(self) -> float:
        return float(self.world.probability(self.world.gap - special.ndtri(RECALL)))

    @property
    def truth(self) -> dict[str, float]:
        rates, prevalence = self.world.rates(self.threshold), self.world.prevalence
        cost = MISS * prevalence * (1 - rates["recall"]) + (1 - prevalence) * rates["fpr"]
        return rates | {"cost": cost, "auroc": self.world.auroc, "prevalence": prevalence}

    def config(self, room: float, **keys: object) -> Config:
        comparison, offset = ("<=", room) if self.metric == "cost" else (">=", -room)
        limit = f"baseline {offset:+}" if self.against_baseline else self.truth[self.metric] + offset
        gate = {"check": f"{self.metric} {comparison} {limit}"} | ({"in_each": "part"} if self.in_each else {})
        models = {f"m{index}": {"score": "s", "threshold": self.threshold} for index in range(2)}
        costs = {"p": {"costs": {"false_negative": MISS, "false_positive": 1}}}
        return self.world.config(models=models, baseline="m0", priorities=costs, gates=[gate], **keys)

    def look(self, config: Config, columns: dict[Key, Array], rows: int) -> tuple[ReviewContext, list[GateOutcome]]:
        """Judges the gate on the first rows."""
        context = self.world.context_of(config, {key: values[:rows] for key, values in columns.items()})
        selection = Selection("m1", "m0", False, {"p": {name: context.stated_rule(name) for name in config.models}})
        gates = GateEvaluator(context, selection, lambda *_: "no_run", DriftEvaluator(context, selection))
        places = [place for place in Subsets(context) if bool(place[1]) == self.in_each]
        return context, gates.decide([gates.measure(config.gates[0], subset_of(context, *place)) for place in places])

    def passes(self, config: Config, sizes: list[int], trials: int) -> float:
        """How often the first look that settles the gate is a pass."""
        random, passed = np.random.default_rng(14), 0
        for _ in range(trials):
            columns = self.world.drawn(config, random, sizes[-1])
            statuses = ({one.status for one in self.look(config, columns, rows)[1]} for rows in sizes)
            passed += next((own for own in statuses if own == {"pass"} or "fail" in own), None) == {"pass"}
        return passed / trials

    @property
    def rows(self) -> int:
        return round(self.world.positives / self.world.shares[1])

    def planned(self, room: float, trials: int, has_plan: bool = True) -> float:
        sizes = [round(self.rows * look / LOOKS) for look in range(1, LOOKS + 1)]
        return self.passes(self.config(room, planned_cases=self.rows if has_plan else None), sizes, trials)

    def after_advice(self, trials: int) -> float:
        """How often a gate at the truth passes an unplanned look, or the look at the plan that this one advises."""
        config, random, passed = self.config(0), np.random.default_rng(15), 0
        for _ in range(trials):
            first = self.world.drawn(config, random, self.rows)
            context, outcomes = self.look(config, first, self.rows)
            more = more_for_gates(context, outcomes) if outcomes[0].status == "inconclusive" else None
            if more and more.total <= _MOST_FOLLOWED * self.rows:
                rest, planned = self.world.drawn(config, random, more.total), more.planned_cases["test"]
                columns = {key: np.r_[values, rest[key]] for key, values in first.items()}
                outcomes = self.look(config.model_copy(update={"planned_cases": planned}), columns, planned)[1]
            passed += outcomes[0].status == "pass"
        return passed / trials


def _looks_row(case: Gated, trials: int) -> Row:
    false_passes, fewer = case.planned(0, trials), max(1, trials // 2)
    unplanned, power = case.planned(0, fewer, has_plan=False), case.planned(case.room, fewer)
    once = case.passes(case.config(case.room), [case.rows], fewer)
    cells = [str(case.world), str(case), f"{false_passes:.1%}", f"{unplanned:.0%}", f"{power:.0%}", f"{once:.0%}"]
    return Row(cells, at_most(MOST_FALSE_PASSES, trials, [false_passes]), power >= LEAST_SHARE_OF_POWER * once)


def _advice_row(case: Gated, trials: int) -> Row:
    rate = case.after_advice(trials)
    return Row([str(case.world), str(case), f"{rate:.1%}"], at_most(MOST_AFTER_ADVICE, trials, [rate]))


CASES = [
    Gated(World(400), "recall", 0.05),
    Gated(World(400), "auroc", 0.027),
    Gated(World(400), "cost", 0.062),
    Gated(World(400), "auroc", 0.026, against_baseline=True),
    Gated(World(1200, cluster_size=5), "recall", 0.042),
    Gated(World(400, prevalence=0.05, weighted=True), "recall", 0.057),
]
TABLES = [
    Table("Data | Gate | False passes | With no plan | Power | Power of one look", _looks_row, CASES),
    Table(
        "First look | Gate | False passes",
        _advice_row,
        [replace(case, world=World(positives)) for case, positives in zip(CASES, (200, 100, 100), strict=False)],
    ),
]
