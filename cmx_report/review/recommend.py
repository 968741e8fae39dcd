"""For each priority: each model's rule, and the best model."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cmx_report import metrics, text
from cmx_report.metrics import Counts
from cmx_report.result import Alternative, Recommendation
from cmx_report.review import requirements
from cmx_report.review.assess import Setting, finite
from cmx_report.review.search import Pick, Search, tie_keys
from cmx_report.review.study import Goal, Study
from cmx_report.stats.arrays import Array
from cmx_report.stats.optimum import lowest
from cmx_report.stats.table import Table
from cmx_report.stats.tally import Sweep
from cmx_report.stats.threads import in_threads


@dataclass
class Option:
    """What one model offers under one priority."""

    record: Recommendation
    # How it runs. A rule that was fixed beforehand runs whether or not it meets the requirements.
    setting: Setting | None
    # The tuning figures of the chosen rule, and of every rule that meets the requirements.
    chosen: Sweep | None = None
    allowed: Sweep | None = None
    keys: list[float] = field(default_factory=list)
    tried: Array | None = None


def recommend(study: Study, goal: Goal) -> dict[str, Option]:
    models = list(study.config.models)
    # A baseline that was fixed beforehand is not among the contenders that luck could favour.
    contenders = [name for name in models if name != study.config.baseline_name or not study.is_fixed(name, goal)]
    tail = study.tail / max(1, len(goal.spec.require)) / max(1, len(contenders))

    def offer(name: str) -> Option:
        return (_fixed if study.is_fixed(name, goal) else _tuned)(study, goal, name, tail)

    options = dict(zip(models, in_threads(offer, models, study.tuning.sample.rows), strict=True))
    if (best := best_of(options)) is not None:
        options[best].record = options[best].record.model_copy(update={"best": True})
    return options


def best_of(options: dict[str, Option]) -> str | None:
    # Reversed, so that a complete tie goes to the model that is listed first.
    usable = [name for name, option in reversed(options.items()) if option.record.status == "ok"]
    if not usable:
        return None
    keys = list(np.array([options[name].keys for name in usable]).T)
    return usable[lowest(keys, np.ones(len(usable), bool)) or 0]


def _record(study: Study, goal: Goal, model: str, **fields: Any) -> Recommendation:
    is_exploratory = study.helped_choose(study.measured_on)
    origin = "fixed" if study.is_fixed(model, goal) else "exploratory" if is_exploratory else "tuned"
    common = {"priority": goal.name, "model": model, "best": False, "origin": origin, "dataset": study.data.tuning}
    return Recommendation(**common | {"threshold": None, "value": None} | fields)


def _one_class(study: Study, goal: Goal, model: str) -> Recommendation | None:
    if sum(cases > 0 for cases in study.tuning.class_cases) > 1:
        return None
    reason = f"Only one class occurs in {study.data.tuning}, so no rule can be shown to be better than another."
    return _record(study, goal, model, status="undefined", reason=reason, lacks_only_data=True)


def _outcome(goal: Goal, value: float) -> str:
    return f"{metrics.lookup(goal.objective).phrase} {goal.show(goal.objective, value)}"


def _fixed_setting(study: Study, goal: Goal, model: str) -> Setting:
    spec = study.config.models[model]
    if spec.prediction:
        return Setting(model, rule="given")
    if study.is_binary:
        return Setting(model, study.config.thresholds_of(model)[0] if spec.threshold is None else spec.threshold)
    has_probabilities = all(part.sample.sums_to_one(model) for part in study.data.parts.values())
    if goal.spec.costs and not goal.spec.maximize and goal.pricing.matrix is not None and has_probabilities:
        return Setting(model, rule="least_cost", costs=tuple(map(tuple, goal.pricing.matrix.tolist())))
    return Setting(model, rule="highest_score")


def _as_sweep(table: Table) -> Sweep:
    def cells(totals: Any) -> Counts:
        return Counts(*(np.array([cell]) for cell in table.counts(totals)))

    return Sweep(
        np.zeros(1), cells(table.weight.total), {name: cells(sums.total) for name, sums in table.amounts.items()}
    )


def _fixed(study: Study, goal: Goal, model: str, tail: float) -> Option:
    setting = _fixed_setting(study, goal, model)
    if record := _one_class(study, goal, model):
        return Option(record, setting)
    table, checks = study.tuning.table(setting), goal.spec.require
    decisions = study.tuning.decisions(table, goal.pricing)
    shared = tail if goal.spec.evidence == "bound" else None
    judged = [requirements.judged(study, check, decisions.figure(study.key(check)), shared) for check in checks]
    if not all(each.met for each in judged):
        lacks = all(
            each.value is not None and check.met_by(each.value, each.limit)
            for check, each in zip(checks, judged, strict=True)
        )
        reason = f"With its fixed rule, {requirements.shortfall(study, goal, judged)}."
        return Option(
            _record(study, goal, model, status="infeasible", reason=reason, requirements=judged, lacks_only_data=lacks),
            setting,
        )
    objective = decisions.figure(goal.objective)
    if math.isnan(objective.value):
        reason = f"Its {metrics.lookup(goal.objective).phrase} is undefined, since {objective.reason}."
        return Option(_record(study, goal, model, status="undefined", reason=reason, requirements=judged), setting)
    extras: dict[str, Any] = {}
    if setting.threshold is not None and study.config.models[model].threshold is None:
        extras = _alternatives(study, goal, model, tail, [setting.threshold], Pick(setting.threshold, objective.value))
    reason = f"Its rule was fixed beforehand, and gives {_outcome(goal, objective.value)} on {study.data.tuning}."
    record = _record(
        study,
        goal,
        model,
        status="ok",
        threshold=setting.threshold,
        value=objective.value,
        reason=reason,
        requirements=judged,
        **extras,
    )
    if not study.is_binary:
        return Option(record, setting, keys=[goal.sign * objective.value])
    sweep = _as_sweep(table)
    return Option(record, setting, sweep, sweep, [float(key[0]) for key in tie_keys(study, goal, sweep)])


def _tuned(study: Study, goal: Goal, model: str, tail: float) -> Option:
    if record := _one_class(study, goal, model):
        return Option(record, None)
    candidates = None if goal.spec.search == "all" else study.config.thresholds_of(model) or None
    search = Search(study, goal, model, tail, candidates, goal.spec.evidence == "bound")
    pick, among = search.pick, "all thresholds" if candidates is None else f"the {len(candidates)} candidate thresholds"
    extras = _alternatives(study, goal, model, tail, candidates, pick)
    if pick is None or search.index is None:
        if search.allowed.any():
            reason = f"Its {metrics.lookup(goal.objective).phrase} is undefined at every threshold that is allowed."
            return Option(_record(study, goal, model, status="undefined", reason=reason), None)
        nearest, lacks = requirements.closest(study, goal, search), "by_estimate" in extras
        verb = "can be shown to meet" if lacks else "meets"
        reason = (
            f"None of {among} {verb} the requirements. At the closest, {requirements.shortfall(study, goal, nearest)}."
        )
        reason = reason.replace("None of all thresholds", "No threshold")
        return Option(
            _record(
                study,
                goal,
                model,
                status="infeasible",
                reason=reason,
                requirements=nearest,
                lacks_only_data=lacks,
                **extras,
            ),
            None,
        )
    proviso = " that meet the requirements" if goal.spec.require else ""
    reason = (
        f"Of {among}{proviso}, {text.exact(pick.threshold)} does best on {study.data.tuning}: "
        f"{_outcome(goal, pick.value)}."
    )
    met = requirements.at_cut(study, goal, search, search.index)
    record = _record(
        study,
        goal,
        model,
        status="ok",
        threshold=pick.threshold,
        value=pick.value,
        reason=reason,
        requirements=met,
        **extras,
    )
    chosen = search.sweep.take(np.array([search.index]))
    keys = [float(key[0]) for key in tie_keys(study, goal, chosen)]
    return Option(
        record, Setting(model, pick.threshold), chosen, search.sweep.take(search.allowed), keys, search.sweep.cuts
    )


def _alternatives(
    study: Study, goal: Goal, model: str, tail: float, candidates: list[float] | None, pick: Pick | None
) -> dict[str, Alternative]:
    """What looking beyond the candidates, and what trusting the estimates, would have chosen."""
    by_bound = goal.spec.evidence == "bound" and bool(goal.spec.require)
    others = {
        "best_of_all": Search(study, goal, model, tail, None, by_bound).pick if candidates else None,
        "by_estimate": Search(study, goal, model, tail, candidates, False).pick if by_bound else None,
    }
    return {
        name: Alternative(
            threshold=other.threshold, value=other.value, gain=pick and finite(goal.sign * (pick.value - other.value))
        )
        for name, other in others.items()
        if other
    }


def choose_candidate(study: Study, options: dict[str, Option]) -> tuple[str, bool]:
    """The model that the gates judge, and whether the tuning data picked it from among several."""
    if study.config.candidate:
        return study.config.candidate, False
    eligible = {name: option for name, option in options.items() if name != study.config.incumbent} or options
    hopeful = (name for name, option in eligible.items() if option.record.lacks_only_data)
    return best_of(eligible) or next(hopeful, next(iter(eligible))), len(eligible) > 1
