"""Finds the best rule whose bounds meet the requirements, by a search that sees only point estimates.

Each limit is tightened by a margin, which is the distance from the value to its bound at the rule that was found. The
search is repeated until the margins settle, and only a rule whose own bounds meet the limits is kept.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from cmx_report.config.checks import Check
from cmx_report.result import RuleOrigin
from cmx_report.review.context import Priority, ReviewContext
from cmx_report.review.tuning.assess import assess_rule
from cmx_report.review.tuning.result import TuningResult, best_of
from cmx_report.rules import DecisionRule

_MOST_ROUNDS = 12


class Found(NamedTuple):
    """A rule, with the value that the search saw for each requirement that has a margin."""

    rule: DecisionRule
    values: Mapping[Check, float]


def tightened(check: Check, margin: float) -> float:
    return check.offset + (margin if check.is_floor else -margin)


def best_within_bounds(
    context: ReviewContext,
    priority: Priority,
    origin: RuleOrigin,
    levels: Mapping[Check, float],
    checks: list[Check],
    search: Callable[[Mapping[Check, float]], Found | None],
) -> TuningResult | None:
    """Returns the best rule whose bounds hold, or else the last tried. `search` takes a margin for each of `checks`."""
    margins, too_small = dict.fromkeys(checks, 0.0), dict.fromkeys(checks, 0.0)
    too_large, results = dict.fromkeys(checks, math.inf), dict[DecisionRule, TuningResult]()
    for _ in range(_MOST_ROUNDS):
        before = dict(margins)
        if found := search(margins):
            result = results[found.rule] = assess_rule(context, priority, found.rule, origin, levels)
            for outcome in (outcome for outcome in result.choice.requirements if outcome.parsed_check in checks):
                check, judged = outcome.parsed_check, outcome.value if outcome.bound is None else outcome.bound
                side, value = 1 if check.is_floor else -1, found.values[check]
                gap = 0.0 if judged is None else side * (value - judged)
                if not outcome.met:
                    too_small[check] = max(too_small[check], side * (value - check.offset))
                    margins[check] = gap if gap < too_large[check] else (too_small[check] + too_large[check]) / 2
                elif too_small[check] < gap < margins[check]:
                    margins[check] = gap
        else:
            too_large |= {check: margins[check] for check in checks if margins[check] > too_small[check]}
            margins = {check: (too_small[check] + margins[check]) / 2 for check in checks}
        if margins == before:
            break
    tried = {str(index): result for index, result in enumerate(results.values())}
    return tried[best_of(tried) or str(len(tried) - 1)] if tried else None


def without_rule(
    context: ReviewContext,
    priority: Priority,
    origin: RuleOrigin,
    levels: Mapping[Check, float],
    nearest: DecisionRule,
) -> TuningResult:
    """What to report when the search found no rule: how the requirements stand at one that comes near."""
    choice = assess_rule(context, priority, nearest, origin, levels).choice
    is_undefined = all(outcome.met for outcome in choice.requirements)
    return TuningResult(
        replace(choice, rule=None, value=None, cause="objective_undefined" if is_undefined else choice.cause)
    )
