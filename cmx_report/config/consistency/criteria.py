"""Checks the criteria of a review: the priorities that choose a model, and the gates that judge it."""

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.config.consistency.names import class_problems, metric_problems
from cmx_report.config.document import Location, Problems
from cmx_report.config.schema import (
    Config,
    CostsConfig,
    GateConfig,
    PriorityConfig,
)
from cmx_report.support.errors import quoted

_ECE_AT_PREVALENCE = (
    "ece cannot be restated for a `prevalence`, and probabilities that suit the data's mix would be off at another. "
    "Remove one of them, or give the cases a `weight` that restores the mix."
)


def priority_problems(config: Config, at: Location, priority: PriorityConfig) -> Problems:
    if priority.costs and not config.is_multilabel:
        yield from _costs(config, (*at, "costs"), priority.costs)
    if priority.maximize and priority.minimize:
        yield at, "give `maximize` or `minimize`, not both."
    elif priority.maximize or priority.minimize:
        key, metric = "maximize" if priority.maximize else "minimize", metrics.ALL[priority.objective]
        yield from metric_problems(config, (*at, key), metric.name, None)
        if metric.is_of_data:
            yield (*at, key), f"{metric.name} describes the data, and cannot rank models. Make it a gate."
        elif metric.is_of_measure:
            yield (*at, key), f"{metric.name} says nothing of right and wrong, and cannot rank models. Make it a gate."
        elif metric.name == "ece" and priority.prevalence is not None:
            yield (*at, key), _ECE_AT_PREVALENCE
        elif priority.maximize and metric.better != "higher":
            yield (*at, key), "this takes a metric for which higher is better, such as recall or auroc."
        elif priority.minimize and metric.better != "lower" and metric.with_fewer_false_alarms != "falls":
            yield (*at, key), "this takes a metric for which lower is better, such as fpr or log_loss."
    if priority.search == "thresholds" and (config.task.has_threshold or config.is_multilabel):
        for name, model in config.models.items():
            if config.has_scores(name) and model.threshold is None and not config.thresholds_of(name):
                yield (*at, "search"), f"the model {quoted(name)} has no `thresholds` to search. Add some."
    for index, check in enumerate(priority.require):
        yield from _requirement(config, (*at, "require", index), check, priority)


def _costs(config: Config, at: Location, costs: CostsConfig) -> Problems:
    if config.task.positive is None:
        if (costs.matrix is None and costs.review is None) or costs.by_outcome:
            yield at, "a multiclass task takes only {matrix: {actual: {predicted: cost}}}, and a cost for `review`."
        yield from class_problems(config, (*at, "matrix"), costs.matrix or {})
        for actual, row in (costs.matrix or {}).items():
            yield from class_problems(config, (*at, "matrix", actual), row)
    elif costs.matrix is not None or costs.false_negative is None or costs.false_positive is None:
        yield at, "a binary task takes both `false_negative` and `false_positive`, and no `matrix`."
    elif costs.false_negative == costs.false_positive == 0:
        yield at, "both errors cost nothing, so there is nothing to choose by. Give one of them a cost."


def _requirement(config: Config, at: Location, check: Check, priority: PriorityConfig) -> Problems:
    yield from _check(config, at, check, priority)
    is_tuned = config.task.has_threshold or config.is_multilabel
    if check.reference or not metrics.needs_rule(check.metric):
        yield at, f"`require` compares a metric at a threshold with a number. Move {quoted(check.text)} to `gates`."
    elif priority.evidence == "bound" and is_tuned and not metrics.ALL[check.metric].is_tunable:
        problem = f"{check.metric} has no valid bound while a threshold is being chosen."
        yield at, f"{problem} Set `evidence: estimate`, or make it a gate."


