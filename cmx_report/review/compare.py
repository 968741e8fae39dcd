"""Each model against the baseline, on the same cases."""

import math

from cmx_report import metrics
from cmx_report.result import Comparison, Difference
from cmx_report.review.assess import Assessor, Setting, estimate
from cmx_report.review.evaluate import Settings
from cmx_report.review.study import Goal, Study
from cmx_report.stats.figure import Figure, holm, p_value_of
from cmx_report.stats.influence import Influenced
from cmx_report.stats.shares import mcnemar
from cmx_report.stats.table import Table

_MCNEMAR_CLASS = {"recall": 1, "fpr": 0, "accuracy": None}


def compare(study: Study, settings: Settings, dataset: str) -> list[Comparison]:
    assessor, baseline = study.assessors[dataset], study.config.baseline_name
    rivals = [name for name in study.models if name != baseline]
    ranking: dict[str, dict[str, Difference]] = {name: {} for name in rivals}
    scored = [name for name in rivals if "prediction" not in (study.models[name].kind, study.models[baseline].kind)]
    if scored:
        key = "auroc" if study.is_binary else "macro_auroc"
        for name, figure in zip(scored, assessor.scores.differences(key, scored, baseline), strict=True):
            ranking[name] = {key: _difference(study, figure)}
    comparisons = []
    for goal in study.goals:
        pairs = {name: (settings[goal.name][name], settings[goal.name][baseline]) for name in rivals}
        differences = {name: _at_rules(study, goal, assessor, *pairs[name]) | ranking[name] for name in rivals}
        _adjust(list(differences.values()))
        for name, (own, base) in pairs.items():
            fixed, broken = _changed(assessor.table(own, base), None) if own and base else (None, None)
            comparisons.append(
                Comparison(
                    dataset=dataset,
                    model=name,
                    baseline=baseline,
                    priority=goal.name,
                    differences=differences[name],
                    fixed=fixed,
                    broken=broken,
                )
            )
    return comparisons


def _at_rules(
    study: Study, goal: Goal, assessor: Assessor, own: Setting | None, base: Setting | None
) -> dict[str, Difference]:
    if own is None or base is None:
        return {}
    table = assessor.table(own, base)
    decisions, found = assessor.decisions(table, goal.pricing), {}
    keys = (
        ("cost", "recall", "precision", "fpr") if study.is_binary else ("cost", "accuracy", "macro_f1", "macro_recall")
    )
    for key in dict.fromkeys([*keys, goal.objective]):
        found[key] = _difference(study, decisions.difference(key))
        if key in _MCNEMAR_CLASS and table.is_plain and not goal.pricing.restates(key) and found[key].value is not None:
            exact = {"p_value": mcnemar(*_changed(table, _MCNEMAR_CLASS[key])), "test": "McNemar, exact"}
            found[key] = found[key].model_copy(update=exact)
    return found


def _difference(study: Study, figure: Figure) -> Difference:
    figure = figure.for_display() if isinstance(figure, Influenced) else figure
    has_interval = not math.isnan(figure.bounds(study.tail)[0])
    test = {"p_value": p_value_of(figure), "test": figure.method} if has_interval else {}
    return Difference(**estimate(figure, study.tail).model_dump() | test)


def _changed(table: Table, of_class: int | None) -> tuple[int, int]:
    """The cases that only the first rule gets right, and those that only the second does."""
    own, base = table.decided == table.actual
    counted = table.cases if of_class is None else table.cases * (table.actual == of_class)
    return round(counted[own & ~base].sum()), round(counted[base & ~own].sum())


def _adjust(by_model: list[dict[str, Difference]]) -> None:
    for key in metrics.ALL:
        tested = [each for each in by_model if key in each and each[key].p_value is not None]
        for each, adjusted in zip(tested, holm([each[key].p_value or 0.0 for each in tested]), strict=True):
            each[key] = each[key].model_copy(update={"p_adjusted": adjusted})
