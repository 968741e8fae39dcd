"""How a rule meets a priority's requirements or, when none does, how close one comes and what is lacking."""

import math

import numpy as np

from cmx_report import metrics, text
from cmx_report.config.checks import Check
from cmx_report.result import Requirement
from cmx_report.review.assess import finite
from cmx_report.review.search import Search, bound_of
from cmx_report.review.study import Goal, Study
from cmx_report.stats.arrays import thinned
from cmx_report.stats.figure import Figure, growth_to_settle
from cmx_report.stats.shares import Share, cases_to_show


def judged(study: Study, check: Check, figure: Figure, tail: float | None) -> Requirement:
    """With no `tail`, the value alone decides."""
    bound = None if tail is None else bound_of(figure, check, tail)
    is_met = bool(check.met_by(figure.value if bound is None else bound, check.offset))
    lacks_data = tail is not None and not is_met and check.met_by(figure.value, check.offset)
    return Requirement(
        check=check.text,
        metric=study.key(check),
        limit=check.offset,
        value=finite(figure.value),
        bound=None if bound is None else finite(bound),
        confidence=None if tail is None else 1 - tail,
        met=is_met,
        cases_needed=_cases_needed(study, check, figure, tail) if tail and lacks_data else None,
    )


def _counted_class(check: Check) -> int | None:
    if check.of_class or not metrics.ALL[check.metric].within_class:
        return None
    return int(check.metric in ("recall", "fnr"))


def _cases_needed(study: Study, check: Check, figure: Figure, tail: float) -> int | None:
    """Of the class that the metric is a share of, or otherwise of all classes together."""
    of_class, cases = _counted_class(check), study.tuning.class_cases
    have = sum(cases) if of_class is None else cases[of_class]
    if isinstance(figure, Share) and figure.value in (0, 1) and of_class is not None:
        fewest = cases_to_show(check.offset if check.is_floor else 1 - check.offset, tail)
        effective = 1 / (figure.steps[0] * figure.design.unit)
        return None if fewest is None else max(have + 1, math.ceil(fewest * have / effective - 1e-6))
    growth = growth_to_settle(figure, check.offset, tail)
    return None if growth is None else round_up(growth * have)


def round_up(cases: float) -> int:
    """To two digits, since a sample size is no more exact than that."""
    unit = int(10 ** max(0, math.floor(math.log10(max(cases, 1))) - 1))
    return math.ceil(cases / unit) * unit


def at_cut(study: Study, goal: Goal, search: Search, index: int) -> list[Requirement]:
    return [
        judged(
            study,
            check,
            search.figures(check, np.array([index]))[0],
            search.tail_of(check) if search.by_bound else None,
        )
        for check in goal.spec.require
    ]


def closest(study: Study, goal: Goal, search: Search) -> list[Requirement]:
    """The requirements at the cut whose worst shortfall is least."""
    checks = goal.spec.require
    margins = [
        (values - check.offset) * (1 if check.is_floor else -1)
        for check, values in zip(checks, search.values, strict=True)
    ]
    worst = np.nan_to_num(np.min(margins, axis=0), nan=-np.inf)
    hopeful = np.flatnonzero(np.all(search.by_value, axis=0))
    if not search.by_bound or not len(hopeful):
        return at_cut(study, goal, search, int(worst.argmax()))
    probes = np.unique(np.r_[hopeful[thinned(len(hopeful), 40)], worst.argmax()])
    shortfalls = [
        [
            (bound_of(figure, check, search.tail_of(check)) - check.offset) * (1 if check.is_floor else -1)
            for figure in search.figures(check, probes)
        ]
        for check in checks
    ]
    return at_cut(study, goal, search, int(probes[np.nan_to_num(np.min(shortfalls, axis=0), nan=-np.inf).argmax()]))


def shortfall(study: Study, goal: Goal, requirements: list[Requirement]) -> str:
    """The unmet requirements as a clause, followed by what it would take where data is all that is lacking."""
    clauses, needs = [], []
    for check, each in zip(goal.spec.require, requirements, strict=True):
        if each.met:
            continue

        def show(value: float | None, each: Requirement = each) -> str:
            if value is None:
                return text.UNDEFINED
            return text.apart(value, each.limit, lambda shown, extra: goal.show(each.metric, shown, extra))

        clause = f"{metrics.lookup(each.metric).phrase} is {show(each.value)}"
        if each.value is not None and check.met_by(each.value, each.limit):
            clause += f" but could be as {'low' if check.is_floor else 'high'} as {show(each.bound)}"
        clauses.append(f"{clause} (required: {check.text})")
        if each.cases_needed:
            of_class, cases = _counted_class(check), study.tuning.class_cases
            kind = "cases" if of_class is None else ("negative cases", "positive cases")[of_class]
            have = sum(cases) if of_class is None else cases[of_class]
            about = "at least" if each.value in (0, 1) and of_class is not None else "about"
            needs.append(f"{about} {each.cases_needed:,} {kind}, where {study.data.tuning} has {have:,}")
    return text.listed(clauses) + (f". Showing it takes {text.listed(needs)}" if needs else "")