def review_cost_problems(config: Config, at: Location, priority: PriorityConfig) -> Problems:
    """Checks a priority's aim and requirements against whether it states a cost for `review`."""
    if priority.review_cost is None:
        for key in {priority.objective, *(check.metric for check in priority.require)} & metrics.OF_REVIEW.keys():
            if not any(map(config.freezes_review, config.models)) or priority.has_costs:
                yield at, f"{key} needs cases to be reviewed. State what `review` costs, among this priority's `costs`."
        return
    is_capped = any(check.metric == "review_rate" and not check.is_floor for check in priority.require)
    if priority.rule_objective not in ("cost", "review_rate") and not is_capped:
        yield (
            at,
            f"reviewing every case would give the best {priority.objective}. "
            "Cap the reviews, as in `require: review_rate <= 0.05`.",
        )
    named = {priority.objective, *(check.metric for check in priority.require)}
    # The search for a threshold relies on each further review making the metric no worse.
    if "quadratic_kappa" in named:
        problem = "quadratic_kappa can fall when an error is corrected, so it cannot choose which cases to review."
        yield at, f"{problem} Use linear_kappa, or make it a gate."
    tunes_band = config.task.has_threshold and any(
        config.has_scores(name) and model.threshold is None for name, model in config.models.items()
    )
    for index, check in enumerate(priority.require):
        if check.metric == "automatic_accuracy" and not check.is_floor:
            yield (*at, "require", index), "automatic_accuracy takes a lowest value, with >= or >."
        # Neither is monotone in a threshold, and the search can filter by only one such floor.
        if check.metric == "cost" and check.is_floor and tunes_band and "automatic_accuracy" in named:
            problem = "a review band cannot be chosen by both automatic_accuracy and a lowest value of cost."
            yield (*at, "require", index), f"{problem} Cap the cost with <=, or move {quoted(check.text)} to `gates`."


def gate_problems(config: Config) -> Problems:
    for index, gate in enumerate(config.gates):
        at = ("gates", index)
        yield from _gated_check(config, at, gate.check)
        if gate.min_cases and not gate.in_each:
            yield (*at, "min_cases"), "this applies only with `in_each`."
        if gate.needs_previous and "needs_previous" in gate.model_fields_set and gate.check.reference != "previous":
            yield (*at, "needs_previous"), "this applies only to a gate that compares with `previous`."
        if gate.exception and not gate.advisory:
            yield from _exception(config, (*at, "exception"), gate, gate.exception.check)


def _exception(config: Config, at: Location, gate: GateConfig, milder: Check) -> Problems:
    if not milder.is_alike(gate.check):
        yield (*at, "check"), f"this has to be a milder limit on the same figure as {quoted(gate.check.text)}."
    elif milder.implies(gate.check):
        yield (*at, "check"), f"this is no milder than {quoted(gate.check.text)}, so it could let nothing through."
    elif milder.reference not in (None, gate.check.reference):
        yield (*at, "check"), "this has to compare with a number, or with what the gate compares with."
    else:
        yield from _gated_check(config, (*at, "check"), milder)


def _gated_check(config: Config, at: Location, check: Check) -> Problems:
    primary = next(iter(config.priorities.values()), PriorityConfig())
    yield from _check(config, at, check, primary)
    if check.metric == "ece" and primary.prevalence is not None:
        yield at, _ECE_AT_PREVALENCE
    if check.reference == "previous" and not config.history:
        yield at, "`previous` needs earlier runs. Record them, as in `history: reviews.sqlite`."
    if check.reference != "baseline":
        return
    is_alone = len(config.models) == 1 and not config.has_sweep
    if config.baseline_name is None:
        yield at, "there is no baseline, as every model belongs to a sweep. Set `baseline` to one of them."
    elif is_alone or config.candidate == config.baseline_name:
        yield at, "the candidate would be compared with itself. Set `baseline` to another model."


def _check(config: Config, at: Location, check: Check, priority: PriorityConfig) -> Problems:
    yield from metric_problems(config, at, check.metric, check.of_class)
    if check.metric == "cost" and not priority.has_costs:
        yield at, "the priority has no `costs`, so there is no cost to judge. Add them."
