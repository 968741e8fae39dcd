"""How far a choice holds: across cost ratios, and on rows that did not make it."""

import math

import numpy as np

from cmx_report import text
from cmx_report.result import Stability
from cmx_report.review.recommend import Option
from cmx_report.review.search import tie_keys
from cmx_report.review.study import Goal, Study
from cmx_report.stats import optimum
from cmx_report.stats.arrays import Array, thinned
from cmx_report.stats.rules import Ladder
from cmx_report.stats.tally import Sweep

_SLACK = 0.01
_GROUPS = 256
_MOST_CUTS = 400
# The ratios that are examined span this factor on each side of the stated one.
_SPAN = 100


def cost_ratio(study: Study, goal: Goal) -> float | None:
    if not study.is_binary:
        return None
    miss, false_alarm = study.mean_cost(goal, "fn"), study.mean_cost(goal, "fp")
    return miss / false_alarm if miss > 0 and false_alarm > 0 else None


def stability(study: Study, goal: Goal, options: dict[str, Option], best: str) -> Stability | None:
    ratio, chosen = cost_ratio(study, goal), options[best].chosen
    if ratio is None or goal.spec.maximize or chosen is None:
        return None
    false_alarm = study.mean_cost(goal, "fp")

    def lines(sweep: Sweep) -> tuple[Array, Array]:
        """Cost, in false alarms, as slope * ratio + base."""
        cells = goal.pricing.cell_costs(sweep)
        slopes, bases = cells.fn / false_alarm / ratio, (cells.fp + cells.tp) / false_alarm
        hull = optimum.lower_hull(slopes, bases)
        return slopes[hull], bases[hull]

    hulls = {name: lines(option.allowed) for name, option in options.items() if option.allowed is not None}
    if sum(len(option.allowed.cuts) for option in options.values() if option.allowed is not None) < 2:
        return None
    slope, base = (float(each[0]) for each in lines(chosen))
    slopes, bases = (np.concatenate(each) for each in zip(*hulls.values(), strict=True))
    rule = optimum.ratios_within((slope, base), slopes, bases, _SLACK)
    # The model holds wherever any of its rules does. Take the unbroken stretch around the stated ratio.
    stretches = [optimum.ratios_within(line, slopes, bases, _SLACK) for line in zip(*hulls[best], strict=True)]
    model = optimum.joined_around(rule, stretches)
    ratios = ratio * np.geomspace(1 / _SPAN, _SPAN, 81)
    retuned = {name: (np.outer(ratios, each[0]) + each[1]).min(axis=1) for name, each in hulls.items()}
    lowest = np.min(list(retuned.values()), axis=0)

    def excess(costs: Array) -> list[float | None]:
        pairs = zip(costs.tolist(), lowest.tolist(), strict=True)
        return [round(cost / least - 1, 4) if least else None if cost else 0.0 for cost, least in pairs]

    is_listed = options[best].record.origin == "fixed" or options[best].record.best_of_all is not None
    among = " among the rules on offer" * is_listed
    summary = f"This choice stays within 1% of the lowest cost{among} {_stretch(study, ratio, *rule)}."
    if len(hulls) > 1 and model != rule:
        summary += f" With its threshold chosen again, {best} does so {_stretch(study, ratio, *model, brief=True)}."
    return Stability(
        rule_from=rule[0] or None,
        rule_to=rule[1] if math.isfinite(rule[1]) else None,
        model_from=model[0] or None,
        model_to=model[1] if math.isfinite(model[1]) else None,
        ratios=ratios.tolist(),
        retuned={name: excess(costs) for name, costs in retuned.items()},
        kept=excess(slope * ratios + base),
        summary=summary,
    )


def _stretch(study: Study, ratio: float, low: float, high: float, brief: bool = False) -> str:
    """In terms of the dearer error, as the priority itself is worded."""
    dearer, cheaper = study.words.false_negative, study.words.false_positive
    if ratio < 1:
        dearer, cheaper, low, high = cheaper, dearer, 1 / high, 1 / low if low else math.inf
    if low <= 0 and math.isinf(high):
        return "at any ratio of the two costs"
    span = f"from {text.number(low, 2)} to {text.number(high, 2)}"
    span = (
        f"up to {text.number(high, 2)}" if low <= 0 else f"at least {text.number(low, 2)}" if math.isinf(high) else span
    )
    if brief:
        return f"while that ratio is {span}"
    return f"while one {dearer.one} costs {span} times as much as one {cheaper.one}"


def out_of_bag_cost(study: Study, goal: Goal, option: Option) -> float | None:
    if option.chosen is None or option.tried is None or goal.pricing.matrix is None:
        return None
    # Under a bound, the limit in effect is the one that the value had to reach.
    limits = [
        each.limit + (each.value - each.bound if each.value is not None and each.bound is not None else 0)
        for each in option.record.requirements
    ]
    cuts = np.unique(np.r_[option.tried[thinned(len(option.tried), _MOST_CUTS)], option.chosen.cuts])

    def choose(sweep: Sweep) -> int | None:
        met = [
            check.met_by(goal.pricing.along(sweep, check.metric), limit)
            for check, limit in zip(goal.spec.require, limits, strict=True)
        ]
        return optimum.lowest(tie_keys(study, goal, sweep), np.all([np.ones(len(cuts), bool), *met], axis=0))

    grouped = study.tuning.sample.table([Ladder(option.record.model, tuple(cuts.tolist()))], _GROUPS)
    return optimum.out_of_bag(grouped, cuts, choose, lambda sweep: goal.pricing.along(sweep, "cost"), study.config.seed)
