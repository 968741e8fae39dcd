"""Every metric of one model on one set of rows."""

from collections.abc import Mapping
from typing import Any

from cmx_report import metrics, result
from cmx_report.review.assess import TABLE_DRAWS, Assessor, Setting, estimate
from cmx_report.review.curves import charts
from cmx_report.review.study import Study
from cmx_report.stats.pricing import Pricing
from cmx_report.stats.table import Table

# For each priority and model, how the model runs.
Settings = Mapping[str, Mapping[str, Setting | None]]
_AS_OBSERVED = Pricing()


def evaluate(
    study: Study, settings: Settings, assessor: Assessor, dataset: str, model: str, part: result.SliceKey
) -> result.Evaluation:
    running = {name: by_model[model] for name, by_model in settings.items()}
    shown = [each for each in running.values() if each]
    kind = study.models[model].kind
    if kind == "score":
        thresholds = {each.threshold for each in shown} | set(() if part else study.config.thresholds_of(model))
        shown = [Setting(model, threshold) for threshold in sorted(each for each in thresholds if each is not None)]
        assessor.prepare(shown)
    elif kind == "scores" and not part:
        shown.append(Setting(model, rule="highest_score"))
    figures = assessor.scores.figures(model, _score_keys(study, kind, is_slice=part is not None))
    return result.Evaluation(
        dataset=dataset,
        model=model,
        slice=part,
        cases=sum(assessor.class_cases),
        class_cases=assessor.class_cases,
        metrics={key: estimate(figure, study.tail) for key, figure in figures.items()},
        points=[
            _point(study, assessor, each, [name for name, setting in running.items() if setting == each])
            for each in dict.fromkeys(shown)
        ],
        **(charts(study, assessor, model, shown) if kind == "score" and not part else {}),
    )


def _score_keys(study: Study, kind: str, is_slice: bool) -> list[str]:
    if kind == "prediction":
        return []
    if is_slice:
        gated = [study.key(gate.check) for gate in study.config.gates if gate.in_each]
        keys = ["auroc" if study.is_binary else "macro_auroc", *gated]
        return [key for key in dict.fromkeys(keys) if not metrics.needs_threshold(key)]
    if study.is_binary:
        return list(metrics.WITHOUT_THRESHOLD)
    return ["macro_auroc", "weighted_auroc", "log_loss", *(f"auroc[{name}]" for name in study.classes)]


def _decision_keys(study: Study) -> list[str]:
    if study.is_binary:
        return list(metrics.AT_THRESHOLD)
    keys = [*metrics.MULTICLASS, *(f"{name}[{each}]" for each in study.classes for name in metrics.PER_CLASS)]
    return [key for key in keys if key != "cost" and metrics.needs_threshold(key)]


def _point(study: Study, assessor: Assessor, setting: Setting, chosen_for: list[str]) -> result.Point:
    table, keys = assessor.table(setting), _decision_keys(study)
    observed = assessor.decisions(table, _AS_OBSERVED, TABLE_DRAWS)
    restated = {}
    for goal in study.goals:
        priced = assessor.decisions(table, goal.pricing, TABLE_DRAWS)
        moved = ["cost", *filter(goal.pricing.restates, keys)]
        restated[goal.name] = {key: estimate(priced.figure(key), study.tail) for key in moved}
    return result.Point(
        threshold=setting.threshold,
        chosen_for=chosen_for,
        metrics={key: estimate(observed.figure(key), study.tail) for key in keys},
        priorities=restated,
        rule=setting.rule,
        **_cells(study, table),
    )


def _cells(study: Study, table: Table) -> dict[str, Any]:
    is_whole = (table.cases == table.weight.total).all()
    matrix = (table.matrix().astype(int) if is_whole else table.matrix()).tolist()
    if not study.is_binary:
        return {"classes": study.classes, "matrix": matrix}
    (tn, fp), (fn, tp) = matrix
    return {"counts": result.Counts(tp=tp, fp=fp, fn=fn, tn=tn)}
